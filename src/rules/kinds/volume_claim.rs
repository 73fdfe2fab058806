//! This rule judges PersistentVolumeClaims.

use crate::{
    hash,
    json::{Json, without},
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::FailurePolicy,
        rule::{Freshness, Rule},
        subject::Subject,
    },
};

pub const RULE: Rule = Rule {
    kind: "PersistentVolumeClaim",
    reads: Some(&[
        "spec.resources.requests.storage",
        "spec.volumeAttributesClassName",
        "status",
    ]),
    // Binding fills in these fields, so they are not part of the revision.
    revision: |json| hash::of_json(&without(json.at("spec"), &["volumeName", "storageClassName"])),
    freshness: Freshness::Inherent,
    assess,
    ..Rule::ANY
};

fn assess(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let mut assessment = match json.text("status.phase") {
        "Bound" => Assessment::new(true, "Bound"),
        "Lost" => {
            let lost = subject
                .finding("Lost", "its volume is gone")
                .status_failure(FailurePolicy::AfterGracePeriod, subject.failure_identity("Lost"));
            Assessment {
                findings: vec![lost],
                ..Assessment::new(false, "Lost")
            }
        }
        _ => Assessment::new(
            false,
            "no volume is bound yet; some storage classes bind only once a pod uses the claim",
        ),
    };
    let wanted = json.text("spec.resources.requests.storage");
    let has = json.text("status.capacity.storage");
    let large_enough = bytes(has).zip(bytes(wanted)).is_none_or(|(has, wanted)| has >= wanted);
    assessment.require(large_enough, || format!("it has {has} of the {wanted} requested"));
    let class = json.text("spec.volumeAttributesClassName");
    assessment.require(
        class.is_empty() || class == json.text("status.currentVolumeAttributesClassName"),
        || format!("its volume does not have the attributes of class {class} yet"),
    );
    if !assessment.is_stable() {
        assessment.findings.extend(
            Condition::all(json)
                .filter(|condition| condition.is("True"))
                .map(|condition| subject.finding_from(condition)),
        );
    }
    assessment
}

/// Parses a Kubernetes quantity, such as 5Gi, 5G or 5e9.
fn bytes(quantity: &str) -> Option<f64> {
    let (digits, base) = quantity
        .strip_suffix('i')
        .map_or((quantity, 1000_f64), |digits| (digits, 1024_f64));
    let mut prefixes = [
        ("m", -1),
        ("k", 1),
        ("K", 1),
        ("M", 2),
        ("G", 3),
        ("T", 4),
        ("P", 5),
        ("E", 6),
        ("", 0),
    ]
    .into_iter();
    prefixes.find_map(|(prefix, power)| Some(digits.strip_suffix(prefix)?.parse::<f64>().ok()? * base.powi(power)))
}
