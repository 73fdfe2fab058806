//! The Rust library, as an end-to-end test would use it, in a cluster that has nothing of RolloutWatch.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::batch::v1::Job;
use kube::Api;
use rolloutwatch::api::{Baseline, IfUnchanged, MemberChange, MemberOutcome, Reason, Reference};
use rolloutwatch::{Error, Release, Rollout, RolloutBuilder, Rules, Target, Transition, Verdict, assess};
use serde_json::json;

use crate::support::cluster::connect;
use crate::support::objects::{JOB, Kind, definition};
use crate::support::releases::{deployment, job};
use crate::support::test_env::TestEnv;
use crate::support::{RUNTIME, WAIT_TIMEOUT, condition};

#[allow(dead_code, reason = "the test calls the example's function, not its main")]
#[path = "../../examples/cluster_operator_change.rs"]
mod example;

fn rollout_of(env: &TestEnv, target: Target) -> RolloutBuilder {
    Rollout::of(env.cluster.client.clone(), target).namespace(&env.namespace)
}

/// The bound makes every use a check that the library's futures are `Send`.
fn wait<T>(future: impl Future<Output = T> + Send) -> T {
    RUNTIME.block_on(async { tokio::time::timeout(WAIT_TIMEOUT, future).await.expect("it never came") })
}

#[test]
fn a_rollout_that_is_over_before_anything_is_awaited_shows_every_stage() {
    let env = TestEnv::bare();
    let db = env.stateful_set(2, json!({}));
    let mut rollout = wait(rollout_of(&env, Target::named::<StatefulSet>("db")).arm()).unwrap();

    db.set_image("db:2");
    db.until_updated(2);

    let verdict = wait(rollout.done()).unwrap();
    assert_eq!(verdict.reason, Reason::RolledOut);
    assert_eq!(verdict.target, "StatefulSet/db");
    assert_eq!(wait(rollout.started()).unwrap().reason, Reason::Progressing);
    assert_eq!(wait(rollout.armed()).unwrap().reason, Reason::Armed);
    let mut transitions: Vec<Transition> = wait(rollout.transitions().map(|update| update.transition).collect());
    transitions.retain(|transition| !matches!(transition, Transition::ReasonChanged | Transition::Progressed));
    assert_eq!(
        transitions,
        [
            Transition::Began,
            Transition::Armed,
            Transition::Started,
            Transition::Done
        ]
    );

    let api: Api<StatefulSet> = Api::namespaced(env.cluster.client.clone(), &env.namespace);
    assert_eq!(assess(&wait(api.get("db")).unwrap()).verdict, Verdict::Stable);
}

#[test]
fn a_failure_has_its_reason_and_blockers_and_prints_in_plain_words() {
    let env = TestEnv::bare();
    let web = env.deployment(1, json!({}));
    let builder = rollout_of(&env, Target::labelled::<Deployment>([])).failure_grace_period(Duration::from_millis(500));
    let mut rollout = wait(builder.arm()).unwrap();

    web.set_image("web:2.unpullable");

    wait(rollout.started()).unwrap();
    let error = wait(rollout.done()).unwrap_err();
    assert_eq!(error.reason(), Reason::PodFailed);
    assert_eq!(error.blockers()[0].kind, "Pod");
    let as_a_test_prints_it = format!("{:?}", Box::<dyn std::error::Error>::from(error));
    assert!(
        as_a_test_prints_it.starts_with("PodFailed: Deployment/web cannot pull")
            && as_a_test_prints_it.contains("grace period of 500ms"),
        "{as_a_test_prints_it}"
    );
}

