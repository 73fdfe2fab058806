//! The test cluster itself: that it cleans up, and that its kubelet does what scenarios rely on.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::support::objects::{DAEMON_SET, JOB};
use crate::support::sandbox::{Sandbox, poll};
use crate::support::test_env::TestEnv;
use crate::support::workloads::pod_spec;
use crate::support::{condition, in_repository, merged};

const VICTIM: &str = "ROLLOUTWATCH_SANDBOX_VICTIM";

/// Runs itself again as the victim, which holds a sandbox until it is signalled.
#[test]
fn a_sandbox_is_gone_after_its_owner_is_interrupted_or_killed() {
    if std::env::var_os(VICTIM).is_some() {
        let sandbox = Sandbox::new();
        let server = sandbox.start("sleep", sandbox.command(Path::new("sleep")).arg("1000"));
        eprintln!("{} {}", server.id(), sandbox.path("").display());
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        return;
    }
    for signal in [Signal::INT, Signal::KILL] {
        let mut victim = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
            .env(VICTIM, "1")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(victim.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let (server, directory) = line.split_once(' ').unwrap();
        // A zombie has no program.
        let remains = || {
            [
                Path::new(&format!("/proc/{server}/exe")).exists(),
                Path::new(directory).exists(),
            ]
        };
        assert_eq!(remains(), [true, true]);

        kill_process_group(Pid::from_child(&victim), signal).unwrap();
        victim.wait().unwrap();

        assert!(
            poll(|| (remains() == [false, false]).then_some(())).is_some(),
            "{signal:?} left {line} behind"
        );
    }
}

#[test]
fn images_steer_their_containers() {
    let env = TestEnv::shared();
    for (index, (image, field, expected)) in [
        ("app:1", "/ready", json!(true)),
        ("App:1", "/state/waiting/reason", json!("InvalidImageName")),
        ("app:unpullable", "/state/waiting/reason", json!("ImagePullBackOff")),
        ("app:exits-3", "/state/waiting/reason", json!("CrashLoopBackOff")),
        ("app:exits-3.after-1", "/lastState/terminated/exitCode", json!(3)),
        ("app:crashes-2", "/restartCount", json!(2)),
    ]
    .into_iter()
    .enumerate()
    {
        let pod = env.pod(&format!("pod-{index}"));
        let init = json!({"initContainers": [{"name": "migrate", "image": "migrate:1"}]});
        pod.create(json!({"spec": merged(pod_spec(image), init)}));
        let shown = pod.until(&format!("show {expected} at {field}"), |pod| {
            pod["status"]["containerStatuses"][0].pointer(field) == Some(&expected)
        });
        assert_eq!(condition(&shown["status"], "Initialized")["status"], "True");
    }
}

#[test]
fn the_real_job_controller_sees_pods_succeed_and_fail() {
    let env = TestEnv::shared();
    for (name, image, outcome) in [("good", "task:1", "Complete"), ("bad", "task:exits-2", "Failed")] {
        let job = env.object(JOB, name);
        let pod = merged(pod_spec(image), json!({"restartPolicy": "Never"}));
        job.create(json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}}));
        job.until(outcome, |job| condition(&job["status"], outcome)["status"] == "True");
    }
}

#[test]
fn a_dead_node_makes_its_daemon_pod_unready_until_it_returns() {
    let env = TestEnv::shared();
    let labels = json!({"pool": env.namespace});
    let [_, node] = ["a", "b"].map(|name| {
        env.cluster
            .add_node(&format!("{name}.{}", env.namespace), labels.clone())
    });
    let agent = env.object(DAEMON_SET, "agent");
    agent.create_workload("agent:1", json!({"template": {"spec": {"nodeSelector": labels}}}));
    let ready = |count: u64| move |agent: &Value| agent["status"]["numberReady"] == count;
    agent.until("run on both Nodes", ready(2));

    node.set_node_ready(false);
    agent.until("lose a pod", ready(1));
    node.set_node_ready(true);
    agent.until("recover", ready(2));
}

#[test]
fn pods_have_the_statuses_and_warnings_that_a_real_kubelet_gives_them() {
    passes_as_a_real_kubelet_does("tests/node/statuses.sh");
}

#[test]
fn the_back_off_doubles_as_on_a_real_kubelet() {
    passes_as_a_real_kubelet_does("tests/node/back-off.sh");
}

/// `make test-node` runs the same script on a real kubelet.
fn passes_as_a_real_kubelet_does(script: &str) {
    let env = TestEnv::shared();
    let cluster = &env.cluster;
    let tools = cluster.tools_directory();
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    let mut script = cluster.sandbox.command(&in_repository(script));
    script
        .arg(&env.namespace)
        .env("KUBECONFIG", &cluster.kubeconfig)
        .env("PATH", &path);
    let output = script.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}
