//! Finds the kind that a reference names and the streams that hold its objects, and opens those that are missing.

use k8s_openapi::jiff::Timestamp;

use super::{
    access,
    membership::members,
    options::{Options, StreamScope},
    warning_gate::Stage,
};
use crate::{
    api::{Reference, Selector},
    api_error::ApiError,
    cache::{
        Collection, Dependency, Handle, Informers, IoRequest, ServedResource, StreamKey, SyncState, TaskId, Topic,
        field_equals,
    },
    rules::{self, Detail, Related, Rule, WARNINGS},
    run::{Credentials, PlannedReference, Unavailable, Warnings},
    text,
};

/// Where the objects of one reference are.
pub struct Sources {
    pub served: ServedResource,
    pub namespace: String,
    pub stream: TaskId,
    /// The related kinds that can be read.
    pub related: Vec<(&'static Related, TaskId)>,
    /// Why a related kind that is needed cannot be read.
    pub unavailable: Option<Unavailable>,
    /// A related resource that the user may not read, and that the rule can do without.
    pub forbidden_resource: Option<&'static str>,
    pub warnings: Warnings,
}

/// What a resolution took, whether or not it succeeded.
#[derive(Default)]
pub struct Usage {
    pub handles: Vec<Handle>,
    /// When one of these is touched, the reference must be resolved again.
    pub topics: Vec<Topic>,
    pub dependencies: Vec<Dependency>,
}

pub struct Resolver<'a> {
    pub informers: &'a mut Informers,
    pub options: &'a Options,
    /// The watch's own namespace.
    pub home: &'a str,
    /// A kind that was found missing before this time may have been installed since, so it is asked for again.
    pub absence_trusted_since: Option<Timestamp>,
    pub stage: Stage,
    pub wants_warnings: bool,
    pub usage: Usage,
}

/// Some objects of one kind.
struct Wanted<'a> {
    api_version: &'a str,
    group: &'a str,
    kind: &'a str,
    resource: &'a str,
    namespace: &'a str,
    name: Option<&'a str>,
    selector: Selector,
    detail: Detail,
    /// This is set if the objects are related to a reference's members rather than being them.
    related: Option<&'static Related>,
    for_baseline: bool,
}

