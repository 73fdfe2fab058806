//! Finds the kind that a reference names, its rule, and the streams that hold all that the rule reads.

use super::{
    access,
    cluster_rules::{ClusterRuleCache, ClusterRules},
    membership::members,
    owned_streams, related_streams,
    sources::Sources,
    streams::{StreamFinder, Wanted},
    typos,
};
use crate::{
    api::{Reference, Selector},
    cache::{IoRequest, ServedResource, TaskId, Topic},
    rules::{self, Detail, KindName, RuleSet},
    run::{Omission, PlannedReference, Unavailable, Warnings},
};

pub struct Resolver<'a> {
    pub finder: StreamFinder<'a>,
    pub cluster_rules: &'a mut ClusterRuleCache,
    /// The watch's own namespace.
    pub home: &'a str,
    pub wants_warnings: bool,
}

impl Resolver<'_> {
    pub fn resolve(&mut self, planned: &PlannedReference) -> Result<Sources, Unavailable> {
        let reference = &planned.reference;
        let options = self.finder.options;
        access::admit(options.credentials, planned, self.home)?;
        let lookup = self.finder.informers.discover(&reference.api_version);
        self.finder.usage.handles.push(lookup.clone());
        let served = self.find_kind(lookup.id(), reference)?;
        access::verify(options.credentials, planned, &served)?;
        self.finder.usage.is_kind_served = true;

        let namespace = if served.namespaced {
            reference.namespace.as_deref().unwrap_or(self.home)
        } else {
            ""
        };
        let name = KindName::new(served.group(), &served.kind);
        // The stream of a single run holds only that run's objects, so it needs no pin.
        let needs_pin = planned.criteria.uses_cel() && !options.scope.is_for_one_run();
        let detail = if planned.criteria.uses_cel() && !needs_pin {
            Detail::Whole
        } else if name.kind == "Pod"
            && planned
                .membership
                .as_ref()
                .is_some_and(|members| members.is_only_hooks())
        {
            // This shares the stream that the workloads have for their pods.
            Detail::Related
        } else {
            Detail::Target
        };
        let wanted = Wanted {
            name: reference.name.as_deref(),
            selector: reference.selector.as_deref().cloned().unwrap_or_default(),
            ..Wanted::all(&served.api_version, name, &served.plural, namespace, detail)
        };
        let stream = self.finder.choose_stream(&wanted);
        let pin = needs_pin.then(|| self.finder.pin(stream, &wanted));
        let stream = self.finder.check_sync(stream, wanted);
        if stream.as_ref().is_err_and(Unavailable::is_kind_not_found) {
            self.finder.informers.request(IoRequest::Rediscover(lookup.id()));
        }
        // All streams are asked for before any error is returned, so that they are listed side by side.
        let cluster_rules = if rules::rule_for(name.group, name.kind).is_generic() && !reference.absent {
            self.cluster_rules.read(&mut self.finder)
        } else {
            Ok(ClusterRules::default())
        };
        let (stream, cluster) = match (stream, cluster_rules) {
            (Ok(stream), Ok(rules)) => (stream, rules),
            (Err(cause), _) | (_, Err(cause)) => {
                let may_own = served.namespaced && !reference.absent && RuleSet::default().kind(name).follows_owned();
                if may_own && cause.is_transient() {
                    owned_streams::open_early(&mut self.finder, namespace);
                }
                return Err(cause);
            }
        };
        self.finder.usage.topics.push(match &reference.name {
            Some(name) => Topic::name(stream, namespace, name),
            None => Topic::namespace(stream, namespace),
        });

        let rules = RuleSet {
            local: options.local_rules.clone(),
            cluster: cluster.list,
        };
        let mut forbidden = Vec::new();
        let mut omissions = Vec::new();
        // The cluster's rules matter only to a kind for which the user has given none.
        if rules.local.find(name).is_none() && !planned.criteria.defines_stable() {
            forbidden.extend(cluster.is_forbidden.then(|| "rolloutrules".into()));
            let refused = rules.cluster.refused_for(name);
            omissions.extend(refused.map(|rule| Omission::RuleRefused(rule.into())));
        }
        let mut sources = Sources {
            kind: rules.kind(name),
            namespace: namespace.into(),
            served,
            stream,
            pin,
            rules,
            rules_version: cluster.version,
            related: Vec::new(),
            owned: Vec::new(),
            unavailable: None,
            forbidden,
            omissions,
            warnings: Warnings::NotNeeded,
        };
        if !reference.absent {
            self.add_related(&mut sources, planned);
        }
        if self.wants_warnings {
            related_streams::add_warnings(&mut self.finder, &mut sources);
        }
        Ok(sources)
    }

    fn add_related(&mut self, sources: &mut Sources, planned: &PlannedReference) {
        // A custom resource may be created and report success in an instant, so its streams do not wait for it.
        if sources.kind.follows_owned() && sources.served.namespaced {
            owned_streams::add(&mut self.finder, sources, planned.criteria.defines_stable());
        } else if !sources.kind.built_in.related.is_empty()
            && let Some(selector) = self.selector_of_related(sources, planned)
        {
            related_streams::add(&mut self.finder, sources, planned, &selector);
        }
    }

    /// The labels that the members' pods carry. Streams for a single run are not opened until there is a member.
    fn selector_of_related(&self, sources: &Sources, planned: &PlannedReference) -> Option<Selector> {
        // The members of a release share their streams, which must be open before a pod can come and go.
        if planned.membership.is_some() {
            return Some(Selector::default());
        }
        let reference = &planned.reference;
        let store = &self.finder.informers.stream(sources.stream)?.store;
        if let Some(named) = reference
            .name
            .as_ref()
            .and_then(|name| store.get(&sources.namespace, name))
        {
            return Some(rules::selector_of(named));
        }
        let can_wait = self.finder.options.scope.is_for_one_run() && reference.node_selector.is_none();
        if can_wait && members(store, &sources.namespace, planned).next().is_none() {
            return None;
        }
        Some(Selector::default())
    }

    /// Returns what the other versions of the reference's group serve, once that is known. Only advice rests on it.
    fn other_versions(&mut self, reference: &Reference) -> Vec<ServedResource> {
        if reference.group().is_empty() || reference.api_version.ends_with('/') {
            return Vec::new();
        }
        let lookup = self.finder.informers.discover(&format!("{}/", reference.group()));
        let discovered = self.finder.informers.discovered(lookup.id());
        let mut served = discovered
            .and_then(|found| found.answer.clone().ok())
            .unwrap_or_default();
        served.retain(|served| served.api_version != reference.api_version);
        self.finder.usage.topics.push(Topic::answers(lookup.id()));
        self.finder.usage.handles.push(lookup);
        served
    }

    fn find_kind(&mut self, lookup: TaskId, reference: &Reference) -> Result<ServedResource, Unavailable> {
        let api_version = &reference.api_version;
        let syncing = || Unavailable::unanswered(api_version);
        let discovered = self.finder.informers.discovered(lookup).ok_or_else(syncing)?;
        let cause = match &discovered.answer {
            Ok(resources) => {
                let wanted = reference.type_name();
                if let Some(served) = resources.iter().find(|served| served.is_type_of(reference)) {
                    return Ok(served.clone());
                }
                if Some(discovered.asked_at) < self.finder.absence_trusted_since {
                    syncing()
                } else {
                    let served = resources.clone();
                    let suggestion = typos::suggestion(reference, &served, &self.other_versions(reference));
                    Unavailable::KindNotFound {
                        kind: wanted.into(),
                        api_version: api_version.clone(),
                        suggestion,
                    }
                }
            }
            Err(cause) => {
                self.finder
                    .undiscovered(api_version, reference.group(), &reference.checked_resource(), cause)
            }
        };
        self.finder.informers.request(IoRequest::Rediscover(lookup));
        self.finder.usage.topics.push(Topic::answers(lookup));
        Err(cause)
    }
}
