use serde_json::{Value, json};

use super::tree::{MAX_OTHERS, MAX_WORKLOADS};
use crate::{
    api::ConditionTest,
    rules::{
        Criteria, FailurePolicy, Finding, RuleSet,
        Verdict::{Failed, Failing, Progressing, Stable},
        testing::{
            FakeCache, NOW, ago, all_text, assert_verdicts, conditions, local_rules, merged, object, pod, waiting,
            warning,
        },
    },
};

fn app(ready: &str) -> Value {
    object(
        "example.com/v1",
        "WebApp",
        "app",
        "",
        conditions(&[&format!("Ready={ready}")]),
    )
}

fn replica_set(name: &str, owner: &str, ready: i64) -> Value {
    let status = json!({"observedGeneration": 1, "replicas": 1, "readyReplicas": ready, "availableReplicas": ready});
    object(
        "apps/v1",
        "ReplicaSet",
        name,
        owner,
        json!({"spec": {"replicas": 1}, "status": status}),
    )
}

fn numbered(set: Value, number: &str) -> Value {
    merged(
        set,
        json!({"metadata": {"annotations": {"rollout.argoproj.io/revision": number}}}),
    )
}

fn job(name: &str, age: i64, states: &[&str]) -> Value {
    let created = json!({"metadata": {"creationTimestamp": ago(age)}});
    object("batch/v1", "Job", name, "app", merged(created, conditions(states)))
}

#[test]
fn workloads_must_be_stable_and_their_new_pods_fail() {
    let broken = |reason| pod("p", "set", waiting(reason));
    let deployment = object("apps/v1", "Deployment", "web", "app", json!({"spec": {"replicas": 1}}));
    let shared = json!({"metadata": {"ownerReferences": [{"uid": "other", "controller": true}, {"uid": "app"}]}});
    assert_verdicts(&[
        (
            vec![app("True"), replica_set("set", "app", 1), pod("p", "set", json!({}))],
            Stable,
            "",
        ),
        (
            vec![app("False"), replica_set("set", "app", 1), pod("p", "set", json!({}))],
            Progressing,
            "Ready=False",
        ),
        (
            vec![app("True"), replica_set("set", "app", 0)],
            Progressing,
            "but ReplicaSet/set is not stable",
        ),
        (vec![app("True"), replica_set("set", "other", 0)], Stable, ""),
        (
            vec![app("True"), merged(replica_set("set", "", 0), shared)],
            Progressing,
            "ReplicaSet/set",
        ),
        (
            vec![app("True"), replica_set("set", "app", 0), broken("ErrImagePull")],
            Failing,
            "Pod/p",
        ),
        (
            vec![app("True"), replica_set("set", "app", 0), broken("InvalidImageName")],
            Failed,
            "Pod/p",
        ),
        (
            vec![
                app("True"),
                deployment,
                replica_set("set", "web", 0),
                broken("ErrImagePull"),
            ],
            Failing,
            "Deployment/web",
        ),
    ]);
}

#[test]
fn the_pods_of_a_replaced_replica_set_only_block() {
    let sets = |broken_number| {
        vec![
            app("True"),
            numbered(replica_set("good", "app", 1), "9"),
            pod("a", "good", json!({})),
            numbered(replica_set("bad", "app", 0), broken_number),
            pod("b", "bad", waiting("ErrImagePull")),
        ]
    };
    assert_verdicts(&[(sets("8"), Progressing, "Pod/b"), (sets("10"), Failing, "Pod/b")]);
}

