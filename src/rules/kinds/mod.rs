//! Each built-in kind has its rule here.

mod api_extensions;
mod cluster_api;
mod cluster_operator;
mod daemon_set;
mod deployment;
mod job;
mod machine_set;
mod network;
mod node;
mod openshift_machines;
mod openshift_updates;
mod pod;
mod stateful_set;
mod volume_claim;

pub use openshift_machines::stray_nodes;

use super::{rule::Rule, workload};
use crate::api::Reference;

pub static RULES: &[Rule] = &[
    api_extensions::API_SERVICE,
    api_extensions::CUSTOM_RESOURCE_DEFINITION,
    cluster_api::MACHINE,
    cluster_api::MACHINE_DEPLOYMENT,
    cluster_api::MACHINE_SET,
    cluster_operator::RULE,
    daemon_set::RULE,
    deployment::DEPLOYMENT,
    deployment::REPLICA_SET,
    job::RULE,
    network::ENDPOINT_SLICE,
    network::INGRESS,
    network::SERVICE,
    node::RULE,
    openshift_machines::MACHINE,
    openshift_machines::MACHINE_SET,
    openshift_updates::CLUSTER_VERSION,
    openshift_updates::MACHINE_CONFIG_POOL,
    pod::RULE,
    stateful_set::RULE,
    volume_claim::RULE,
    workload::CONTROLLER_REVISION,
    workload::EVENT,
];

const WITHOUT_STATUS: &[(&str, &[&str])] = &[
    (
        "",
        &[
            "ConfigMap",
            "Secret",
            "ServiceAccount",
            "LimitRange",
            "PodTemplate",
            "Endpoints",
        ],
    ),
    (
        "rbac.authorization.k8s.io",
        &["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"],
    ),
    ("networking.k8s.io", &["NetworkPolicy", "IngressClass"]),
    (
        "storage.k8s.io",
        &["StorageClass", "CSIDriver", "CSINode", "VolumeAttributesClass"],
    ),
    ("scheduling.k8s.io", &["PriorityClass"]),
    ("node.k8s.io", &["RuntimeClass"]),
    ("coordination.k8s.io", &["Lease"]),
    (
        "admissionregistration.k8s.io",
        &[
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
            "ValidatingAdmissionPolicyBinding",
        ],
    ),
];

/// Returns the kind that a reference names, if that kind has a rule of its own.
pub fn built_in_kind(reference: &Reference) -> Option<&'static str> {
    let resource = reference.checked_resource();
    let is_named = |rule: &&Rule| {
        rule.group == reference.group()
            && Reference {
                kind: Some(rule.kind.into()),
                ..Reference::default()
            }
            .checked_resource()
                == resource
    };
    RULES.iter().find(is_named).map(|rule| rule.kind)
}

pub fn rule_for(group: &str, kind: &str) -> &'static Rule {
    // Files from old clusters still name this group.
    let group = match group {
        "extensions" if kind.eq_ignore_ascii_case("Ingress") => "networking.k8s.io",
        "extensions" => "apps",
        _ => group,
    };
    let statusless =
        |(known, kinds): &(&str, &[&str])| *known == group && kinds.iter().any(|name| name.eq_ignore_ascii_case(kind));
    match RULES.iter().find(|rule| rule.is(group, kind)) {
        Some(rule) => rule,
        None if WITHOUT_STATUS.iter().any(statusless) => &Rule::STATUSLESS,
        None => &Rule::ANY,
    }
}

#[cfg(test)]
mod tests;
