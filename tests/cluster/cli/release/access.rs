//! What a release needs to read, and what it never does.

use serde_json::json;

use super::ReleaseVerdict;
use crate::cli::invocation::Shell;
use crate::support::cluster::succeed;
use crate::support::faults::proxy::FaultProxy;
use crate::support::releases::{deployment, manifest, stream};
use crate::support::test_env::TestEnv;

/// The command runs as the administrator, so that only our own requests are refused or logged.
fn as_administrator(env: &TestEnv) -> String {
    let kubeconfig = env.cluster.kubeconfig.display();
    format!(
        "sh -c 'kubectl --kubeconfig {kubeconfig} -n {} apply -f all.yaml'",
        env.namespace
    )
}

#[test]
fn rights_in_the_namespace_are_enough_and_too_few_are_refused_before_the_command() {
    let env = TestEnv::bare();
    let tenant = env.tenant(&["deployments", "replicasets", "pods", "events"]);
    let shell = Shell::new(&env);
    let objects = [
        deployment("web:1"),
        manifest("v1", "Namespace", &env.namespace, json!({})),
        manifest("v1", "ConfigMap", "settings", json!({})),
        manifest("v1", "Secret", "password", json!({})),
    ];
    shell.write("all.yaml", stream(&objects));
    let line = |members| {
        format!(
            "release -o json --kubeconfig {} {members} -- {}",
            tenant.display(),
            as_administrator(&env)
        )
    };

    shell.exits(5, &line("-l part-of=shop")).says(&["You may not watch"]);
    assert_eq!(succeed(&mut env.kubectl(&["get", "deployments", "-o", "name"])), "");
    ReleaseVerdict::of(shell.exits(0, &line("-f all.yaml")), "Unverified").has(&[
        "Deployment/web Added Ok",
        &format!("Namespace/{} Unchanged Unverified", env.namespace),
        "ConfigMap/settings Unchanged Listed",
    ]);
}

#[test]
fn streams_do_not_grow_with_the_members_and_no_request_is_for_a_secret() {
    let streams_for = |count: usize| {
        let env = TestEnv::bare();
        let proxy = FaultProxy::new(env.cluster.client.clone());
        let mut shell = Shell::new(&env);
        shell.kubeconfig["clusters"][0]["cluster"]["server"] = proxy.url.as_str().into();
        let mut objects: Vec<_> = (0..count).map(|index| deployment(&format!("app{index}:1"))).collect();
        objects.push(manifest("v1", "Secret", "password", json!({})));
        shell.write("all.yaml", stream(&objects));
        shell.exits(0, &format!("release -f all.yaml -- {}", as_administrator(&env)));

        let log = proxy.take_log();
        assert!(!log.iter().any(|request| request.path.contains("secrets")), "{log:#?}");
        // Warning Events are read only while a pod is slow, which depends on the machine.
        let watches = log
            .iter()
            .filter(|request| request.is_watch() && !request.is_for(&["/events"]));
        let mut paths: Vec<String> = watches
            .map(|watch| format!("{} {:?}", watch.path, watch.parameter("labelSelector")))
            .collect();
        paths.sort();
        paths.dedup();
        assert!(
            paths
                .iter()
                .all(|path| path.contains(&format!("/namespaces/{}/", env.namespace))),
            "{paths:?}"
        );
        paths.len()
    };
    assert_eq!([streams_for(2), streams_for(12)], [3, 3]);
}
