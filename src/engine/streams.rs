//! Finds the stream that holds some objects, opens it if it is missing, and says whether it is in sync.

use k8s_openapi::jiff::Timestamp;

use super::{
    options::{Options, StreamScope},
    warning_gate::Stage,
};
use crate::{
    api::Selector,
    api_error::ApiError,
    cache::{
        Collection, Dependency, Handle, Informers, ObjectFilter, StreamKey, SyncState, TaskId, Topic, field_equals,
    },
    rules::{self, Detail, KindName, Related, Rule},
    run::Unavailable,
};

/// What a resolution took, whether or not it succeeded.
#[derive(Default)]
pub struct Usage {
    pub handles: Vec<Handle>,
    /// When one of these is touched, the reference must be resolved again.
    pub topics: Vec<Topic>,
    pub dependencies: Vec<Dependency>,
    /// Discovery has found the reference's kind, so a refusal is about its objects.
    pub is_kind_served: bool,
}

pub struct StreamFinder<'a> {
    pub informers: &'a mut Informers,
    pub options: &'a Options,
    /// A kind that was found missing before this time may have been installed since, so it is asked for again.
    pub absence_trusted_since: Option<Timestamp>,
    pub stage: Stage,
    pub usage: Usage,
}

/// Some objects of one kind.
pub struct Wanted<'a> {
    pub api_version: &'a str,
    pub kind: KindName<'a>,
    pub resource: &'a str,
    pub namespace: &'a str,
    pub name: Option<&'a str>,
    pub selector: Selector,
    pub detail: Detail,
    /// This is set if a built-in rule reads the objects besides a reference's members.
    pub related: Option<&'static Related>,
    pub for_baseline: bool,
    /// The run can do without the kind, so it does not wait to learn whether that has been installed just now.
    pub may_be_missing: bool,
    /// No verdict rests on the objects, so no consistent read covers them.
    pub only_explains: bool,
}

impl<'a> Wanted<'a> {
    pub fn all(
        api_version: &'a str,
        kind: KindName<'a>,
        resource: &'a str,
        namespace: &'a str,
        detail: Detail,
    ) -> Self {
        Self {
            api_version,
            kind,
            resource,
            namespace,
            name: None,
            selector: Selector::default(),
            detail,
            related: None,
            for_baseline: true,
            may_be_missing: false,
            only_explains: false,
        }
    }

    fn filter(&self) -> ObjectFilter {
        ObjectFilter {
            namespace: self.namespace.into(),
            name: self.name.map(Into::into),
            selector: self.selector.clone(),
        }
    }
}

impl StreamFinder<'_> {
    /// Whether to wait for objects that only explain. Once a run is armed, that would be an outage to it.
    pub fn awaits_explanation(&self, cause: &Unavailable) -> bool {
        cause.is_syncing() && matches!(self.stage, Stage::Once | Stage::AwaitingBaseline)
    }

    /// Explains a discovery that failed.
    pub fn undiscovered(&self, api_version: &str, group: &str, resource: &str, cause: &ApiError) -> Unavailable {
        if cause.is_forbidden() {
            return self.forbidden(group, resource, "", cause);
        }
        Unavailable::Disconnected {
            what: api_version.into(),
            cause: cause.clone(),
        }
    }

    /// The stream that holds the objects, if it is in sync.
    pub fn synced_stream(&mut self, wanted: Wanted<'_>) -> Result<TaskId, Unavailable> {
        let id = self.choose_stream(&wanted);
        self.check_sync(id, wanted)
    }

    /// Makes the stream keep the objects whole, and returns the pin.
    pub fn pin(&mut self, stream: TaskId, wanted: &Wanted<'_>) -> TaskId {
        let handle = self.informers.pin(stream, &wanted.filter());
        let id = handle.id();
        self.usage.handles.push(handle);
        id
    }

    pub fn check_sync(&mut self, id: TaskId, wanted: Wanted<'_>) -> Result<TaskId, Unavailable> {
        let syncing = || Unavailable::unanswered(wanted.resource);
        let stream = self.informers.stream(id).ok_or_else(syncing)?;
        let (attempted_at, cause) = match &stream.sync {
            SyncState::Synced { .. } | SyncState::Resumed { .. } if wanted.only_explains => return Ok(id),
            SyncState::Synced { .. } | SyncState::Resumed { .. } => {
                self.usage.dependencies.push(Dependency {
                    stream: id,
                    filter: wanted.filter(),
                    for_baseline: wanted.for_baseline,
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
        let (kind, api_version) = (wanted.kind.kind.into(), wanted.api_version.into());
        Err(if cause.is_forbidden() {
            self.forbidden(wanted.kind.group, wanted.resource, wanted.namespace, cause)
        } else if !cause.is_not_found() {
            Unavailable::Disconnected {
                what: wanted.resource.into(),
                cause: cause.clone(),
            }
        } else if !wanted.may_be_missing && Some(attempted_at) < self.absence_trusted_since {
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

    pub fn choose_stream(&mut self, wanted: &Wanted<'_>) -> TaskId {
        let rule = rules::rule_for(wanted.kind.group, wanted.kind.kind);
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
        if self.options.scope != StreamScope::RunInAllNamespaces {
            key.collection.namespace = wanted.namespace.into();
        }
        if let Some(wide) = wide
            && self.can_use_wide_stream(wide, &key)
        {
            return wide;
        }
        if self.options.scope.is_for_one_run() {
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
