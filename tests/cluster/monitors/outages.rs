//! The count of watches stays exact when the controller or its connection fails.

use http::Method;
use rustix::process::Signal;
use serde_json::json;

use crate::support::cluster::{run_with_input, succeed};
use crate::support::faults::fixture::Fixture;
use crate::support::faults::proxy::Mode;
use crate::support::objects::DEPLOYMENT;
use crate::support::sandbox::poll;
use crate::support::tenant::stderr;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;
use crate::support::workloads::partition;

#[test]
fn of_the_rollouts_during_an_outage_the_last_of_each_workload_is_recorded() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(&[]);
    let [idle, new, scaled, undone] = ["idle", "new", "scaled", "undone"].map(|name| env.object(DEPLOYMENT, name));
    for workload in [&idle, &scaled, &undone] {
        workload.create_workload(&format!("{}:1", workload.name), json!({"replicas": 1}));
        workload.until_updated(1);
    }
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));

    controller.process.stop(Signal::KILL);
    for (workload, image) in [
        (&web, "web:2"),
        (&web, "web:3"),
        (&undone, "undone:2"),
        (&undone, "undone:1"),
    ] {
        workload.set_image(image);
        workload.until_updated(1);
    }
    new.create_workload("new:1", json!({}));
    scaled.patch(json!({"spec": {"replicas": 2}}));
    controller = env.start_controller(&[]);

    let history = [
        "none -> new:1 RolledOut",
        "undone:1 -> undone:1 RolledOut",
        "web:1 -> web:3 RolledOut",
    ];
    monitor.until_history(&history);
    controller.process.stop(Signal::KILL);
    idle.set_image("idle:2");
    let _controller = env.start_controller(&[]);
    monitor.until_history(&[&["idle:1 -> idle:2 RolledOut"], &history[..]].concat());
    monitor.until_counts(5, 0);
}

#[test]
fn a_rollout_that_is_under_way_keeps_its_watch_or_is_overtaken_during_the_outage() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(&[]);
    let (db, web) = (env.stateful_set(1, json!({})), env.deployment(1, json!({})));
    let monitor = env.monitor(json!({}));
    db.set_image("db:2.held");
    web.set_image("web:2.held");
    monitor.until_history(&["db:1 -> db:2.held Progressing", "web:1 -> web:2.held Progressing"]);

    controller.process.stop(Signal::KILL);
    env.pod("db-0").release("db:2.held");
    web.set_image("web:3");
    let _controller = env.start_controller(&[]);

    monitor.until_history(&[
        "db:1 -> db:2.held RolledOut",
        "web:1 -> web:2.held Superseded",
        "web:2.held -> web:3 RolledOut",
    ]);
    monitor.until_counts(2, 0);
}

#[test]
fn a_partition_that_is_lowered_in_an_outage_just_after_the_verdict_is_a_rollout() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let mut controller = fixture.start_namespaced_controller(&[]);
    let db = env.stateful_set(2, partition(1));
    let monitor = env.monitor(json!({}));
    fixture.proxy.set(Mode::RefusingOnly("/all/status"));
    db.set_image("db:2");
    monitor.until_history(&["db:1 -> db:2 Partitioned"]);

    controller.process.stop(Signal::KILL);
    db.patch(json!({"spec": partition(0)}));
    let _controller = env.start_controller(&[]);

    monitor.until_history(&["db:1 -> db:2 Partitioned", "db:2 -> db:2 RolledOut"]);
}

#[test]
fn a_watch_that_was_created_but_got_no_status_is_taken_over_or_else_removed() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let mut controller = fixture.start_namespaced_controller(&[]);
    let (db, web) = (env.stateful_set(1, json!({})), env.deployment(1, json!({})));
    let monitor = env.monitor(json!({}));
    fixture.proxy.set(Mode::RefusingOnly("/status"));
    db.set_image("db:2");
    web.set_image("web:2");
    monitor.until_history(&["none -> none WaitingForController"; 2]);

    controller.process.stop(Signal::KILL);
    db.delete();
    web.set_image("web:3");
    let _controller = env.start_controller(&[]);

    monitor.until_history(&["none -> none WaitingForController", "web:1 -> web:3 RolledOut"]);
    monitor.until_stored(&["web:1 -> web:3 RolledOut"]);
}

