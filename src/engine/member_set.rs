//! Keeps the judged members of one reference up to date with the caches.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use litemap::LiteMap;

use super::{
    assessments::Assessor,
    membership,
    resolve::Resolver,
    shared::Shared,
    sources::{Sources, SourcesVersion},
    streams::{StreamFinder, Usage},
    subscriptions::{RunId, Subscriber, Subscriptions},
    typos,
    view_parts::ViewParts,
    warning_gate::{Stage, WarningGate},
};
use crate::{
    cache::{Dependency, Handle, TaskId, Topic},
    rules::{self, Budget, FailingPods, Object, WarningDemand},
    run::{
        ChangedMembers, Coverage, InvalidSpec, MAX_MEMBERS, Members, Observation, PlannedReference, Run, Unavailable,
        Warnings,
    },
};

/// What a run tells each of its member sets when it observes them.
pub struct ObserveContext<'a> {
    /// The watch's own namespace.
    pub home: &'a str,
    pub absence_trusted_since: Option<Timestamp>,
    pub stage: Stage,
    pub failing_pods: FailingPods,
    pub now: Timestamp,
}

pub struct MemberSet {
    run: RunId,
    /// The reference's place in the plan.
    index: u32,
    handles: Box<[Handle]>,
    topics: Box<[Topic]>,
    /// The sources from which the members were judged. When they change, all that read them are judged again.
    judged_from: Option<SourcesVersion>,
    members: Members,
    member_topics: LiteMap<Arc<str>, Box<[Topic]>>,
    /// The names of the objects that events have touched since.
    stale: LiteMap<Arc<str>, ()>,
    warning_gate: WarningGate,
    is_kind_served: bool,
    /// This is false if another run had judged the last member first. That assessment is then needed to compare with.
    is_first_to_judge: bool,
}

impl MemberSet {
    pub fn new(run: RunId, index: u32) -> Self {
        Self {
            run,
            index,
            handles: Box::default(),
            topics: Box::default(),
            judged_from: None,
            members: Members::default(),
            member_topics: LiteMap::new(),
            stale: LiteMap::new(),
            warning_gate: WarningGate::Closed,
            is_kind_served: false,
            is_first_to_judge: true,
        }
    }

    pub fn holds(&self, task: TaskId) -> bool {
        self.handles.iter().any(|handle| handle.id() == task)
    }

    /// Makes the next observation choose and judge all members again.
    pub fn invalidate_all(&mut self) {
        self.judged_from = None;
    }

    pub fn invalidate(&mut self, name: &Arc<str>) {
        self.stale.insert(name.clone(), ());
    }

    /// If another run has just judged this member, and nothing but its wording has changed, returns when that
    /// assessment runs out.
    pub fn reworded_until(
        &self,
        name: &str,
        run: &Run,
        failing_pods: FailingPods,
        shared: &Shared,
    ) -> Option<Timestamp> {
        let earlier = self.members.get(name)?;
        let criteria = &run.plan().references.get(self.index as usize)?.criteria;
        let later = shared
            .assessments
            .get(self.judged_from?, failing_pods, earlier.uid, criteria)?;
        let is_reworded = **self.member_topics.get(name)? == *later.topics
            && rules::differs_only_in_wording(earlier, &later.member, |key| run.holds_failure(key));
        is_reworded.then(|| later.member.assessment.recheck_at.unwrap_or(Timestamp::MAX))
    }

    /// Judges again what is stale. Also returns the parts of the caches that the observation depends on.
    pub fn observe(
        &mut self,
        planned: &PlannedReference,
        shared: &mut Shared,
        context: &ObserveContext<'_>,
    ) -> (Observation<'_>, Vec<Dependency>) {
        if planned
            .membership
            .as_ref()
            .is_some_and(|membership| membership.is_secret)
        {
            let parts = ViewParts::empty(planned, context.home, Coverage::Secret);
            return (parts.into_observation(&self.members), Vec::new());
        }
        let (mut parts, mut dependencies) = self.refresh(planned, shared, context);
        let was_open = self.warning_gate == WarningGate::Open;
        if parts.is_ok() {
            self.warning_gate = self
                .warning_gate
                .next(self.members.warning_demand(), context.stage, context.now);
        }
        if was_open != (self.warning_gate == WarningGate::Open) {
            let first_pass = parts;
            (parts, dependencies) = self.refresh(planned, shared, context);
            if let (Ok(parts), Ok(first_pass)) = (&mut parts, first_pass) {
                parts.changed.add(first_pass.changed);
            }
        }

        let mut parts = match parts {
            Ok(parts) => parts,
            Err(cause) => {
                self.forget_members(&mut shared.subscriptions);
                match ViewParts::despite(cause, planned, context.home, self.is_kind_served) {
                    Ok(parts) => parts,
                    Err(cause) => return (Observation::Unavailable(cause), dependencies),
                }
            }
        };
        // A run may start and succeed on one observation, but not before its new pods' Events have been read.
        if self.awaits_start() {
            parts.warnings = Warnings::Awaited;
        }
        (parts.into_observation(&self.members), dependencies)
    }

