//! Which resources one group and version serves. Asking for no more means that a broken API elsewhere is no obstacle.

use std::time::Instant;

use kube::Client;

use super::{Failure, request, wariness::Wariness};
use crate::json::Json;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiResource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub watchable: bool,
}

impl ApiResource {
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

/// Empty if the version is not served.
pub async fn resources_of(
    client: &Client,
    api_version: &str,
    wariness: &mut Wariness,
) -> Result<Vec<ApiResource>, Failure> {
    let answer = request::get(client, &request::api_path(api_version), request::JSON).await;
    let list = match wariness.weigh(answer, Instant::now()) {
        Err(Failure { code: 404, .. }) => return Ok(Vec::new()),
        answer => answer?,
    };
    let resources = list.list("resources").iter().filter(|it| !it.text("name").contains('/')).map(|it| ApiResource {
        api_version: api_version.into(),
        kind: it.text("kind").into(),
        plural: it.text("name").into(),
        namespaced: it.flag("namespaced"),
        watchable: it.list("verbs").iter().any(|verb| verb == "watch"),
    });
    Ok(resources.collect())
}
