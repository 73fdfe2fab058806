//! References to objects. The doc comments on types that derive `JsonSchema` become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    constraint::{Constraint, cel_rules},
    defaults::is_default,
    limits,
    selector::Selector,
};

/// One object, or the objects that a selector matches, and what makes them stable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = cel_rules(REFERENCE_CONSTRAINTS)))]
pub struct Reference {
    /// The group and version, such as `apps/v1`, or `v1` for the core group.
    #[schemars(length(max = 317), regex(pattern = limits::API_VERSION))]
    pub api_version: String,
    /// The kind, such as `StatefulSet`, in any letter case. Give this or `resource`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = limits::TYPE_NAME))]
    pub kind: Option<String>,
    /// The plural resource name, such as `statefulsets`, in any letter case. Give this or `kind`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = limits::TYPE_NAME))]
    pub resource: Option<String>,
    /// The object's name. Give this or `selector`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub name: Option<String>,
    /// Chooses objects by label; `{}` is all of them. Membership is live, 1,000 members at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Box<Selector>>,
    /// With `selector`: fewer members than this is not stable. Default: as many as at the baseline, at least 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1000))]
    pub min_count: Option<i32>,
    /// With `selector`: names to leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::MAX_LISTED), inner(length(min = 1, max = 253)))]
    pub exclude: Vec<String>,
    /// Where the objects are. Default: the watch's own namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = limits::NAMESPACE))]
    pub namespace: Option<String>,
    /// `Cluster` for a cluster-scoped kind. Implied for ClusterOperator, ClusterVersion, MachineConfigPool, Node,
    /// CustomResourceDefinition and APIService.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Replaces the kind's test for stable: stable while this condition holds and is fresh.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<Box<ConditionTest>>,
    /// CEL tests, tried in the order `inProgress`, `failed`, `current`. The object's top-level fields are variables;
    /// so are `self` and, for workloads, `pods`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expressions: Option<Box<Expressions>>,
    /// Stable when nothing matches. Only in `requires`, or with `baseline: None`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent: bool,
    /// For OpenShift machine sets: every Node that matches must be Ready and belong to a watched Machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<Box<Selector>>,
}

/// Whether a kind's objects live in namespaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "doc comments on the variants would change the CRD's schema")]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// An entry that `status.conditions` must hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConditionTest {
    /// The condition's type, such as `Ready`, in any letter case.
    #[serde(rename = "type")]
    #[schemars(length(min = 1, max = 316))]
    pub type_: String,
    /// The status that it must have: "True", "False" or "Unknown", in any letter case.
    #[serde(default = "true_status")]
    #[schemars(length(max = 7), regex(pattern = limits::CONDITION_STATUS))]
    pub status: String,
}

fn true_status() -> String {
    "True".into()
}

/// CEL expressions that judge an object. A missing field makes an expression false.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Expressions {
    /// While this is true, the object is progressing.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_EXPRESSION_LENGTH))]
    pub in_progress: Option<String>,
    /// While this is true, the object is failing, which ends the run after `failureGracePeriod`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_EXPRESSION_LENGTH))]
    pub failed: Option<String>,
    /// Replaces the kind's test for stable: stable while this is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_EXPRESSION_LENGTH))]
    pub current: Option<String>,
}

/// These groups and resources need no `scope`. The chart's admission policy holds the same list.
const IMPLIED_CLUSTER_SCOPE: [(&str, &str); 6] = [
    ("config.openshift.io", "clusteroperators"),
    ("config.openshift.io", "clusterversions"),
    ("machineconfiguration.openshift.io", "machineconfigpools"),
    ("", "nodes"),
    ("apiextensions.k8s.io", "customresourcedefinitions"),
    ("apiregistration.k8s.io", "apiservices"),
];

impl Reference {
    pub(crate) fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Returns the kind or the resource, whichever is given.
    pub(crate) fn type_name(&self) -> &str {
        self.kind.as_deref().or(self.resource.as_deref()).unwrap_or_default()
    }

    /// Returns the resource that the admission policy checks. The policy has no discovery, so it forms English plurals.
    pub(crate) fn checked_resource(&self) -> String {
        let name = self.type_name().to_ascii_lowercase();
        if self.resource.is_some() || name == "endpoints" {
            return name;
        }
        match name
            .strip_suffix('y')
            .filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u']))
        {
            Some(stem) => format!("{stem}ies"),
            None if ["s", "x", "z", "ch", "sh"].iter().any(|ending| name.ends_with(ending)) => format!("{name}es"),
            None => format!("{name}s"),
        }
    }