    /// When a member's assessment next changes by the passing of time alone.
    pub fn recheck_at(&self) -> Option<Timestamp> {
        let earliest = self.members.rechecks().next().map(|(at, _)| at);
        earliest.into_iter().chain(self.warning_gate.opens_at()).min()
    }

    /// Whether warning Events will be read as soon as the run has started.
    pub fn awaits_start(&self) -> bool {
        self.warning_gate == WarningGate::Closed && self.members.warning_demand() == WarningDemand::Settling
    }

    /// Drops the assessments to save memory, unless they are shared. The next observation judges the members again.
    pub fn shed_members(&mut self) {
        if self.is_first_to_judge {
            self.members = Members::default();
        }
    }

    pub fn unsubscribe(mut self, subscriptions: &mut Subscriptions) {
        self.forget_members(subscriptions);
        subscriptions.replace(
            self.run,
            &Subscriber::Reference(self.index),
            &mut self.topics,
            Vec::new(),
        );
    }

    fn refresh(
        &mut self,
        planned: &PlannedReference,
        shared: &mut Shared,
        context: &ObserveContext<'_>,
    ) -> (Result<ViewParts, Unavailable>, Vec<Dependency>) {
        let mut resolver = Resolver {
            finder: StreamFinder {
                informers: &mut shared.informers,
                options: &shared.options,
                absence_trusted_since: context.absence_trusted_since,
                stage: context.stage,
                usage: Usage::default(),
            },
            cluster_rules: &mut shared.cluster_rules,
            home: context.home,
            wants_warnings: self.warning_gate == WarningGate::Open,
        };
        let sources = resolver.resolve(planned);
        let Usage {
            handles,
            mut topics,
            dependencies,
            is_kind_served,
        } = resolver.finder.usage;
        self.is_kind_served = is_kind_served;
        let parts = sources.and_then(|sources| self.judge(planned, sources, shared, &mut topics, context));
        self.handles = handles.into();
        shared
            .subscriptions
            .replace(self.run, &Subscriber::Reference(self.index), &mut self.topics, topics);
        (parts, dependencies)
    }

