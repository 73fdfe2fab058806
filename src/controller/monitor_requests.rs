//! The writes that the recorder asks for.

use kube::Client;
use serde_json::{Value, value::RawValue};

use super::{monitors, requests};
use crate::{
    api::{RolloutMonitor, RolloutWatch, Selector},
    api_error::ApiError,
    recorder::{MonitorWrite, WriteOutcome},
    runtime::{
        request,
        stored_watch::{RawWatch, StoredWatch, WatchKind},
    },
};

/// The controller serves only the watches that match `selector`.
pub async fn send(client: &Client, write: MonitorWrite, selector: &Selector) -> WriteOutcome {
    let outcome = match write {
        MonitorWrite::CreateWatch(watch) => create_watch(client, &watch, selector).await,
        MonitorWrite::ReplaceStatus(monitor) => replace_status(client, &monitor).await,
    };
    outcome.unwrap_or_else(WriteOutcome::Failed)
}

async fn create_watch(client: &Client, watch: &RolloutWatch, selector: &Selector) -> Result<WriteOutcome, ApiError> {
    let namespace = watch.metadata.namespace.as_deref().unwrap_or_default();
    let builder = request::builder(&WatchKind::RolloutWatch.collection(namespace));
    let ours = serde_json::value::to_raw_value(watch)?;
    let create = builder.create(&request::write_params(), ours.get().into())?;
    let conflict = match requests::send_for_metadata(client, create).await {
        Ok(_) => return Ok(WriteOutcome::Landed),
        Err(error) if error.code() == Some(409) => error,
        Err(error) => return Err(error),
    };

    // An earlier try or an earlier leader may have created it. Or a user has kept a watch, or another shard has it.
    let get = builder.get(watch.metadata.name.as_deref().unwrap_or_default(), &Default::default())?;
    let existing: Box<RawValue> = request::with_timeout(client.request(get)).await?;
    let link = |json: &RawValue| monitors::link_of(&StoredWatch::decode(WatchKind::RolloutWatch, RawWatch::new(json)));
    let is_served = |json: &RawValue| {
        let json: Value = serde_json::from_str(json.get()).unwrap_or_default();
        selector.matches(|key| json["metadata"]["labels"][key].as_str())
    };
    match (link(&existing) == link(&ours), is_served(&existing)) {
        (true, true) => Ok(WriteOutcome::Landed),
        // No other name would be served either.
        (true, false) if !is_served(&ours) => Err(conflict),
        _ => Ok(WriteOutcome::NameTaken),
    }
}

async fn replace_status(client: &Client, monitor: &RolloutMonitor) -> Result<WriteOutcome, ApiError> {
    let namespace = monitor.metadata.namespace.as_deref().unwrap_or_default();
    let name = monitor.metadata.name.as_deref().unwrap_or_default();
    let builder = request::builder(&monitors::collection(namespace));
    let put = builder.replace_subresource("status", name, &request::write_params(), serde_json::to_vec(monitor)?)?;
    let answer = requests::send_for_metadata(client, put).await;
    if let Err(failure) = &answer
        && !failure.is_conflict()
    {
        tracing::warn!(namespace, name, %failure, "cannot write the status of a monitor");
    }
    answer.map(|_| WriteOutcome::Landed)
}