#[test]
fn jobs_and_bare_pods_explain_a_wait_and_fail_only_if_they_cannot_start() {
    let failed_pod = json!({"status": {"phase": "Failed", "reason": "Evicted"}});
    assert_verdicts(&[
        (vec![app("True"), job("j", 1, &["Failed=True"])], Stable, ""),
        (
            vec![app("True"), pod("p", "app", waiting("CrashLoopBackOff"))],
            Stable,
            "",
        ),
        (vec![app("False"), job("j", 1, &[])], Progressing, "Job/j"),
        (
            vec![app("False"), job("j", 1, &["Failed=True"])],
            Progressing,
            "Job/j: Failed",
        ),
        (
            vec![
                app("False"),
                job("j", 1, &[]),
                pod("p", "j", waiting("CrashLoopBackOff")),
            ],
            Progressing,
            "code 3",
        ),
        (
            vec![app("False"), job("j", 1, &[]), pod("p", "j", waiting("ErrImagePull"))],
            Failing,
            "Pod/p",
        ),
        (
            vec![app("False"), pod("p", "app", waiting("CrashLoopBackOff"))],
            Progressing,
            "code 3",
        ),
        (vec![app("False"), pod("p", "app", failed_pod)], Progressing, "Evicted"),
        (
            vec![app("False"), pod("p", "app", waiting("ErrImagePull"))],
            Failing,
            "Pod/p",
        ),
    ]);
    let retried = FakeCache::new(&[app("False"), job("old", 9, &["Failed=True"]), job("new", 1, &[])]).assess();
    assert!(!all_text(&retried).contains("Job/old"));
}

#[test]
fn a_job_that_cannot_start_holds_up_its_owner_only_if_it_was_made_for_the_present_spec() {
    let edited = json!({"metadata": {"managedFields": [{"time": ago(60), "fieldsV1": {"f:spec": {}}}]}});
    let with_job = |ready, age| {
        let owner = merged(app(ready), edited.clone());
        vec![owner, job("j", age, &[]), pod("p", "j", waiting("InvalidImageName"))]
    };
    assert_verdicts(&[
        (with_job("True", 30), Failing, "but Job/j cannot start"),
        (with_job("True", 90), Stable, ""),
        (with_job("False", 90), Progressing, "InvalidImageName"),
    ]);
}

#[test]
fn the_value_of_an_owned_objects_field_is_free_text() {
    let finding = |reason| {
        Finding::new("Tier", "", "a", reason, "")
            .without_free_text()
            .blocker
            .reason
    };
    assert_eq!(finding("lastError=password=SECRET"), "lastError");
    assert_eq!(finding("Ready=False"), "Ready=False");
    assert_eq!(finding("it is SECRET"), "NotStable");
}

#[test]
fn the_kinds_of_owns_explain_a_wait_and_are_looked_through() {
    let rules = local_rules(&[json!({"kinds": ["WebApp.example.com"], "owns": ["Tier.example.com"]})]);
    let tier = |name, owner| object("example.com/v1", "Tier", name, owner, conditions(&["Stalled=True"]));
    let assess = |rules, objects: &[Value]| {
        FakeCache::new(objects)
            .judge(rules, &Criteria::default(), NOW)
            .assessment
    };

    assert_eq!(assess(&rules, &[app("True"), tier("t", "app")]).verdict, Stable);
    let waiting = assess(&rules, &[app("False"), tier("t", "app")]);
    assert_eq!(waiting.verdict, Progressing);
    assert!(all_text(&waiting).contains("Tier/t: Stalled=True"));

    let deep = [
        app("True"),
        tier("a", "app"),
        tier("b", "a"),
        replica_set("set", "b", 0),
    ];
    assert_eq!(assess(&rules, &deep).verdict, Progressing);
    assert_eq!(assess(&RuleSet::default(), &deep).verdict, Stable);
}

#[test]
fn under_the_users_own_test_workloads_only_explain() {
    let criteria = Criteria {
        condition: Some(Box::new(ConditionTest {
            type_: "Ready".into(),
            status: "True".into(),
        })),
        ..Criteria::default()
    };
    let assess = |ready| {
        let objects = [
            app(ready),
            replica_set("set", "app", 0),
            pod("p", "set", waiting("InvalidImageName")),
        ];
        FakeCache::new(&objects)
            .judge(&RuleSet::default(), &criteria, NOW)
            .assessment
    };
    assert_eq!(assess("True").verdict, Stable);
    assert_eq!(assess("False").verdict, Progressing);
    assert!(all_text(&assess("False")).contains("InvalidImageName"));
}

#[test]
fn a_cycle_of_owners_ends() {
    let owned_by_its_set = merged(app("True"), json!({"metadata": {"ownerReferences": [{"uid": "b"}]}}));
    let in_a_circle = json!({"metadata": {"ownerReferences": [{"uid": "app"}, {"uid": "b"}, {"uid": "a"}]}});
    let objects = [
        owned_by_its_set,
        merged(replica_set("a", "", 0), in_a_circle),
        replica_set("b", "a", 0),
    ];
    assert_eq!(FakeCache::new(&objects).assess().findings.len(), 2);
}