    fn judge(
        &mut self,
        planned: &PlannedReference,
        sources: Sources,
        shared: &mut Shared,
        topics: &mut Vec<Topic>,
        context: &ObserveContext<'_>,
    ) -> Result<ViewParts, Unavailable> {
        let Shared {
            options,
            informers,
            subscriptions,
            assessments,
            pod_samples,
            ..
        } = shared;
        let reference = &planned.reference;
        let stream = informers
            .stream(sources.stream)
            .ok_or_else(|| Unavailable::unanswered(&sources.served.plural))?;
        let too_many = || match planned.membership {
            Some(_) => Unavailable::ReleaseTooLarge,
            None => Unavailable::TooManyMembers {
                reference: reference.label(),
            },
        };
        let limit = match context.stage {
            Stage::Monitoring => usize::MAX - 1,
            _ => MAX_MEMBERS,
        };
        let version = sources.version(informers);

        let mut objects: Vec<&Object> = Vec::new();
        let changed = if let Some(earlier) = self.judged_from
            && earlier.is_same_but_for_warnings(version)
        {
            if earlier != version {
                let readers = self.members.that_read_warnings();
                self.stale.extend(readers.map(|member| (member.name.clone(), ())));
            }
            let mut changed = Vec::new();
            for name in self.take_stale(context.now) {
                match stream
                    .store
                    .get(&sources.namespace, &name)
                    .filter(|object| membership::is_member(object, planned))
                {
                    Some(object) => objects.push(object),
                    None if self.member_topics.contains_key(&name) => self.forget_member(&name, subscriptions),
                    None => continue,
                }
                changed.push(name);
            }
            ChangedMembers::Only(changed)
        } else {
            self.forget_members(subscriptions);
            objects.extend(membership::members(&stream.store, &sources.namespace, planned).take(limit + 1));
            if objects.len() > limit {
                return Err(too_many());
            }
            self.members = Members::with_capacity(objects.len());
            self.member_topics = LiteMap::with_capacity(objects.len());
            ChangedMembers::All
        };
        if let Some(pin) = sources.pin
            && objects.iter().any(|object| object.whole().is_none())
        {
            topics.push(Topic::answers(pin));
            let what = sources.served.plural;
            return Err(match informers.fetch_whole(pin) {
                Some(cause) => Unavailable::Disconnected { what, cause },
                None => Unavailable::unanswered(&what),
            });
        }
        self.judged_from = Some(version);

        let assessor = Assessor {
            informers,
            sources: &sources,
            // A single assessment lists every blocker.
            samples: (context.stage != Stage::Once).then_some(pod_samples),
            failing_pods: context.failing_pods,
            version,
            criteria: &planned.criteria,
            now: context.now,
            free_text: options.free_text(),
        };
        let budget = Budget::for_members(objects.len().max(self.members.len()));
        for object in objects {
            let judged = assessor
                .judge(object, &budget, assessments)
                .map_err(|error| InvalidSpec::expression(planned.role, error))?;
            let mut held = self
                .member_topics
                .get_mut(&object.name)
                .map(std::mem::take)
                .unwrap_or_default();
            subscriptions.replace(
                self.run,
                &Subscriber::Member(self.index, object.name.clone()),
                &mut held,
                judged.topics,
            );
            self.member_topics.insert(object.name.clone(), held);
            self.is_first_to_judge = !judged.is_shared;
            self.members.insert(judged.member);
        }
        if self.members.len() > limit {
            return Err(too_many());
        }

        let strays = reference
            .node_selector
            .as_ref()
            .map(|selector| assessor.stray_nodes(selector, &self.members));
        let (findings, node_topics) = strays.unwrap_or_default();
        topics.extend(node_topics);
        let rests_on_owned = !sources.owned.is_empty() && !planned.criteria.defines_stable();
        let omissions = sources.all_omissions(options.credentials);
        let missing = reference
            .name
            .as_ref()
            .filter(|_| self.members.is_empty() && !reference.absent);
        let similar_name = missing.and_then(|name| typos::similar_name(name, &sources, &stream.store));
        let Sources {
            served,
            namespace,
            kind: rule,
            unavailable,
            warnings,
            ..
        } = sources;
        Ok(ViewParts {
            has_status_subresource: served.has_status_subresource,
            coverage: Coverage::Read,
            kind: served.kind,
            namespace,
            rule,
            rests_on_owned,
            changed,
            findings,
            omissions,
            similar_name,
            warnings,
            unavailable,
        })
    }

    /// The names that events have touched, and those of the members whose assessment has run out or was shed.
    fn take_stale(&mut self, now: Timestamp) -> Vec<Arc<str>> {
        let mut names = std::mem::take(&mut self.stale);
        for (_, name) in self.members.rechecks().take_while(|(at, _)| *at <= now) {
            names.insert(name.clone(), ());
        }
        if self.members.is_empty() {
            names.extend(self.member_topics.keys().map(|name| (name.clone(), ())));
        }
        names.into_iter().map(|(name, ())| name).collect()
    }

    fn forget_member(&mut self, name: &Arc<str>, subscriptions: &mut Subscriptions) {
        self.members.remove(name);
        let mut held = self.member_topics.remove(name).unwrap_or_default();
        subscriptions.replace(
            self.run,
            &Subscriber::Member(self.index, name.clone()),
            &mut held,
            Vec::new(),
        );
    }

    fn forget_members(&mut self, subscriptions: &mut Subscriptions) {
        for (name, mut held) in std::mem::take(&mut self.member_topics) {
            subscriptions.replace(self.run, &Subscriber::Member(self.index, name), &mut held, Vec::new());
        }
        self.members = Members::default();
        self.stale = LiteMap::new();
        self.judged_from = None;
    }
}
