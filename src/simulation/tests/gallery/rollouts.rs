//! The scenes of a run on one target.

use serde_json::{Value, json};

use super::{Page, objects::*};
use crate::{
    api::Reason::*,
    rules::testing::{ago, merged},
    simulation::faults::FaultKind,
};

const NEW_POD: &str = "api-84dc-x7k2p";

fn target(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"target": {"apiVersion": api_version, "kind": kind, "name": name}})
}

fn after_the_change(api_version: &str, kind: &str, name: &str) -> Value {
    merged(target(api_version, kind, name), json!({"baseline": "None"}))
}

fn selected(rest: Value) -> Value {
    let target = json!({"name": null, "selector": {"matchLabels": {"app": "shop"}}});
    merged(json!({"target": target}), rest)
}

fn healthy(generation: i64) -> Vec<Value> {
    database(generation, Some(generation), &[condition("Ready=True", "Running", "")])
}

#[test]
fn successes() {
    let mut page = Page::default();
    page.scene("A Deployment rolls out, under a slow controller", json!({}))
        .then(&stable_api())
        .then(&deployment("api", 2, &[ready()]))
        .after(5)
        .then(&rolling_api(waits("ContainerCreating", "")))
        .then(&rolling_api(unready(
            json!({"state": {"running": {"startedAt": ago(0)}}}),
        )))
        .then(&finished_api())
        .is(RolledOut);
    page.scene("A fix replaces a pod that crashes", json!({"baseline": "Immediate"}))
        .given(&deployment("api", 1, &[exits_with_3(7)]))
        .then(&deployment(
            "api",
            2,
            &[exits_with_3(7), waits("ContainerCreating", "")],
        ))
        .then(&finished_api())
        .is(RolledOut);
    page.scene("It must stay stable", json!({"stableFor": "30s"}))
        .given(&stable_api())
        .then(&finished_api())
        .after(30)
        .is(RolledOut);
    page.scene(
        "No change is fine",
        json!({"ifUnchanged": "Succeed", "startTimeout": "10s"}),
    )
    .given(&stable_api())
    .after(10)
    .is(Unchanged);
    page.scene("A canary", after_the_change("apps/v1", "StatefulSet", "db"))
        .then(&stateful_set(
            2,
            &[("old", ready()), ("old", ready()), ("new", ready())],
        ))
        .is(Partitioned);
    let complete = json!({"succeeded": 1, "conditions": [condition("Complete=True", "", "")]});
    page.scene("A Job", after_the_change("batch/v1", "Job", "migrate"))
        .then(&job(json!({"active": 1}), Some(ready())))
        .then(&job(complete, None))
        .is(RolledOut);
    let silent = |generation| database(generation, None, &[condition("Ready=True", "", "")]);
    let database_spec = |rest| merged(target("example.com/v1", "Database", "orders"), rest);
    page.scene("A status that may be old", database_spec(json!({})))
        .given(&silent(1))
        .then(&silent(2))
        .is(Progressing);
    page.scene(
        "The same is accepted",
        database_spec(json!({"ifUnverified": "Succeed"})),
    )
    .given(&silent(1))
    .given(&silent(2))
    .after(30)
    .is(Unverified);
    page.scene(
        "An object must go",
        json!({"baseline": "None", "target": {"absent": true}}),
    )
    .then(&stable_api())
    .given(&[])
    .after(5)
    .is(RolledOut);
    insta::assert_snapshot!(page.0);
}

