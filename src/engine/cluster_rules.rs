//! The cluster's RolloutRules are read like any other objects, so a run never judges by rules that are older than it.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use kube::Resource;

use super::streams::{StreamFinder, Wanted};
use crate::{
    api::RolloutRule,
    cache::{TaskId, Topic},
    rules::{Detail, KindName, RuleCompiler, RuleList},
    run::Unavailable,
};

#[derive(Default)]
pub struct ClusterRuleCache {
    compiler: RuleCompiler,
    /// This has the stream that `latest` was made from, its generation, and the resourceVersion of its last change.
    read_at: Option<(TaskId, u64, u64)>,
    latest: ClusterRules,
}

#[derive(Clone, Default)]
pub struct ClusterRules {
    pub list: Arc<RuleList>,
    /// This changes with the specs of the rules, but not with their status.
    pub version: u64,
    /// The cluster has the resource, but it may not be read.
    pub is_forbidden: bool,
}

impl ClusterRuleCache {
    /// A cluster that lacks the CRD, or forbids reading it, has no rules. Any other failure must be waited out, or
    /// objects would be judged by the wrong rule.
    pub fn read(&mut self, finder: &mut StreamFinder<'_>) -> Result<ClusterRules, Unavailable> {
        let (api_version, resource) = (RolloutRule::api_version(&()), RolloutRule::plural(&()));
        let (group, kind) = (RolloutRule::group(&()), RolloutRule::kind(&()));
        let wanted = Wanted {
            may_be_missing: true,
            ..Wanted::all(
                &api_version,
                KindName::new(&group, &kind),
                &resource,
                "",
                Detail::Target,
            )
        };
        let id = match finder.synced_stream(wanted) {
            Ok(id) => id,
            Err(Unavailable::KindNotFound { .. }) => return Ok(ClusterRules::default()),
            Err(Unavailable::Forbidden { .. }) => {
                return Ok(ClusterRules {
                    is_forbidden: is_served(finder, &api_version, &resource)?,
                    ..ClusterRules::default()
                });
            }
            Err(cause) => return Err(cause),
        };
        finder.usage.topics.push(Topic::namespace(id, ""));
        let stream = finder.informers.stream(id);
        let stream = stream.ok_or_else(|| Unavailable::unanswered(&resource))?;
        let read_at = Some((id, stream.generation, stream.last_change));
        if self.read_at != read_at {
            self.read_at = read_at;
            let mut hasher = DefaultHasher::new();
            for rule in stream.store.in_namespace("") {
                (rule.uid, &rule.revision).hash(&mut hasher);
            }
            if self.latest.version != hasher.finish() {
                let (list, _) = self.compiler.review(stream.store.in_namespace(""));
                self.latest.list = Arc::new(list);
                self.latest.version = hasher.finish();
            }
        }
        Ok(self.latest.clone())
    }
}

/// The apiserver answers 403 for a resource that it does not have, too. Only discovery tells the two apart.
fn is_served(finder: &mut StreamFinder<'_>, api_version: &str, resource: &str) -> Result<bool, Unavailable> {
    let lookup = finder.informers.discover(api_version);
    let id = lookup.id();
    finder.usage.handles.push(lookup);
    let unanswered = Unavailable::unanswered(api_version);
    match finder.informers.discovered(id) {
        Some(discovered) => Ok(discovered
            .answer
            .iter()
            .flatten()
            .any(|served| served.plural == resource)),
        None if finder.awaits_explanation(&unanswered) => Err(unanswered),
        None => Ok(false),
    }
}