#[test]
fn started_is_an_error_as_soon_as_the_run_ends_without_a_start() {
    let env = TestEnv::bare();
    env.deployment(1, json!({}));
    let builder = rollout_of(&env, Target::named::<Deployment>("web")).start_timeout(Duration::from_secs(1));

    let mut failing = wait(builder.clone().spawn()).unwrap();
    assert_eq!(wait(failing.started()).unwrap_err().reason(), Reason::NeverStarted);

    let mut lenient = wait(builder.if_unchanged(IfUnchanged::Succeed).spawn()).unwrap();
    assert!(matches!(wait(lenient.started()), Err(Error::Unchanged(_))));
    assert_eq!(wait(lenient.done()).unwrap().reason, Reason::Unchanged);
}

#[test]
fn arming_fails_on_a_bad_spec_a_missing_target_or_no_access() {
    let env = TestEnv::bare();
    let web = || Target::named::<Deployment>("web");
    let stranger = connect(&env.cluster.kubeconfig_for_user("stranger", &env.namespace)).unwrap();
    for (builder, reason, words) in [
        (
            rollout_of(&env, web().min_count(2)),
            Reason::InvalidSpec,
            "spec.target.minCount",
        ),
        (
            rollout_of(&env, web()).timeout(Duration::MAX),
            Reason::InvalidSpec,
            "longer than the limit",
        ),
        (rollout_of(&env, web()).namespace(""), Reason::InvalidSpec, "namespace"),
        (
            rollout_of(&env, web()).namespace("A/b"),
            Reason::InvalidSpec,
            "namespace",
        ),
        (
            rollout_of(&env, web()).timeout(Duration::from_secs(1)),
            Reason::NeverStable,
            "does not exist",
        ),
        (
            Rollout::of(stranger, web()),
            Reason::Forbidden,
            "may not watch deployments",
        ),
    ] {
        let error = wait(builder.arm()).unwrap_err();
        assert_eq!(error.reason(), reason, "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn success_is_held_back_until_the_change_is_made() {
    let env = TestEnv::bare();
    let widget = env.widget("cache");
    let spec = serde_json::from_value(json!({"target": widget.reference()})).unwrap();
    let builder = Rollout::from_spec(env.cluster.client.clone(), spec).namespace(&env.namespace);
    let mut rollout = wait(builder.baseline(Baseline::Immediate).wait_for_change().arm()).unwrap();

    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    let mut settling = rollout
        .transitions()
        .filter(|update| std::future::ready(update.report.reason == Reason::Settling));
    wait(settling.next()).expect("the run ended before the change was made");
    rollout.change_made();

    assert_eq!(wait(rollout.done()).unwrap().reason, Reason::RolledOut);
}

#[test]
fn dropping_a_rollout_stops_its_tasks() {
    let env = TestEnv::bare();
    env.deployment(1, json!({}));
    // The client's connections belong to the shared runtime, so every task on this one is the library's.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let tasks = || runtime.metrics().num_alive_tasks();
    let rollout = runtime
        .block_on(rollout_of(&env, Target::named::<Deployment>("web")).arm())
        .unwrap();
    let mut transitions = rollout.transitions();
    assert!(
        tasks() > 3,
        "the Deployment, its ReplicaSets and its pods each have a stream"
    );

    drop(rollout);

    let stopped = async {
        while transitions.next().await.is_some() {}
        while tasks() > 0 {
            tokio::task::yield_now().await;
        }
    };
    let outcome = runtime.block_on(async { tokio::time::timeout(WAIT_TIMEOUT, stopped).await });
    assert!(outcome.is_ok(), "{} tasks are still alive", tasks());
}

/// The test plays the kube-apiserver operator.
#[test]
fn the_example_follows_a_cluster_operator_change() {
    const API_SERVER: Kind = Kind::cluster_scoped("config.openshift.io/v1", "APIServer", "apiservers");
    let env = TestEnv::bare();
    env.cluster.install_crd(definition(API_SERVER));
    let config = env.object(API_SERVER, "cluster");
    config.create(json!({"spec": {}}));
    let operator = env.operator_named("kube-apiserver");

    let example = RUNTIME.spawn(example::a_new_audit_profile_rolls_out(env.cluster.client.clone()));
    config.until("be changed", |config| {
        config["spec"]["audit"]["profile"] == "WriteRequestBodies"
    });
    operator.set("Progressing", "True");
    assert!(!example.is_finished());
    operator.set("Progressing", "False");

    wait(example).unwrap().unwrap();
}

#[test]
fn a_failed_job_does_not_keep_its_retry_from_being_made() {
    let env = TestEnv::bare();
    let job = env.object(JOB, "migrate");
    let create = |image: &str| {
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "task", "image": image}]});
        let spec = json!({"backoffLimit": 0, "template": {"spec": pod}});
        job.create(json!({"metadata": {"annotations": {"release": "2"}}, "spec": spec}));
    };
    create("task:exits-1");
    job.until("fail", |job| condition(&job["status"], "Failed")["status"] == "True");
    let builder = rollout_of(&env, Target::named::<Job>("migrate")).baseline(Baseline::Immediate);
    let mut rollout = wait(builder.expect_annotation("release", "2").wait_for_change().arm()).unwrap();

    job.delete();
    job.until("be gone", serde_json::Value::is_null);
    create("task:1");
    rollout.change_made();

    assert_eq!(wait(rollout.done()).unwrap().reason, Reason::RolledOut);
}

