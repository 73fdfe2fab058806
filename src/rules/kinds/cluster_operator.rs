//! An OpenShift ClusterOperator has no spec and no generation, so only its conditions and versions show a rollout.

use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use crate::{
    json::Json,
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::Finding,
        rule::{Freshness, Rule, Starts},
        signal::StartSignal,
        subject::Subject,
    },
};

pub const RULE: Rule = Rule {
    group: "config.openshift.io",
    kind: "ClusterOperator",
    reads: Some(&["status.conditions", "status.versions"]),
    revision: |json| {
        let own = json
            .list("status.versions")
            .iter()
            .find(|entry| entry.text("name") == "operator");
        own.map_or("", |entry| entry.text("version")).into()
    },
    starts: Starts::OnSignalsOnly,
    awaits: "Progressing to turn True or its versions to change",
    freshness: Freshness::Inherent,
    // Operators drop Progressing between the steps of one rollout.
    stable_for: SignedDuration::from_secs(30),
    assess,
    ..Rule::ANY
};

const STABLE: [(&str, &str); 3] = [("Available", "True"), ("Degraded", "False"), ("Progressing", "False")];

/// Healthy operators say this in the message of Degraded, alone or after a controller's name.
const REASSURANCES: [&str; 4] = [
    "all is well",
    "as expected",
    "all master nodes are ready",
    "no unhealthy members found",
];

fn assess(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let state = |type_: &str| Condition::find(json, type_).map_or_else(|| format!("no {type_}"), Condition::state);
    let mut assessment = Assessment::new(true, STABLE.map(|(type_, _)| state(type_)).join(", "));
    for (type_, status) in STABLE {
        match Condition::find(json, type_) {
            Some(condition) if condition.is(status) => {}
            Some(condition) if type_ == "Progressing" => assessment.block(subject.finding_from(condition).routine()),
            Some(condition) => assessment.block(subject.finding_from(condition)),
            None => assessment.block(
                subject
                    .finding("NotReported", &format!("it has no {type_} condition"))
                    .routine(),
            ),
        }
    }

    assessment.complaints.extend(complaint(subject));

    let progressing = Condition::find(json, "Progressing");
    let mut versions: Vec<String> = json.list("status.versions").iter().map(Value::to_string).collect();
    versions.sort();
    if progressing.is_some_and(|condition| condition.is("True")) {
        assessment.busy = Some("Progressing turned True");
    }
    assessment.start_signals = vec![
        StartSignal::at(
            0,
            "Progressing's transition time moved",
            progressing.map(|condition| condition.0.text("lastTransitionTime")),
        ),
        StartSignal::at(1, "its versions changed", versions),
    ];
    assessment
}

/// An error is in the message of Degraded for two minutes before the condition turns True.
fn complaint(subject: &Subject<'_>) -> Option<Finding> {
    let degraded = Condition::find(subject.json, "Degraded")?;
    if !degraded.is("False") {
        return Some(subject.finding_from(degraded));
    }
    let is_news = |line: &&str| {
        let line = line.trim().trim_end_matches('.').to_lowercase();
        let said = line.split_once(": ").map_or(&*line, |(_, said)| said);
        !line.is_empty() && !REASSURANCES.contains(&said)
    };
    let lines: Vec<&str> = degraded.message().lines().filter(is_news).collect();
    if lines.is_empty() {
        return None;
    }
    Some(subject.finding(&degraded.state(), &lines.join("; ")).routine())
}
