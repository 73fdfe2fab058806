//! The catalog has a file of RolloutRules for each widely used project. docs/reference/catalog.md lists them.

use std::sync::{Arc, LazyLock, OnceLock};

use super::{
    custom::{CustomRule, RuleSource},
    kind_name::KindName,
};
use crate::api::RolloutRule;

macro_rules! projects {
    ($($project:literal),* $(,)?) => {
        &[$(($project, include_str!(concat!($project, ".yaml")))),*]
    };
}

/// Each project has its name and the text of its file.
const PROJECTS: &[(&str, &str)] = projects![
    "argo",
    "cert-manager",
    "cloudnative-pg",
    "cluster-api",
    "crossplane",
    "elastic",
    "external-secrets",
    "flagger",
    "flux",
    "gateway-api",
    "grafana",
    "istio",
    "karpenter",
    "keda",
    "knative",
    "kubernetes",
    "kubevirt",
    "kyverno",
    "olm",
    "openkruise",
    "openshift",
    "opentelemetry",
    "prometheus-operator",
    "rabbitmq",
    "rolloutwatch",
    "rook",
    "sealed-secrets",
    "strimzi",
    "tekton",
];

/// The files are parsed when the first kind without built-in code is judged, and a rule is compiled when it is first
/// needed. The tests show that neither fails.
static ENTRIES: LazyLock<Vec<CatalogEntry>> = LazyLock::new(|| {
    let rules = PROJECTS.iter().flat_map(|(_, yaml)| parse(yaml).unwrap_or_default());
    let entry = |rule| CatalogEntry {
        rule,
        compiled: OnceLock::new(),
    };
    rules.map(entry).collect()
});

struct CatalogEntry {
    rule: RolloutRule,
    compiled: OnceLock<Option<Arc<CustomRule>>>,
}

pub fn find(name: KindName<'_>) -> Option<Arc<CustomRule>> {
    let is_wanted = |entry: &&CatalogEntry| entry.rule.spec.kinds.iter().any(|kind| KindName::parse(kind) == name);
    let CatalogEntry { rule, compiled } = ENTRIES.iter().find(is_wanted)?;
    let compile = || {
        let name = rule.metadata.name.as_deref().unwrap_or_default();
        let compiled = CustomRule::compile(RuleSource::Catalog, name, rule.spec.clone());
        compiled.ok().map(Arc::new)
    };
    compiled.get_or_init(compile).clone()
}

pub fn kinds() -> impl Iterator<Item = &'static str> {
    ENTRIES
        .iter()
        .flat_map(|entry| &entry.rule.spec.kinds)
        .map(String::as_str)
}

fn parse(yaml: &str) -> Result<Vec<RolloutRule>, serde_saphyr::Error> {
    serde_saphyr::from_multiple(yaml)
}

#[cfg(test)]
mod tests;
