//! A run's whole state is in its status, so a new controller carries on where a killed one stopped.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::support::now;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;

const ARGUMENTS: &[&str] = &["--cross-namespace"];

#[test]
fn rollouts_that_began_and_ended_while_the_controller_was_down_count() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(ARGUMENTS);
    let (db, dns, idle) = (
        env.stateful_set(2, json!({})),
        env.operator("dns"),
        env.operator("idle"),
    );
    let machines = env.machine_set("east", &["old-a"]);
    let arm = |target| env.arm(json!({"target": target, "stableFor": "0s"}));
    let mut changed = [db.reference(), dns.reference(), machines.object.reference()].map(arm);
    let mut unchanged = arm(idle.reference());

    controller.process.stop(Signal::KILL);
    db.set_image("db:2");
    db.until_updated(2);
    machines.begin_deleting("old-a");
    machines.provision("new-a");
    machines.join("new-a", true);
    machines.finish_deleting("old-a");
    // Transition times are whole seconds, and this one must move.
    sleep(Duration::from_secs(1));
    dns.set("Progressing", "True");
    dns.set("Progressing", "False");
    let _controller = env.start_controller(ARGUMENTS);

    for watch in &mut changed {
        assert!(watch.ends("RolledOut").is("Started"));
    }
    assert!(!unchanged.latest().is("Started"));
    idle.report_version("4.20.1");
    unchanged.ends("RolledOut");
}

#[test]
fn a_run_in_flight_keeps_its_start_and_its_evidence() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(ARGUMENTS);
    assert!(controller.get("/healthz").is_some());
    let db = env.stateful_set(2, json!({}));
    let mut rolling = env.arm(json!({"target": db.reference()}));
    db.set_image("db:2.held");
    let started = rolling.waits_naming(&["db-1"]).condition("Started")["lastTransitionTime"].clone();

    // With no generations or transition times, having been seen unready is the only evidence.
    let widget = env.widget("cache");
    let set_ready = |status| {
        widget.patch_status(
            json!({"conditions": [{"type": "Ready", "status": status, "message": format!("now-{status}")}]}),
        )
    };
    set_ready("True");
    let mut witnessed = env.arm(json!({"target": widget.by_ready_condition()}));
    widget.edit_to_generation(2);
    set_ready("False");
    witnessed.waits_naming(&["now-False"]);

    assert!(
        controller.process.stop(Signal::TERM).success(),
        "SIGTERM is no clean exit"
    );
    set_ready("True");
    env.pod("db-1").release("db:2.held");
    let _controller = env.start_controller(ARGUMENTS);

    witnessed.ends("RolledOut");
    rolling.waits_naming(&["db-0"]);
    env.pod("db-0").release("db:2.held");
    assert_eq!(
        rolling.ends("RolledOut").condition("Started")["lastTransitionTime"],
        started
    );
}

#[test]
fn after_an_outage_the_target_is_judged_first_and_deadlines_second() {
    repeat_if_late(12, |window| {
        let env = TestEnv::unserved();
        let mut controller = env.start_controller(ARGUMENTS);
        let [finished, stuck, settling] = ["finished", "stuck", "settling"].map(|name| env.widget(name));
        let (timer, length) = (window.start(), window.to_string());
        let [mut of_finished, mut of_stuck] =
            [&finished, &stuck].map(|widget| env.arm(json!({"target": widget.reference(), "timeout": length})));
        let mut of_settling =
            env.watch(json!({"target": settling.reference(), "baseline": "None", "stableFor": length}));
        of_settling.waits_as("Settling");
        let deadline = of_stuck.latest().0["deadline"].clone();

        controller.process.stop(Signal::KILL);
        timer.check()?;
        finished.edit_to_generation(2);
        finished.report_ready("True", 2);
        stuck.edit_to_generation(2);
        sleep(window.0.unsigned_abs());
        let back = now().into();
        let _controller = env.start_controller(ARGUMENTS);

        of_finished.ends("RolledOut");
        let verdict = of_stuck.ends("TimedOut");
        assert!(verdict.is("Started"));
        assert!(deadline.is_string());
        assert_eq!(verdict.0["deadline"], deadline, "the deadline was forgotten");
        assert!(
            of_settling.ends("RolledOut").seconds_to_done_from(&back) >= window.0.as_secs(),
            "the outage counted as stable"
        );
        Ok(())
    });
}
