//! A view without its members, which it can borrow only once they have been updated.

use crate::{
    rules::{self, Finding, Freshness, KindRules},
    run::{ChangedMembers, Coverage, Members, Observation, Omission, PlannedReference, Unavailable, View, Warnings},
};

pub struct ViewParts {
    pub kind: String,
    pub namespace: String,
    pub rule: KindRules,
    pub rests_on_owned: bool,
    pub has_status_subresource: bool,
    pub coverage: Coverage,
    pub changed: ChangedMembers,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    pub similar_name: Option<String>,
    pub warnings: Warnings,
    pub unavailable: Option<Unavailable>,
}

impl ViewParts {
    pub fn empty(planned: &PlannedReference, home: &str, coverage: Coverage) -> Self {
        Self {
            kind: planned.reference.type_name().into(),
            namespace: planned.reference.namespace.as_deref().unwrap_or(home).into(),
            rule: KindRules::CONVENTIONS,
            rests_on_owned: false,
            has_status_subresource: true,
            coverage,
            changed: ChangedMembers::All,
            findings: Vec::new(),
            omissions: Vec::new(),
            similar_name: None,
            warnings: Warnings::NotNeeded,
            unavailable: None,
        }
    }

    /// Returns an empty view if the run can go on without the reference's objects, and otherwise the cause.
    pub fn despite(
        cause: Unavailable,
        planned: &PlannedReference,
        home: &str,
        is_kind_served: bool,
    ) -> Result<Self, Unavailable> {
        let is_by_name = planned.membership.as_ref().is_some_and(|members| members.is_by_name());
        let built_in = rules::rule_for(planned.reference.group(), planned.reference.type_name());
        match &cause {
            Unavailable::KindNotFound { .. } if is_by_name => {
                Ok(Self::empty(planned, home, Coverage::NotServed(Box::new(cause))))
            }
            Unavailable::KindNotFound { .. } => Ok(Self {
                unavailable: Some(cause),
                ..Self::empty(planned, home, Coverage::Read)
            }),
            // A release needs no rights outside its namespaces, and none to a kind that has nothing to report.
            Unavailable::Forbidden { namespace, .. }
                if is_by_name
                    && is_kind_served
                    && (namespace.is_empty() || built_in.freshness == Freshness::Stored) =>
            {
                Ok(Self {
                    namespace: namespace.clone(),
                    rule: KindRules { built_in, custom: None },
                    ..Self::empty(planned, home, Coverage::Forbidden)
                })
            }
            _ => Err(cause),
        }
    }

    pub fn into_observation(self, members: &Members) -> Observation<'_> {
        let view = View {
            kind: self.kind,
            namespace: self.namespace,
            rule: self.rule,
            rests_on_owned: self.rests_on_owned,
            has_status_subresource: self.has_status_subresource,
            coverage: self.coverage,
            members,
            changed: self.changed,
            findings: self.findings,
            omissions: self.omissions,
            similar_name: self.similar_name,
            warnings: self.warnings,
        };
        match self.unavailable {
            None => Observation::Complete(view),
            Some(cause) => Observation::Partial(view, cause),
        }
    }
}
