//! Real Helm and kubectl make a good release and a bad one, and then the operator follows a rollout.

use crate::support::cluster::Cluster;

/// Each step has its explanation, its script, and the exit code that it must have.
const STEPS: [(&str, &str, i32); 4] = [
    (
        "Put `rolloutwatch release --` in front of Helm. It exits once every object has rolled out.",
        "rolloutwatch release -- helm install shop examples/shop --set web.image=web:1.slow-2",
        0,
    ),
    (
        "The next image cannot be pulled. Helm is content and the old pod keeps serving, but this exits with 1.",
        "rolloutwatch release --failure-grace-period 5s -- \\\n    \
         helm upgrade shop examples/shop --set web.image=web:2,api.image=api:2.unpullable",
        1,
    ),
    (
        "The rollback is a release like any other.",
        "rolloutwatch release -- helm rollback shop",
        0,
    ),
    (
        "The operator gives the same verdicts to plain kubectl: arm a watch, make the change, and wait.",
        "watch=$(rolloutwatch create deploy/web)
kubectl set image deploy/web app=web:3
kubectl wait rw/$watch --for=condition=Done --timeout=2m
kubectl wait rw/$watch --for=condition=Error=False --timeout=0
kubectl get rw",
        0,
    ),
];

pub fn run(cluster: &Cluster) {
    for (explanation, script, code) in STEPS {
        println!("\n# {explanation}");
        for line in script.lines() {
            println!("{}{line}", if line.starts_with(' ') { "" } else { "$ " });
        }
        let mut bash = cluster.bash(&cluster.kubeconfig, &format!("set -e\n{script}"));
        assert_eq!(bash.status().unwrap().code(), Some(code), "{script}");
    }
    println!("\n# To try it yourself, see docs/tutorial.md.");
}
