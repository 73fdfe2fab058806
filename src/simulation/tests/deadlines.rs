//! Timeouts and timers, and what outages and backlogs do to them.

use serde_json::json;

use super::script::{Script, renamed, widget, widget_reference};
use crate::{
    api::Reason::*,
    cache::StreamEvent,
    engine::Input,
    rules::testing::merged,
    run::{HintStyle, Plan, UserChange},
    simulation::faults::{FaultKind, millis, timestamp},
};

#[test]
fn each_stage_has_its_own_timeout_verdict() {
    let stable = || widget(1, 1, 1, true);
    let unstable = || widget(1, 1, 1, false);
    for (spec, target, expected) in [
        (json!({"timeout": "1m"}), unstable(), NeverStable),
        (json!({"timeout": "1m"}), stable(), NeverStarted),
        (json!({"startTimeout": "1m"}), stable(), NeverStarted),
        (
            json!({"startTimeout": "1m", "ifUnchanged": "Succeed"}),
            stable(),
            Unchanged,
        ),
        (
            json!({"startTimeout": "1m", "ifUnchanged": "Succeed", "baseline": "Immediate"}),
            unstable(),
            NeverStarted,
        ),
        (
            json!({"startTimeout": "1m", "ifUnchanged": "Succeed", "expect": {"generation": 2}}),
            stable(),
            NeverStarted,
        ),
        (json!({"timeout": "1m", "baseline": "None"}), unstable(), TimedOut),
        (
            json!({"timeout": "1m", "baseline": "None", "stableFor": "2m"}),
            stable(),
            TimedOut,
        ),
    ] {
        let mut script = Script::new(spec.clone());
        script.apply(&[target]);
        assert_eq!(script.pass(59).outcome(), None, "{spec}");
        assert_eq!(script.pass(1), expected, "{spec}");
    }
}

#[test]
fn a_relapse_or_an_outage_restarts_stable_for() {
    let interruptions: [fn(&mut Script); 2] = [
        |script| _ = script.apply(&[widget(1, 1, 1, false)]),
        |script| _ = script.begin_fault(FaultKind::Disconnected),
    ];
    for interrupt in interruptions {
        let mut script = Script::new(json!({"baseline": "None", "stableFor": "20s"}));
        assert_eq!(script.apply(&[widget(1, 1, 1, true)]), Settling);
        script.pass(19);
        interrupt(&mut script);
        script.pass(5);
        script.end_faults();
        script.apply(&[widget(1, 1, 1, true)]);
        assert_eq!(script.pass(19), Settling);
        assert_eq!(script.pass(1), RolledOut);
    }
}

#[test]
fn time_alone_decides_nothing_until_a_read_confirms_it() {
    let mut script = Script::new(json!({"baseline": "None", "stableFor": "20s"}));
    script.apply(&[widget(1, 1, 1, true)]);
    script.begin_fault(FaultKind::SlowReads(5000));
    assert_eq!(script.pass(24), Settling);
    assert_eq!(script.pass(1), RolledOut);
}

#[test]
fn a_deleted_target_fails_after_a_grace_period_with_no_outage() {
    let mut script = Script::new(json!({"baseline": "None"}));
    script.apply(&[widget(1, 1, 1, false)]);
    assert_eq!(script.apply(&[]), TargetNotFound);
    script.begin_fault(FaultKind::Disconnected);
    script.pass(120);
    script.end_faults();
    assert_eq!(script.pass(59), TargetNotFound);
    assert_eq!(script.pass(1), TargetDeleted);
}

#[test]
fn a_brief_outage_only_postpones_the_grace_period() {
    let mut script = Script::new(json!({"baseline": "None"}));
    script.apply(&[widget(1, 1, 1, false)]);
    script.apply(&[]);
    script.pass(50);
    assert_eq!(script.begin_fault(FaultKind::ServerErrors("widgets")), Disconnected);
    script.end_faults();
    assert_eq!(script.pass(9), TargetNotFound);
    assert_eq!(script.pass(1), TargetDeleted);
}

