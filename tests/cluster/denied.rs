//! `run` and `status` stop at once if, from the outset, they may not read all that the verdict needs.

use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::objects::DEPLOYMENT;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

#[test]
fn a_forbidden_requirement_is_exit_5_and_the_command_never_starts() {
    let env = TestEnv::bare();
    let (widget, web) = (env.widget("cache"), env.object(DEPLOYMENT, "web"));
    let reads = [
        "create",
        "role",
        "reader",
        "--verb=get,list,watch",
        "--resource=widgets.example.com",
    ];
    succeed(&mut env.kubectl(&reads));
    succeed(&mut env.kubectl(&["create", "rolebinding", "reader", "--role=reader", "--user=reader"]));
    let kubeconfig = env.cluster.kubeconfig_for_user("reader", &env.namespace);
    let rolloutwatch = |arguments: &[&str]| env.cluster.rolloutwatch(&kubeconfig).args(arguments).output().unwrap();
    poll(|| rolloutwatch(&["check", "widget/cache"]).status.success().then_some(())).expect("the role has no effect");

    // A kind that is not served yet must not hide the refusal.
    let unserved = json!({"apiVersion": "example.net/v1", "kind": "Gizmo", "name": "later"});
    let spec = json!({"target": widget.reference(), "requires": [web.reference(), unserved], "timeout": "20s"});
    let manifest = env.cluster.sandbox.path(&format!("{}.json", env.namespace));
    let watch = json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "spec": spec});
    std::fs::write(&manifest, watch.to_string()).unwrap();

    for (verb, command) in [("run", &["--", "echo", "the command ran"][..]), ("status", &[])] {
        let watch = [verb, "-f", manifest.to_str().unwrap()];
        let output = rolloutwatch(&[&watch, command].concat());

        let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.code(), Some(5), "{verb}: {stdout}{stderr}");
        assert!(stderr.contains("may not watch deployments"), "{stderr}");
        assert!(!stdout.contains("the command ran"), "{stdout}");
    }
}
