//! The objects that a reference matches. What each event asks of them all is answered without going through them.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use litemap::LiteMap;

use crate::rules::{Member, WarningDemand};

/// The strongest comes first.
const DEMANDS: [WarningDemand; 3] = [WarningDemand::Blocked, WarningDemand::Stalled, WarningDemand::Settling];

#[derive(Default)]
pub struct Members {
    by_name: LiteMap<Arc<str>, Arc<Member>>,
    /// One member needs no index, and most references have one.
    index: Option<Box<MemberIndex>>,
}

#[derive(Default)]
struct MemberIndex {
    rechecks: LiteMap<(Timestamp, Arc<str>), ()>,
    /// This has the members that have each trait.
    by_trait: LiteMap<MemberTrait, LiteMap<Arc<str>, Arc<Member>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemberTrait {
    /// It does not match `expect`.
    Mismatched,
    Owned,
    WantsNoPods,
    Demands(WarningDemand),
}

impl Members {
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            by_name: LiteMap::with_capacity(capacity),
            index: None,
        }
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Member>> {
        self.by_name.get(name)
    }

    /// The members are sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Member>> {
        self.by_name.values()
    }

    pub fn with(&self, wanted: MemberTrait) -> impl Iterator<Item = &Member> {
        let candidates = match &self.index {
            Some(index) => index.by_trait.get(&wanted),
            None => Some(&self.by_name),
        };
        let candidates = candidates.into_iter().flat_map(LiteMap::values).map(Arc::as_ref);
        candidates.filter(move |member| traits_of(member).any(|own| own == wanted))
    }

    pub fn warning_demand(&self) -> WarningDemand {
        let is_made = |demand: &WarningDemand| self.with(MemberTrait::Demands(*demand)).next().is_some();
        DEMANDS.into_iter().find(is_made).unwrap_or_default()
    }

    pub fn that_read_warnings(&self) -> impl Iterator<Item = &Member> {
        DEMANDS
            .into_iter()
            .flat_map(|demand| self.with(MemberTrait::Demands(demand)))
    }

    /// Returns the times at which assessments change though no object does, earliest first, each with its member.
    pub fn rechecks(&self) -> impl Iterator<Item = (Timestamp, &Arc<str>)> {
        let indexed = self.index.iter().flat_map(|index| index.rechecks.keys());
        let only = if self.index.is_none() { self.iter().next() } else { None };
        let only = only.and_then(|member| Some((member.assessment.recheck_at?, &member.name)));
        indexed.map(|(at, name)| (*at, name)).chain(only)
    }

    pub fn insert(&mut self, member: Arc<Member>) {
        let replaced = self.by_name.insert(member.name.clone(), member.clone());
        match &mut self.index {
            Some(index) => index.replace(replaced.as_deref(), Some(&member)),
            None if self.by_name.len() > 1 => {
                let index = self.index.insert(Box::default());
                self.by_name
                    .values()
                    .for_each(|member| index.replace(None, Some(member)));
            }
            None => {}
        }
    }

    pub fn remove(&mut self, name: &str) {
        let removed = self.by_name.remove(name);
        if let Some(index) = &mut self.index {
            index.replace(removed.as_deref(), None);
        }
    }
}

impl MemberIndex {
    fn replace(&mut self, earlier: Option<&Member>, later: Option<&Arc<Member>>) {
        if let Some(member) = earlier {
            if let Some(at) = member.assessment.recheck_at {
                self.rechecks.remove(&(at, member.name.clone()));
            }
            for own in traits_of(member) {
                if let Some(members) = self.by_trait.get_mut(&own) {
                    members.remove(&member.name);
                }
            }
        }
        let Some(member) = later else { return };
        if let Some(at) = member.assessment.recheck_at {
            self.rechecks.insert((at, member.name.clone()), ());
        }
        for own in traits_of(member) {
            let members = self.by_trait.entry(own).or_default();
            members.insert(member.name.clone(), member.clone());
        }
    }
}

fn traits_of(member: &Member) -> impl Iterator<Item = MemberTrait> {
    let demand = member.assessment.warning_demand;
    let traits = [
        (MemberTrait::Mismatched, member.mismatch.is_some()),
        (MemberTrait::Owned, member.owner.is_some()),
        (MemberTrait::WantsNoPods, member.assessment.wants_no_pods()),
        (MemberTrait::Demands(demand), demand != WarningDemand::None),
    ];
    traits.into_iter().filter_map(|(own, holds)| holds.then_some(own))
}
