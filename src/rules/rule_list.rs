//! A rule list holds the rules of one source, such as the cluster. No two of them are for the same kind.

use std::sync::Arc;

use super::{
    custom::{CustomRule, RuleError, RuleSource},
    kind_name::KindName,
    object::Object,
};
use crate::{api::RolloutRuleSpec, json::Json};

pub const MAX_RULES: usize = 1000;

#[derive(Clone, Default)]
pub struct RuleList(Vec<Arc<CustomRule>>);

/// Each RolloutRule of the cluster is in use, or has a cause why it is not.
pub type RuleOutcome<'a> = (&'a Object, Result<Arc<CustomRule>, RuleError>);

impl RuleList {
    /// Takes the RolloutRules of a cluster, oldest first. One that is refused has no effect on the others.
    pub fn of_cluster<'a>(objects: impl Iterator<Item = &'a Object>) -> (Self, Vec<RuleOutcome<'a>>) {
        let mut objects: Vec<&Object> = objects.collect();
        objects.sort_by_key(|object| (object.created, &object.name));
        let mut list = Self::default();
        let mut outcomes = Vec::new();
        for object in objects {
            let outcome = serde_json::from_value(object.json().at("spec").clone())
                .map_err(|error| RuleError::Undecodable(error.to_string()))
                .and_then(|spec| list.add(RuleSource::Cluster, &object.name, spec));
            outcomes.push((object, outcome));
        }
        (list, outcomes)
    }

    pub fn add(&mut self, source: RuleSource, name: &str, spec: RolloutRuleSpec) -> Result<Arc<CustomRule>, RuleError> {
        if self.0.len() >= MAX_RULES {
            return Err(RuleError::TooMany { limit: MAX_RULES });
        }
        let rule = Arc::new(CustomRule::compile(source, name, spec)?);
        for (index, kind) in rule.kinds().enumerate() {
            if let Some(other) = self.naming(kind) {
                return Err(RuleError::Conflict {
                    index,
                    kind: kind.to_string(),
                    other: other.name.clone(),
                });
            }
        }
        self.0.push(rule.clone());
        Ok(rule)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|rule| rule.name.as_str())
    }

    /// A rule for the exact kind goes before one for its group.
    pub fn find(&self, name: KindName<'_>) -> Option<Arc<CustomRule>> {
        self.naming(name).or_else(|| self.naming(name.whole_group())).cloned()
    }

    fn naming(&self, name: KindName<'_>) -> Option<&Arc<CustomRule>> {
        self.0.iter().find(|rule| rule.kinds().any(|kind| kind == name))
    }
}
