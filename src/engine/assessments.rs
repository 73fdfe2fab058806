//! Judges objects from the caches, and shares each result among the runs that one input wakes.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::{
    cached_related::CachedRelated,
    pod_samples::PodSamples,
    sources::{Sources, SourcesVersion},
};
use crate::{
    api::Selector,
    cache::{Informers, Topic},
    hash::Uid,
    rules::{self, Budget, Criteria, ExpressionError, FailingPods, Finding, FreeText, Judge, Member, Object},
    run::Members,
};

#[derive(Clone)]
pub struct JudgedMember {
    criteria: Arc<Criteria>,
    pub member: Arc<Member>,
    /// The related objects that the rule asked for, sorted.
    pub topics: Vec<Topic>,
    /// Another run had asked first.
    pub is_shared: bool,
}

/// The results so far. They hold only while neither the caches nor the time change.
#[derive(Default)]
pub struct SharedAssessments {
    results: HashMap<(SourcesVersion, FailingPods, Uid), Vec<JudgedMember>>,
    #[cfg(test)]
    pub objects_judged: usize,
}

impl SharedAssessments {
    pub fn get(
        &self,
        version: SourcesVersion,
        failing: FailingPods,
        uid: Uid,
        criteria: &Criteria,
    ) -> Option<&JudgedMember> {
        let known = self.results.get(&(version, failing, uid))?;
        known.iter().find(|judged| *judged.criteria == *criteria)
    }

    pub fn clear(&mut self) {
        // A new map frees the memory that a relist may have made this one take.
        self.results = HashMap::new();
    }
}

/// All that judging the members of one reference takes.
pub struct Assessor<'a> {
    pub informers: &'a Informers,
    pub sources: &'a Sources,
    /// Without this, no pods are left out.
    pub samples: Option<&'a RefCell<PodSamples>>,
    pub failing_pods: FailingPods,
    pub version: SourcesVersion,
    pub criteria: &'a Arc<Criteria>,
    pub now: Timestamp,
    pub free_text: FreeText,
}

impl Assessor<'_> {
    pub fn judge(
        &self,
        object: &Object,
        budget: &Budget,
        shared: &mut SharedAssessments,
    ) -> Result<JudgedMember, ExpressionError> {
        if let Some(judged) = shared.get(self.version, self.failing_pods, object.uid, self.criteria) {
            return Ok(JudgedMember {
                is_shared: true,
                ..judged.clone()
            });
        }
        let related = self.related();
        let judge = Judge {
            kind_name: &self.sources.served.kind,
            kind: &self.sources.kind,
            rules: &self.sources.rules,
            criteria: self.criteria,
            related: &related,
            now: self.now,
            free_text: self.free_text,
        };
        let judged = JudgedMember {
            criteria: self.criteria.clone(),
            member: Arc::new(judge.member(object, budget)?),
            topics: related.into_topics(),
            is_shared: false,
        };
        let known = shared.results.entry((self.version, self.failing_pods, object.uid));
        known.or_insert_with(|| Vec::with_capacity(1)).push(judged.clone());
        #[cfg(test)]
        {
            shared.objects_judged += 1;
        }
        Ok(judged)
    }

    /// The findings of `nodeSelector`, which belong to no member, and the topics that they rest on.
    pub fn stray_nodes(&self, selector: &Selector, members: &Members) -> (Vec<Finding>, Vec<Topic>) {
        let owned: HashSet<&str> = members
            .iter()
            .flat_map(|member| &member.assessment.nodes)
            .map(String::as_str)
            .collect();
        let related = self.related();
        (rules::stray_nodes(selector, &owned, &related), related.into_topics())
    }

    fn related(&self) -> CachedRelated<'_> {
        CachedRelated::new(self.informers, self.sources, self.samples, self.failing_pods)
    }
}
