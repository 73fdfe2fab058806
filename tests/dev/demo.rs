//! Real Helm and kubectl follow one rollout to success and another to failure.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::cluster::Cluster;
use crate::support::objects::STATEFUL_SET;

pub fn run(cluster: &Cluster) {
    say("Install the chart. Pods here run nothing, so the controller runs outside, under the chart's ServiceAccount.");
    println!("$ helm install rolloutwatch charts/rolloutwatch -n rolloutwatch --create-namespace");
    cluster.install_chart(&[]);
    println!("$ rolloutwatch controller --cross-namespace &");
    let _controller = cluster.start_controller(&["--cross-namespace"]);
    let kubectl = |arguments: &str| assert!(try_kubectl(cluster, arguments), "kubectl {arguments} failed");

    say("A StatefulSet with three replicas.");
    cluster
        .object(STATEFUL_SET, "default", "db")
        .create_workload("db:1", json!({"replicas": 3}))
        .until_updated(3);
    kubectl("get sts/db");

    say("A good rollout: arm a watch, make the change, wait for the verdict.");
    apply_watch(cluster, "build-1");
    kubectl("wait rw/db --for=condition=StableBeforeStarting --timeout=2m");
    kubectl("set image sts/db app=db:2.slow-2");
    kubectl("wait rw/db --for=condition=Started --timeout=2m");
    kubectl("get rw");
    kubectl("wait rw/db --for=condition=Done --timeout=2m");
    kubectl("wait rw/db --for=condition=Error=False --timeout=0");
    kubectl("get rw");

    say("A bad one: a new runID starts a new run, and this image cannot be pulled.");
    apply_watch(cluster, "build-2");
    kubectl("wait rw/db --for=condition=StableBeforeStarting --timeout=2m");
    kubectl("set image sts/db app=db:3.unpullable");
    kubectl("wait rw/db --for=condition=Done --timeout=2m");
    let passed = try_kubectl(cluster, "wait rw/db --for=condition=Error=False --timeout=0");
    assert!(!passed, "the bad rollout passed");
    say("That exit code stops a pipeline, and the watch says why.");
    kubectl("get rw");
}

fn say(text: &str) {
    println!("\n# {text}");
}

fn try_kubectl(cluster: &Cluster, arguments: &str) -> bool {
    println!("$ kubectl {arguments}");
    cluster
        .tool("kubectl")
        .args(arguments.split(' '))
        .status()
        .unwrap()
        .success()
}

fn apply_watch(cluster: &Cluster, run_id: &str) {
    let manifest = format!(
        "\
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata: {{name: db}}
spec:
  target: {{apiVersion: apps/v1, kind: StatefulSet, name: db}}
  runID: {run_id}
  failureGracePeriod: 5s
  timeout: 1m
"
    );
    println!("$ kubectl apply -f - <<EOF\n{manifest}EOF");
    let mut kubectl = cluster
        .tool("kubectl")
        .args(["apply", "-f", "-"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    kubectl.stdin.take().unwrap().write_all(manifest.as_bytes()).unwrap();
    assert!(kubectl.wait().unwrap().success(), "the watch was refused");
}
