//! These rules judge Cluster API's Machines, MachineSets and MachineDeployments, in v1beta1 and v1beta2.
//!
//! An owner's counts can look finished at a fresh generation, so they are checked against the Machines.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    cluster_api_machine::diagnose,
    cluster_api_scaling,
    cluster_api_status::{condition, failure_at},
    machine_set,
};
use crate::{
    api::Progress,
    hash,
    json::Json,
    rules::{
        assessment::Assessment,
        finding::Finding,
        object::Object,
        revision,
        rule::{Freshness, Rule, Starts},
        signal::{SignalState, StartSignal},
        subject::{Related, Subject},
    },
    text,
};

const GROUP: &str = "cluster.x-k8s.io";
const MACHINES: Related = Related {
    version: None,
    ..Related::new(GROUP, "Machine", "machines")
};
const MACHINE_SETS: Related = Related {
    kind: "MachineSet",
    resource: "machinesets",
    ..MACHINES
};

pub const MACHINE: Rule = Rule {
    group: GROUP,
    kind: "Machine",
    reads: Some(&["spec.version", "status"]),
    revision: |json| hash::of_json(&identity(json.at("spec"))),
    assess: |subject| match diagnose(subject.object, subject.json) {
        None => Assessment::new(
            true,
            format!("Running as Node {}", subject.json.text("status.nodeRef.name")),
        ),
        Some(finding) => Assessment {
            findings: vec![finding],
            ..Assessment::new(false, "it is not ready")
        },
    },
    ..Rule::ANY
};

pub const MACHINE_SET: Rule = Rule {
    group: GROUP,
    kind: "MachineSet",
    reads: Some(&["spec.replicas", "status"]),
    related: &[MACHINES],
    revision: |json| hash::of_json(&identity(json.at("spec.template.spec"))),
    starts: Starts::OnSignalsOnly,
    awaits: machine_set::AWAITS,
    freshness: Freshness::Observed,
    counts: &[
        "replicas",
        "readyReplicas",
        "availableReplicas",
        "upToDateReplicas",
        "updatedReplicas",
        "unavailableReplicas",
    ],
    assess: assess_set,
    ..Rule::ANY
};

pub const MACHINE_DEPLOYMENT: Rule = Rule {
    kind: "MachineDeployment",
    reads: Some(&[
        "spec.replicas",
        "spec.paused",
        "spec.rollout",
        "spec.rolloutAfter",
        "spec.strategy.type",
        "spec.template.spec",
        "status",
    ]),
    related: &[MACHINE_SETS, MACHINES],
    // The template part equals the revision of the MachineSet that the MachineDeployment asks for.
    revision: |json| revision::of_parts(&identity(json.at("spec.template.spec")), json.at("spec.template")),
    starts: Starts::OnRevision,
    awaits: "its template or replicas to change, its rollout.after to pass, or a Machine to be replaced",
    assess: assess_deployment,
    ..MACHINE_SET
};

/// Returns the parts of a Machine's spec that only a new Machine can change. The rest is changed in place.
fn identity(spec: &Value) -> Value {
    let paths = [
        "version",
        "failureDomain",
        "infrastructureRef.kind",
        "infrastructureRef.name",
        "bootstrap.configRef.kind",
        "bootstrap.configRef.name",
    ];
    let own_secret = spec
        .at("bootstrap.configRef")
        .is_null()
        .then(|| spec.text("bootstrap.dataSecretName"));
    json!([paths.map(|path| spec.text(path)), own_secret])
}

fn assess_owner(subject: &Subject<'_>, updated: i64, machines: Option<&[&Object]>) -> Assessment {
    let json = subject.json;
    let desired = json.count_or("spec.replicas", 1);
    let progress = Progress {
        desired,
        updated,
        ready: json.count("status.availableReplicas"),
    };
    let mut assessment = Assessment::counting(updated == desired && progress.ready == desired, progress);
    assessment.require(json.count("status.replicas") == desired, || {
        "old or surplus Machines remain".into()
    });
    assessment.require(json.text("status.phase") != "Failed", || "its phase is Failed".into());
    // A pause freezes the status, which may therefore be long out of date.
    if let Some(paused) = condition(json, "Paused")
        && paused.is("True")
    {
        assessment.block(subject.finding_from(paused));
    }
    if let Some(machines) = machines {
        assessment.require(machines.len() as i64 == desired, || {
            format!("it has {}", text::counted(machines.len() as i64, "Machine"))
        });
        for finding in machines.iter().filter_map(|machine| diagnose(machine, &machine.json())) {
            assessment.block(finding);
        }
    }
    // These come after the Machines, whose findings say more.
    for type_ in ["RollingOut", "ScalingUp", "ScalingDown"] {
        if let Some(busy) = condition(json, type_)
            && busy.is("True")
        {
            assessment.block(subject.finding_from(busy).routine());
        }
    }
    assessment.start_signals = machine_set::start_signals(desired, machines);
    assessment
}

/// Adds what the owner itself reports as the cause of a wait. An error keeps its generation from being observed.
fn explain_wait(subject: &Subject<'_>, assessment: &mut Assessment) {
    if assessment.is_stable() && subject.is_observed() {
        return;
    }
    let json = subject.json;
    let failure = failure_at(json, "status").or_else(|| failure_at(json, "status.deprecated.v1beta1"));
    let failure = failure.map(|(reason, message)| subject.finding(reason, message));
    let obstacle = cluster_api_scaling::obstacle(subject.kind, subject.object, json);
    assessment.findings.extend(failure.into_iter().chain(obstacle));
}

