//! What had ended before a run is neither its success nor its failure.

use serde_json::{Value, json};

use super::script::Script;
use crate::{
    api::Reason::*,
    rules::testing::{ago, conditions, merged, object, pod},
};

fn job(name: &str, release: &str, state: &str) -> Value {
    let metadata = json!({"metadata": {"annotations": {"release": release}}});
    object("batch/v1", "Job", name, "", merged(conditions(&[state]), metadata))
}

fn all(api_version: &str, kind: &str, rest: Value) -> Script {
    let target = json!({"apiVersion": api_version, "kind": kind, "selector": {}});
    Script::new(merged(json!({"target": target, "stableFor": "0s"}), rest))
}

#[test]
fn an_edit_of_a_finished_job_starts_nothing_even_if_it_is_expected() {
    for expect in [Value::Null, json!({"annotations": {"release": "2"}})] {
        let target = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "a"});
        let mut script = Script::new(json!({"target": target, "expect": expect}));
        script.apply(&[job("a", "1", "Complete=True")]);
        let edited = merged(job("a", "2", "Complete=True"), json!({"metadata": {"generation": 2}}));
        script.apply(std::slice::from_ref(&edited));
        assert_eq!(script.pass(60), Armed);
        script.apply(&[merged(edited, json!({"metadata": {"uid": "again"}}))]);
        assert_eq!(script.pass(1), RolledOut);
    }
}

#[test]
fn a_selector_judges_only_the_jobs_that_had_not_ended() {
    let old = [job("failed", "1", "Failed=True"), job("done", "1", "Complete=True")];
    for expect in [Value::Null, json!({"annotations": {"release": "2"}})] {
        for (state, expected) in [("Complete=True", RolledOut), ("Failed=True", TargetFailed)] {
            let mut script = all("batch/v1", "Job", json!({"expect": expect}));
            assert_eq!(script.apply(&old), Armed);
            assert_eq!(script.apply(&old[..1]), Armed, "a TTL is no start");
            assert_eq!(script.apply(&[old[0].clone(), job("new", "2", "")]), Progressing);
            script.apply(&[old[0].clone(), job("new", "2", state)]);
            assert_eq!(script.pass(1), expected);
        }
    }
}

#[test]
fn without_a_baseline_a_job_that_has_ended_is_judged() {
    let mut script = all("batch/v1", "Job", json!({"baseline": "None"}));
    assert_eq!(script.apply(&[job("a", "1", "Failed=True")]), TargetFailed);
}

#[test]
fn a_failed_pod_that_its_job_tries_again_does_not_count() {
    let attempt = |name: &str, phase: &str, age| {
        let rest = json!({"metadata": {"creationTimestamp": ago(age)}, "spec": {"restartPolicy": "Never"}, "status": {"phase": phase}});
        pod(name, "job", rest)
    };
    for (next, expected) in [
        (vec![attempt("second", "Succeeded", 0)], RolledOut),
        (vec![], PodFailed),
    ] {
        let mut script = all("v1", "Pod", json!({"baseline": "None", "failureGracePeriod": "30s"}));
        assert_eq!(script.apply(&[attempt("first", "Failed", 10)]), Progressing);
        script.apply(&[&[attempt("first", "Failed", 10)], &next[..]].concat());
        assert_eq!(script.pass(30), expected);
    }
}
