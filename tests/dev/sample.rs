//! Takes a sample of runs in flight for `tests/in-flight`: the watches, the objects as they were, how those then
//! changed, and the reason that each run came to.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::cluster::{run_with_input, succeed};
use crate::support::faults::case::Stage;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::matrix::{RunMatrix, every_stage_on};
use crate::support::faults::targets::TargetKind;
use crate::support::objects::{DEPLOYMENT, JOB, RELEASE_WATCH, REPLICA_SET};
use crate::support::releases::{deployment, job, stream};
use crate::support::stored::StoredWatch;
use crate::support::test_env::TestEnv;
use crate::support::watch::Report;
use crate::support::window::Window;
use crate::support::{items, merged};

const KINDS: &str = "statefulsets,deployments,daemonsets,replicasets,jobs,controllerrevisions,pods,nodes,widgets,\
                     clusteroperators,machinesets.machine.openshift.io,machines.machine.openshift.io";

/// The ReleaseWatches are armed, progressing, failing, and about to be rolled back.
pub fn of_releases() {
    let env = TestEnv::private(&[]);
    let mut controller = env.start_controller(&[]);
    let apply = |objects: &[Value]| {
        let output = run_with_input(&mut env.kubectl(&["apply", "-f", "-"]), &stream(objects));
        assert!(output.status.success(), "{output:?}");
    };
    let of = |release: &str, object| merged(object, json!({"metadata": {"labels": {"part-of": release}}}));
    let names = ["armed", "progressing", "failing", "undone"];
    apply(&names.map(|name| of(name, deployment(&format!("{name}:1")))));
    apply(&[
        of("progressing", deployment("retired:1")),
        of("progressing", job("old:1")),
    ]);
    let mut watches = names.map(|name| {
        env.object(DEPLOYMENT, name).until_updated(1);
        let spec = json!({"members": {"selector": {"matchLabels": {"part-of": name}}}, "failureGracePeriod": "30s"});
        let body = json!({"metadata": {"labels": {"test-env": env.namespace}}, "spec": spec});
        let mut watch = StoredWatch::follow(env.object(RELEASE_WATCH, name), |watch| watch.create(body));
        watch.until_armed();
        watch
    });
    env.object(DEPLOYMENT, "retired").delete();
    apply(&[
        of("progressing", job("migrate:2")),
        of("progressing", deployment("progressing:2.held")),
        of("failing", deployment("failing:2.unpullable")),
        of("undone", deployment("undone:2.held")),
    ]);
    for watch in &mut watches[1..] {
        watch.waits("be blocked", |status| status.0["members"][0]["result"] == "Blocked");
    }

    controller.process.stop(Signal::TERM);
    let (taken_at, stored, objects) = (Timestamp::now(), get(&env, "releasewatches"), get(&env, KINDS));
    apply(&[of("armed", deployment("armed:2")), of("undone", deployment("undone:1"))]);
    env.pod_with("progressing:2.held").steer("ready");
    let _controller = env.start_controller(&[]);
    let reasons = ["RolledOut", "RolledOut", "PodFailed", "RolledBack"];
    for (watch, reason) in watches.iter_mut().zip(reasons) {
        watch.ends(reason);
    }
    print(
        &env,
        taken_at,
        &stored,
        &objects,
        &names.into_iter().zip(reasons).collect(),
    );
}