#[test]
fn a_creation_whose_reply_is_lost_is_not_repeated_under_another_name() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_namespaced_controller(&[]);
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));

    fixture.proxy.set(Mode::LosingCreations);
    web.set_image("web:2");
    fixture.proxy.until_request("repeated the creation", |request| {
        request.method == Method::POST && request.is_for(&["/rolloutwatches"]) && request.code == 409
    });
    fixture.proxy.set(Mode::Clear);
    monitor.until_history(&["web:1 -> web:2 RolledOut"]);

    web.set_image("web:3");
    monitor.until_history(&["web:1 -> web:2 RolledOut", "web:2 -> web:3 RolledOut"]);
}

#[test]
fn a_new_leader_carries_on_the_count_whether_the_old_one_is_stopped_or_killed() {
    for signal in [Signal::TERM, Signal::KILL] {
        repeat_if_late(1, |_| {
            let env = TestEnv::unserved();
            let [first, second] = [(); 2].map(|()| Fixture::new(&env));
            let mut leader = first.start_namespaced_controller(&["--leader-elect"]);
            leader.until_metric("rolloutwatch_leader 1");
            let standby = second.start_namespaced_controller(&["--leader-elect"]);
            let (db, web) = (env.stateful_set(1, json!({})), env.deployment(1, json!({})));
            let monitor = env.monitor(json!({}));
            web.set_image("web:2");
            db.set_image("db:2.held");
            monitor.until_history(&["db:1 -> db:2.held Progressing", "web:1 -> web:2 RolledOut"]);
            standby.until_metric(r#"rolloutwatch_streams{state="listing"} 0"#);
            let requests = second.proxy.take_log();
            leader.still_leads()?;
            assert!(
                requests.iter().all(|request| request.method == Method::GET),
                "{requests:?}"
            );

            leader.process.signal(signal);
            web.set_image("web:3");
            leader.process.stop(signal);
            env.pod("db-0").release("db:2.held");

            monitor.until_history(&[
                "db:1 -> db:2.held RolledOut",
                "web:1 -> web:2 RolledOut",
                "web:2 -> web:3 RolledOut",
            ]);
            monitor.until_counts(2, 0);
            Ok(())
        });
    }
}

#[test]
fn rollouts_keep_their_own_verdicts_while_a_quota_refuses_their_watches() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));
    succeed(&mut env.kubectl(&[
        "create",
        "quota",
        "none",
        "--hard=count/rolloutwatches.rolloutwatch.io=0",
    ]));
    let probe = json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "metadata": {"name": "probe"}, "spec": {"target": web.reference()}});
    let is_refused = || {
        let output = run_with_input(
            &mut env.kubectl(&["create", "--dry-run=server", "-f", "-"]),
            &probe.to_string(),
        );
        stderr(&output).contains("quota").then_some(())
    };
    assert!(poll(is_refused).is_some());

    web.set_image("web:2.held");
    web.set_image("web:3");
    let message = monitor.until_reason("CreateFailed");
    assert!(
        message.contains("Deployment/web") && message.contains("quota"),
        "{message}"
    );
    succeed(&mut env.kubectl(&["delete", "quota", "none"]));

    monitor.until_history(&["web:1 -> web:2.held Superseded", "web:2.held -> web:3 RolledOut"]);
    monitor.until_reason("Monitoring");
}

#[test]
fn idle_and_scaled_workloads_cost_no_request_even_after_a_restart() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let mut controller = fixture.start_namespaced_controller(&[]);
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));
    let version = monitor.object.get()["metadata"]["resourceVersion"].take();
    controller.process.stop(Signal::TERM);
    let _controller = fixture.start_namespaced_controller(&[]);
    // The verdict of this watch shows that the time in which a status would be written has passed.
    let outlast_a_write = || {
        let spec = json!({"target": web.reference(), "startTimeout": "3s"});
        env.watch(spec).ends("NeverStarted");
    };
    outlast_a_write();
    fixture.proxy.take_log();

    web.patch(json!({"spec": {"replicas": 3}}));
    web.until_updated(3);
    outlast_a_write();

    assert_eq!(monitor.object.get()["metadata"]["resourceVersion"], version);
    let mut requests = fixture.proxy.take_log();
    requests.retain(|request| request.method != Method::GET && request.is_for(&["/rolloutwatches", "/all/status"]));
    assert!(requests.is_empty(), "{requests:?}");
}

