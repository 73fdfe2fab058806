//! All members of one reference, judged at one moment.

use std::collections::HashSet;

use super::{Finding, Judge, Member, Object, Rule, cel::Budget, kinds};
use crate::api::Reference;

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
        let members = objects.iter().map(|object| judge.member(object, &budget)).collect::<Result<Vec<_>, _>>()?;
        let findings = reference.node_selector.as_ref().map_or_else(Vec::new, |selector| {
            let owned: HashSet<&str> = members.iter().flat_map(|it| &it.assessment.nodes).map(String::as_str).collect();
            kinds::stray_nodes(selector, &owned, judge.world)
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
