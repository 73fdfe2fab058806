//! The cluster's RolloutRules are read like any other objects, so a run never judges by rules that are older than it.

use std::sync::Arc;

use kube::Resource;

use super::{
    sources::RulesVersion,
    streams::{StreamFinder, Wanted},
};
use crate::{
    api::RolloutRule,
    cache::Topic,
    rules::{Detail, KindName, RuleList},
    run::Unavailable,
};

/// The rules as they were last compiled.
#[derive(Default)]
pub struct ClusterRules {
    version: Option<RulesVersion>,
    list: Arc<RuleList>,
}

impl ClusterRules {
    /// A cluster that lacks the CRD, or forbids reading it, has no rules. Any other failure must be waited out, or
    /// objects would be judged by the wrong rule.
    pub fn read(
        &mut self,
        finder: &mut StreamFinder<'_>,
    ) -> Result<(Arc<RuleList>, Option<RulesVersion>), Unavailable> {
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
            Err(Unavailable::Forbidden { .. } | Unavailable::KindNotFound { .. }) => return Ok((Arc::default(), None)),
            Err(cause) => return Err(cause),
        };
        finder.usage.topics.push(Topic::namespace(id, ""));
        let stream = finder.informers.stream(id);
        let stream = stream.ok_or_else(|| Unavailable::unanswered(&resource))?;
        let version = Some(RulesVersion(id, stream.generation, stream.last_change));
        if self.version != version {
            let (list, _) = RuleList::of_cluster(stream.store.in_namespace(""));
            self.list = Arc::new(list);
            self.version = version;
        }
        Ok((self.list.clone(), version))
    }
}
