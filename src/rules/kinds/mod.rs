//! Each built-in kind has its rule here.

mod api_extensions;
mod cluster_api;
mod cluster_api_machine;
mod cluster_api_scaling;
mod cluster_api_status;
mod cluster_operator;
mod cron_job;
mod daemon_set;
mod deployment;
mod event;
mod job;
mod machine_set;
mod network;
mod node;
mod openshift_machines;
mod openshift_pool_nodes;
mod openshift_static_pods;
mod openshift_updates;
mod pod;
mod stateful_set;
mod volume_claim;

pub use deployment::{ARGO_REVISION, REPLICA_SETS};
pub use openshift_machines::stray_nodes;

use super::{history, rule::Rule};
use crate::api::Reference;

pub static RULES: &[Rule] = &[
    api_extensions::API_SERVICE,
    api_extensions::CUSTOM_RESOURCE_DEFINITION,
    cluster_api::MACHINE,
    cluster_api::MACHINE_DEPLOYMENT,
    cluster_api::MACHINE_SET,
    cluster_operator::RULE,
    cron_job::RULE,
    daemon_set::RULE,
    deployment::DEPLOYMENT,
    deployment::REPLICA_SET,
    deployment::REPLICATION_CONTROLLER,
    event::RULE,
    history::CONTROLLER_REVISION,
    job::RULE,
    network::ENDPOINT_SLICE,
    network::INGRESS,
    network::SERVICE,
    node::RULE,
    openshift_machines::MACHINE,
    openshift_machines::MACHINE_SET,
    openshift_static_pods::ETCD,
    openshift_static_pods::KUBE_API_SERVER,
    openshift_static_pods::KUBE_CONTROLLER_MANAGER,
    openshift_static_pods::KUBE_SCHEDULER,
    openshift_updates::CLUSTER_VERSION,
    openshift_updates::MACHINE_CONFIG_POOL,
    pod::RULE,
    stateful_set::RULE,
    volume_claim::RULE,
];

/// These kinds have no status, or one that never answers an edit. Each group has its kinds, with spaces between.
const WITHOUT_READINESS: &[(&str, &str)] = &[
    (
        "",
        "ConfigMap Endpoints LimitRange PodTemplate ResourceQuota Secret ServiceAccount",
    ),
    (
        "admissionregistration.k8s.io",
        "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration \
         ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
    ),
    ("certificates.k8s.io", "ClusterTrustBundle"),
    ("coordination.k8s.io", "Lease"),
    ("flowcontrol.apiserver.k8s.io", "FlowSchema PriorityLevelConfiguration"),
    ("networking.k8s.io", "IngressClass IPAddress NetworkPolicy"),
    ("node.k8s.io", "RuntimeClass"),
    ("policy", "PodSecurityPolicy"),
    (
        "rbac.authorization.k8s.io",
        "ClusterRole ClusterRoleBinding Role RoleBinding",
    ),
    ("resource.k8s.io", "DeviceClass ResourceClaimTemplate ResourceSlice"),
    ("scheduling.k8s.io", "PriorityClass"),
    (
        "storage.k8s.io",
        "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttributesClass",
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
    let is_listed =
        |(known, kinds): &(&str, &str)| *known == group && kinds.split(' ').any(|name| name.eq_ignore_ascii_case(kind));
    match RULES.iter().find(|rule| rule.is(group, kind)) {
        Some(rule) => rule,
        None if WITHOUT_READINESS.iter().any(is_listed) => &Rule::STATUSLESS,
        None => &Rule::ANY,
    }
}

#[cfg(test)]
mod tests;
