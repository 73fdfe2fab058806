//! A sample must give every rule the answer that all pods give, however the pods came to be as they are.

use fastrand::Rng;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::FailingPods;
use crate::rules::{
    Criteria, Finding, RuleSet,
    assessment::Assessment,
    testing::{FakeCache, NOW, Samplers, ago, conditions, merged, object, pod, waiting, warning},
};

const PODS: usize = 120;

fn owners(kind: &str, random: &mut Rng) -> Vec<Value> {
    let template = |image: &str| json!({"spec": {"containers": [{"name": "app", "image": image}]}});
    let ready = random.choice([PODS / 2, PODS]).unwrap();
    let strategy = random.choice(["RollingUpdate", "RollingUpdate", "OnDelete"]).unwrap();
    let partition = random.choice([0, 0, PODS / 2]).unwrap();
    let rest = json!({
        "metadata": {"annotations": {"deprecated.daemonset.template.generation": "2"}},
        "spec": {
            "replicas": PODS, "completions": PODS / 8, "template": template("new"), "revisionHistoryLimit": 0,
            "updateStrategy": {"type": strategy, "rollingUpdate": {"partition": partition}},
            "podManagementPolicy": random.choice(["Parallel", "OrderedReady"]),
        },
        "status": {
            "observedGeneration": 1, "updateRevision": "new", "replicas": PODS, "updatedReplicas": PODS, "readyReplicas": ready,
            "availableReplicas": ready, "desiredNumberScheduled": PODS, "currentNumberScheduled": PODS,
            "updatedNumberScheduled": PODS, "numberReady": ready, "numberAvailable": ready,
        },
    });
    let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    let mut owners = vec![object(api_version, kind, "web", "", rest)];
    if kind == "Deployment" {
        let set = json!({"spec": {"replicas": PODS, "template": template("new")}});
        owners.push(object("apps/v1", "ReplicaSet", "web-new", "web", set));
    }
    owners
}

/// Returns a pod with its Events. Only the first `variety` states are drawn, so that some owners are stable.
fn random_pod(kind: &str, number: usize, variety: u8, random: &mut Rng) -> Vec<Value> {
    let is_new = variety < 4 || random.u8(..3) > 0;
    let revision = if is_new { "new" } else { "old" };
    let (name, owner) = match kind {
        // The old ReplicaSet has been deleted.
        "Deployment" => (format!("web-{revision}-{number:05}"), format!("web-{revision}")),
        "StatefulSet" => (format!("web-{number}"), "web".into()),
        _ => (format!("web-{number:05}"), "web".into()),
    };
    let age = random.i64(0..90);
    let up = json!({"status": {
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": ago(age)}],
        "containerStatuses": [{"name": "app", "ready": true, "restartCount": random.u8(..20) / 17, "state": {"running": {"startedAt": ago(age)}}}],
    }});
    let with_probe = |probe: &str| {
        merged(
            up.clone(),
            json!({"spec": {"containers": [{"name": "app", probe: {}}]}}),
        )
    };
    let pending = json!({"status": {"phase": "Pending", "conditions": [], "containerStatuses": []}});
    let mut events = Vec::new();
    let mut warn = |reason, message| {
        let event = warning(&name, reason, message, age.min(3));
        events.push(merged(event, json!({"metadata": {"name": name}})));
    };
    let state = match random.u8(..variety) {
        0 => with_probe("readinessProbe"),
        1 => up,
        2 => with_probe("livenessProbe"),
        3 | 4 => pending,
        5 => conditions(&["Ready=False"]),
        6 => json!({"metadata": {"deletionTimestamp": ago(age - 45), "finalizers": vec!["a"; random.usize(..2)]}}),
        7 => json!({"status": {"phase": "Succeeded"}}),
        8 => json!({"status": {"phase": "Failed", "reason": "OutOfcpu", "conditions": [], "containerStatuses": []}}),
        9 => waiting("ImagePullBackOff"),
        10 => waiting("CrashLoopBackOff"),
        11 => {
            warn("FailedMount", r#"secret "a" not found"#);
            pending
        }
        12 => {
            warn("Unhealthy", "Liveness probe failed");
            with_probe("livenessProbe")
        }
        _ => return Vec::new(),
    };
    let generation = if is_new { "2" } else { "1" };
    let labels = json!({"controller-revision-hash": revision, "pod-template-hash": revision, "pod-template-generation": generation});
    let version = random.u32(..).to_string();
    let metadata = json!({"metadata": {"labels": labels, "creationTimestamp": ago(age), "resourceVersion": version}});
    events.push(merged(pod(&name, &owner, state), metadata));
    events
}

/// Returns all that a run reads of an assessment, with the blockers that a status would show.
fn as_a_run_reads_it(mut assessment: Assessment) -> String {
    let findings = std::mem::take(&mut assessment.findings);
    assessment.omitted_findings += findings.len();
    assessment.lasting_failures.sort();
    let mut failures: Vec<String> = findings
        .iter()
        .map(|finding| format!("{:?}", finding.failure))
        .collect();
    failures.retain(|failure| failure != "None" && !failure.contains("Ignore"));
    failures.sort();
    let shown: Vec<&Finding> = findings.iter().take(10).collect();
    format!(
        "{assessment:#?} {failures:#?} {:#?}",
        shown
            .iter()
            .map(|finding| (&finding.blocker, finding.severity))
            .collect::<Vec<_>>()
    )
}

#[test]
fn a_sample_is_judged_as_all_pods_are() {
    let (mut left_out, mut stable) = (0, 0);
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let kind = ["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Job"][seed as usize % 5];
        let variety = random.choice([1, 3, 5, 9, 14]).unwrap();
        let owners = owners(kind, &mut random);
        let mut pods: Vec<Vec<Value>> = (0..PODS)
            .map(|number| random_pod(kind, number, variety, &mut random))
            .collect();
        // Fewer pods fail here than either kind of sample holds.
        let mut samplers = Samplers::new(if seed < 50 {
            FailingPods::All
        } else {
            FailingPods::LongestFailing
        });
        let mut now: Timestamp = NOW;
        for _ in 0..4 {
            let mut cache = FakeCache::new(&[owners.clone(), pods.concat()].concat());
            let judge = |cache: &FakeCache| cache.judge(&RuleSet::default(), &Criteria::default(), now).assessment;
            let by_all = judge(&cache);
            cache.samplers = Some(samplers.into());
            let by_sample = judge(&cache);
            left_out += by_sample.omitted_findings;
            stable += usize::from(by_sample.is_stable());

            let [by_all, by_sample] = [by_all, by_sample].map(as_a_run_reads_it);
            let difference = by_all
                .lines()
                .zip(by_sample.lines())
                .find(|(all, sample)| all != sample);
            assert_eq!(difference, None, "seed {seed}, a {kind}");

            samplers = cache.samplers.unwrap().into_inner();
            now += SignedDuration::from_secs(random.i64(0..20));
            for _ in 0..random.usize(..30) {
                let number = random.usize(..PODS);
                pods[number] = random_pod(kind, number, variety, &mut random);
            }
        }
    }
    assert!(
        left_out > 1000 && stable > 10,
        "{left_out} findings were left out, and {stable} owners were stable"
    );
}
