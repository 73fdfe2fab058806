//! OpenShift MachineSets, down to each Machine and its Node. The tests simulate the machine controllers.

use serde_json::{Value, json};

use crate::support::merged;
use crate::support::objects::MACHINE_SET;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;

/// Every worker set, and every worker Node.
fn workers(env: &TestEnv) -> Value {
    let nodes = json!({"nodeSelector": {"matchLabels": env.worker_labels()}});
    merged(MACHINE_SET.selector(json!({"role": "worker"})), nodes)
}

#[test]
pub fn lingering_machines_do_not_stand_in_for_their_replacements() {
    let env = TestEnv::shared();
    let (east, west) = (env.machine_set("east", &["old-a"]), env.machine_set("west", &["old-b"]));
    let mut watch = env.arm(json!({"target": workers(&env), "stableFor": "0s"}));

    // The sets' own counts go on saying that all is well.
    east.begin_deleting("old-a");
    west.begin_deleting("old-b");
    watch.waits("Started", |report| report.is("Started"));
    east.provision("new-a");
    west.provision("new-b");
    watch.waits_naming(&["new-a", "new-b"]);

    east.join("new-a", true);
    west.join("new-b", false);
    east.finish_deleting("old-a");
    west.finish_deleting("old-b");
    let unready = west.node("new-b");
    watch.waits("only the unready Node to be left", |report| {
        report.mentions(&unready.name) && !["old-a", "old-b", "new-a"].iter().any(|name| report.mentions(name))
    });
    unready.set_node_ready(true);

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}

#[test]
fn a_machine_that_is_still_deleting_holds_the_run() {
    let env = TestEnv::shared();
    let set = env.machine_set("east", &["old-a"]);
    let mut watch = env.arm(json!({"target": set.object.reference()}));

    set.begin_deleting("old-a");
    set.provision("new-a");
    watch.waits_naming(&["new-a"]);
    set.join("new-a", true);
    watch.waits("only the old Machine to be left", |report| {
        report.mentions("old-a") && !report.mentions("new-a")
    });
    set.finish_deleting("old-a");

    watch.ends("RolledOut");
}

#[test]
fn a_replacement_without_a_ready_node_times_out_and_is_named() {
    repeat_if_late(15, |window| {
        let env = TestEnv::shared();
        let set = env.machine_set("east", &["old-a", "old-b"]);
        let timer = window.start();
        let mut watch = env.arm(json!({"target": set.object.reference(), "timeout": window.to_string()}));

        for (old, new) in [("old-a", "new-a"), ("old-b", "new-b")] {
            set.begin_deleting(old);
            set.provision(new);
            set.finish_deleting(old);
        }
        set.join("new-b", false);
        set.report_counts(2, 0);
        timer.check()?;

        let verdict = watch.ends("TimedOut");
        let [without_node, unready] = ["new-a", "new-b"].map(|name| verdict.blocker(name).expect(name));
        assert_eq!(without_node["kind"], "Machine");
        assert_eq!(without_node["namespace"], env.namespace);
        assert_eq!(unready["node"], set.node("new-b").name);
        Ok(())
    });
}

#[test]
fn a_worker_node_without_a_machine_times_out_and_is_named() {
    repeat_if_late(15, |window| {
        let env = TestEnv::shared();
        let set = env.machine_set("east", &["old-a"]);
        let mut by_name = env.arm(json!({"target": set.object.reference()}));
        let timer = window.start();
        let mut with_nodes =
            env.arm(json!({"target": workers(&env), "stableFor": "2s", "timeout": window.to_string()}));

        let stray = env
            .cluster
            .add_node(&format!("stray.{}", env.namespace), env.worker_labels());
        set.begin_deleting("old-a");
        set.provision("new-a");
        set.join("new-a", true);
        set.finish_deleting("old-a");
        timer.check()?;

        by_name.ends("RolledOut");
        assert_eq!(
            with_nodes
                .ends("TimedOut")
                .blocker(&stray.name)
                .expect("the Node is no blocker")["kind"],
            "Node"
        );
        Ok(())
    });
}

#[test]
fn a_machine_that_fails_ends_the_run_with_its_error() {
    let env = TestEnv::shared();
    let set = env.machine_set("east", &["old-a"]);
    let mut watch = env.arm(json!({"target": set.object.reference(), "failureGracePeriod": "1s"}));

    set.scale(2);
    set.provision("new-a");
    set.report_counts(2, 1);
    set.fail("new-a", "no such instance type");

    let verdict = watch.ends("TargetFailed");
    assert!(verdict.message().contains("new-a") && verdict.message().contains("no such instance type"));
}

#[test]
fn a_machine_that_failed_before_the_baseline_only_blocks() {
    let env = TestEnv::shared();
    let set = env.machine_set("east", &["old-a", "old-b"]);
    set.fail("old-b", "the instance is gone");
    let spec = json!({"target": set.object.reference(), "baseline": "Immediate", "failureGracePeriod": "0s"});
    let mut watch = env.arm(spec);

    set.scale(3);
    set.provision("new-a");
    set.report_counts(3, 1);
    assert!(
        watch
            .waits_naming(&["new-a", "old-b", "the instance is gone"])
            .is("Started")
    );
    set.join("new-a", true);
    set.begin_deleting("old-b");
    set.provision("new-b");
    set.join("new-b", true);
    set.finish_deleting("old-b");
    set.report_counts(3, 3);

    watch.ends("RolledOut");
}

#[test]
fn editing_the_template_is_no_start() {
    repeat_if_late(5, |window| {
        let env = TestEnv::shared();
        let set = env.machine_set("east", &["old-a"]);
        let timer = window.start();
        let mut watch = env.arm(json!({"target": set.object.reference(), "startTimeout": window.to_string()}));

        set.object
            .patch(json!({"spec": {"template": {"spec": {"providerSpec": {"value": {"instanceType": "large"}}}}}}));
        set.report_counts(1, 1);
        timer.check()?;

        watch.ends("NeverStarted");
        Ok(())
    });
}

#[test]
fn the_machines_of_another_set_do_not_count() {
    let env = TestEnv::shared();
    let (east, west) = (env.machine_set("east", &["old-a"]), env.machine_set("west", &["old-b"]));
    west.machine("old-b")
        .patch(json!({"metadata": {"labels": {"set": "east"}}}));
    west.fail("old-b", "the instance is gone");

    let mut watch = env.watch(json!({"target": east.object.reference(), "baseline": "None"}));

    assert_eq!(watch.ends("RolledOut").progress()[2], 1);
}
