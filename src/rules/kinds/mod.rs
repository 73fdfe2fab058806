//! The rule of each built-in kind.

mod cluster_operator;
mod node;
mod openshift_machines;
mod stateful_set;

pub use openshift_machines::stray_nodes;

use super::{Assessment, Freshness, Rule, workload};

/// For kinds that have no status.
pub const STATUSLESS: Rule = Rule {
    reads: Some(&[]),
    freshness: Freshness::Inherent,
    assess: |_| Assessment::new(true, "it exists, and its kind has no status"),
    ..Rule::ANY
};

static RULES: &[Rule] = &[
    cluster_operator::RULE,
    node::RULE,
    openshift_machines::MACHINE,
    openshift_machines::MACHINE_SET,
    stateful_set::RULE,
    workload::CONTROLLER_REVISION,
    workload::EVENT,
    Rule { kind: "Pod", reads: Some(&[]), ..Rule::ANY },
];

const WITHOUT_STATUS: &[(&str, &[&str])] = &[
    ("", &["ConfigMap", "Secret", "ServiceAccount", "LimitRange", "PodTemplate", "Endpoints"]),
    ("rbac.authorization.k8s.io", &["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"]),
    ("networking.k8s.io", &["NetworkPolicy", "IngressClass"]),
    ("discovery.k8s.io", &["EndpointSlice"]),
    ("storage.k8s.io", &["StorageClass", "CSIDriver", "CSINode", "VolumeAttributesClass"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    ("node.k8s.io", &["RuntimeClass"]),
    ("coordination.k8s.io", &["Lease"]),
    (
        "admissionregistration.k8s.io",
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicyBinding"],
    ),
];

pub fn rule_for(group: &str, kind: &str) -> &'static Rule {
    let statusless =
        |(known, kinds): &(&str, &[&str])| *known == group && kinds.iter().any(|it| it.eq_ignore_ascii_case(kind));
    match RULES.iter().find(|rule| rule.is(group, kind)) {
        Some(rule) => rule,
        None if WITHOUT_STATUS.iter().any(statusless) => &STATUSLESS,
        None => &Rule::ANY,
    }
}

#[cfg(test)]
mod tests;
