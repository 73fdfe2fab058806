//! Tells the author of each RolloutRule whether it is in use. The engine reads the rules by itself, with the same
//! function, so no verdict waits for this.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject},
    runtime::{WatchStreamExt, reflector, watcher},
};
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use crate::{
    api::{RolloutRule, RolloutRuleStatus},
    api_error::ApiError,
    json::Json,
    rules::{Detail, Object, Rule, RuleError, RuleList},
    runtime::{now, request},
    text,
};

/// Rules that are applied together are reviewed together.
const REVIEW_DELAY: Duration = Duration::from_millis(200);
const RETRY_DELAY: Duration = Duration::from_secs(5);

/// The rules are read untyped, so that one that does not decode stops no other.
pub async fn keep_reporting(client: Client) {
    let resource = ApiResource::erase::<RolloutRule>(&());
    let api: Api<DynamicObject> = Api::all_with(client, &resource);
    let writer = reflector::store::Writer::new(resource);
    let store = writer.as_reader();
    let events = watcher(api.clone(), watcher::Config::default()).default_backoff();
    let mut events = pin!(events.reflect(writer));
    let mut unreadable = OnceWarning::new("cannot read RolloutRules, so none is used; install their CRD and RBAC");
    let mut unwritable = OnceWarning::new("cannot write the status of RolloutRules; install their RBAC");
    let mut review_at = None;
    loop {
        tokio::select! {
            Some(event) = events.next() => match event {
                Ok(_) => review_at = review_at.or(Some(Instant::now() + REVIEW_DELAY)),
                Err(watcher::Error::InitialListFailed(error)) => unreadable.note(&error.into()),
                Err(_) => {}
            },
            () = sleep_until(review_at.unwrap_or_else(Instant::now)), if review_at.is_some() => {
                review_at = None;
                for rule in outdated(store.state().iter().map(AsRef::as_ref), now()) {
                    let name = rule.metadata.name.as_deref().unwrap_or_default();
                    if let Err(error) = request::with_timeout(api.replace_status(name, &request::write_params(), &rule)).await {
                        unwritable.note(&error);
                        review_at = Some(Instant::now() + RETRY_DELAY);
                    }
                }
            }
        }
    }
}

/// An install from before RolloutRules lacks their CRD and RBAC for good, which is worth one line of the log.
struct OnceWarning(Option<&'static str>);

impl OnceWarning {
    fn new(message: &'static str) -> Self {
        Self(Some(message))
    }

    fn note(&mut self, cause: &ApiError) {
        if (cause.is_forbidden() || cause.is_not_found())
            && let Some(message) = self.0.take()
        {
            tracing::warn!(%cause, "{message}");
        }
    }
}

/// Returns the rules whose status must change, each with its new one.
fn outdated<'a>(rules: impl Iterator<Item = &'a DynamicObject>, now: Timestamp) -> Vec<DynamicObject> {
    let digest = |rule| Object::digest(json!(rule), &Rule::ANY, Detail::Target);
    let objects: Vec<Object> = rules.map(digest).collect();
    let (_, outcomes) = RuleList::of_cluster(objects.iter());
    let mut changed = Vec::new();
    for (object, outcome) in outcomes {
        let mut json = object.json();
        let stored: RolloutRuleStatus = serde_json::from_value(json.at("status").clone()).unwrap_or_default();
        let wanted = status(object, outcome.err().as_ref(), &stored, now);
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
