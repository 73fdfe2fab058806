//! The writing of status goes wrong, or someone else writes to the watch.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::faults::case::{RunCase, Stage};
use crate::support::faults::fixture::Fixture;
use crate::support::faults::matrix::{RunMatrix, WINDOW_SECONDS, each_stage_once, with_matrix};
use crate::support::faults::proxy::Mode;
use crate::support::objects::ROLLOUT_WATCH;
use crate::support::stored::StoredWatch;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;

fn patch_all(env: &TestEnv, matrix: &RunMatrix<'_>, patch: &Value) {
    matrix
        .cases
        .iter()
        .for_each(|case| drop(env.object(ROLLOUT_WATCH, &case.name).patch(patch.clone())));
}

#[test]
fn every_write_lands_but_its_reply_is_lost() {
    repeat_if_late(WINDOW_SECONDS, |window| {
        let env = TestEnv::unserved();
        let fixture = Fixture::new(&env);
        let _controller = fixture.start_namespaced_controller(&[]);
        fixture.proxy.set(Mode::LosingReplies);

        let mut matrix = RunMatrix::new(&fixture, &each_stage_once(), window);
        matrix.advance()?;

        matrix.verify();
        fixture.proxy.until_answered(0);
        Ok(())
    });
}

#[test]
fn writes_conflict_with_edits_of_the_timeout_that_are_not_seen_yet() {
    with_matrix(TestEnv::unserved, &each_stage_once(), |fixture, mut matrix| {
        fixture.proxy.set(Mode::Lagging(&["/rolloutwatches"]));
        patch_all(fixture.env, &matrix, &json!({"spec": {"timeout": "1h"}}));
        matrix.advance()?;
        fixture.proxy.until_answered(409);
        fixture.proxy.set(Mode::Clear);

        matrix.verify();
        Ok(())
    });
}

/// The controller hears of the replacement late, so it goes on trying to write the old run's statuses.
fn replace_runs(replace: impl Fn(&TestEnv, &RunCase<'_>) -> StoredWatch) {
    with_matrix(TestEnv::unserved, &each_stage_once(), |fixture, mut matrix| {
        fixture.proxy.set(Mode::Lagging(&["/rolloutwatches"]));
        let replacements: Vec<_> = matrix.cases.iter().map(|case| replace(fixture.env, case)).collect();
        matrix.advance()?;
        fixture.proxy.until_answered(409);
        fixture.proxy.set(Mode::Clear);

        for (case, watch) in matrix.cases.iter_mut().zip(replacements) {
            if case.stage == Stage::Failing {
                case.target.settle();
            }
            // The old run's rollout is over, and must be no start of the new one.
            (case.stage, case.watch) = (Stage::Idle, watch.into_watch());
        }
        matrix.verify();
        Ok(())
    });
}

#[test]
fn an_edited_watch_takes_nothing_from_the_earlier_run() {
    replace_runs(|env, case| env.edit(&case.name, json!({"runID": "2"})));
}

#[test]
fn a_watch_that_is_deleted_and_created_again_takes_nothing_from_the_earlier_one() {
    replace_runs(|env, case| {
        env.object(ROLLOUT_WATCH, &case.name).delete();
        env.store(&case.name, case.spec.clone())
    });
}

#[test]
fn the_start_timeout_does_not_run_while_the_baseline_cannot_be_stored() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_namespaced_controller(&[]);
    fixture.proxy.set(Mode::RefusingOnly("/cache/status"));
    let spec = json!({"target": env.widget("cache").reference(), "startTimeout": "2s"});
    let mut watch = env.store("cache", spec);

    // The pauses between these attempts add up to more than the timeout.
    for _ in 0..6 {
        fixture.proxy.until_answered(500);
        fixture.proxy.take_log();
    }
    let could_be_stored_at = Timestamp::now();
    fixture.proxy.set(Mode::Clear);

    // The next leader would go by the first status that is stored, if this one died before it wrote again.
    let first_armed = watch.until_armed();
    let start_deadline: Timestamp = serde_json::from_value(first_armed.0["startDeadline"].clone()).unwrap();
    assert!(start_deadline > could_be_stored_at);
    assert!(
        watch
            .ends("NeverStarted")
            .seconds_to_done_from(&json!(could_be_stored_at))
            >= 2
    );
}