#[test]
fn rules_of_the_callers_own_judge_a_run() {
    let env = TestEnv::bare();
    let widget = env.widget("shop");
    let rule = |failing: serde_json::Value| {
        let spec = json!({"kinds": ["Widget.example.com"], "failing": [failing]});
        let rule = json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutRule", "metadata": {"name": "a"}, "spec": spec});
        serde_json::from_value(rule).unwrap()
    };
    let refusal = Rules::new([rule(json!({"cel": "("}))]).unwrap_err();
    assert!(
        refusal.to_string().starts_with("RolloutRule a: spec.failing[0].cel"),
        "{refusal}"
    );
    let rules = Rules::new([rule(json!({"field": "status.mood", "values": ["Sour"]}))]).unwrap();
    let reference: Reference = serde_json::from_value(widget.reference()).unwrap();
    let builder = rollout_of(&env, reference.into()).failure_grace_period(Duration::ZERO);
    let mut rollout = wait(builder.rules(rules).arm()).unwrap();

    widget.patch_status(json!({"mood": "Sour"}));

    assert_eq!(wait(rollout.done()).unwrap_err().reason(), Reason::TargetFailed);
}

#[test]
fn a_release_gives_a_result_for_each_member() {
    let env = TestEnv::bare();
    let of = |release| Rollout::of_release(env.cluster.client.clone(), release).namespace(&env.namespace);
    let web = env.deployment(1, json!({}));
    let manifests = || Release::objects([deployment("web:1"), job("migrate:1")]).unwrap();

    let mut rollout = wait(of(manifests()).wait_for_change().arm()).unwrap();
    env.object(JOB, "migrate").create(job("migrate:1"));
    rollout.change_made();
    let members = wait(rollout.done()).unwrap().members;
    let changes: Vec<_> = members
        .iter()
        .map(|member| (member.name.as_str(), member.change))
        .collect();
    assert_eq!(
        changes,
        [("migrate", MemberChange::Added), ("web", MemberChange::Unchanged)]
    );

    let mut rollout = wait(of(Release::open()).failure_grace_period(Duration::ZERO).arm()).unwrap();
    web.set_image("web:2.unpullable");
    let Err(Error::Failed(report)) = wait(rollout.done()) else {
        panic!("the release passed")
    };
    assert_eq!(
        (report.reason, report.members[0].result),
        (Reason::PodFailed, MemberOutcome::Failed)
    );

    let refused = wait(of(manifests()).baseline(Baseline::WhenStable).arm()).unwrap_err();
    assert_eq!(refused.reason(), Reason::InvalidSpec);
    let nameless = Release::objects([json!({"apiVersion": "v1", "kind": "Pod"})]).unwrap_err();
    assert_eq!(nameless.to_string(), "object 1: the object has no metadata.name");
}