#[test]
fn after_an_outage_the_target_is_judged_before_the_deadline() {
    for outage in [
        FaultKind::EventsDropped,
        FaultKind::Disconnected,
        FaultKind::Restart,
        FaultKind::Freeze,
    ] {
        let mut script = Script::new(json!({"timeout": "1m", "stableFor": "20s"}));
        script.apply(&[widget(1, 1, 1, true)]);
        script.apply(&[widget(2, 2, 2, false)]);
        script.begin_fault(outage);
        script.apply(&[widget(2, 2, 2, true)]);
        script.pass(600);
        script.end_faults();
        assert_eq!(script.pass(19), Settling, "{outage:?}");
        assert_eq!(script.pass(11), RolledOut, "{outage:?}");
    }
}

#[test]
fn a_read_that_fails_past_the_deadline_does_not_use_up_the_chance_to_settle() {
    let mut script = Script::new(json!({"baseline": "None", "timeout": "25s", "stableFor": "20s"}));
    script.apply(&[widget(1, 1, 1, true)]);
    script.begin_fault(FaultKind::SlowReads(60_000));
    assert_eq!(script.pass(35), Disconnected);
    assert_eq!(script.end_faults(), Settling);
    assert_eq!(script.pass(20), RolledOut);
}

#[test]
fn streams_that_go_silent_together_are_one_outage() {
    let gadget = merged(renamed(widget(1, 1, 1, true), "g"), json!({"kind": "Gadget"}));
    let required = json!({"apiVersion": "example.com/v1", "kind": "Gadget", "name": "g"});
    let mut script =
        Script::new(json!({"requires": [required], "baseline": "None", "timeout": "70s", "stableFor": "20s"}));
    script.apply(&[widget(1, 1, 1, false), gadget.clone()]);
    script.pass(1);
    script.begin_fault(FaultKind::Silence);
    script.apply(&[widget(1, 1, 1, true), gadget]);

    assert_eq!(script.pass(100), RolledOut);
}

#[test]
fn there_is_only_one_chance_to_settle_past_the_deadline() {
    let mut script = Script::new(json!({"baseline": "None", "timeout": "10s", "stableFor": "20s"}));
    script.apply(&[widget(1, 1, 1, true)]);
    for expected in [Settling, TimedOut] {
        script.begin_fault(FaultKind::ServerErrors("widgets"));
        script.pass(11);
        assert_eq!(script.end_faults(), expected);
    }
}

#[test]
fn a_run_that_cannot_read_still_ends() {
    let mut script = Script::new(json!({"timeout": "1m"}));
    assert_eq!(script.begin_fault(FaultKind::Forbidden("widgets")), Forbidden);
    assert_eq!(script.pass(60), NeverStable);

    for fault in [FaultKind::ServerErrors("widgets"), FaultKind::Lag("widgets")] {
        let mut script = Script::new(json!({"timeout": "1m"}));
        script.begin_fault(fault);
        assert_eq!(script.pass(89), Disconnected, "{fault:?}");
        assert_eq!(script.pass(1), NeverStable, "{fault:?}");
        assert!(
            script.status().message.contains("Cannot read widgets"),
            "{}",
            script.status().message
        );
    }
}

#[test]
fn a_first_list_that_is_still_arriving_outlasts_the_deadline_but_a_repeated_one_does_not() {
    for (lists, expected) in [(1, Disconnected), (2, NeverStable)] {
        let mut script = Script::new(json!({"timeout": "1m"}));
        script.begin_fault(FaultKind::Lag("widgets"));
        for _ in 0..lists {
            script.send_to_streams(|| StreamEvent::Listing { began: timestamp(0) });
        }
        for _ in 0..10 {
            script.pass(20);
            script.send_to_streams(|| StreamEvent::Page(Vec::new()));
        }
        assert_eq!(script.pass(29), expected);
        assert_eq!(script.pass(1), NeverStable);
    }
}