#[test]
fn a_workload_that_joins_the_selector_and_changes_during_an_outage_gets_a_watch() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(&[]);
    let (db, web) = (env.stateful_set(1, json!({})), env.deployment(1, json!({})));
    let monitor = env.monitor(json!({"selector": {"matchLabels": {"team": "a"}}}));

    controller.process.stop(Signal::KILL);
    for workload in [&db, &web] {
        workload.patch(json!({"metadata": {"labels": {"team": "a"}}}));
    }
    web.set_image("web:2");
    let _controller = env.start_controller(&[]);

    monitor.until_counts(2, 0);
    monitor.until_history(&["web:1 -> web:2 RolledOut"]);
}

#[test]
fn a_new_leader_whose_monitor_is_stale_does_not_record_a_pruned_rollout_again() {
    repeat_if_late(1, |_| {
        let env = TestEnv::unserved();
        let [first, second] = [(); 2].map(|()| Fixture::new(&env));
        let mut leader = first.start_namespaced_controller(&["--leader-elect"]);
        leader.until_metric("rolloutwatch_leader 1");
        let web = env.deployment(1, json!({}));
        let monitor = env.monitor(json!({"historyLimit": 0}));
        let standby = second.start_namespaced_controller(&["--leader-elect"]);
        second.proxy.set(Mode::Lagging(&["/rolloutmonitors"]));
        web.set_image("web:2");
        let is_pruned = || !monitor.all_ever().is_empty() && monitor.stored().is_empty();
        assert!(poll(|| (is_pruned() || leader.still_leads().is_err()).then_some(())).is_some());
        leader.still_leads()?;
        monitor.until_history(&["web:1 -> web:2 RolledOut"]);

        leader.process.stop(Signal::TERM);
        standby.until_metric("rolloutwatch_leader 1");
        env.watch(json!({"target": web.reference(), "startTimeout": "2s"}))
            .ends("NeverStarted");
        second.proxy.set(Mode::Clear);

        web.set_image("web:3");
        monitor.until_history(&["web:1 -> web:2 RolledOut", "web:2 -> web:3 RolledOut"]);
        Ok(())
    });
}

#[test]
fn a_status_that_cannot_be_written_is_logged_and_written_later() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let controller = fixture.start_namespaced_controller(&[]);
    fixture.proxy.set(Mode::RefusingOnly("/all/status"));

    let monitor = env.store_monitor("all", json!({}));

    let is_logged = || {
        controller
            .process
            .log()
            .contains("cannot write the status of a monitor")
            .then_some(())
    };
    assert!(poll(is_logged).is_some(), "{}", controller.process.log());
    fixture.proxy.set(Mode::Clear);
    monitor.until_reason("Monitoring");
}

#[test]
fn a_monitor_opens_no_cache_before_the_watches_are_listed() {
    let env = TestEnv::unserved();
    let [first, second] = [(); 2].map(|()| Fixture::new(&env));
    let mut controller = first.start_namespaced_controller(&[]);
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));
    controller.process.stop(Signal::TERM);
    second.proxy.set(Mode::ThrottlingOnly("/rolloutwatches"));

    let _controller = second.start_namespaced_controller(&[]);
    web.set_image("web:2");
    monitor.until_history(&["web:1 -> web:2 RolledOut"]);

    let requests = second.proxy.take_log();
    let last_of_watches = requests
        .iter()
        .rposition(|request| request.is_stream_list() && request.is_for(&["/rolloutwatches"]));
    let first_of_workloads = requests.iter().position(|request| request.is_for(&["/deployments"]));
    assert!(last_of_watches.unwrap() < first_of_workloads.unwrap(), "{requests:?}");
}
