//! One look at a run's references: finds their kinds and streams, and judges what the caches hold.

use std::cell::RefCell;

use k8s_openapi::jiff::Timestamp;

use super::{Access, Options};
use crate::{
    api::{Reason, Reference, RolloutWatchSpec, Selector},
    observe::{ApiResource, Failure, Observer, Probe, Source, StreamId, StreamKey, StreamState, Topic, request},
    rules::{self, Criteria, Detail, Judge, Kind, Object, Related, RelatedObjects, RuleSet},
    stages::View,
    stages::{Gap, Sighting},
    text,
};

pub const MAX_MEMBERS: usize = 1000;

/// How much each stream covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breadth {
    /// A kind in all namespaces, so that streams do not grow with watches; one namespace where that is forbidden.
    Cluster,
    /// A kind in one namespace.
    Namespace,
    /// Only what one run needs.
    Run,
}

pub struct Sight<'a> {
    observer: &'a mut Observer,
    options: Options,
    home: &'a str,
    now: Timestamp,
    /// Before the baseline: an absence that was found before this time is not to be trusted.
    trusted_since: Option<Timestamp>,
    pub topics: Vec<Topic>,
    /// Each with whether a baseline rests on it.
    pub probes: Vec<(Probe, bool)>,
    pub oldest_list: Timestamp,
}

/// Some objects of one kind.
struct Want<'a> {
    api_version: &'a str,
    kind: Kind<'a>,
    resource: &'a str,
    namespace: &'a str,
    name: Option<&'a str>,
    selector: Selector,
    field_selector: &'a str,
    detail: Detail,
    for_baseline: bool,
    expires: bool,
}

impl<'a> Sight<'a> {
    pub fn new(
        observer: &'a mut Observer,
        options: Options,
        home: &'a str,
        now: Timestamp,
        trusted_since: Option<Timestamp>,
    ) -> Self {
        Self {
            observer,
            options,
            home,
            now,
            trusted_since,
            topics: Vec::new(),
            probes: Vec::new(),
            oldest_list: Timestamp::MAX,
        }
    }

    pub fn of(&mut self, index: usize, (reference, criteria): &(Reference, Criteria)) -> Sighting {
        self.sighting(reference, criteria, &RolloutWatchSpec::reference_field(index)).unwrap_or_else(|gap| {
            let unserved = matches!(gap, Gap::Held(Reason::KindNotFound, _));
            let namespace = reference.namespace.as_deref().unwrap_or(self.home);
            Sighting { view: unserved.then(|| View::empty(reference.type_name(), namespace)), gap: Some(gap) }
        })
    }

    fn sighting(&mut self, reference: &Reference, criteria: &Criteria, field: &str) -> Result<Sighting, Gap> {
        self.options.access.admit(reference, self.home, field)?;
        let found = self.discover(reference)?;
        self.options.access.verify(reference, &found, field)?;
        let kind = RuleSet::default().kind(found.group(), &found.kind);
        let namespace = if found.namespaced { reference.namespace.as_deref().unwrap_or(self.home) } else { "" };
        let stream = self.stream(Want {
            api_version: &found.api_version,
            kind: kind.clone(),
            resource: &found.plural,
            namespace,
            name: reference.name.as_deref(),
            selector: reference.selector.as_deref().cloned().unwrap_or_default(),
            field_selector: "",
            detail: if criteria.uses_cel() { Detail::Whole } else { Detail::Target },
            for_baseline: true,
            expires: false,
        });
        let stream = stream.inspect_err(|gap| {
            if matches!(gap, Gap::Held(Reason::KindNotFound, _)) {
                self.observer.discover(&found.api_version).doubt();
            }
        })?;
        self.topics.push(match &reference.name {
            Some(name) => Topic::name(stream, namespace, name),
            None => Topic::namespace(stream, namespace),
        });

        let (mut gap, mut note, mut related) = (None, String::new(), Vec::new());
        let own_selector = match &*members(self.observer, stream, namespace, reference) {
            [only] if reference.name.is_some() => Some(rules::selector_of(only)),
            // Its related objects can be picked out only once it exists.
            [] if self.options.breadth == Breadth::Run && reference.node_selector.is_none() => None,
            [] | [_, ..] => Some(Selector::default()),
        };
        for (wanted, selector) in
            kind.rule.related.iter().filter(|_| !reference.absent).zip(own_selector.iter().cycle())
        {
            match self.related(wanted, &found, namespace, selector, criteria) {
                Ok(stream) => related.push((wanted, stream)),
                Err(Gap::Held(Reason::Forbidden, _)) if wanted.optional && self.options.access == Access::Own => {
                    if note.is_empty() {
                        note = format!(" (no access to {}, so judged without them)", wanted.resource);
                    }
                }
                Err(missing) => gap = gap.or(Some(missing)),
            }
        }
        if let Some(Gap::Held(reason @ Reason::KindNotFound, _)) = &mut gap {
            // The target's own kind is served, so its absence must not be assumed.
            *reason = Reason::Disconnected;
        }

        let objects = members(self.observer, stream, namespace, reference);
        if objects.len() > MAX_MEMBERS {
            let message = format!(
                "{} matches more than the limit of {MAX_MEMBERS} objects; narrow the selector",
                reference.label()
            );
            return Err(Gap::Held(Reason::TooManyMembers, message));
        }
        let world = Caches { observer: self.observer, related, topics: RefCell::default() };
        let judge = Judge { kind: &kind, criteria, related: &world, now: self.now };
        let mut view =
            View::of(&judge, reference, namespace, &objects).map_err(|error| match error.starts_with("expect") {
                true => Gap::Invalid(format!("spec.{error}")),
                false => Gap::Invalid(format!("{field}.{error}")),
            })?;
        view.note = note;
        self.topics.extend(world.topics.take());
        Ok(Sighting { view: Some(view), gap })
    }