#[test]
fn a_change_that_is_never_finished_is_named_when_time_is_up() {
    for (after, expected) in [(widget(1, 1, 1, true), NeverStarted), (widget(2, 2, 2, true), TimedOut)] {
        let spec = json!({"target": widget_reference("w"), "timeout": "1m"});
        let mut script = Script::new(spec.clone());
        let plan = Plan::new(&serde_json::from_value(spec).unwrap(), HintStyle::Fields).unwrap();
        script.replace_run(plan, UserChange::UnderWay);
        script.apply(&[widget(1, 1, 1, true)]);
        script.apply(&[after]);

        assert_eq!(script.pass(60), expected);
        script.assert_says("change_made() has not been called");
    }
}

#[test]
fn a_backlog_neither_uses_up_the_timeout_nor_extends_it() {
    for (stable_after, expected) in [(35, RolledOut), (45, TimedOut)] {
        let mut script = Script::new(json!({"timeout": "1m", "stableFor": "20s"}));
        script.apply(&[widget(1, 1, 1, true)]);
        script.begin_fault(FaultKind::Backlog);
        script.apply(&[widget(2, 2, 2, false)]);
        script.pass(stable_after);
        script.apply(&[widget(2, 2, 2, true)]);
        script.pass(59 - stable_after);
        script.end_faults();

        assert_eq!(script.pass(1), expected);
        assert_eq!(
            millis(script.status().started_at.as_ref().unwrap().0),
            0,
            "the start has the time of its event"
        );
    }
}

#[test]
fn nothing_succeeds_while_the_command_runs() {
    let spec = json!({"target": widget_reference("w"), "startTimeout": "5s"});
    let mut script = Script::new(spec.clone());
    script.replace_run(
        Plan::new(&serde_json::from_value(spec).unwrap(), HintStyle::Flags).unwrap(),
        UserChange::UnderWay,
    );
    script.apply(&[widget(1, 1, 1, true)]);
    assert_eq!(script.pass(60), Armed);
    assert_eq!(script.apply(&[widget(2, 2, 2, true)]), Settling);

    script.begin_fault(FaultKind::SlowReads(1000));
    script.world.send(Input::ChangeMade(script.watch));
    assert_eq!(
        script.pass(0),
        Settling,
        "the command's last write may not have been seen yet"
    );
    assert_eq!(script.pass(1), RolledOut);
}

#[test]
fn the_start_timeout_waits_until_the_baseline_is_stored() {
    for fault in [FaultKind::FailingWrites, FaultKind::Backlog] {
        for (if_unchanged, verdict) in [("Succeed", Unchanged), ("Fail", NeverStarted)] {
            let mut script = Script::new(json!({"startTimeout": "10s", "ifUnchanged": if_unchanged}));
            script.apply(&[widget(1, 1, 1, false)]);
            script.begin_fault(fault);
            script.apply(&[widget(1, 1, 1, true)]);
            assert_eq!(script.pass(30), WaitingForStable);

            assert_eq!(script.end_faults(), Armed, "{fault:?}");
            assert_eq!([script.pass(9), script.pass(1)], [Armed, verdict], "{fault:?}");
        }
    }
}

#[test]
fn a_late_baseline_is_stored_with_the_whole_start_timeout_in_its_first_write() {
    for (if_unchanged, verdict) in [("Succeed", Unchanged), ("Fail", NeverStarted)] {
        let mut script = Script::new(json!({"startTimeout": "10s", "ifUnchanged": if_unchanged}));
        script.apply(&[widget(1, 1, 1, false)]);
        script.begin_fault(FaultKind::FailingWrites);
        script.apply(&[widget(1, 1, 1, true)]);
        script.pass(30);

        // The process dies before it learns that the write has landed.
        script.world.faults.0.clear();
        script.world.step();
        assert_eq!(script.status().reason, Armed);
        script.world.restart_process();

        assert_eq!([script.pass(9), script.pass(1)], [Armed, verdict]);
    }
}
