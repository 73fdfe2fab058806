//! These rules judge Services and Ingresses.

use serde_json::Value;

use crate::{
    json::Json,
    rules::{
        assessment::Assessment,
        object::selector_of,
        pods::PODS,
        rule::{Freshness, Rule},
        subject::{Related, Subject},
    },
};

const ENDPOINT_SLICES: Related = Related {
    optional: true,
    ..Related::new("discovery.k8s.io", "EndpointSlice", "endpointslices")
};

pub const SERVICE: Rule = Rule {
    kind: "Service",
    reads: Some(&["spec.type", "spec.ports", "status.loadBalancer"]),
    related: &[ENDPOINT_SLICES, PODS],
    freshness: Freshness::Inherent,
    assess: assess_service,
    ..Rule::ANY
};

pub const ENDPOINT_SLICE: Rule = Rule {
    group: ENDPOINT_SLICES.group,
    kind: ENDPOINT_SLICES.kind,
    reads: Some(&["endpoints", "ports"]),
    ..Rule::STATUSLESS
};

pub const INGRESS: Rule = Rule {
    group: "networking.k8s.io",
    kind: "Ingress",
    reads: Some(&["status"]),
    assess: |subject| by_address(subject.json),
    ..Rule::ANY
};

fn by_address(json: &Value) -> Assessment {
    match json.list("status.loadBalancer.ingress").first() {
        Some(entry) => Assessment::new(
            true,
            format!("it has the address {}{}", entry.text("ip"), entry.text("hostname")),
        ),
        None => Assessment::new(
            false,
            "its load balancer has no address yet; check that a controller serves it",
        ),
    }
}

fn assess_service(subject: &Subject<'_>) -> Assessment {
    let mut assessment = match subject.json.text("spec.type") {
        "LoadBalancer" => by_address(subject.json),
        "ExternalName" => return Assessment::new(true, "it is an external name"),
        _ => Assessment::new(true, "it exists"),
    };
    let selector = selector_of(subject.object);
    let Some(slices) = subject.owned(&ENDPOINT_SLICES) else {
        return assessment;
    };
    if selector.match_labels.is_empty() {
        return assessment;
    }
    // Slices do not say which selector they were made for, so just after an edit they still list the old pods.
    let serves = |endpoint: &Value| {
        let pod = || {
            subject
                .related
                .named(&PODS, &subject.object.namespace, endpoint.text("targetRef.name"))
        };
        endpoint.at("conditions.ready") != false
            && (endpoint.text("targetRef.kind") != "Pod"
                || pod().is_none_or(|pod| pod.is_some_and(|pod| selector.matches(|key| pod.label(key)))))
    };
    let serving = || {
        let slices = slices.iter().map(|slice| slice.json());
        slices.filter(|slice| slice.list("endpoints").iter().any(serves))
    };
    let served = serving().next().is_some();
    if assessment.is_stable() && !served {
        assessment.absent_pods = Some(Box::new(selector.clone()));
    }
    assessment.require(served, || {
        format!("it has no ready endpoints: no ready pod matches {selector}")
    });
    // A slice lists the pods even if none of them has a port with the name that `targetPort` gives.
    let has_ports = |object: &Value, path| !object.list(path).is_empty();
    assessment.require(
        !served || !has_ports(subject.json, "spec.ports") || serving().any(|slice| has_ports(&slice, "ports")),
        || "none of its ready pods has a port that a targetPort names".into(),
    );
    if assessment.is_stable() {
        assessment.summary += ", with ready endpoints";
    }
    assessment
}