    fn related(
        &mut self,
        it: &Related,
        owner: &ApiResource,
        namespace: &str,
        selector: &Selector,
        criteria: &Criteria,
    ) -> Result<StreamId, Gap> {
        let api_version = match (it.group, it.version) {
            (_, None) => owner.api_version.clone(),
            ("", Some(version)) => version.into(),
            (group, Some(version)) => format!("{group}/{version}"),
        };
        self.stream(Want {
            api_version: &api_version,
            kind: RuleSet::default().kind(it.group, it.kind),
            resource: it.resource,
            namespace: if it.namespaced { namespace } else { "" },
            name: None,
            selector: if it.selected { selector.clone() } else { Selector::default() },
            field_selector: it.field_selector,
            detail: Detail::Related,
            expires: it.expires,
            for_baseline: !it.cross_checked || criteria.reads_pods(),
        })
    }

    fn discover(&mut self, reference: &Reference) -> Result<ApiResource, Gap> {
        let (api_version, wanted) = (&reference.api_version, reference.type_name());
        let served = self.observer.discover(api_version);
        self.topics.push(Topic::State(served.id));
        let name = |it: &'_ ApiResource| if reference.kind.is_some() { it.kind.clone() } else { it.plural.clone() };
        let gap = match served.answer.as_ref().ok_or(Gap::Pending)? {
            (Ok(resources), asked_at) => match resources.iter().find(|it| name(it).eq_ignore_ascii_case(wanted)) {
                Some(found) => return Ok(found.clone()),
                None if Some(*asked_at) < self.trusted_since => Gap::Pending,
                None => {
                    let names: Vec<String> = resources.iter().map(name).collect();
                    unserved(wanted, api_version, &text::suggestion(wanted, names.iter().map(String::as_str)))
                }
            },
            (Err(failure @ Failure { code: 403, .. }), _) => {
                self.options.access.refusal(reference.group(), &reference.checked_resource(), "", failure)
            }
            (Err(failure), _) => disconnected(api_version, failure),
        };
        served.doubt();
        self.topics.push(Topic::attempts(served.id));
        Err(gap)
    }

    fn open(&mut self, key: StreamKey, want: &Want<'_>) -> (StreamId, StreamState, Timestamp) {
        let id = self.observer.open(key, want.kind.rule);
        self.topics.push(Topic::State(id));
        let stream = self.observer.stream(id);
        stream.map_or((id, StreamState::Listing, Timestamp::MIN), |it| (id, it.state.clone(), it.attempted_at))
    }

    /// The stream of all namespaces, at `path`, unless that is forbidden or behind the narrow one.
    fn widest(&mut self, path: String, narrow: StreamKey, want: &Want<'_>) -> (StreamId, StreamState, Timestamp) {
        let wide = self.open(StreamKey { source: Source { path, ..narrow.source.clone() }, ..narrow }, want);
        if matches!(wide.1, StreamState::Failed(Failure { code: 403, .. })) {
            return self.open(narrow, want);
        }
        // A run that went back to an older cache would see the past as a change.
        if !want.namespace.is_empty()
            && self.observer.stream(wide.0).map(|it| it.position) < self.observer.last_change(&narrow)
        {
            self.topics.push(Topic::namespace(wide.0, want.namespace));
            return self.open(narrow, want);
        }
        wide
    }

