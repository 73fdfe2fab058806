//! From a type as kubectl spells it to a resource.

use kube::Client;
use serde_json::Value;

use super::{Error, connect::Connection};
use crate::{
    json::Json,
    observe::{ApiResource, Backoff, Failure, request},
    text,
};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";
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
    resource: ApiResource,
    /// The plural, the kind, and any other names, in lower case.
    names: Vec<String>,
}

impl Type {
    fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool, others: &[&str]) -> Self {
        let names = [plural, kind].iter().chain(others).map(|name| name.to_lowercase()).collect();
        let resource = ApiResource {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: plural.into(),
            namespaced,
            watchable: true,
        };
        Self { resource, names }
    }

    /// `qualifier` is nothing, a group, or a version and a group.
    fn answers_to(&self, name: &str, qualifier: Option<&str>) -> bool {
        let group = self.resource.group();
        let version = self.resource.api_version.rsplit('/').next().unwrap_or_default();
        let qualifies = |it: &str| it == group || it.split_once('.').unwrap_or((it, "")) == (version, group);
        self.names.iter().any(|known| known == name) && qualifier.is_none_or(qualifies)
    }
}

pub async fn resolve(connection: &Connection, spelling: &str) -> Result<ApiResource, Error> {
    let lower = spelling.to_lowercase();
    let (name, qualifier) = lower.split_once('.').map_or((&*lower, None), |(name, rest)| (name, Some(rest)));
    let find = |types: &[Type]| types.iter().find(|it| it.answers_to(name, qualifier)).map(|it| it.resource.clone());
    if let Some(found) =
        find(&BUILT_IN.map(|(version, kind, plural, short)| Type::new(version, kind, plural, true, &[short])))
    {
        return Ok(found);
    }
    let types = served(&connection.client().await?).await?;
    // kubectl also takes the start of a group, as in certificates.cert-manager.
    let by_start_of_group = || {
        let start = format!("{}.", qualifier?);
        let found = types.iter().find(|it| it.answers_to(name, None) && it.resource.group().starts_with(&start))?;
        Some(found.resource.clone())
    };
    find(&types).or_else(by_start_of_group).ok_or_else(|| {
        let in_full = |it: &Type, name: &String| {
            qualifier.map_or_else(|| name.clone(), |_| format!("{name}.{}", it.resource.group()))
        };
        let names: Vec<String> =
            types.iter().flat_map(|it| it.names.iter().map(move |name| in_full(it, name))).collect();
        format!("the cluster serves no type {spelling}{}", text::suggestion(spelling, names.iter().map(String::as_str)))
            .into()
    })
}

/// In the order of the apiserver's preference.
async fn served(client: &Client) -> Result<Vec<Type>, Failure> {
    let (core, groups) = futures::try_join!(get(client, "/api"), get(client, "/apis"))?;
    let mut types = Vec::new();
    for group in core.list("items").iter().chain(groups.list("items")) {
        for version in group.list("versions") {
            let api_version = format!("{}/{}", group.text("metadata.name"), version.text("version"));
            types.extend(version.list("resources").iter().map(|it| {
                let short = it.list("shortNames").iter().filter_map(Value::as_str);
                let others: Vec<&str> =
                    short.chain([it.text("singularResource")]).filter(|name| !name.is_empty()).collect();
                let namespaced = it.text("scope") == "Namespaced";
                Type::new(
                    api_version.trim_start_matches('/'),
                    it.text("responseKind.kind"),
                    it.text("resource"),
                    namespaced,
                    &others,
                )
            }));
        }
    }
    Ok(types)
}

async fn get(client: &Client, path: &str) -> Result<Value, Failure> {
    let (mut backoff, began) = (Backoff::default(), std::time::Instant::now());
    for _ in 1..ATTEMPTS {
        match request::get(client, path, AGGREGATED).await {
            Err(failure) if failure.is_outage() && began.elapsed() < request::PATIENCE => {
                tokio::time::sleep(backoff.next_delay().max(failure.retry_after)).await;
            }
            answer => return answer,
        }
    }
    request::get(client, path, AGGREGATED).await
}