fn assess_set(subject: &Subject<'_>) -> Assessment {
    let machines = subject.owned(&MACHINES);
    let mut assessment = assess_owner(subject, subject.json.count("status.replicas"), machines.as_deref());
    explain_wait(subject, &mut assessment);
    assessment
}

fn assess_deployment(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let sets = subject.owned(&MACHINE_SETS);
    let machines_of = |sets: &Vec<&Object>| {
        sets.iter()
            .map(|set| subject.related.owned(&MACHINES, set))
            .collect::<Option<Vec<_>>>()
    };
    let machines = sets.as_ref().and_then(machines_of).map(|machines| machines.concat());
    let updated = json.count_or("status.upToDateReplicas", json.count("status.updatedReplicas"));
    let mut assessment = assess_owner(subject, updated, machines.as_deref());

    let mut rollout_after = json.time("spec.rollout.after").or(json.time("spec.rolloutAfter"));
    if let Some(after) = rollout_after
        && after > subject.now
    {
        assessment.recheck(after);
        rollout_after = None;
    }
    let mut restart = SignalState::Unreadable;
    if let Some((sets, machines)) = sets.zip(machines) {
        check_sets(subject, &sets, &machines, rollout_after, &mut assessment);
        restart = restart_signal(&sets, &machines, rollout_after);
    }
    assessment
        .start_signals
        .push(StartSignal::named("rolloutAfter", "its rollout.after passed", restart));

    if !assessment.is_stable() && json.flag("spec.paused") {
        assessment.findings.push(
            subject
                .finding("Paused", "its rollout is paused")
                .headlined("is paused")
                .advising("set spec.paused to false"),
        );
    }
    explain_wait(subject, &mut assessment);
    assessment
}

/// A `rollout.after` that has passed retires the sets that were made before it.
fn is_retired(set: &Object, rollout_after: Option<Timestamp>) -> bool {
    set.created
        .zip(rollout_after)
        .is_some_and(|(created, after)| created < after)
}

/// The signal is set only while there is something to replace, because a time from before the present set does nothing.
fn restart_signal(sets: &[&Object], machines: &[&Object], rollout_after: Option<Timestamp>) -> SignalState {
    let has_machines = |set: &Object| machines.iter().any(|machine| machine.owner == Some(set.uid));
    let is_due = sets.iter().all(|set| is_retired(set, rollout_after))
        || sets
            .iter()
            .any(|set| is_retired(set, rollout_after) && has_machines(set));
    match rollout_after {
        Some(after) if is_due => SignalState::of(&after.to_string().into()),
        _ => SignalState::Unset,
    }
}

/// Requires every Machine to be of the set that the MachineDeployment asks for.
fn check_sets(
    subject: &Subject<'_>,
    sets: &[&Object],
    machines: &[&Object],
    rollout_after: Option<Timestamp>,
    assessment: &mut Assessment,
) {
    let json = subject.json;
    let template = json.at("spec.template.spec");
    let wanted = hash::of_json(&identity(template));
    // A rollout that is triggered by a date makes a second set with the same template. The controller keeps the larger.
    let current = sets
        .iter()
        .filter(|set| *set.revision == wanted && !is_retired(set, rollout_after))
        .max_by_key(|set| (set.json().count("spec.replicas"), set.created));
    let is_new = |machine: &Object| {
        let version = machine.json().text("spec.version").to_owned();
        machine.owner == current.map(|set| set.uid) && (version.is_empty() || version == template.text("version"))
    };
    let old: Vec<&Object> = machines.iter().copied().filter(|machine| !is_new(machine)).collect();
    let replaced = sets
        .iter()
        .filter(|set| *set.revision != wanted && old.iter().any(|machine| machine.owner == Some(set.uid)));
    assessment.replacing = replaced.map(|set| set.revision.to_string()).collect();
    let (unfinished, outdated) = if assessment.replacing.is_empty() && rollout_after.is_some() {
        (
            "not all Machines are from after its rollout.after",
            "it is from before rollout.after",
        )
    } else {
        ("not all Machines are of the new template", "it is of an old template")
    };
    assessment.require(old.is_empty(), || unfinished.into());
    if let Some(progress) = &mut assessment.progress {
        progress.updated = (machines.len() - old.len()) as i64;
    }
    assessment.note_old(old.len() as i64);
    for machine in &old {
        let is_about_machine =
            |finding: &&mut Finding| finding.blocker.kind == "Machine" && *finding.blocker.name == *machine.name;
        match assessment.findings.iter_mut().find(is_about_machine) {
            Some(finding) => *finding = finding.clone().outdated(),
            None => assessment
                .findings
                .push(Finding::about("Machine", machine, "NotUpToDate", outdated).routine()),
        }
    }

    // Preflight checks are reported only on the set.
    if !assessment.is_stable()
        && let Some(set) = current
        && let Some(obstacle) = cluster_api_scaling::obstacle("MachineSet", set, &set.json())
    {
        assessment.findings.push(subject.disclose(obstacle));
    }
    let strategies = [json.text("spec.rollout.strategy.type"), json.text("spec.strategy.type")];
    if strategies.contains(&"OnDelete") && old.iter().any(|machine| machine.deletion.is_none()) {
        let finding = subject.finding("OnDelete", "its strategy replaces a Machine only once that is deleted");
        let finding =
            finding.headlined("has the strategy OnDelete, so it replaces a Machine only once that is deleted");
        assessment.findings.push(finding.advising("delete the old Machines"));
    }
}
