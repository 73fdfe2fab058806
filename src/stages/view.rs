//! All members of one reference, judged at one moment.

use std::collections::HashSet;

use crate::api::Reference;
use crate::rules::{self, Budget, Finding, Judge, Member, Object, Rule};

#[derive(Clone)]
pub struct View {
    pub kind: String,
    pub namespace: String,
    pub rule: &'static Rule,
    /// Sorted by name.
    pub members: Vec<Member>,
    /// What is in the way but belongs to no member.
    pub findings: Vec<Finding>,
    /// Something that each message about it should end with.
    pub note: String,
}

impl View {
    /// The error is an expression that cannot be run.
    pub fn of(judge: &Judge<'_>, reference: &Reference, namespace: &str, objects: &[&Object]) -> Result<Self, String> {
        let budget = Budget::for_members(objects.len());
        let members = objects
            .iter()
            .map(|object| judge.member(object, &budget))
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| error.to_string())?;
        let findings = reference.node_selector.as_ref().map_or_else(Vec::new, |selector| {
            let owned: HashSet<&str> = members.iter().flat_map(|it| &it.assessment.nodes).map(String::as_str).collect();
            rules::stray_nodes(selector, &owned, judge.related)
        });
        let (kind, namespace) = (judge.kind.name.into(), namespace.into());
        Ok(Self { kind, namespace, rule: judge.kind.rule, members, findings, note: String::new() })
    }

    /// For a kind that the cluster does not serve.
    pub fn empty(kind: &str, namespace: &str) -> Self {
        let (kind, namespace) = (kind.into(), namespace.into());
        Self { kind, namespace, rule: &Rule::ANY, members: Vec::new(), findings: Vec::new(), note: String::new() }
    }
}

#[cfg(test)]
impl rules::testing::FakeCache {
    pub fn view(&self, reference: &Reference, criteria: &rules::Criteria, now: k8s_openapi::jiff::Timestamp) -> View {
        self.try_view(reference, criteria, now).unwrap()
    }

    pub fn try_view(
        &self,
        reference: &Reference,
        criteria: &rules::Criteria,
        now: k8s_openapi::jiff::Timestamp,
    ) -> Result<View, String> {
        let (group, name) = self.0.first().map_or(("", "Widget"), |(group, kind, _)| (group, kind));
        let judge = Judge { kind: &rules::RuleSet::default().kind(group, name), criteria, related: self, now };
        View::of(&judge, reference, "", &self.of_kind(name).collect::<Vec<_>>())
    }
}
