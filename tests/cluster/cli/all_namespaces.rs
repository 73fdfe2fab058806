//! `check -A`.

use serde_json::{Value, json};

use super::invocation::Shell;
use crate::support::faults::proxy::FaultProxy;
use crate::support::objects::DEPLOYMENT;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

#[test]
fn objects_of_one_name_are_each_judged_with_their_own_pods_and_the_same_requests() {
    let good = TestEnv::private(&[]);
    let bad = TestEnv::within(good.cluster.clone());
    good.deployment(1, json!({}));
    bad.object(DEPLOYMENT, "web").create_workload("Web:2", json!({}));
    let proxy = FaultProxy::new(good.cluster.anonymous_client());
    let mut shell = Shell::new(&good);
    shell.kubeconfig["clusters"][0]["cluster"]["server"] = proxy.url.as_str().into();
    let line_of = |lines: &[Value], env: &TestEnv| {
        let own = lines.iter().find(|line| line["namespace"] == *env.namespace);
        own.unwrap().clone()
    };

    let lines = poll(|| {
        let lines = shell.exits(1, "check deploy -A -o json").json();
        (line_of(&lines, &bad)["verdict"].as_str()?.starts_with("fail")).then_some(lines)
    });
    let lines = lines.expect("the pod's failure was never found");
    assert_eq!(line_of(&lines, &good)["verdict"], "stable");
    assert!(line_of(&lines, &bad)["message"].as_str().unwrap().contains("Web:2"));
    let text = shell.exits(1, "check deploy --all -A").stdout;
    let row_of = |env: &TestEnv| {
        let row = text.lines().find(|line| line.contains(&env.namespace)).unwrap();
        row.split_whitespace().take(3).collect::<Vec<_>>()
    };
    assert_eq!(row_of(&good), ["stable", &good.namespace, "Deployment/web"]);
    assert_eq!(row_of(&bad)[1..], [&bad.namespace, "Deployment/web"]);

    // An expression reads whole objects, which must not take a request for each namespace either.
    let lines = shell
        .exits(1, "check deploy -A -o json --current 'status.readyReplicas > 0'")
        .json();
    assert_eq!(line_of(&lines, &good)["verdict"], "stable");
    assert_ne!(line_of(&lines, &bad)["verdict"], "stable");
    let log = proxy.take_log();
    assert!(
        !log.is_empty() && log.iter().all(|request| !request.path.contains("/namespaces/")),
        "{log:#?}"
    );

    shell
        .exits(1, "check deploy -A -l app=nothing")
        .says(&["it matches 0 objects"]);
    shell.exits(0, "check deploy -A -l app=nothing --absent");
    let namespaces = shell.exits(0, "check namespaces -A -o json").json();
    let own: Vec<_> = namespaces
        .iter()
        .filter(|line| line["name"] == *good.namespace)
        .collect();
    assert!(own.len() == 1 && own[0]["namespace"].is_null(), "{namespaces:?}");

    shell.kubeconfig = serde_json::from_slice(&std::fs::read(good.tenant(&["deployments"])).unwrap()).unwrap();
    shell.exits(5, "check deploy -A").says(&["deployments"]);
}

#[test]
fn a_name_or_a_file_is_refused() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    shell.exits(2, "check deploy/web -A").says(&["-A", "deploy/web", "-n"]);
    shell.exits(2, "check deploy web -A").says(&["-A", "deploy/web", "-n"]);
    shell.exits(2, "check -f dump -A").says(&["-A", "-f"]);
}
