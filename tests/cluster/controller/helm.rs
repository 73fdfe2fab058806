//! Real Helm 3 and 4, on the chart in `examples/gating` and on the project's own.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, succeed};
use crate::support::controller::RELEASE;
use crate::support::helm::{HELM_3, HELM_4};
use crate::support::kubelet::BEHAVIOUR;
use crate::support::objects::{CRD, DEPLOYMENT, POD, ROLLOUT_WATCH};
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;
use crate::support::{WAIT_TIMEOUT, condition, in_repository, items};

const UNPULLABLE: &str = "image=web:2.unpullable,watch.failureGracePeriod=1s";

fn helm(program: &Path, cluster: &Cluster, namespace: &str, arguments: &[&str]) -> Command {
    let mut helm = cluster.sandbox.command(program);
    helm.env("KUBECONFIG", &cluster.kubeconfig)
        .current_dir(in_repository(""));
    helm.args(arguments)
        .args(["-n", namespace, &format!("--timeout={}s", WAIT_TIMEOUT.as_secs())]);
    helm
}

/// Installs or upgrades the example, as the release `web`.
fn release(program: &Path, env: &TestEnv, values: &str) -> Command {
    helm(
        program,
        &env.cluster,
        &env.namespace,
        &["upgrade", "--install", "web", "examples/gating", "--set", values],
    )
}

/// Reads the watch once: Helm must not have returned before this revision's verdict.
#[track_caller]
fn assert_verdict(env: &TestEnv, revision: u32, reason: &str) {
    let watch = env.object(ROLLOUT_WATCH, "web").get();
    let done = condition(&watch["status"], "Done");
    assert_eq!(
        watch["spec"]["expect"]["annotations"]["example.com/release-revision"],
        revision.to_string()
    );
    assert_eq!(done["observedGeneration"], watch["metadata"]["generation"], "{watch:#}");
    assert!(done["status"] == "True" && done["reason"] == reason, "{watch:#}");
}

fn printed(output: &Output) -> String {
    [&output.stdout, &output.stderr]
        .map(|stream| String::from_utf8_lossy(stream))
        .concat()
}

#[test]
fn helm_4_waits_for_the_verdict_of_each_revision() {
    let env = TestEnv::shared();
    let upgrade = |values: &str| release(&HELM_4, &env, values).arg("--wait").output().unwrap();
    let passes = |values, revision| {
        let output = upgrade(values);
        assert!(output.status.success(), "{}", printed(&output));
        assert_verdict(&env, revision, "RolledOut");
    };
    let pods = || succeed(&mut env.kubectl(&["get", "pods", "-o", "name"]));

    passes("image=web:1", 1);
    let installed = pods();
    passes("image=web:1", 2);
    assert_eq!(pods(), installed, "an upgrade that changes nothing must replace no pod");

    let bad = upgrade(&format!("{UNPULLABLE},progressDeadlineSeconds=15"));
    let told = printed(&bad);
    assert!(!bad.status.success(), "{told}");
    assert!(
        told.contains("RolloutWatch") && told.contains("web:2.unpullable"),
        "{told}"
    );
    assert_verdict(&env, 3, "PodFailed");

    passes("image=web:2", 4);
}

#[test]
fn helm_4_passes_a_rollback_from_a_failed_revision() {
    let env = TestEnv::shared();
    succeed(release(&HELM_4, &env, "image=web:1").arg("--wait"));
    succeed(&mut release(&HELM_4, &env, UNPULLABLE));
    env.object(ROLLOUT_WATCH, "web")
        .until("fail", |watch| condition(&watch["status"], "Error")["status"] == "True");

    succeed(&mut helm(
        &HELM_4,
        &env.cluster,
        &env.namespace,
        &["rollback", "web", "1", "--wait"],
    ));
    assert_verdict(&env, 1, "RolledOut");
}

