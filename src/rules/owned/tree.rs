//! This module finds what an object owns, at any depth and with bounded work.

use std::{
    cmp::Reverse,
    collections::{HashSet, VecDeque},
};

use crate::{
    hash::Uid,
    rules::{
        digest::Detail,
        kind_name::KindName,
        object::{Object, Tie},
        rule_set::KindRules,
        subject::Subject,
    },
};

/// An object that owns more workloads is never stable, because they would not all have been judged.
pub const MAX_WORKLOADS: usize = 1000;
/// Only so many Jobs and Pods are read, newest first, and as many objects of the kinds in a rule's `owns`.
pub const MAX_OTHERS: usize = 500;

/// Objects of this kind are looked for under every custom resource.
pub struct OwnedKind {
    pub name: KindName<'static>,
    pub api_version: &'static str,
    pub resource: &'static str,
    /// This is the detail in which other runs cache the kind, so that they share its stream.
    pub detail: Detail,
    pub is_workload: bool,
    /// The kind's own rule judges its objects of this kind.
    covers: Option<KindName<'static>>,
}

pub const REPLICA_SET: KindName<'static> = KindName::new("apps", "ReplicaSet");
const JOB: KindName<'static> = KindName::new("batch", "Job");
pub const POD: KindName<'static> = KindName::new("", "Pod");

const WORKLOAD: OwnedKind = OwnedKind {
    name: KindName::new("apps", "Deployment"),
    api_version: "apps/v1",
    resource: "deployments",
    detail: Detail::Target,
    is_workload: true,
    covers: Some(POD),
};

pub static OWNED_KINDS: [OwnedKind; 6] = [
    OwnedKind {
        covers: Some(REPLICA_SET),
        ..WORKLOAD
    },
    OwnedKind {
        name: KindName::new("apps", "StatefulSet"),
        resource: "statefulsets",
        ..WORKLOAD
    },
    OwnedKind {
        name: KindName::new("apps", "DaemonSet"),
        resource: "daemonsets",
        ..WORKLOAD
    },
    OwnedKind {
        name: REPLICA_SET,
        resource: "replicasets",
        detail: Detail::Related,
        ..WORKLOAD
    },
    OwnedKind {
        name: JOB,
        api_version: "batch/v1",
        resource: "jobs",
        is_workload: false,
        ..WORKLOAD
    },
    OwnedKind {
        name: POD,
        api_version: "v1",
        resource: "pods",
        detail: Detail::Related,
        is_workload: false,
        covers: None,
    },
];

#[derive(Clone, Copy)]
pub struct OwnedObject<'a> {
    pub kind: KindName<'a>,
    pub object: &'a Object,
    /// This is the owner through which the object was found.
    pub parent: Uid,
}

#[derive(Default)]
pub struct OwnedTree<'a> {
    pub workloads: Vec<OwnedObject<'a>>,
    /// Those of one owner and kind stand together, newest first.
    pub others: Vec<OwnedObject<'a>>,
    /// These kinds could be read.
    pub readable: Vec<KindName<'a>>,
    pub has_too_many_workloads: bool,
    /// Some objects of the kinds in the rule's `owns` were not read, though they may own workloads.
    pub is_cut_short: bool,
    jobs_and_pods: usize,
}

impl OwnedObject<'_> {
    pub fn label(&self) -> String {
        format!("{}/{}", self.kind.kind, self.object.name)
    }

    pub fn runs_pods(&self) -> bool {
        self.kind == JOB || self.kind == POD
    }
}

impl<'a> OwnedTree<'a> {
    /// Each object is visited once, so a cycle of owners ends.
    pub fn of(subject: &Subject<'a>, rules: &'a KindRules) -> Self {
        let standard = OWNED_KINDS.iter().map(|owned| owned.name);
        let added = rules.owns().filter(|kind| standard_kind(*kind).is_none());
        let mut tree = Self {
            readable: standard.chain(added).collect(),
            ..Self::default()
        };
        let is_readable = |kind: &KindName<'_>| {
            subject
                .related
                .dependents(*kind, Tie::OtherOwner, subject.object)
                .is_some()
        };
        tree.readable.retain(is_readable);

        let mut seen = HashSet::from([subject.object.uid]);
        let mut queue = VecDeque::from([(subject.object, None)]);
        while let Some((owner, covered)) = queue.pop_front() {
            for kind in tree.readable.clone() {
                let dependents = |tie| subject.related.dependents(kind, tie, owner).unwrap_or_default();
                let mut objects = dependents(Tie::OtherOwner);
                if covered != Some(kind) {
                    objects.extend(dependents(Tie::Controller));
                }
                objects.sort_by_key(|object| (Reverse(object.created), &object.name));
                for object in objects.into_iter().filter(|object| seen.insert(object.uid)) {
                    let parent = owner.uid;
                    if !tree.add(OwnedObject { kind, object, parent }) {
                        break;
                    }
                    queue.push_back((object, standard_kind(kind).and_then(|owned| owned.covers)));
                }
            }
        }
        tree
    }

    /// Returns whether there was room.
    fn add(&mut self, owned: OwnedObject<'a>) -> bool {
        let is_workload = standard_kind(owned.kind).is_some_and(|kind| kind.is_workload);
        let has_room = if is_workload {
            self.workloads.len() < MAX_WORKLOADS
        } else if owned.runs_pods() {
            self.jobs_and_pods < MAX_OTHERS
        } else {
            self.others.len() - self.jobs_and_pods < MAX_OTHERS
        };
        if !has_room {
            self.has_too_many_workloads |= is_workload;
            self.is_cut_short |= !is_workload && !owned.runs_pods();
        } else if is_workload {
            self.workloads.push(owned);
        } else {
            self.jobs_and_pods += usize::from(owned.runs_pods());
            self.others.push(owned);
        }
        has_room
    }
}

fn standard_kind(name: KindName<'_>) -> Option<&'static OwnedKind> {
    OWNED_KINDS.iter().find(|owned| owned.name == name)
}
