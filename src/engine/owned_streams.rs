//! Opens the streams of the kinds that a custom resource may own.

use super::{
    sources::{OwnedStream, Sources},
    streams::{StreamFinder, Wanted},
};
use crate::{
    cache::{IoRequest, ServedResource, TaskId, Topic},
    rules::{Detail, KindName, OWNED_KINDS, PODS, REPLICA_SETS, REVISIONS, RuleSource},
    run::{Omission, Unavailable},
};

const CONTROLLER_REVISION: KindName<'static> = KindName::new(REVISIONS.group, REVISIONS.kind);

/// `only_explains` says that the user's own test decides, so that no verdict depends on these objects.
pub fn add(finder: &mut StreamFinder<'_>, sources: &mut Sources, only_explains: bool) {
    let mut opener = OwnedOpener {
        finder,
        sources,
        only_explains,
    };
    if opener.finder.options.reads_unchecked {
        opener.open_all();
    } else if !only_explains {
        sources.omissions.push(Omission::TurnedOff);
    }
    // Some of the workloads must not pass for all of them, which would look like a change.
    if sources.unavailable.is_some() {
        sources.owned.clear();
    }
}

/// Opens the streams that every custom resource needs, while its own stream or its rule is still awaited.
pub fn open_early(finder: &mut StreamFinder<'_>, namespace: &str) {
    if finder.options.reads_unchecked {
        for kind in &OWNED_KINDS {
            finder.choose_stream(&Wanted::all(
                kind.api_version,
                kind.name,
                kind.resource,
                namespace,
                kind.detail,
            ));
        }
        finder.choose_stream(&Wanted::all(
            "apps/v1",
            CONTROLLER_REVISION,
            REVISIONS.resource,
            namespace,
            Detail::Related,
        ));
    }
}

struct OwnedOpener<'a, 'f> {
    finder: &'a mut StreamFinder<'f>,
    sources: &'a mut Sources,
    only_explains: bool,
}

impl OwnedOpener<'_, '_> {
    fn open_all(&mut self) {
        for kind in &OWNED_KINDS {
            let Some(id) = self.open(kind.api_version, kind.name, kind.resource, kind.detail) else {
                continue;
            };
            self.sources.owned.push(OwnedStream::new(kind.name, id));
            // The workloads' own rules ask for these.
            let related = [&PODS, &REPLICA_SETS].into_iter();
            let related = related.filter(|related| related.resource == kind.resource);
            self.sources.related.extend(related.map(|related| (related, id)));
        }
        if let Some(id) = self.open("apps/v1", CONTROLLER_REVISION, REVISIONS.resource, Detail::Related) {
            self.sources.related.push((&REVISIONS, id));
        }

        let rules = self.sources.kind.clone();
        // The catalog's rules serve several releases of an operator, and some of those lack a kind.
        let is_catalog = rules
            .custom
            .as_ref()
            .is_some_and(|rule| rule.source == RuleSource::Catalog);
        for name in rules.owns() {
            if OWNED_KINDS.iter().any(|standard| standard.name == name) {
                continue;
            }
            match self.find(name) {
                Ok(Some(served)) => {
                    // A kind that explains a wait is judged as it would be if it were the target.
                    let id = self.open(&served.api_version, name, &served.plural, Detail::Target);
                    self.sources.owned.extend(id.map(|id| OwnedStream::new(name, id)));
                }
                Ok(None) if is_catalog || self.only_explains => {}
                Ok(None) => self.sources.omissions.push(Omission::NotServed(name.to_string())),
                Err(cause) => self.note(cause, &name.to_string()),
            }
        }
    }

    fn open(&mut self, api_version: &str, name: KindName<'_>, resource: &str, detail: Detail) -> Option<TaskId> {
        let wanted = Wanted {
            may_be_missing: true,
            only_explains: self.only_explains,
            ..Wanted::all(api_version, name, resource, &self.sources.namespace, detail)
        };
        let stream = self.finder.synced_stream(wanted);
        stream.map_err(|cause| self.note(cause, resource)).ok()
    }

    fn note(&mut self, cause: Unavailable, resource: &str) {
        match cause {
            Unavailable::Forbidden { .. } if !self.only_explains => self.sources.forbidden.push(resource.into()),
            Unavailable::Forbidden { .. } | Unavailable::KindNotFound { .. } => {}
            cause if self.only_explains && !self.finder.awaits_explanation(&cause) => {}
            cause => _ = self.sources.unavailable.get_or_insert(cause),
        }
    }

    /// A kind of the owner's own group is read in the owner's version, if it is served in that.
    fn find(&mut self, name: KindName<'_>) -> Result<Option<ServedResource>, Unavailable> {
        let owner_version = self.sources.served.api_version.clone();
        if name.group == self.sources.served.group()
            && let Some(served) = self.find_in(&owner_version, name)?
        {
            return Ok(Some(served));
        }
        match name.group {
            "" => self.find_in("v1", name),
            group => self.find_in(&format!("{group}/"), name),
        }
    }

    fn find_in(&mut self, api_version: &str, name: KindName<'_>) -> Result<Option<ServedResource>, Unavailable> {
        let lookup = self.finder.informers.discover(api_version);
        let id = lookup.id();
        self.finder.usage.handles.push(lookup);
        let discovered = self.finder.informers.discovered(id);
        let found = match &discovered.ok_or_else(|| Unavailable::unanswered(api_version))?.answer {
            Ok(resources) => {
                let is_wanted = |served: &&ServedResource| {
                    KindName::new(served.group(), &served.kind) == name && served.namespaced && served.watchable
                };
                Ok(resources.iter().find(is_wanted).cloned())
            }
            Err(cause) => Err(self.finder.undiscovered(api_version, name.group, name.kind, cause)),
        };
        if !matches!(found, Ok(Some(_))) {
            self.finder.informers.request(IoRequest::Rediscover(id));
            self.finder.usage.topics.push(Topic::answers(id));
        }
        found
    }
}