    /// The stream that holds those objects, if it is live.
    fn stream(&mut self, want: Want<'_>) -> Result<StreamId, Gap> {
        let path = |namespace| request::collection_path(want.api_version, namespace, want.resource);
        let mut source =
            Source { path: path(want.namespace), field_selector: want.field_selector.into(), ..Source::default() };
        if self.options.breadth == Breadth::Run {
            source.field_selector = want.name.map_or(source.field_selector, request::named);
            source.label_selector = want.selector.to_string();
        }
        let narrow = StreamKey { source, detail: want.detail };
        let (id, state, attempted_at) = match self.options.breadth {
            Breadth::Cluster => self.widest(path(""), narrow, &want),
            _ => self.open(narrow, &want),
        };
        match state {
            StreamState::Live => {
                self.oldest_list = self.oldest_list.min(attempted_at);
                let (name, namespace) = (want.name.map(Into::into), want.namespace.into());
                let probe = Probe { stream: id, path: path(want.namespace), namespace, name, selector: want.selector };
                self.probes.push((probe, want.for_baseline));
                Ok(id)
            }
            StreamState::Listing if want.expires && self.observer.stream(id).is_some_and(|it| it.position > 0) => {
                Ok(id)
            }
            StreamState::Listing => Err(Gap::Pending),
            StreamState::Failed(Failure { code: 404, .. }) if Some(attempted_at) < self.trusted_since => {
                self.topics.push(Topic::attempts(id));
                Err(Gap::Pending)
            }
            StreamState::Failed(Failure { code: 404, .. }) => Err(unserved(want.kind.name, want.api_version, "")),
            StreamState::Failed(failure @ Failure { code: 403, .. }) => {
                Err(self.options.access.refusal(want.kind.group, want.resource, want.namespace, &failure))
            }
            StreamState::Failed(failure) => Err(disconnected(want.resource, &failure)),
        }
    }
}

fn unserved(kind: &str, api_version: &str, suggestion: &str) -> Gap {
    let advice = if suggestion.is_empty() { "; install its CRD, or correct apiVersion and kind" } else { suggestion };
    Gap::Held(Reason::KindNotFound, format!("The cluster serves no {kind} in {api_version}{advice}"))
}

fn disconnected(what: &str, failure: &Failure) -> Gap {
    Gap::Held(Reason::Disconnected, format!("Cannot read {what}: {failure}; trying again"))
}

/// Sorted by name; one more than the limit at most.
fn members<'o>(observer: &'o Observer, stream: StreamId, namespace: &str, reference: &Reference) -> Vec<&'o Object> {
    let Some(stream) = observer.stream(stream) else { return Vec::new() };
    let Some(selector) = &reference.selector else {
        return reference.name.iter().filter_map(|name| stream.store.get(namespace, name)).collect();
    };
    let is_member = |it: &&Object| {
        selector.matches(|key| it.label(key)) && !reference.exclude.iter().any(|name| **name == *it.name)
    };
    stream.store.in_namespace(namespace).filter(is_member).take(MAX_MEMBERS + 1).collect()
}

/// The related objects, noting what is asked for.
struct Caches<'a> {
    observer: &'a Observer,
    related: Vec<(&'static Related, StreamId)>,
    topics: RefCell<Vec<Topic>>,
}

impl Caches<'_> {
    fn store(&self, kind: &Related, topic: impl FnOnce(StreamId) -> Topic) -> Option<&crate::observe::Store> {
        let (_, id) =
            self.related.iter().find(|(known, _)| (known.group, known.resource) == (kind.group, kind.resource))?;
        self.topics.borrow_mut().push(topic(*id));
        Some(&self.observer.stream(*id)?.store)
    }
}

impl RelatedObjects for Caches<'_> {
    fn owned(&self, kind: &Related, owner: &Object) -> Option<Vec<&Object>> {
        Some(self.store(kind, |id| Topic::owner(id, owner.uid))?.owned_by(owner))
    }

    fn named(&self, kind: &Related, namespace: &str, name: &str) -> Option<Option<&Object>> {
        Some(self.store(kind, |id| Topic::name(id, namespace, name))?.get(namespace, name))
    }

    fn selected(&self, kind: &Related, namespace: &str, selector: &Selector) -> Option<Vec<&Object>> {
        let all = self.store(kind, |id| Topic::namespace(id, namespace))?.in_namespace(namespace);
        Some(all.filter(|object| selector.matches(|key| object.label(key))).collect())
    }
}
