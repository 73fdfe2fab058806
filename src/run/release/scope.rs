//! Says which objects make up a release, and turns that into a plan.

use std::collections::{HashMap, HashSet};

use k8s_openapi::jiff::SignedDuration;

use super::named::NamedObject;
use crate::{
    api::{self, Baseline, IfUnchanged, MemberKind, Reference, RolloutWatchSpec, Selector},
    rules::Marks,
    run::{
        membership::{Hooks, Membership, Presence, ReleasePlan, Selection},
        plan::{HintStyle, InvalidSpec, MAX_MEMBERS, Plan, PlannedReference},
    },
    text,
    tracker::Role,
};

const DEFAULT_KINDS: [(&str, &str); 4] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
];
const HOOK_KINDS: [(&str, &str); 2] = [("batch/v1", "Job"), ("v1", "Pod")];
/// With no command to wait for, all members may be stable between two steps of a change.
pub const STABLE_FOR_WITHOUT_COMMAND: SignedDuration = SignedDuration::from_secs(10);
/// A release that must change gets this long after its command.
const DEFAULT_START_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, Default)]
pub struct ReleaseScope {
    pub name: String,
    pub chosen: Chosen,
    /// These are the kinds that `chosen` looks through. If there are none, those are the four workloads.
    pub kinds: Vec<MemberKind>,
    /// A plan that replaces another needs the earlier one's objects first, so that its references keep their places.
    /// An object that is here twice has its later presence.
    pub objects: Vec<NamedObject>,
    pub hooks: Option<Hooks>,
    /// Each of these has a kind and a name.
    pub excluded: Vec<(String, String)>,
}

/// Which objects of the release's namespace are members without being named.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Chosen {
    #[default]
    None,
    Everything,
    Labels(Selector),
    /// These have the marks of this Helm release.
    HelmMarks(String),
    /// `objects` has the manifest of this Helm release.
    HelmManifest(String),
}

pub struct ReleaseSettings<'a> {
    /// Its target, `requires` and `ifUnchanged` are not read.
    pub spec: &'a RolloutWatchSpec,
    /// The default depends on the members and on the command.
    pub if_unchanged: Option<IfUnchanged>,
    pub namespace: &'a str,
    pub has_command: bool,
    pub hint_style: HintStyle,
}

impl ReleaseScope {
    pub fn plan(&self, settings: &ReleaseSettings<'_>) -> Result<Plan, InvalidSpec> {
        api::validate_settings(settings.spec)?;
        let references = self.references(settings)?;
        let named = references.iter().filter_map(|planned| planned.membership.as_deref());
        let named = named.flat_map(|membership| membership.named.values());
        let count = named.filter(|presence| **presence != Presence::MustGo).count();
        if count > MAX_MEMBERS {
            return Err(InvalidSpec::TooManyMembers { count });
        }
        if references.is_empty() {
            return Err(InvalidSpec::NoMembers);
        }

        let is_open = self.chosen == Chosen::Everything;
        let namespaces: HashSet<_> = references.iter().map(|planned| &planned.reference.namespace).collect();
        let is_made_already = settings.spec.baseline == Baseline::None;
        let release = ReleasePlan {
            title: format!("Release {}", self.name).trim_end().into(),
            sought: self.sought(),
            is_open,
            spans_namespaces: namespaces.len() > 1,
            least_stable_for: if settings.has_command || is_made_already {
                SignedDuration::ZERO
            } else {
                STABLE_FOR_WITHOUT_COMMAND
            },
        };
        let mut plan = Plan::with_references(references, settings.spec, settings.hint_style);
        plan.release = Some(Box::new(release));
        // In an open release, a command that changes nothing looks just like one that went to another namespace.
        plan.if_unchanged = settings.if_unchanged.unwrap_or(if settings.has_command && !is_open {
            IfUnchanged::Succeed
        } else {
            IfUnchanged::Fail
        });
        if plan.start_timeout.is_none() && plan.if_unchanged == IfUnchanged::Succeed {
            plan.start_timeout = Some(SignedDuration::ZERO);
        } else if settings.spec.start_timeout.is_none() && settings.has_command {
            plan.start_timeout = Some(DEFAULT_START_TIMEOUT);
        }
        Ok(plan)
    }

    /// Describes the members, as in "the workloads that match app=shop".
    pub fn sought(&self) -> String {
        let names: Vec<&str> = self.kinds.iter().map(type_name).collect();
        let kinds = match &*names {
            [] => "workloads".into(),
            names => format!("objects of {}", text::some_of(names)),
        };
        match &self.chosen {
            Chosen::None => text::counted(self.objects.len() as i64, "object"),
            Chosen::Labels(selector) if *selector != Selector::default() => {
                format!("the {kinds} that match {selector}")
            }
            Chosen::Everything | Chosen::Labels(_) => format!("all {kinds}"),
            Chosen::HelmMarks(name) => format!("the {kinds} of Helm release {name}"),
            Chosen::HelmManifest(name) => format!("the objects of Helm release {name}"),
        }
    }

