//! What a plan holds for a release, beyond what it holds for any run. A release has one reference for each kind and
//! namespace, and so one stream.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::SignedDuration;

use crate::{hash::Uid, rules::Object};

pub struct ReleasePlan {
    /// This is like `Release shop`.
    pub title: String,
    /// This describes the members, as in "the workloads that match app=shop".
    pub sought: String,
    /// The members of an open release are all that the namespace holds, so only those that change have a say.
    pub is_open: bool,
    pub spans_namespaces: bool,
    /// This is the shortest default of `stableFor`.
    pub least_stable_for: SignedDuration,
}

/// Which objects of a reference's kind and namespace belong to the release.
#[derive(Default)]
pub struct Membership {
    /// Messages name this as the origin of the kind.
    pub field: String,
    pub named: BTreeMap<Arc<str>, Presence>,
    /// These are the `generateName`s of the manifests.
    pub prefixes: Vec<Arc<str>>,
    pub selection: Option<Selection>,
    pub hooks: Option<Hooks>,
    /// The members are only listed by name.
    pub is_secret: bool,
}

/// Whether an object that is named should exist after the change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    /// The command may delete it.
    MayGo,
    /// Helm's last manifest has it, and the next one is not known yet.
    Undecided,
    MustGo,
}

/// Chooses members that nobody has named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// The reference's selector chooses them.
    Labels,
    /// They have the marks of this Helm release.
    Helm(Uid),
    /// As `Helm`, but its manifest names the members. The marks only find new ones before the new manifest is known.
    NewInHelm(Uid),
}

/// Helm does not mark a hook with its release, so only `helm get hooks` tells ours from another release's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hooks {
    /// Each is written like `Job/migrate`.
    Named(BTreeSet<String>),
    /// The command is still running, or a hook has a generated name. Any hook that appears is a member.
    Any,
}

impl Membership {
    /// Returns whether the object must be tracked. `has_labels` says that it matches the reference's selector.
    pub fn admits(&self, object: &Object, has_labels: bool) -> bool {
        let marks = object.marks();
        // What an object makes may inherit its annotations, as a Deployment's ReplicaSets do.
        let has_own_marks = object.owner.is_none();
        let is_selected = match self.selection {
            None => false,
            Some(Selection::Labels) => has_labels && !marks.is_scheduled,
            Some(Selection::Helm(release) | Selection::NewInHelm(release)) => {
                has_own_marks && marks.helm_release == Some(release)
            }
        };
        is_selected
            || self.named.contains_key(&object.name)
            || (has_own_marks && self.prefixes.iter().any(|prefix| object.name.starts_with(&**prefix)))
            || (has_own_marks && marks.is_helm_hook && self.hooks.is_some())
    }

    /// Returns whether a manifest or the user has named all the members.
    pub fn is_by_name(&self) -> bool {
        self.selection.is_none() && self.hooks.is_none()
    }

    pub fn is_only_hooks(&self) -> bool {
        self.selection.is_none() && self.named.is_empty() && self.prefixes.is_empty()
    }
}
