//! These rules judge Cluster API's Machines, MachineSets and MachineDeployments, in v1beta1 and v1beta2.
//!
//! The Nodes are in another cluster, so the Machines' conditions stand in for them. An owner's counts can look finished
//! at a fresh generation, so they are checked against the Machines.

use serde_json::{Value, json};

use super::machine_set;
use crate::{
    api::{Progress, Reason},
    hash,
    json::Json,
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::{FailurePolicy, Finding},
        object::Object,
        revision,
        rule::{Freshness, Rule, Starts},
        subject::{Related, Subject},
    },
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
    assess: |subject| {
        assess_owner(
            subject,
            subject.json.count("status.replicas"),
            subject.owned(&MACHINES).as_deref(),
        )
    },
    ..Rule::ANY
};

pub const MACHINE_DEPLOYMENT: Rule = Rule {
    kind: "MachineDeployment",
    reads: Some(&["spec.replicas", "spec.paused", "spec.template.spec", "status"]),
    related: &[MACHINE_SETS, MACHINES],
    // The template part equals the revision of the MachineSet that the MachineDeployment asks for.
    revision: |json| revision::of_parts(&identity(json.at("spec.template.spec")), json.at("spec.template")),
    starts: Starts::OnRevision,
    awaits: "its template or replicas to change, or a Machine to be replaced",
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

/// Finds a condition in either place: v1beta1 keeps the newer conditions under `status.v1beta2`.
fn condition<'a>(json: &'a Value, type_: &str) -> Option<Condition<'a>> {
    Condition::find(json, type_).or_else(|| Condition::among(json.list("status.v1beta2.conditions"), type_))
}

/// Returns why a Machine is not ready, or `None` if it is.
fn diagnose(machine: &Object, json: &Value) -> Option<Finding> {
    let phase = json.text("status.phase");
    let node = json.text("status.nodeRef.name");
    let finding = |reason: &str, message: &str| Finding::about("Machine", machine, reason, message).on(node);
    if machine.deletion.is_some() || phase == "Deleting" {
        return Some(finding("Deleting", "it is being drained and deleted").routine());
    }
    let reason = json.text("status.failureReason");
    let message = json.text("status.failureMessage");
    if phase == "Failed" || !reason.is_empty() || !message.is_empty() {
        let failed = finding(if reason.is_empty() { "Failed" } else { reason }, message);
        return Some(failed.failure(Reason::TargetFailed, FailurePolicy::AfterGracePeriod, machine.uid));
    }
    let conditions = ["Ready", "NodeReady", "NodeHealthy"].map(|type_| condition(json, type_));
    let unmet = conditions.iter().flatten().find(|condition| !condition.is("True"));
    match unmet {
        Some(unmet) => Some(finding("NotReady", &unmet.to_string())),
        None if !matches!(phase, "Running" | "") || node.is_empty() => Some(finding(
            "NotRunning",
            &format!("its phase is {phase:?}, and it needs to be Running with a Node"),
        )),
        None => conditions[0]
            .is_none()
            .then(|| finding("NotReady", "it has no Ready condition yet")),
    }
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
    for type_ in ["RollingOut", "ScalingUp", "ScalingDown"] {
        if let Some(busy) = condition(json, type_)
            && busy.is("True")
        {
            assessment.block(subject.finding_from(busy).routine());
        }
    }
    // A pause freezes the status, which may therefore be long out of date.
    if let Some(paused) = condition(json, "Paused")
        && paused.is("True")
    {
        assessment.block(subject.finding_from(paused));
    }
    if let Some(machines) = machines {
        assessment.require(machines.len() as i64 == desired, || {
            format!("it has {} Machines", machines.len())
        });
        for finding in machines.iter().filter_map(|machine| diagnose(machine, &machine.json())) {
            assessment.block(finding);
        }
    }
    assessment.start_signals = machine_set::start_signals(desired, machines);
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

    if let Some((sets, machines)) = sets.zip(machines) {
        let template = json.at("spec.template.spec");
        let wanted = hash::of_json(&identity(template));
        // A rollout that is triggered by a date makes a second set with the same template.
        let current = sets
            .iter()
            .filter(|set| *set.revision == wanted)
            .max_by_key(|set| set.created);
        let is_new = |machine: &Object| {
            let version = machine.json().text("spec.version").to_owned();
            machine.owner == current.map(|set| set.uid) && (version.is_empty() || version == template.text("version"))
        };
        let old: Vec<&Object> = machines.iter().copied().filter(|machine| !is_new(machine)).collect();
        let replaced = sets
            .iter()
            .filter(|set| *set.revision != wanted && old.iter().any(|machine| machine.owner == Some(set.uid)));
        assessment.replacing = replaced.map(|set| set.revision.to_string()).collect();
        assessment.require(old.is_empty(), || "not all Machines are of the new template".into());
        if let Some(progress) = &mut assessment.progress {
            progress.updated = (machines.len() - old.len()) as i64;
        }
        for machine in old {
            let is_about_machine =
                |finding: &&mut Finding| finding.blocker.kind == "Machine" && *finding.blocker.name == *machine.name;
            match assessment.findings.iter_mut().find(is_about_machine) {
                Some(finding) => *finding = finding.clone().outdated(),
                None => assessment
                    .findings
                    .push(Finding::about("Machine", machine, "NotUpToDate", "it is of an old template").routine()),
            }
        }
    }
    if !assessment.is_stable() && json.flag("spec.paused") {
        assessment.findings.push(
            subject
                .finding("Paused", "its rollout is paused")
                .advising("set spec.paused to false"),
        );
    }
    assessment
}
