//! From a type as kubectl spells it to a resource.

use kube::{Client, core::discovery::v2::APIGroupDiscoveryList};

use super::{
    connect::Connection,
    error::{CliError, InputError},
};
use crate::{
    api::Reference,
    api_error::ApiError,
    cache::ServedResource,
    runtime::{request, with_jitter},
    text,
    time::Backoff,
};

const ATTEMPTS: usize = 5;

/// Types that every cluster has, which spares the usual command the whole of discovery.
const BUILT_IN: [(&str, &str, &str, &str); 10] = [
    ("apps/v1", "Deployment", "deployments", "deploy"),
    ("apps/v1", "StatefulSet", "statefulsets", "sts"),
    ("apps/v1", "DaemonSet", "daemonsets", "ds"),
    ("apps/v1", "ReplicaSet", "replicasets", "rs"),
    ("batch/v1", "Job", "jobs", "job"),
    ("v1", "Pod", "pods", "po"),
    ("v1", "Service", "services", "svc"),
    ("v1", "PersistentVolumeClaim", "persistentvolumeclaims", "pvc"),
    ("v1", "ConfigMap", "configmaps", "cm"),
    ("networking.k8s.io/v1", "Ingress", "ingresses", "ing"),
];

struct Type {
    resource: ServedResource,
    /// The plural, the kind, and any other names, in lower case.
    names: Vec<String>,
}

impl Type {
    fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool, others: &[&str]) -> Self {
        let names = [plural, kind]
            .iter()
            .chain(others)
            .map(|name| name.to_lowercase())
            .collect();
        let resource = ServedResource {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: plural.into(),
            namespaced,
            // The engine asks the cluster about these two itself.
            watchable: true,
            has_status_subresource: true,
        };
        Self { resource, names }
    }

    /// `qualifier` is nothing, a group, or a version and a group.
    fn answers_to(&self, name: &str, qualifier: Option<&str>) -> bool {
        let group = self.resource.group();
        let version = self.resource.api_version.rsplit('/').next().unwrap_or_default();
        let qualifies =
            |given: &str| given == group || given.split_once('.').unwrap_or((given, "")) == (version, group);
        self.names.iter().any(|known| known == name) && qualifier.is_none_or(qualifies)
    }
}

/// All these types are namespaced.
pub fn is_built_in(reference: &Reference) -> bool {
    let resource = reference.checked_resource();
    BUILT_IN
        .iter()
        .any(|(version, _, plural, _)| *version == reference.api_version && *plural == resource)
}

pub async fn resolve(connection: &Connection, spelling: &str) -> Result<ServedResource, CliError> {
    let lower = spelling.to_lowercase();
    let (name, qualifier) = lower
        .split_once('.')
        .map_or((&*lower, None), |(name, rest)| (name, Some(rest)));
    let find = |types: &[Type]| {
        types
            .iter()
            .find(|type_| type_.answers_to(name, qualifier))
            .map(|type_| type_.resource.clone())
    };
    if let Some(found) =
        find(&BUILT_IN.map(|(version, kind, plural, short)| Type::new(version, kind, plural, true, &[short])))
    {
        return Ok(found);
    }
    let types = served(&connection.client().await?).await?;
    // kubectl also takes the start of a group, as in certificates.cert-manager.
    let by_start_of_group = || {
        let start = format!("{}.", qualifier?);
        let found = types
            .iter()
            .find(|type_| type_.answers_to(name, None) && type_.resource.group().starts_with(&start))?;
        Some(found.resource.clone())
    };
    find(&types).or_else(by_start_of_group).ok_or_else(|| {
        let in_full = |type_: &Type, name: &String| {
            qualifier.map_or_else(|| name.clone(), |_| format!("{name}.{}", type_.resource.group()))
        };
        let names: Vec<String> = types
            .iter()
            .flat_map(|type_| type_.names.iter().map(move |name| in_full(type_, name)))
            .collect();
        let suggestion = text::suggestion(spelling, names.iter().map(String::as_str));
        InputError::UnknownType {
            type_: spelling.into(),
            suggestion,
        }
        .into()
    })
}

/// The types come in the order of the apiserver's preference. kube's `Discovery` would drop their short names.
async fn served(client: &Client) -> Result<Vec<Type>, ApiError> {
    let (core, groups) = futures::try_join!(
        with_retries(|| client.list_core_api_versions_aggregated()),
        with_retries(|| client.list_api_groups_aggregated())
    )?;
    let mut types = Vec::new();
    for group in core.items.into_iter().chain(groups.items) {
        let group_name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        for version in group.versions {
            let api_version = format!("{group_name}/{}", version.version.unwrap_or_default());
            for resource in version.resources {
                let kind = resource.response_kind.and_then(|kind| kind.kind).unwrap_or_default();
                let plural = resource.resource.unwrap_or_default();
                let namespaced = resource.scope.as_deref() == Some("Namespaced");
                let others = resource.short_names.iter().chain(&resource.singular_resource);
                let others: Vec<&str> = others.map(String::as_str).filter(|name| !name.is_empty()).collect();
                types.push(Type::new(
                    api_version.trim_start_matches('/'),
                    &kind,
                    &plural,
                    namespaced,
                    &others,
                ));
            }
        }
    }
    Ok(types)
}

async fn with_retries<F>(ask: impl Fn() -> F) -> Result<APIGroupDiscoveryList, ApiError>
where
    F: Future<Output = kube::Result<APIGroupDiscoveryList>>,
{
    let mut backoff = Backoff::default();
    let began = std::time::Instant::now();
    for _ in 1..ATTEMPTS {
        match request::despite_throttling(&ask).await {
            Err(error) if error.is_outage() && began.elapsed() < request::REQUEST_TIMEOUT => {
                tokio::time::sleep(with_jitter(backoff.next_delay()).max(error.retry_after())).await;
            }
            answer => return answer,
        }
    }
    request::despite_throttling(ask).await
}