impl Resolver<'_> {
    pub fn resolve(&mut self, planned: &PlannedReference) -> Result<Sources, Unavailable> {
        let reference = &planned.reference;
        access::admit(self.options.credentials, planned, self.home)?;
        let lookup = self.informers.discover(&reference.api_version);
        self.usage.handles.push(lookup.clone());
        let served = self.find_kind(lookup.id(), reference)?;
        access::verify(self.options.credentials, planned, &served)?;

        let namespace = if served.namespaced {
            reference.namespace.as_deref().unwrap_or(self.home)
        } else {
            ""
        };
        let stream = self.synced_stream(Wanted {
            api_version: &served.api_version,
            group: served.group(),
            kind: &served.kind,
            resource: &served.plural,
            namespace,
            name: reference.name.as_deref(),
            selector: reference.selector.as_deref().cloned().unwrap_or_default(),
            detail: if planned.criteria.uses_cel() {
                Detail::Whole
            } else {
                Detail::Target
            },
            related: None,
            for_baseline: true,
        });
        if stream.as_ref().is_err_and(Unavailable::is_kind_not_found) {
            self.informers.request(IoRequest::Rediscover(lookup.id()));
        }
        let stream = stream?;
        self.usage.topics.push(match &reference.name {
            Some(name) => Topic::name(stream, namespace, name),
            None => Topic::namespace(stream, namespace),
        });

        let namespace = namespace.into();
        let mut sources = Sources {
            served,
            namespace,
            stream,
            related: Vec::new(),
            unavailable: None,
            forbidden_resource: None,
            warnings: Warnings::NotNeeded,
        };
        self.add_related(&mut sources, planned);
        if self.wants_warnings {
            self.add_warnings(&mut sources);
        }
        Ok(sources)
    }

    fn add_related(&mut self, sources: &mut Sources, planned: &PlannedReference) {
        let rule = rules::rule_for(sources.served.group(), &sources.served.kind);
        if rule.related.is_empty() || planned.reference.absent {
            return;
        }
        let Some(selector) = self.selector_of_related(sources, &planned.reference) else {
            return;
        };
        for related in rule.related.iter().filter(|related| !related.on_demand) {
            let api_version = match (related.group, related.version) {
                (_, None) => sources.served.api_version.clone(),
                ("", Some(version)) => version.into(),
                (group, Some(version)) => format!("{group}/{version}"),
            };
            let stream = self.synced_stream(Wanted {
                api_version: &api_version,
                group: related.group,
                kind: related.kind,
                resource: related.resource,
                namespace: if related.namespaced { &sources.namespace } else { "" },
                name: None,
                selector: if related.selected {
                    selector.clone()
                } else {
                    Selector::default()
                },
                detail: Detail::Related,
                related: Some(related),
                for_baseline: !related.cross_checked || planned.criteria.reads_pods(),
            });
            match stream {
                Ok(stream) => sources.related.push((related, stream)),
                Err(Unavailable::Forbidden {
                    credentials: Credentials::User,
                    ..
                }) if related.optional => {
                    sources.forbidden_resource.get_or_insert(related.resource);
                }
                Err(cause) => _ = sources.unavailable.get_or_insert(cause),
            }
        }
    }

    /// Once a run is armed, Events that cannot be read are no outage, or opening their stream would restart its timers.
    fn add_warnings(&mut self, sources: &mut Sources) {
        let wanted = Wanted {
            api_version: "v1",
            group: WARNINGS.group,
            kind: WARNINGS.kind,
            resource: WARNINGS.resource,
            namespace: &sources.namespace,
            name: None,
            selector: Selector::default(),
            detail: Detail::Related,
            related: Some(&WARNINGS),
            for_baseline: false,
        };
        let id = self.choose_stream(&wanted);
        sources.warnings = match self.check_sync(id, wanted) {
            Ok(_) => Warnings::Read,
            Err(Unavailable::Forbidden { .. }) => {
                sources.forbidden_resource.get_or_insert(WARNINGS.resource);
                return;
            }
            Err(cause) if matches!(self.stage, Stage::Once | Stage::AwaitingBaseline) => {
                sources.unavailable.get_or_insert(cause);
                return;
            }
            Err(cause) if cause.is_syncing() => Warnings::Awaited,
            Err(_) => Warnings::Unavailable,
        };
        sources.related.push((&WARNINGS, id));
    }

    /// The labels that the members' pods carry. Streams for a single run are not opened until there is a member.
    fn selector_of_related(&self, sources: &Sources, reference: &Reference) -> Option<Selector> {
        let store = &self.informers.stream(sources.stream)?.store;
        if let Some(named) = reference
            .name
            .as_ref()
            .and_then(|name| store.get(&sources.namespace, name))
        {
            return Some(rules::selector_of(named));
        }
        let can_wait = self.options.scope == StreamScope::Run && reference.node_selector.is_none();
        if can_wait && members(store, &sources.namespace, reference).next().is_none() {
            return None;
        }
        Some(Selector::default())
    }

    fn find_kind(&mut self, lookup: TaskId, reference: &Reference) -> Result<ServedResource, Unavailable> {
        let api_version = &reference.api_version;
        let syncing = || Unavailable::unanswered(api_version);
        let discovered = self.informers.discovered(lookup).ok_or_else(syncing)?;
        let cause = match &discovered.answer {
            Ok(resources) => {
                let wanted = reference.type_name();
                let names = resources.iter().map(|served| {
                    if reference.kind.is_some() {
                        &served.kind
                    } else {
                        &served.plural
                    }
                });
                if let Some((served, _)) = resources
                    .iter()
                    .zip(names.clone())
                    .find(|(_, name)| name.eq_ignore_ascii_case(wanted))
                {
                    return Ok(served.clone());
                }
                if Some(discovered.asked_at) < self.absence_trusted_since {
                    syncing()
                } else {
                    let suggestion = text::suggestion(wanted, names.map(String::as_str));
                    Unavailable::KindNotFound {
                        kind: wanted.into(),
                        api_version: api_version.clone(),
                        suggestion,
                    }
                }
            }
            Err(cause) if cause.is_forbidden() => {
                self.forbidden(reference.group(), &reference.checked_resource(), "", cause)
            }
            Err(cause) => Unavailable::Disconnected {
                what: api_version.clone(),
                cause: cause.clone(),
            },
        };
        self.informers.request(IoRequest::Rediscover(lookup));
        self.usage.topics.push(Topic::answers(lookup));
        Err(cause)
    }

    /// The stream that holds the objects, if it is in sync.
    fn synced_stream(&mut self, wanted: Wanted<'_>) -> Result<TaskId, Unavailable> {
        let id = self.choose_stream(&wanted);
        self.check_sync(id, wanted)
    }

    fn check_sync(&mut self, id: TaskId, wanted: Wanted<'_>) -> Result<TaskId, Unavailable> {
        let syncing = || Unavailable::unanswered(wanted.resource);
        let stream = self.informers.stream(id).ok_or_else(syncing)?;
        let (attempted_at, cause) = match &stream.sync {
            SyncState::Synced { .. } | SyncState::Resumed { .. } => {
                let Wanted {
                    namespace,
                    name,
                    selector,
                    for_baseline,
                    ..
                } = wanted;
                let (namespace, name) = (namespace.into(), name.map(Into::into));
                self.usage.dependencies.push(Dependency {
                    stream: id,
                    namespace,
                    name,
                    selector,
                    for_baseline,
                });
                return Ok(id);
            }
            SyncState::Relisting if wanted.related.is_some_and(|related| related.expires) => return Ok(id),
            SyncState::Syncing | SyncState::Relisting => {
                return Err(Unavailable::Syncing {
                    what: wanted.resource.into(),
                    paged_at: stream.paged_at(),
                });
            }
            SyncState::Lost { attempted_at, cause } => (*attempted_at, cause),
        };
        let (kind, api_version) = (wanted.kind.into(), wanted.api_version.into());
        Err(if cause.is_forbidden() {
            self.forbidden(wanted.group, wanted.resource, wanted.namespace, cause)
        } else if !cause.is_not_found() {
            Unavailable::Disconnected {
                what: wanted.resource.into(),
                cause: cause.clone(),
            }
        } else if Some(attempted_at) < self.absence_trusted_since {
            self.usage.topics.push(Topic::answers(id));
            syncing()
        } else if wanted.related.is_some() {
            Unavailable::RelatedKindNotFound { kind, api_version }
        } else {
            Unavailable::KindNotFound {
                kind,
                api_version,
                suggestion: String::new(),
            }
        })
    }

    fn choose_stream(&mut self, wanted: &Wanted<'_>) -> TaskId {
        let rule = rules::rule_for(wanted.group, wanted.kind);
        let collection = Collection {
            api_version: wanted.api_version.into(),
            resource: wanted.resource.into(),
            field_selector: wanted.related.map_or("", |related| related.field_selector).into(),
            ..Collection::default()
        };
        let mut key = StreamKey {
            collection,
            detail: wanted.detail,
        };
        // What is read on demand is needed in few namespaces at a time, and may be plentiful in the others.
        let is_on_demand = wanted.related.is_some_and(|related| related.on_demand);
        let wide = (self.options.scope == StreamScope::Cluster && !is_on_demand).then(|| self.open(&key, rule));
        key.collection.namespace = wanted.namespace.into();
        if let Some(wide) = wide
            && self.can_use_wide_stream(wide, &key)
        {
            return wide;
        }
        if self.options.scope == StreamScope::Run {
            key.collection.label_selector = wanted.selector.to_string();
            if let Some(name) = wanted.name {
                key.collection.field_selector = field_equals("metadata.name", name);
            }
        }
        self.open(&key, rule)
    }

    /// Whether the stream of all namespaces is allowed, and is not behind the stream of one namespace.
    fn can_use_wide_stream(&mut self, wide: TaskId, narrow: &StreamKey) -> bool {
        let Some(stream) = self.informers.stream(wide) else {
            return false;
        };
        if matches!(&stream.sync, SyncState::Lost { cause, .. } if cause.is_forbidden()) {
            return false;
        }
        // A run that went back to an older cache would see the past as a change.
        let namespace = &narrow.collection.namespace;
        if !namespace.is_empty()
            && self
                .informers
                .stream_of(narrow)
                .is_some_and(|narrow| stream.position < narrow.last_change)
        {
            self.usage.topics.push(Topic::namespace(wide, namespace));
            return false;
        }
        true
    }

    fn open(&mut self, key: &StreamKey, rule: &'static Rule) -> TaskId {
        let handle = self.informers.open(key, rule);
        let id = handle.id();
        self.usage.handles.push(handle);
        id
    }

    fn forbidden(&self, group: &str, resource: &str, namespace: &str, cause: &ApiError) -> Unavailable {
        Unavailable::Forbidden {
            credentials: self.options.credentials,
            group: group.into(),
            resource: resource.into(),
            namespace: namespace.into(),
            cause: Box::new(cause.clone()),
        }
    }
}
