//! Tells the author of each RolloutRule whether it is in use. The engine reads the rules by itself, with the same
//! function, so no verdict waits for this.
//!
//! The rules come through our own `list_watch`, because kube's `watcher` does not heed `Retry-After`.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use kube::{Client, Resource, api::DynamicObject};
use serde_json::{json, value::RawValue};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};

use super::once_warning::OnceWarning;
use crate::{
    api::{RolloutRule, RolloutRuleStatus},
    api_error::ApiError,
    cache::{Collection, StreamEvent},
    json::Json,
    rules::{Detail, Object, Rule, RuleCompiler, RuleError},
    runtime::{Restarts, Task, decode, list_watch, now, request},
    text,
};

/// Rules that are applied together are reviewed together.
const REVIEW_DELAY: Duration = Duration::from_millis(200);
const RETRY_DELAY: Duration = Duration::from_secs(5);

pub async fn keep_reporting(client: Client) {
    let (sender, mut events) = mpsc::channel(8);
    let _stream = Task::spawn(watch_rules(client.clone(), sender));
    let mut unreadable = OnceWarning::new("cannot read RolloutRules, so none is used; install their CRD and RBAC");
    let mut unwritable = OnceWarning::new("cannot write the status of RolloutRules; install their RBAC");
    let mut rules: BTreeMap<Arc<str>, Object> = BTreeMap::new();
    let mut compiler = RuleCompiler::default();
    let mut listed = BTreeMap::new();
    let mut review_at = None;
    loop {
        tokio::select! {
            Some(event) = events.recv() => {
                match event {
                    StreamEvent::Listing { .. } => listed.clear(),
                    StreamEvent::Page(page) => listed.extend(page.into_iter().map(|rule| (rule.name.clone(), rule))),
                    StreamEvent::Listed { .. } => rules = std::mem::take(&mut listed),
                    StreamEvent::Applied(rule) => _ = rules.insert(rule.name.clone(), rule),
                    StreamEvent::Deleted(rule) => _ = rules.remove(&rule.name),
                    StreamEvent::Failed { cause, .. } => unreadable.note(&cause),
                    StreamEvent::Expired | StreamEvent::Watching | StreamEvent::Resumed => {}
                }
                review_at.get_or_insert(Instant::now() + REVIEW_DELAY);
            }
            () = sleep_until(review_at.unwrap_or_else(Instant::now)), if review_at.is_some() => {
                review_at = None;
                for rule in outdated(&mut compiler, rules.values(), now()) {
                    if let Err(error) = write_status(&client, &rule).await {
                        unwritable.note(&error);
                        review_at = Some(Instant::now() + RETRY_DELAY.max(error.retry_after()));
                    }
                }
            }
        }
    }
}

fn all_rules() -> Collection {
    Collection {
        api_version: RolloutRule::api_version(&()).into(),
        resource: RolloutRule::plural(&()).into(),
        ..Collection::default()
    }
}

async fn watch_rules(client: Client, events: mpsc::Sender<StreamEvent<Object>>) {
    let decode = |raw: &RawValue| decode(raw, &Rule::ANY, Detail::Target);
    let events = &events;
    let report = |event| async move { _ = events.send(event).await };
    list_watch(client, all_rules(), &Restarts::default(), decode, report).await;
}

async fn write_status(client: &Client, rule: &DynamicObject) -> Result<DynamicObject, ApiError> {
    let name = rule.metadata.name.as_deref().unwrap_or_default();
    let api = request::api(client, &all_rules());
    request::with_timeout(api.replace_status(name, &request::write_params(), rule)).await
}

/// Returns the rules whose status must change, each with its new one.
fn outdated<'a>(
    compiler: &mut RuleCompiler,
    rules: impl Iterator<Item = &'a Object>,
    now: Timestamp,
) -> Vec<DynamicObject> {
    let (_, outcomes) = compiler.review(rules);
    let mut changed = Vec::new();
    for (object, error) in outcomes {
        let mut json = object.json();
        let stored: RolloutRuleStatus = serde_json::from_value(json.at("status").clone()).unwrap_or_default();
        let wanted = status(object, error.as_ref(), &stored, now);
        if wanted != stored {
            json["status"] = json!(wanted);
            changed.extend(serde_json::from_value::<DynamicObject>(json));
        }
    }
    changed
}

fn status(rule: &Object, error: Option<&RuleError>, stored: &RolloutRuleStatus, now: Timestamp) -> RolloutRuleStatus {
    let (status, reason) = match error {
        None => ("True", "InUse"),
        Some(RuleError::Conflict { .. }) => ("False", "Conflict"),
        Some(_) => ("False", "Invalid"),
    };
    let message = error.map_or("The rule is in use".into(), |error| {
        format!("The rule is not used. {error}")
    });
    let unchanged = stored.conditions.iter().find(|ready| ready.status == status);
    RolloutRuleStatus {
        observed_generation: rule.generation.unwrap_or_default(),
        conditions: vec![Condition {
            type_: "Ready".into(),
            status: status.into(),
            reason: reason.into(),
            message: text::sanitize(&message, 1000),
            observed_generation: rule.generation,
            last_transition_time: unchanged.map_or(Time(now), |ready| ready.last_transition_time.clone()),
        }],
    }
}
