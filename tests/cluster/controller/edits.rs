//! Which edits begin a new run, and what becomes of a finished watch.

use serde_json::json;

use crate::support::test_env::TestEnv;

#[test]
fn editing_the_timeouts_or_the_ttl_keeps_the_run() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.store("cache", json!({"target": widget.reference()}));
    watch.until_armed();
    widget.edit_to_generation(2);
    watch.until_started();

    for edit in [
        json!({"timeout": "1h"}),
        json!({"startTimeout": "1h"}),
        json!({"ttlSecondsAfterFinished": 3600}),
    ] {
        let generation = watch.object.patch(json!({"spec": edit}))["metadata"]["generation"].take();
        assert!(
            watch
                .waits("the edit to be seen", |report| report.0["observedGeneration"]
                    == generation)
                .is("Started")
        );
    }
    widget.report_ready("True", 2);

    watch.ends("RolledOut");
}

#[test]
fn a_shortened_timeout_applies_and_a_longer_one_does_not_reopen_the_verdict() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.store("cache", json!({"target": widget.reference()}));
    watch.until_armed();
    widget.edit_to_generation(2);
    watch.until_started();

    watch.object.patch(json!({"spec": {"timeout": "1s"}}));
    watch.ends("TimedOut");

    widget.report_ready("True", 2);
    watch.object.patch(json!({"spec": {"timeout": "1h"}}));
    let edited = watch
        .object
        .until("see the edit", |watch| watch["status"]["observedGeneration"] == 3);
    assert_eq!(edited["status"]["reason"], "TimedOut");
}

#[test]
fn any_other_edit_begins_a_new_run_with_a_new_baseline() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.store("cache", json!({"target": widget.reference()}));
    watch.until_armed();
    widget.edit_to_generation(2);
    watch.until_started();

    watch = env.edit("cache", json!({"stableFor": "1s"}));

    assert!(!watch.waits_as("WaitingForStable").is("Started"));
    widget.report_ready("True", 2);
    assert!(!watch.waits_as("Armed").is("Started"));
}

#[test]
fn a_finished_watch_keeps_its_verdict_when_the_target_breaks() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let spec = json!({"target": widget.reference(), "baseline": "None"});
    let mut finished = env.store("finished", spec.clone());
    let verdict = finished.ends("RolledOut");

    widget.report_ready("False", 1);
    finished.object.patch(json!({"metadata": {"labels": {"kept": "yes"}}}));
    env.store("later", spec).waits_as("Progressing");

    assert_eq!(finished.object.get()["status"], verdict.0);
}

#[test]
fn the_ttl_deletes_a_watch_that_long_after_it_finishes() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let spec = json!({"target": widget.reference(), "ttlSecondsAfterFinished": 3});
    let mut unfinished = env.store(
        "unfinished",
        crate::support::merged(spec.clone(), json!({"stableFor": "1h"})),
    );
    let mut kept = env.store("kept", json!({"target": widget.reference()}));
    let mut watch = env.store("expiring", spec);
    for watch in [&mut unfinished, &mut kept, &mut watch] {
        watch.until_armed();
    }

    let before_done = std::time::Instant::now();
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    watch.ends("RolledOut");
    watch.object.until("be deleted", serde_json::Value::is_null);

    // The stored time of Done may be rounded down to a whole second.
    assert!(before_done.elapsed().as_secs() >= 2);
    assert_eq!(unfinished.object.get()["status"]["reason"], "Settling");
    kept.ends("RolledOut");
    kept.object.patch(json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    kept.object.until("be deleted", serde_json::Value::is_null);
}

#[test]
fn an_edit_that_is_undone_at_once_does_not_bring_back_the_old_verdict() {
    let env = TestEnv::unserved();
    let controller = env.cluster.start_controller(&["--watch-namespaces", &env.namespace]);
    let widget = env.widget("cache");
    let mut stored = env.store("cache", json!({"target": widget.reference(), "runID": "1"}));
    stored.until_armed();
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    stored.ends("RolledOut");

    controller.process.signal(rustix::process::Signal::STOP);
    stored.object.patch(json!({"spec": {"runID": "2"}}));
    stored = env.edit("cache", json!({"runID": "1"}));
    controller.process.signal(rustix::process::Signal::CONT);

    stored.waits_as("Armed");
}
