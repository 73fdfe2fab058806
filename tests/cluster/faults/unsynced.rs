//! The apiserver is up, but the caches of the targets cannot sync.

use rustix::process::Signal;
use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::faults::case::Stage;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::matrix::{RunMatrix, WINDOW_SECONDS, each_stage_once, every_stage_on, with_matrix};
use crate::support::faults::proxy::Mode;
use crate::support::faults::targets::TargetKind;
use crate::support::objects::CRD;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;
use crate::support::watch::Report;
use crate::support::window::{Late, repeat_if_late};

#[test]
fn access_is_revoked_and_restored() {
    with_matrix(TestEnv::unserved, &each_stage_once(), |fixture, mut matrix| {
        fixture.revoke_reads();
        fixture.proxy.cut(Mode::Down);
        matrix.advance()?;
        fixture.proxy.set(Mode::Clear);
        for case in &mut matrix.cases {
            case.watch.until("Forbidden", |report| report.reason() == "Forbidden");
        }
        fixture.grant_reads();

        matrix.verify_after_outage();
        Ok(())
    });
}

/// When access returns, the cluster-wide stream has a cache that is older than the baseline, which would look like a
/// change if the run used it.
#[test]
fn a_run_that_fell_back_on_its_namespace_ignores_the_stale_cluster_wide_cache() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let controller = fixture.start_controller(&[]);
    let widget = env.widget("cache");
    widget.edit_to_generation(2);
    let mut watch = env.watch(json!({"target": widget.reference()}));
    watch.waits_as("WaitingForStable");
    succeed(&mut env.kubectl(&["create", "role", "widgets", "--verb=list,watch", "--resource=widgets"]));
    let accounts = format!("--group=system:serviceaccounts:{}", env.namespace);
    succeed(&mut env.kubectl(&["create", "rolebinding", "widgets", "--role=widgets", &accounts]));
    fixture.revoke_reads();
    fixture.proxy.cut(Mode::Clear);
    // Seven kinds that a Widget may own are refused in all namespaces and in this one, and Widgets only in all.
    controller.until_metric(r#"rolloutwatch_streams{state="refused"} 15"#);
    widget.report_ready("True", 2);
    watch.until_armed();

    fixture.grant_reads();
    controller.until_metric(r#"rolloutwatch_streams{state="refused"} 0"#);
    // These are the Widgets, the seven kinds and the rules, each in one stream.
    controller.until_metric(r#"rolloutwatch_streams{state="live"} 9"#);
    widget.edit_to_generation(3);

    watch.waits_naming(&["generation 3"]);
}

#[test]
fn a_run_that_stays_unsynced_ends_though_its_last_status_was_stored_by_another_process() {
    // The program fixes how long it waits after the deadline, so a late attempt is repeated with the same wait.
    repeat_if_late(30, |_| {
        let env = TestEnv::unserved();
        let fixture = Fixture::new(&env);
        fixture.proxy.set(Mode::RefusingOnly("/widgets"));
        let mut controller = fixture.start_controller(&[]);
        let mut watch = env.store(
            "cache",
            json!({"target": env.widget("cache").reference(), "timeout": "1s"}),
        );
        watch.until("the deadline to pass", |report| report.mentions("Time is up"));

        controller.process.stop(Signal::KILL);
        if Report(watch.object.get()["status"].take()).is("Done") {
            return Err(Late);
        }
        let _controller = fixture.start_controller(&[]);

        watch.ends("NeverStable");
        Ok(())
    });
}

/// The objects go with their CRD, so this is a fault of the targets too: each is created again, which is a start.
#[test]
fn the_crd_is_removed_and_installed_again() {
    let kinds = [TargetKind::Operator, TargetKind::Condition, TargetKind::MachineSet];
    repeat_if_late(WINDOW_SECONDS, |window| {
        let env = TestEnv::unshared();
        let fixture = Fixture::new(&env);
        let _controller = fixture.start_controller(&[]);
        let crds = [
            "clusteroperators.config.openshift.io",
            "widgets.example.com",
            "machinesets.machine.openshift.io",
        ];
        let saved = crds.map(|name| env.object(CRD, name).get());
        let mut matrix = RunMatrix::new(&fixture, &every_stage_on(&kinds), window);

        succeed(env.kubectl(&["delete", "crd"]).args(crds));
        for case in &mut matrix.cases {
            let report = case.watch.until("KindNotFound", |report| {
                report.reason() == "KindNotFound" || report.is("Done")
            });
            if report.is("Done") {
                matrix.timer.check()?;
            }
            assert_eq!(
                report.reason(),
                "KindNotFound",
                "{} ended before any clock could run out",
                case.name
            );
        }
        // The proxy is cut meanwhile, because a deleted target's grace period starts once its kind is served again.
        fixture.proxy.cut(Mode::Down);
        for crd in saved {
            let metadata = json!({"name": crd["metadata"]["name"], "annotations": crd["metadata"]["annotations"]});
            env.cluster
                .install_crd(json!({"metadata": metadata, "spec": crd["spec"]}));
        }
        matrix
            .cases
            .iter_mut()
            .for_each(|case| case.target = case.kind.create(&env, &case.name));
        fixture.proxy.set(Mode::Clear);

        for case in &mut matrix.cases {
            if case.stage == Stage::Unstable {
                case.await_late_baseline();
                case.move_after_fault();
            }
            case.watch.ends("RolledOut");
        }
        Ok(())
    });
}

#[test]
fn a_silent_connection_is_noticed_though_nothing_is_due() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let controller = fixture.start_controller(&[]);
    let widget = env.widget("cache");
    let mut watch = env.arm(json!({"target": widget.reference()}));

    fixture.proxy.silence();
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);

    // Whichever stream notices first has all the others replaced.
    let noticed = |line: &str| line.contains("cannot watch") && line.contains("went silent");
    assert!(poll(|| controller.process.log().lines().any(noticed).then_some(())).is_some());
    watch.ends("RolledOut");
}

#[test]
fn a_change_made_just_before_the_run_is_not_its_rollout() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_controller(&[]);
    let widget = env.widget("cache");
    let _keeps_the_stream_open = env.arm(json!({"target": env.widget("other").reference()}));

    fixture.proxy.set(Mode::Lagging(&["/widgets"]));
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    let mut watch = env.watch(json!({"target": widget.reference(), "startTimeout": "1s"}));
    assert!(!watch.waits_as("Disconnected").is("StableBeforeStarting"));
    fixture.proxy.set(Mode::Clear);

    watch.ends("NeverStarted");
}

/// The second shard's cache still holds the baseline's revision, which it must not take for a rollback.
#[test]
fn a_run_is_handed_to_a_controller_whose_cache_is_behind() {
    let env = TestEnv::unserved();
    let other = TestEnv::within(env.cluster.clone());
    let (fixture, behind) = (Fixture::new(&env), Fixture::new(&other));
    let _controllers = [fixture.start_controller(&[]), behind.start_controller(&[])];
    let widget = env.widget("cache");
    let _keeps_the_stream_open = other.arm(json!({"target": other.widget("other").reference()}));
    let mut watch = env.store("cache", json!({"target": widget.reference()}));
    watch.until_armed();

    behind.proxy.set(Mode::Lagging(&["/widgets"]));
    widget.edit_to_generation(2);
    watch.until_started();
    watch
        .object
        .patch(json!({"metadata": {"labels": {"test-env": other.namespace}}}));
    watch.waits_as("Disconnected");
    behind.proxy.set(Mode::Clear);
    widget.report_ready("True", 2);

    watch.ends("RolledOut");
}
