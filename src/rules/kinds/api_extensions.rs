//! These rules judge CustomResourceDefinitions and APIServices.

use crate::{
    json::Json,
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::FailurePolicy,
        rule::{Freshness, Rule},
        subject::Subject,
    },
};

pub const CUSTOM_RESOURCE_DEFINITION: Rule = Rule {
    group: "apiextensions.k8s.io",
    kind: "CustomResourceDefinition",
    reads: Some(&["spec.names", "status"]),
    // A controller acts only on the names. A new schema takes effect with the write itself.
    freshness: Freshness::Inherent,
    assess: assess_definition,
    ..Rule::ANY
};

pub const API_SERVICE: Rule = Rule {
    group: "apiregistration.k8s.io",
    kind: "APIService",
    reads: Some(&["status"]),
    assess: |subject| Assessment::by_condition(subject.json, "Available", "True"),
    ..Rule::ANY
};

fn assess_definition(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let mut assessment = Assessment::by_condition(json, "Established", "True");
    if let Some(conflict) = Condition::holding(json, "NamesAccepted", "False") {
        assessment.block(
            subject
                .finding_from(conflict)
                .status_failure(FailurePolicy::AfterGracePeriod, subject.failure_identity("names")),
        );
    }
    let blocking = ["NonStructuralSchema", "Terminating"].map(|type_| Condition::holding(json, type_, "True"));
    for condition in blocking.into_iter().flatten() {
        assessment.block(subject.finding_from(condition));
    }
    let accepted = json.at("status.acceptedNames");
    let differs = |name: &&str| {
        accepted.is_object() && !json.at("spec.names")[name].is_null() && json.at("spec.names")[name] != accepted[name]
    };
    assessment.require(!["kind", "plural", "shortNames"].iter().any(differs), || {
        "its new names are not accepted yet".into()
    });
    assessment
}