/// Runs Helm 3 with the hook, and returns how Helm and the hook's container ended.
fn release_with_hook(env: &TestEnv, values: &str) -> (Output, Output) {
    let mut helm = release(
        &HELM_3,
        env,
        &format!("{values},hook.enabled=true,hook.image=rolloutwatch:1.held"),
    );
    let mut helm = helm.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let running = [
        "get",
        "pods",
        "-l",
        "job-name=web-gate",
        "--field-selector=status.phase=Running",
        "-o",
        "json",
    ];
    let pod = poll(|| {
        let pods: Value = serde_json::from_str(&succeed(&mut env.kubectl(&running))).unwrap();
        items(&pods["items"])
            .first()
            .cloned()
            .map(Some)
            .or_else(|| helm.try_wait().unwrap().map(|_| None))
    });
    let container = pod.flatten().map(|pod| run_container(env, &pod));
    let helm = helm.wait_with_output().unwrap();
    let container = container.unwrap_or_else(|| panic!("the hook's pod never ran: {}", printed(&helm)));
    (helm, container)
}

/// The simulated kubelet runs nothing. This runs the binary as the pod asks, and ends the pod with its exit code.
fn run_container(env: &TestEnv, pod: &Value) -> Output {
    let (container, account) = (
        &pod["spec"]["containers"][0],
        pod["spec"]["serviceAccountName"].as_str().unwrap(),
    );
    assert!(
        container["command"].is_null() && container["env"].is_null(),
        "only arguments are supported: {container}"
    );
    let kubeconfig = env.cluster.kubeconfig_for_service_account(&env.namespace, account);
    let arguments = items(&container["args"])
        .iter()
        .map(|argument| argument.as_str().unwrap());
    let output = env.cluster.rolloutwatch(&kubeconfig).args(arguments).output().unwrap();
    let exit = format!("exits-{}", output.status.code().unwrap());
    let pod = env.object(POD, pod["metadata"]["name"].as_str().unwrap());
    pod.patch(json!({"metadata": {"annotations": {BEHAVIOUR: exit}}}));
    output
}

#[test]
fn helm_3_follows_the_verdict_through_a_hook() {
    let env = TestEnv::shared();
    let passes = |values, revision| {
        let (helm, container) = release_with_hook(&env, values);
        assert!(helm.status.success(), "{}{}", printed(&helm), printed(&container));
        assert_verdict(&env, revision, "RolledOut");
    };

    passes("image=web:1", 1);
    passes("image=web:1", 2);

    let (helm, container) = release_with_hook(&env, UNPULLABLE);
    assert!(
        !helm.status.success() && printed(&helm).contains("job web-gate failed"),
        "{}",
        printed(&helm)
    );
    assert_eq!(container.status.code(), Some(1), "{}", printed(&container));
    assert!(
        printed(&container).contains("web:2.unpullable"),
        "{}",
        printed(&container)
    );
    assert_verdict(&env, 3, "PodFailed");

    passes("image=web:2", 4);
}

#[test]
fn helm_3_and_4_install_upgrade_and_remove_the_controller() {
    let cluster = Cluster::start();
    let crd = cluster.object(CRD, "", "rolloutwatches.rolloutwatch.io");
    let deployment = cluster.object(DEPLOYMENT, RELEASE, RELEASE);
    for program in [&*HELM_3, &*HELM_4] {
        let run = |arguments: &[&str]| succeed(helm(program, &cluster, RELEASE, arguments).arg("--wait"));
        run(&["install", RELEASE, "charts/rolloutwatch", "--create-namespace"]);
        cluster.wait_for_crd(&crd.name);
        assert!(deployment.get()["status"]["readyReplicas"].as_i64() > Some(0));

        // Without the CRD, the next Helm finds the cluster as this one did.
        run(&[
            "upgrade",
            RELEASE,
            "charts/rolloutwatch",
            "--set",
            "image.tag=next,crds.keep=false",
        ]);
        let image = deployment.get()["spec"]["template"]["spec"]["containers"][0]["image"].clone();
        assert!(image.as_str().unwrap().ends_with(":next"), "{image}");

        run(&["uninstall", RELEASE]);
        crd.until("be deleted", Value::is_null);
        deployment.until("be deleted", Value::is_null);
    }
}
