//! Which resources one group and version serves. Nothing more is asked, so a broken API elsewhere is no obstacle.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use http::Request;
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList},
    jiff::Timestamp,
};
use kube::Client;
use tokio::sync::Notify;

use super::{
    clock::{now, with_jitter},
    request,
    startup_grace::StartupGrace,
};
use crate::{api_error::ApiError, cache::ServedResource, time::Backoff};

/// A lookup that has been left alone for this long is repeated promptly the next time.
const BACKOFF_RESET: Duration = Duration::from_secs(10);

type DiscoveryAnswer = Result<Vec<ServedResource>, ApiError>;

/// Asks once, and again whenever `again` is notified. `report` also gets the time of asking.
pub async fn keep_discovering<F: Future<Output = ()>>(
    client: Client,
    api_version: String,
    again: &Notify,
    report: impl Fn(Timestamp, DiscoveryAnswer) -> F,
) {
    let mut backoff = Backoff::default();
    let mut grace = StartupGrace::default();
    loop {
        let asked_at = now();
        let answer = match grace.review(look_up(&client, &api_version).await, Instant::now()) {
            Err(error) if error.is_not_found() => Ok(Vec::new()),
            answer => answer,
        };
        let retry_after = answer.as_ref().err().map(ApiError::retry_after).unwrap_or_default();
        report(asked_at, answer).await;
        tokio::time::sleep(with_jitter(backoff.next_delay()).max(retry_after)).await;
        let idle_since = Instant::now();
        again.notified().await;
        if idle_since.elapsed() > BACKOFF_RESET {
            backoff = Backoff::default();
        }
    }
}

/// `group/` stands for all versions of the group, with the preferred one first.
async fn look_up(client: &Client, api_version: &str) -> DiscoveryAnswer {
    let Some(group) = api_version.strip_suffix('/') else {
        return served_resources(client, api_version).await;
    };
    let get = Request::get(format!("/apis/{group}")).body(Vec::new());
    let mut group: APIGroup = request::fetch(client, get.map_err(|error| ApiError::transport(&error))?).await?;
    let preferred = group.preferred_version;
    group
        .versions
        .sort_by_key(|version| Some(version) != preferred.as_ref());
    let mut resources = Vec::new();
    for version in group.versions {
        resources.extend(served_resources(client, &version.group_version).await?);
    }
    Ok(resources)
}

pub async fn served_resources(client: &Client, api_version: &str) -> DiscoveryAnswer {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let get = Request::get(format!("/{root}/{api_version}")).body(Vec::new());
    let list: APIResourceList = request::fetch(client, get.map_err(|error| ApiError::transport(&error))?).await?;
    // This leaves out subresources such as `pods/log`, and any name that would not stay one segment of a URL.
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let names = list.resources.iter().map(|resource| &resource.name);
    let with_status: HashSet<String> = names
        .filter_map(|name| name.strip_suffix("/status"))
        .map(String::from)
        .collect();
    let resources = list
        .resources
        .into_iter()
        .filter(|resource| is_plain(&resource.name))
        .map(|resource| ServedResource {
            api_version: api_version.into(),
            watchable: resource.verbs.iter().any(|verb| verb == "watch"),
            has_status_subresource: with_status.contains(&resource.name),
            kind: resource.kind,
            plural: resource.name,
            namespaced: resource.namespaced,
        });
    Ok(resources.collect())
}