#[test]
fn failing_pods() {
    let mut page = Page::default();
    page.scene("A container crashes", json!({}))
        .given(&stable_api())
        .then(&rolling_api(exits_with_3(1)))
        .after(70)
        .then(&rolling_api(exits_with_3(4)))
        .is(PodFailed);
    let out_of_memory = |restarts| rolling_api(crashes(restarts, json!({"exitCode": 137, "reason": "OOMKilled"})));
    page.scene("It runs out of memory", json!({}))
        .given(&stable_api())
        .given(&out_of_memory(1))
        .after(70)
        .then(&out_of_memory(4))
        .is(PodFailed);
    let invalid =
        r#"Failed to apply default image tag "api:2": couldn't parse image name "api:2": invalid reference format"#;
    for (title, state) in [
        ("The image does not exist", cannot_pull()),
        ("Its name is not valid", waits("InvalidImageName", invalid)),
        (
            "A Secret is missing",
            waits("CreateContainerConfigError", r#"secret "api-keys" not found"#),
        ),
    ] {
        let scene = page.scene(title, json!({})).given(&stable_api());
        scene.given(&rolling_api(state)).after(60).is(PodFailed);
    }
    let broken_old_pod = stateful_set(0, &[("old", ready()), ("old", waits("ErrImagePull", "not found"))]);
    page.scene(
        "An old pod holds up its own fix",
        after_the_change("apps/v1", "StatefulSet", "db"),
    )
    .given(&broken_old_pod)
    .after(60)
    .is(PodFailed);
    page.scene("One member of a selector fails", selected(json!({})))
        .given(&[stable_api(), deployment("web", 1, &[ready()])].concat())
        .given(&[rolling_api(cannot_pull()), deployment("web", 1, &[ready()])].concat())
        .after(60)
        .is(PodFailed);
    insta::assert_snapshot!(page.0);
}

#[test]
fn other_failures() {
    let mut page = Page::default();
    page.scene("A Job fails", after_the_change("batch/v1", "Job", "migrate"))
        .then(&failed_job())
        .is(TargetFailed);
    let overdue = condition(
        "Failed=True",
        "DeadlineExceeded",
        "Job was active longer than specified deadline",
    );
    page.scene(
        "A Job's deadline takes its pod away",
        after_the_change("batch/v1", "Job", "migrate"),
    )
    .given(&job(json!({"active": 1}), Some(waits("ErrImagePull", "not found"))))
    .then(&job(json!({"conditions": [overdue]}), None))
    .is(TargetFailed);
    let quota = r#"pods "api-84dc-x7k2p" is forbidden: exceeded quota: cpu, requested: cpu=2"#;
    let refused = json!({"status": {"conditions": [condition("ReplicaFailure=True", "FailedCreate", quota)]}});
    page.scene("A quota is used up", json!({}))
        .given(&stable_api())
        .given(&edited(rolling_api(Value::Null), 3, refused))
        .after(60)
        .is(TargetFailed);
    let stalled = [
        condition("Ready=False", "InvalidVersion", "version 2 is not supported"),
        condition("Stalled=True", "InvalidVersion", "version 2 is not supported"),
    ];
    page.scene(
        "A custom resource fails",
        target("example.com/v1", "Database", "orders"),
    )
    .then(&healthy(1))
    .then(&database(
        2,
        Some(2),
        &[condition("Ready=False", "Upgrading", "1 of 3 members done")],
    ))
    .given(&database(2, Some(2), &stalled))
    .after(60)
    .is(TargetFailed);
    let required = merged(
        target("example.com/v1", "Database", "orders")["target"].take(),
        json!({"namespace": "shop"}),
    );
    page.scene("What it requires fails", json!({"requires": [required]}))
        .given(&[stable_api(), healthy(1)].concat())
        .given(&[finished_api(), database(2, Some(2), &stalled)].concat())
        .after(60)
        .is(TargetFailed);
    let expressions = json!({"failed": "spec.version > 1", "current": "true"});
    let by_expression = merged(
        target("example.com/v1", "Database", "orders"),
        json!({"target": {"expressions": expressions}}),
    );
    page.scene("Your own expression says so", by_expression)
        .given(&healthy(1))
        .given(&database(2, Some(2), &stalled[..1]))
        .after(60)
        .is(TargetFailed);
    let undone = json!({"metadata": {"generation": 3}, "spec": stable_api()[0]["spec"]});
    page.scene("Someone undoes it", json!({}))
        .given(&stable_api())
        .given(&rolling_api(cannot_pull()))
        .then(&edited(rolling_api(cannot_pull()), 0, undone))
        .is(RolledBack);
    let starting = || waits("ContainerCreating", "");
    page.scene("Another change follows", json!({"ifSuperseded": "Fail"}))
        .given(&stable_api())
        .given(&rolling_api(starting()))
        .then(&deployment("api", 3, &[ready(), starting()]))
        .is(Superseded);
    page.scene("It is deleted", json!({}))
        .given(&stable_api())
        .given(&rolling_api(starting()))
        .then(&[])
        .after(60)
        .is(TargetDeleted);
    page.scene(
        "The spec cannot work",
        json!({"target": {"namespace": null, "scope": "Cluster"}}),
    )
    .then(&stable_api())
    .is(InvalidSpec);
    insta::assert_snapshot!(page.0);
}

#[test]
fn nothing_starts() {
    let mut page = Page::default();
    let crashing = || deployment("api", 1, &[exits_with_3(7)]);
    let soon = |rest| merged(json!({"startTimeout": "10s"}), rest);
    page.scene("It is broken before the change", json!({"timeout": "1m"}))
        .then(&crashing())
        .after(60)
        .is(NeverStable);
    page.scene("Nothing changes", soon(json!({})))
        .given(&stable_api())
        .after(10)
        .is(NeverStarted);
    let tolerant = soon(selected(json!({"baseline": "Immediate", "ifUnchanged": "Succeed"})));
    page.scene("Nothing changes, and a member is broken", tolerant)
        .given(&[crashing(), deployment("web", 1, &[ready()])].concat())
        .after(10)
        .is(NeverStarted);
    let scaled = json!({"metadata": {"generation": 2}, "spec": {"replicas": 3}});
    page.scene("It is only scaled", soon(json!({})))
        .given(&stable_api())
        .then(&edited(stable_api(), 0, scaled))
        .after(10)
        .is(NeverStarted);
    page.scene(
        "The expected image never comes",
        soon(json!({"expect": {"image": "api:2"}})),
    )
    .then(&stable_api())
    .after(10)
    .is(NeverStarted);
    page.scene("The change is to create it", soon(json!({"baseline": "Immediate"})))
        .then(&[])
        .after(10)
        .is(NeverStarted);
    insta::assert_snapshot!(page.0);
}

#[test]
fn time_runs_out() {
    let mut page = Page::default();
    let no_room = "0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available: 3 No preemption \
                   victims found for incoming pod.";
    let status = json!({"phase": "Pending", "containerStatuses": [], "conditions": [condition("PodScheduled=False", "Unschedulable", no_room)]});
    let unschedulable = rolling_api(json!({"spec": {"nodeName": ""}, "status": status}));
    let running = rolling_api(unready(json!({"state": {"running": {"startedAt": ago(0)}}})));
    let miss = event(
        NEW_POD,
        "Unhealthy",
        "Readiness probe failed: HTTP probe failed with statuscode: 503",
        1,
    );
    let paused = json!({"spec": {"paused": true}, "status": {"observedGeneration": 2}});
    for (title, objects) in [
        ("No node has room", unschedulable.clone()),
        ("A readiness probe fails", [running, vec![miss]].concat()),
        ("A pod is slow to start", rolling_api(waits("ContainerCreating", ""))),
        ("It is paused", edited(deployment("api", 2, &[ready()]), 0, paused)),
        ("Its controller is not running", deployment("api", 2, &[ready()])),
    ] {
        let scene = page.scene(title, json!({"timeout": "5m"})).given(&stable_api());
        scene.given(&objects).after(300).is(TimedOut);
    }
    let overdue = condition(
        "Progressing=False",
        "ProgressDeadlineExceeded",
        r#"ReplicaSet "api-84dc" has timed out progressing."#,
    );
    let fix = deployment("api", 2, &[exits_with_3(7), unready(json!({"state": {"running": {}}}))]);
    page.scene(
        "A fix misses its deadline, while the old pod crashes",
        json!({"baseline": "None"}),
    )
    .given(&edited(fix, 0, json!({"status": {"conditions": [overdue]}})))
    .after(60)
    .is(TargetFailed);
    page.scene("Its own deadline passes first", json!({}))
        .given(&stable_api())
        .given(&edited(unschedulable, 0, json!({"status": {"conditions": [overdue]}})))
        .after(60)
        .is(TargetFailed);
    page.scene(
        "It is not stable for long enough",
        json!({"timeout": "1m", "stableFor": "50s"}),
    )
    .given(&stable_api())
    .after(30)
    .given(&finished_api())
    .after(30)
    .is(TimedOut);
    let issuing = [condition(
        "Issuing=True",
        "DoesNotExist",
        "Issuing certificate as Secret does not exist",
    )];
    let certificate = in_shop(
        "cert-manager.io/v1",
        "Certificate",
        "web",
        "",
        json!({"status": {"conditions": issuing}}),
    );
    let spec = merged(
        after_the_change("cert-manager.io/v1", "Certificate", "web"),
        json!({"timeout": "5m"}),
    );
    page.scene("A certificate is not issued", spec)
        .then(&[certificate])
        .after(300)
        .is(TimedOut);
    insta::assert_snapshot!(page.0);
}

#[test]
fn it_cannot_be_judged() {
    let mut page = Page::default();
    for (title, spec, reason) in [
        (
            "The name is mistyped",
            target("apps/v1", "Deployment", "aip"),
            TargetNotFound,
        ),
        (
            "No name is like it",
            target("apps/v1", "Deployment", "checkout"),
            TargetNotFound,
        ),
        (
            "The kind is mistyped",
            target("apps/v1", "Deploymnet", "api"),
            KindNotFound,
        ),
        (
            "So is the version",
            target("example.com/v2", "Database", "orders"),
            KindNotFound,
        ),
        ("So is the group", target("app/v1", "Deployment", "api"), KindNotFound),
        (
            "A CRD is missing",
            target("cert-manager.io/v1", "Certificate", "web"),
            KindNotFound,
        ),
    ] {
        page.scene(title, spec).then(&stable_api()).is(reason);
    }
    page.scene("Nothing has the labels", selected(json!({})))
        .then(&[])
        .is(TargetNotFound);
    let many =
        (0..=crate::run::MAX_MEMBERS).map(|index| in_shop("v1", "ConfigMap", &format!("c{index}"), "", json!({})));
    page.scene(
        "Too much has them",
        selected(json!({"target": {"apiVersion": "v1", "kind": "ConfigMap"}})),
    )
    .then(&many.collect::<Vec<_>>())
    .is(TooManyMembers);
    page.scene("You lack access", json!({}))
        .during(FaultKind::Forbidden("deployments"))
        .then(&stable_api())
        .is(Forbidden);
    page.scene("You may not read its pods", json!({}))
        .during(FaultKind::Forbidden("pods"))
        .then(&stable_api())
        .is(Armed);
    page.scene("The connection is lost", json!({"timeout": "1m"}))
        .given(&stable_api())
        .given(&rolling_api(waits("ContainerCreating", "")))
        .during(FaultKind::ServerErrors("deployments"))
        .after(30)
        .after(30)
        .after(300)
        .is(TimedOut);
    insta::assert_snapshot!(page.0);
}