    fn references(&self, settings: &ReleaseSettings<'_>) -> Result<Vec<PlannedReference>, InvalidSpec> {
        let home = settings.namespace;
        let mut groups = Groups::default();
        if let Some((selection, selector)) = self.selection(home)? {
            let defaults = DEFAULT_KINDS.map(|(api_version, kind)| MemberKind::new(api_version, kind));
            let kinds = if self.kinds.is_empty() {
                &defaults[..]
            } else {
                &self.kinds
            };
            for (index, kind) in kinds.iter().enumerate() {
                let field = match settings.hint_style {
                    HintStyle::Fields => format!("spec.members.kinds[{index}]"),
                    HintStyle::Flags => "--kinds".into(),
                };
                api::validate_member_kind(kind, &field)?;
                let (reference, membership) = groups.entry(kind, home);
                if membership.is_secret {
                    return Err(InvalidSpec::Secrets { field });
                }
                reference.selector = Some(Box::new(selector.clone()));
                membership.selection = Some(selection);
                membership.field = field;
            }
        }
        if self.hooks.is_some() {
            for (api_version, kind) in HOOK_KINDS {
                let (_, membership) = groups.entry(&MemberKind::new(api_version, kind), home);
                membership.hooks.clone_from(&self.hooks);
            }
        }
        let is_excluded = |kind: &str, name: &str| {
            let mut excluded = self.excluded.iter();
            excluded.any(|excluded| excluded.0.eq_ignore_ascii_case(kind) && excluded.1 == name)
        };
        for object in self
            .objects
            .iter()
            .filter(|object| !is_excluded(&object.kind, &object.name))
        {
            let kind = MemberKind::new(&object.api_version, &object.kind);
            let (reference, membership) = groups.entry(&kind, object.namespace.as_deref().unwrap_or(home));
            // The cluster may no longer serve the version that an earlier manifest had.
            if object.presence != Presence::MustGo {
                reference.api_version.clone_from(&object.api_version);
            }
            if object.is_generated {
                membership.prefixes.push(object.name.as_str().into());
            } else {
                membership.named.insert(object.name.as_str().into(), object.presence);
            }
        }

        let plan = |(mut reference, membership): (Reference, Membership)| {
            let excluded = self.excluded.iter();
            let excluded = excluded.filter(|(kind, _)| kind.eq_ignore_ascii_case(reference.type_name()));
            reference.exclude = excluded.map(|(_, name)| name.clone()).collect();
            // A stream of one name needs the right to that object alone, and spares a list of all CRDs.
            if membership.is_by_name() && membership.prefixes.is_empty() && membership.named.len() == 1 {
                reference.name = membership.named.keys().next().map(ToString::to_string);
                reference.selector = None;
            }
            let mut planned = PlannedReference::new(Role::Target, &reference, settings.spec.expect.as_deref())?;
            planned.membership = Some(Box::new(membership));
            Ok(planned)
        };
        groups.entries.into_iter().map(plan).collect()
    }

    fn selection(&self, home: &str) -> Result<Option<(Selection, Selector)>, InvalidSpec> {
        let helm = |name| {
            api::validate_helm_release(name, "spec.members.helmRelease").map(|()| Marks::helm_release(home, name))
        };
        Ok(Some(match &self.chosen {
            Chosen::None => return Ok(None),
            Chosen::Everything => (Selection::Labels, Selector::default()),
            Chosen::Labels(selector) => {
                api::validate_selector(selector, "spec.members.selector")?;
                (Selection::Labels, selector.clone())
            }
            Chosen::HelmMarks(name) => (Selection::Helm(helm(name)?), Selector::default()),
            Chosen::HelmManifest(name) => (Selection::NewInHelm(helm(name)?), Selector::default()),
        }))
    }
}

/// The references of a release, in the order in which each kind and namespace first came up.
#[derive(Default)]
struct Groups {
    entries: Vec<(Reference, Membership)>,
    places: HashMap<[String; 3], usize>,
}

impl Groups {
    fn entry(&mut self, kind: &MemberKind, namespace: &str) -> &mut (Reference, Membership) {
        let reference = Reference {
            api_version: kind.api_version.clone(),
            kind: kind.kind.clone(),
            resource: kind.resource.clone(),
            namespace: Some(namespace.into()),
            selector: Some(Box::default()),
            ..Reference::default()
        };
        let key = [reference.group().into(), reference.checked_resource(), namespace.into()];
        let is_secret = key[0].is_empty() && key[1] == "secrets";
        let place = *self.places.entry(key).or_insert(self.entries.len());
        if place == self.entries.len() {
            let membership = Membership {
                field: reference.type_name().into(),
                is_secret,
                ..Membership::default()
            };
            self.entries.push((reference, membership));
        }
        &mut self.entries[place]
    }
}

fn type_name(kind: &MemberKind) -> &str {
    kind.kind.as_deref().or(kind.resource.as_deref()).unwrap_or_default()
}