pub fn of_rollouts() {
    let env = TestEnv::private(&[]);
    let fixture = Fixture::new(&env);
    let mut controller = fixture.start_controller(&[]);
    let (web, (agent, _)) = (env.deployment(1, json!({})), env.daemon_set(["edge"], json!({})));
    let (job, widget) = (env.object(JOB, "migrate"), env.widget("untracked"));
    widget.patch_status(json!({"conditions": [{"type": "Ready", "status": "True"}]}));
    let owner = env.widget("owner");
    owner.adopt(&web);
    let others = [
        (
            "deployment",
            json!({"target": web.reference(), "requires": [agent.reference()], "ifSuperseded": "Fail"}),
        ),
        (
            "daemon-set",
            json!({"target": agent.reference(), "runID": "7", "startTimeout": "20m"}),
        ),
        (
            "selector",
            json!({"target": merged(DEPLOYMENT.selector(json!({})), json!({"exclude": ["none"]}))}),
        ),
        (
            "expected",
            json!({"target": web.reference(), "expect": {"image": "web:2"}}),
        ),
        ("owner", json!({"target": owner.reference()})),
        ("absent", json!({"target": job.reference(), "baseline": "Immediate"})),
        ("unverified", json!({"target": widget.reference()})),
    ];
    let mut others = others.map(|(name, spec)| (name, fixture.watch(name, spec)));
    others.iter_mut().for_each(|(_, watch)| drop(watch.until_armed()));
    widget.edit_to_generation(2);
    others[6].1.until_started();
    // A further Deployment would be a member of the watch named `selector`.
    let kinds = [
        TargetKind::StatefulSet,
        TargetKind::Operator,
        TargetKind::Condition,
        TargetKind::MachineSet,
    ];
    let mut cells = every_stage_on(&kinds);
    cells.retain(|(_, stage)| matches!(stage, Stage::Armed | Stage::Started | Stage::Settling | Stage::Failing));
    let broken = env.object(REPLICA_SET, "broken");
    broken.create_workload("broken:unpullable", json!({"replicas": 1}));
    let mut matrix = RunMatrix::new(&fixture, &cells, Window(SignedDuration::from_secs(15)));
    let spec = json!({"target": broken.reference(), "baseline": "None", "failureGracePeriod": "20s"});
    let mut scaled_away = fixture.watch("scaled-away", spec);
    scaled_away.waits_naming(&["broken:unpullable"]);

    controller.process.stop(Signal::TERM);
    let (taken_at, watches, objects) = (Timestamp::now(), get(&env, "rolloutwatches"), get(&env, KINDS));
    matrix.advance().expect("the machine is too busy to take a sample");
    for (workload, image) in [(&web, "web:2"), (&agent, "agent:2")] {
        workload.set_image(image);
        workload.until_updated(1);
    }
    broken.patch(json!({"spec": {"replicas": 0}}));
    let _controller = fixture.start_controller(&[]);
    let mut reasons: Value = matrix
        .cases
        .iter_mut()
        .map(|case| (case.name.clone(), case.verify().reason().to_owned()))
        .collect();
    for (index, (name, watch)) in others.iter_mut().enumerate() {
        let report: Report = if index < 5 {
            watch.ends("RolledOut")
        } else {
            watch.latest()
        };
        reasons[*name] = report.reason().into();
    }
    reasons["scaled-away"] = scaled_away.ends("PodFailed").reason().into();
    print(&env, taken_at, &watches, &objects, &reasons);
}

fn print(env: &TestEnv, taken_at: Timestamp, watches: &[Value], objects: &[Value], reasons: &Value) {
    let later = get(env, KINDS);
    let changed: Vec<_> = later
        .iter()
        .filter(|object| !objects.contains(object))
        .cloned()
        .collect();
    let outdated: Value = objects
        .iter()
        .filter(|object| !later.contains(object))
        .map(|object| object["metadata"]["uid"].clone())
        .collect();
    let lines = |all: &[Value]| all.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n");
    println!(r#"{{"takenAt": "{taken_at}","#);
    for (field, all) in [("watches", watches), ("objects", objects), ("changed", &changed)] {
        println!("\"{field}\": [\n{}],", lines(all));
    }
    println!("\"outdated\": {outdated},\n\"reasons\": {reasons}}}");
}

fn get(env: &TestEnv, kinds: &str) -> Vec<Value> {
    let list: Value = serde_json::from_str(&succeed(&mut env.kubectl(&["get", kinds, "-o", "json"]))).unwrap();
    items(&list["items"]).to_vec()
}
