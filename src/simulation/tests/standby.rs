//! A standby that follows the leader, and is promoted.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde_json::{Value, json};

use super::script::{Script, widget};
use crate::{
    api::{Reason::*, RolloutWatchStatus},
    engine::Input,
    simulation::{
        faults::{Fault, FaultKind, SECOND, timestamp},
        process::Process,
    },
};

/// The leader dies at 100s, and the standby leads from 115s.
fn with_handover(mut script: Script) -> Script {
    script.world.faults.0.push(Fault {
        kind: FaultKind::Handover,
        during: 100 * SECOND..115 * SECOND,
    });
    script
}

fn standby(script: &Script) -> &Process {
    script.world.standby.as_ref().unwrap()
}

#[test]
fn a_standby_that_is_promoted_stores_the_verdict_with_no_request() {
    let mut script = with_handover(Script::new(json!({})));
    assert_eq!(script.apply(&[widget(1, 1, 1, true)]), Armed);
    script.pass(105);
    let requests = standby(&script).network.requests;

    script.apply(&[widget(2, 2, 2, true)]);
    assert_eq!(script.pass(9), Armed);
    assert_eq!(script.pass(1), RolledOut);
    assert_eq!(script.process().network.requests, requests);
}

#[test]
fn a_change_that_is_undone_while_nobody_leads_is_not_lost() {
    let mut script = with_handover(Script::new(json!({})));
    script.apply(&[widget(1, 1, 1, true)]);
    script.pass(105);
    script.apply(&[widget(2, 2, 2, false)]);
    script.apply(&[widget(3, 1, 3, true)]);
    assert_eq!(script.pass(10), RolledBack);
}

#[test]
fn a_standby_reads_nothing_for_a_run_whose_status_keeps_changing_until_it_is_promoted() {
    let mut script = with_handover(Script::new(json!({})));
    script.world.faults.0[0].during.end = 101 * SECOND;
    script.apply(&[widget(1, 1, 1, true)]);
    for generation in 2..22 {
        script.apply(&[widget(generation, generation, generation, false)]);
        script.pass(5);
    }
    script.apply(&[widget(21, 21, 21, true)]);
    assert_eq!(standby(&script).network.reads_begun, 0);

    assert_eq!(script.pass(1), RolledOut);
    assert_eq!(script.process().network.reads_begun, 1);
}

#[test]
fn a_standby_whose_cache_is_behind_the_stored_status_sees_no_rollback() {
    let mut script = with_handover(Script::new(json!({})));
    script.apply(&[widget(1, 1, 1, true)]);
    script.pass(50);
    script.world.standby_faults.0.push(Fault {
        kind: FaultKind::Lag("widgets"),
        during: 0..115 * SECOND,
    });
    assert_eq!(script.apply(&[widget(2, 2, 2, false)]), Progressing);

    assert_eq!(script.pass(100), Progressing);
    assert_eq!(script.apply(&[widget(2, 2, 2, true)]), RolledOut);
}

/// The watch is created at 101s, when nobody leads, and its target is stable.
fn created_during_handover(spec: Value) -> Script {
    let mut script = with_handover(Script::without_watch());
    script.world.apiserver.replace_all([widget(1, 1, 1, true)], 0);
    script.world.run_until(101 * SECOND, |_| false);
    script.watch = script.add_watch(spec, RolloutWatchStatus::default());
    script
}

#[test]
fn a_watch_that_is_created_while_nobody_leads_gets_its_whole_start_timeout() {
    for (if_unchanged, verdict) in [("Succeed", Unchanged), ("Fail", NeverStarted)] {
        let mut script = created_during_handover(json!({"startTimeout": "10s", "ifUnchanged": if_unchanged}));
        assert_eq!(script.pass(14), Armed);
        assert_eq!([script.pass(9), script.pass(1)], [Armed, verdict]);
    }
}

#[test]
fn a_rollout_from_before_any_baseline_could_be_stored_is_not_taken_for_the_users() {
    let mut script = created_during_handover(json!({}));
    script.pass(12);
    script.apply(&[widget(2, 2, 2, true)]);
    assert_eq!(script.pass(60), Armed);
    assert_eq!(script.apply(&[widget(3, 3, 3, true)]), RolledOut);
}

#[test]
fn a_target_that_settles_while_nobody_leads_gets_its_baseline_from_the_next_leader() {
    let mut script = with_handover(Script::new(json!({})));
    assert_eq!(script.apply(&[widget(1, 1, 1, false)]), WaitingForStable);
    script.pass(101);
    script.apply(&[widget(1, 1, 1, true)]);
    let requests = standby(&script).network.requests;

    assert_eq!(script.pass(14), Armed);
    assert_eq!(script.status().armed_at, Some(MicroTime(timestamp(115 * SECOND))));
    assert_eq!(script.process().network.requests, requests);
}

#[test]
fn a_watch_that_is_created_while_nobody_leads_gets_its_whole_timeout() {
    let mut script = created_during_handover(json!({"timeout": "10s"}));
    assert_eq!([script.pass(14 + 9), script.pass(1)], [Armed, NeverStarted]);

    let mut script = created_during_handover(json!({"baseline": "None", "timeout": "10s", "stableFor": "5s"}));
    assert_eq!([script.pass(14 + 4), script.pass(1)], [Settling, RolledOut]);
}

#[test]
fn a_promotion_gives_no_more_time_to_a_run_that_had_begun() {
    let mut script = with_handover(Script::new(json!({"timeout": "2m"})));
    script.apply(&[widget(1, 1, 1, false)]);
    assert_eq!([script.pass(119), script.pass(1)], [WaitingForStable, NeverStable]);
}

#[test]
fn a_leader_that_stands_by_for_a_while_keeps_its_deadline_and_takes_no_baseline_meanwhile() {
    let mut script = Script::new(json!({"timeout": "1m"}));
    script.apply(&[widget(1, 1, 1, false)]);
    script.world.send(Input::StandBy);
    script.apply(&[widget(1, 1, 1, true)]);
    assert_eq!(script.pass(30), WaitingForStable);

    script.world.send(Input::Lead);
    assert_eq!([script.pass(29), script.pass(1)], [Armed, NeverStarted]);
}
