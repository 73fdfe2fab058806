//! Judges one reference once, with no run.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::{
    member_set::{MemberSet, ObserveContext},
    options::Options,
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
    member_set: MemberSet,
}

pub struct AssessedReference {
    pub kind: String,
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
            member_set: MemberSet::new(RunId(0), 0),
        }
    }

    pub fn assess(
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
        match self.member_set.observe(planned, &mut self.shared, &context).0 {
            Observation::Complete(view) => {
                let note = view.note();
                Ok(AssessedReference {
                    kind: view.kind,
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
