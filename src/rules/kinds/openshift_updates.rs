//! These rules judge OpenShift's ClusterVersion and MachineConfigPools. Their failures can clear, so they block but
//! never end the run.

use serde_json::Value;

use super::openshift_pool_nodes::{self, POOL_NODES};
use crate::{
    api::Progress,
    json::Json,
    rules::{
        assessment::{Assessment, Hold},
        condition::Condition,
        revision,
        rule::{Freshness, Rule, Starts},
        signal::{SignalState, StartSignal},
        subject::Subject,
    },
    text,
};

pub const CLUSTER_VERSION: Rule = Rule {
    group: "config.openshift.io",
    kind: "ClusterVersion",
    reads: Some(&[
        "spec.desiredUpdate",
        "status.desired.version",
        "status.desired.image",
        "status.desired.architecture",
        "status.history",
    ]),
    revision: |json| match json.text("spec.desiredUpdate.architecture") {
        "" => desired_release(json).into(),
        architecture => revision::join(desired_release(json), architecture),
    },
    starts: Starts::OnRevision,
    awaits: "its desired version or architecture to change",
    freshness: Freshness::Observed,
    assess: assess_version,
    ..Rule::ANY
};

pub const MACHINE_CONFIG_POOL: Rule = Rule {
    group: "machineconfiguration.openshift.io",
    kind: "MachineConfigPool",
    reads: Some(&[
        "spec.paused",
        "spec.nodeSelector",
        "spec.configuration.name",
        "status.configuration.name",
        "status.machineCount",
        "status.updatedMachineCount",
        "status.readyMachineCount",
        "status.unavailableMachineCount",
        "status.degradedMachineCount",
    ]),
    related: &[POOL_NODES],
    revision: |json| json.text("spec.configuration.name").into(),
    starts: Starts::OnRevision,
    awaits: "a new configuration to be rendered",
    freshness: Freshness::Observed,
    counts: &[
        "machineCount",
        "updatedMachineCount",
        "readyMachineCount",
        "unavailableMachineCount",
        "degradedMachineCount",
    ],
    assess: assess_pool,
    ..Rule::ANY
};

/// Returns the desired version or, if the release was requested by image alone, the image.
fn desired_release(json: &Value) -> &str {
    let paths = [
        "spec.desiredUpdate.version",
        "spec.desiredUpdate.image",
        "status.desired.version",
    ];
    paths
        .into_iter()
        .map(|path| json.text(path))
        .find(|release| !release.is_empty())
        .unwrap_or_default()
}

/// Mirrors have one release under several names, so images are compared by their digest if they have one.
fn digest(image: &str) -> &str {
    image.rsplit_once('@').map_or(image, |(_, digest)| digest)
}

fn desired_image(json: &Value) -> &str {
    match json.text("spec.desiredUpdate.image") {
        "" => digest(json.text("status.desired.image")),
        image => digest(image),
    }
}

/// Returns whether the payload of several architectures has been accepted, and is the one in `image`.
fn is_multi(json: &Value, image: &str) -> bool {
    if json.text("status.desired.architecture") == "Multi" {
        return digest(json.text("status.desired.image")) == digest(image);
    }
    // Releases without that field name the architecture only in this message.
    Condition::holding(json, "ReleaseAccepted", "True").is_some_and(|accepted| {
        let message = accepted.message();
        message.to_lowercase().contains(r#"architecture="multi""#) && message.contains(digest(image))
    })
}

fn assess_version(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let mut assessment = assess_history(subject);
    if let Some(refusal) = Condition::holding(json, "ReleaseAccepted", "False") {
        assessment.block(subject.finding_from(refusal));
    }
    if !assessment.is_stable() {
        let invalid = Condition::holding(json, "Invalid", "True");
        assessment
            .findings
            .extend(invalid.map(|condition| subject.finding_from(condition)));
    }
    // The image can change while the version stays the same.
    let image = match desired_image(json) {
        "" => SignalState::Unset,
        image => SignalState::of(&image.into()),
    };
    assessment.start_signals = vec![StartSignal::named("image", "its desired image changed", image)];
    assessment
}

fn assess_history(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let desired = desired_release(subject.json);
    let Some(latest) = json.list("status.history").first() else {
        return Assessment::new(false, "it has no history yet");
    };
    let version = latest.text("version");
    let state = latest.text("state");
    let mut assessment = Assessment::new(state == "Completed", format!("version {version} is {state}"));
    assessment.require(
        desired.is_empty() || [version, latest.text("image")].contains(&desired),
        || format!("{desired} is desired"),
    );
    let image = json.text("spec.desiredUpdate.image");
    assessment.require(
        image.is_empty() || digest(image) == digest(latest.text("image")),
        || format!("{image} is desired"),
    );
    assessment.require(
        json.text("spec.desiredUpdate.architecture") != "Multi" || is_multi(json, latest.text("image")),
        || "its Multi payload is desired".into(),
    );
    let completed = json
        .list("status.history")
        .iter()
        .find(|entry| entry.text("state") == "Completed");
    let names = completed.map(|entry| [entry.text("version"), entry.text("image")]);
    assessment.replacing = names
        .filter(|names| !names.contains(&desired))
        .into_iter()
        .flatten()
        .map(Into::into)
        .collect();
    match Condition::find(json, "Progressing") {
        Some(progressing) if !progressing.is("False") => assessment.block(subject.finding_from(progressing).routine()),
        progressing => assessment.require(progressing.is_some(), || "it has no Progressing condition".into()),
    }
    if let Some(failing) = Condition::holding(json, "Failing", "True") {
        assessment.block(subject.finding_from(failing));
    }
    assessment
}

fn assess_pool(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let count = |name: &str| json.at("status").count(name);
    let progress = Progress {
        desired: count("machineCount"),
        updated: count("updatedMachineCount"),
        ready: count("readyMachineCount"),
    };
    let mut assessment = Assessment::counting(
        progress.updated == progress.desired && progress.ready == progress.desired,
        progress,
    );
    let wanted = json.text("spec.configuration.name");
    let has = json.text("status.configuration.name");
    assessment.require(wanted == has && !has.is_empty(), || {
        format!("it is at configuration {has:?}, not {wanted:?}")
    });
    if wanted != has && !has.is_empty() {
        assessment.replacing.push(has.into());
    }
    for (name, state) in [
        ("unavailableMachineCount", "unavailable"),
        ("degradedMachineCount", "degraded"),
    ] {
        assessment.require(count(name) == 0, || format!("{} {state}", text::count_is(count(name))));
    }
    // Degraded summarises the other two conditions, but often without their message.
    for type_ in ["NodeDegraded", "RenderDegraded", "Degraded"] {
        if let Some(degraded) = Condition::holding(json, type_, "True") {
            assessment.block(subject.finding_from(degraded));
        }
    }
    assessment.hold = Some(Hold::Pause {
        paused: json.flag("spec.paused"),
        has_work: wanted != has || progress.updated < progress.desired,
    });
    if !assessment.is_stable() && json.flag("spec.paused") {
        assessment.findings.push(
            subject
                .finding("Paused", "it is paused with work pending")
                .headlined("is paused with work pending")
                .advising("set spec.paused to false"),
        );
    }
    if !assessment.is_stable() {
        assessment
            .findings
            .extend(openshift_pool_nodes::findings(subject, wanted));
    }
    assessment
}
