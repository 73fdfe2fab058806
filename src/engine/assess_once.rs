//! Judges one reference once, with no run.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::{
    member_set::{MemberSet, ObserveContext},
    options::{Options, StreamScope},
    shared::Shared,
    subscriptions::RunId,
    warning_gate::Stage,
};
use crate::{
    cache::{CacheEvent, IoRequest, SyncState},
    rules::{FailingPods, Finding, Member},
    run::{Observation, PlannedReference, Unavailable},
};

pub struct AssessOnce {
    shared: Shared,
    /// A member set knows its members by name alone, so each namespace has its own.
    member_sets: BTreeMap<String, MemberSet>,
}

pub struct AssessedReference {
    pub kind: String,
    /// This is empty for a cluster-scoped kind.
    pub namespace: String,
    /// This names the rule that judged the members.
    pub rule: String,
    pub members: Vec<Arc<Member>>,
    /// What is in the way but belongs to no member.
    pub findings: Vec<Finding>,
    /// A remark that each message should end with.
    pub note: String,
}

impl AssessOnce {
    pub fn new(options: Options) -> Self {
        Self {
            shared: Shared::new(options),
            member_sets: BTreeMap::new(),
        }
    }

    /// Returns the result for `home` first. If the streams span all namespaces, `home` is empty, and there follows a
    /// result for each namespace that has an object of the kind.
    pub fn assess(
        &mut self,
        planned: &PlannedReference,
        home: &str,
        now: Timestamp,
    ) -> Result<Vec<AssessedReference>, Unavailable> {
        let mut assessed = vec![self.assess_in(planned, home, now)?];
        if self.shared.options.scope == StreamScope::RunInAllNamespaces {
            for namespace in self.namespaces_of(planned) {
                assessed.push(self.assess_in(planned, &namespace, now)?);
            }
        }
        Ok(assessed)
    }

    fn namespaces_of(&self, planned: &PlannedReference) -> BTreeSet<Arc<str>> {
        let resource = planned.reference.checked_resource();
        let streams = self.shared.informers.streams();
        streams
            .filter(|stream| stream.key.collection.resource == resource)
            .flat_map(|stream| stream.store.namespaces())
            .filter(|namespace| !namespace.is_empty())
            .cloned()
            .collect()
    }

    fn assess_in(
        &mut self,
        planned: &PlannedReference,
        home: &str,
        now: Timestamp,
    ) -> Result<AssessedReference, Unavailable> {
        self.shared.assessments.clear();
        let context = ObserveContext {
            home,
            absence_trusted_since: None,
            stage: Stage::Once,
            failing_pods: FailingPods::All,
            now,
        };
        let run = RunId(self.member_sets.len() as _);
        let member_set = self
            .member_sets
            .entry(home.into())
            .or_insert_with(|| MemberSet::new(run, 0));
        match member_set.observe(planned, &mut self.shared, &context).0 {
            Observation::Complete(view) => {
                let note = view.note();
                Ok(AssessedReference {
                    kind: view.kind,
                    namespace: view.namespace,
                    rule: view.rule.label(&planned.criteria),
                    members: view.members.iter().cloned().collect(),
                    findings: view.findings,
                    note,
                })
            }
            Observation::Partial(_, cause) | Observation::Unavailable(cause) => Err(cause),
        }
    }

    pub fn take_requests(&mut self) -> Vec<IoRequest> {
        self.shared.informers.take_requests()
    }

    pub fn apply(&mut self, event: CacheEvent, now: Timestamp) {
        let informers = &mut self.shared.informers;
        // A list is enough, so the watch that follows it is ignored. It may even be refused.
        if let CacheEvent::Stream(id, _) = event
            && informers
                .stream(id)
                .is_some_and(|stream| matches!(stream.sync, SyncState::Synced { .. }))
        {
            return;
        }
        informers.apply(event, now);
    }
}