    /// Returns the scope that the admission policy checks.
    pub(crate) fn checked_scope(&self) -> Scope {
        let resource = self.checked_resource();
        let implied = IMPLIED_CLUSTER_SCOPE.contains(&(self.group(), &resource));
        self.scope
            .unwrap_or(if implied { Scope::Cluster } else { Scope::Namespaced })
    }

    /// Returns the name that messages use, such as `StatefulSet/db` or `Deployment -l app=web`.
    pub(crate) fn label(&self) -> String {
        match (&self.name, self.selector.as_ref().map(ToString::to_string)) {
            (Some(name), _) => format!("{}/{name}", self.type_name()),
            (None, Some(selector)) if !selector.is_empty() => format!("{} -l {selector}", self.type_name()),
            _ => format!("{} --all", self.type_name()),
        }
    }
}

pub(super) const REFERENCE_CONSTRAINTS: &[Constraint<Reference>] = &[
    Constraint {
        field: "kind",
        message: "give exactly one of kind and resource",
        cel: "has(self.kind) != has(self.resource)",
        holds: |reference| reference.kind.is_some() != reference.resource.is_some(),
    },
    Constraint {
        field: "name",
        message: "give exactly one of name and selector",
        cel: "has(self.name) != has(self.selector)",
        holds: |reference| reference.name.is_some() != reference.selector.is_some(),
    },
    Constraint {
        field: "name",
        message: "name is not '.', and holds no '/', '%' or '..'",
        cel: "!has(self.name) || !(self.name == '.' || self.name.contains('/') || self.name.contains('%') || self.name.contains('..'))",
        holds: |reference| {
            reference
                .name
                .as_ref()
                .is_none_or(|name| name != "." && !name.contains(['/', '%']) && !name.contains(".."))
        },
    },
    Constraint {
        field: "minCount",
        message: "minCount needs a selector",
        cel: "!has(self.minCount) || has(self.selector)",
        holds: |reference| reference.min_count.is_none() || reference.selector.is_some(),
    },
    Constraint {
        field: "exclude",
        message: "exclude needs a selector",
        cel: "!has(self.exclude) || size(self.exclude) == 0 || has(self.selector)",
        holds: |reference| reference.exclude.is_empty() || reference.selector.is_some(),
    },
    Constraint {
        field: "namespace",
        message: "scope: Cluster takes no namespace",
        cel: "!has(self.__namespace__) || !has(self.scope) || self.scope != 'Cluster'",
        holds: |reference| reference.namespace.is_none() || reference.scope != Some(Scope::Cluster),
    },
    Constraint {
        field: "condition",
        message: "give at most one of condition and expressions.current: both say what is stable",
        cel: "!has(self.condition) || !has(self.expressions) || !has(self.expressions.current)",
        holds: |reference| {
            reference.condition.is_none()
                || reference
                    .expressions
                    .as_ref()
                    .is_none_or(|expressions| expressions.current.is_none())
        },
    },
    Constraint {
        field: "expressions",
        message: "expressions needs at least one of inProgress, failed and current",
        cel: "!has(self.expressions) || has(self.expressions.inProgress) || has(self.expressions.failed) || has(self.expressions.current)",
        holds: |reference| {
            reference
                .expressions
                .as_deref()
                .is_none_or(|expressions| !is_default(expressions))
        },
    },
    Constraint {
        field: "absent",
        message: "absent takes no condition, expressions, minCount or nodeSelector",
        cel: "!has(self.absent) || !self.absent || !(has(self.condition) || has(self.expressions) || has(self.minCount) || has(self.nodeSelector))",
        holds: |reference| {
            let judged = reference.condition.is_some() || reference.expressions.is_some();
            !reference.absent || !(judged || reference.min_count.is_some() || reference.node_selector.is_some())
        },
    },
    Constraint {
        field: "nodeSelector",
        message: "nodeSelector is only for machine sets of machine.openshift.io",
        cel: "!has(self.nodeSelector) || (self.apiVersion.startsWith('machine.openshift.io/') && (has(self.kind) ? self.kind.lowerAscii() == 'machineset' : has(self.resource) && self.resource.lowerAscii() == 'machinesets'))",
        holds: |reference| {
            reference.node_selector.is_none()
                || (reference.group(), &*reference.checked_resource()) == ("machine.openshift.io", "machinesets")
        },
    },
];