#[test]
fn thousands_of_owned_objects_are_not_all_judged() {
    let with = |ready, child: &dyn Fn(&str) -> Value, count| {
        let children = (0..count).map(|index| child(&format!("n{index}")));
        FakeCache::new(&[app(ready)].into_iter().chain(children).collect::<Vec<_>>()).assess()
    };
    let running = |name: &str| job(name, 1, &[]);
    assert_eq!(with("True", &running, 2 * MAX_OTHERS).verdict, Stable);
    assert_eq!(with("False", &running, 2 * MAX_OTHERS).findings.len(), MAX_OTHERS);

    let idle = |name: &str| {
        merged(
            replica_set(name, "app", 0),
            json!({"spec": {"replicas": 0}, "status": {"replicas": 0}}),
        )
    };
    assert_eq!(with("True", &idle, MAX_WORKLOADS).verdict, Stable);
    let refused = with("True", &idle, MAX_WORKLOADS + 1);
    assert_eq!(refused.verdict, Progressing);
    assert!(refused.summary.contains("limit of 1000 workloads"));
}

#[test]
fn without_free_text_only_names_counts_reasons_and_exit_codes_remain() {
    let exit = json!({"exitCode": 3, "reason": "a SECRET", "message": "SECRET"});
    let container = |name, reason| {
        let state = json!({"waiting": {"reason": reason, "message": "SECRET"}});
        let status = json!({"name": "app", "image": "SECRET", "state": state, "lastState": {"terminated": exit}});
        pod(
            name,
            "set",
            merged(waiting(reason), json!({"status": {"containerStatuses": [status]}})),
        )
    };
    let saying = |type_, status| json!({"status": {"conditions": [{"type": type_, "status": status, "reason": "a SECRET", "message": "SECRET"}]}});
    let objects = [
        app("False"),
        merged(replica_set("set", "app", 0), saying("ReplicaFailure", "True")),
        container("crashing", "CrashLoopBackOff"),
        container("unpullable", "ErrImagePull"),
        pod(
            "mounting",
            "set",
            merged(
                conditions(&["Ready=False"]),
                json!({"status": {"phase": "Pending", "containerStatuses": []}}),
            ),
        ),
        warning("mounting", "FailedMount", "SECRET", 0),
        merged(job("j", 1, &[]), saying("Failed", "True")),
    ];
    let cache = FakeCache::new(&objects);
    let shown = cache.assess();
    let withheld = cache.assess_without_free_text();

    for name in ["set", "crashing", "unpullable", "mounting", "j"] {
        let mut own = shown.findings.iter().filter(|finding| finding.blocker.name == name);
        assert!(own.any(|finding| finding.blocker.message.contains("SECRET")), "{name}");
    }
    assert!(!format!("{withheld:?}").contains("SECRET"), "{withheld:#?}");
    for words in [
        "Pod/crashing on node-a: CrashLoopBackOff: container app: exited with code 3",
        "FailedMount",
        "0/1 ready",
    ] {
        assert!(all_text(&withheld).contains(words), "{words}: {}", all_text(&withheld));
    }
    let policies = |findings: &[Finding]| -> Vec<Option<FailurePolicy>> {
        findings
            .iter()
            .map(|finding| Some(finding.failure.as_ref()?.policy))
            .collect()
    };
    assert_eq!(policies(&withheld.findings), policies(&shown.findings));
}

#[test]
fn the_pods_of_a_replication_controller_lose_their_free_text_too() {
    let controller = merged(
        replica_set("rc", "", 0),
        json!({"apiVersion": "v1", "kind": "ReplicationController"}),
    );
    let status = json!({"name": "app", "state": {"waiting": {"reason": "ErrImagePull", "message": "SECRET"}}});
    let cache = FakeCache::new(&[
        controller,
        pod("p", "rc", json!({"status": {"containerStatuses": [status]}})),
    ]);
    assert!(all_text(&cache.assess()).contains("SECRET"));
    assert!(!format!("{:?}", cache.assess_without_free_text()).contains("SECRET"));
}
