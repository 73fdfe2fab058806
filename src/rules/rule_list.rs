//! A rule list holds the rules of one source, such as the cluster. No two of them are for the same kind.

use std::{collections::HashMap, sync::Arc};

use super::{
    custom::{CustomRule, RuleError, RuleSource},
    kind_name::KindName,
    object::Object,
};
use crate::{api::RolloutRuleSpec, json::Json};

pub const MAX_RULES: usize = 1000;

#[derive(Clone, Default)]
pub struct RuleList {
    rules: Vec<Arc<CustomRule>>,
    by_kind: HashMap<String, Arc<CustomRule>>,
    /// These are the names of the rules that were refused, by each kind that they name.
    refused: HashMap<String, Arc<str>>,
}

/// Compiles the RolloutRules of a cluster, each only once for as long as its spec stays the same.
#[derive(Default)]
pub struct RuleCompiler(HashMap<(Arc<str>, Box<str>), Compiled>);

type Compiled = Result<Arc<CustomRule>, RuleError>;

/// Each RolloutRule of the cluster has a cause why it is not used, unless it is.
pub type RuleOutcome<'a> = (&'a Object, Option<RuleError>);

impl RuleCompiler {
    /// Takes the rules oldest first. One that is refused has no effect on the others.
    pub fn review<'a>(&mut self, objects: impl Iterator<Item = &'a Object>) -> (RuleList, Vec<RuleOutcome<'a>>) {
        let mut objects: Vec<&Object> = objects.collect();
        objects.sort_by_key(|object| (object.created, &object.name));
        let mut known = std::mem::take(&mut self.0);
        let mut list = RuleList::default();
        let mut outcomes = Vec::new();
        for object in objects {
            let key = (object.name.clone(), object.revision.clone());
            let compiled = known.remove(&key).unwrap_or_else(|| compile(object));
            self.0.insert(key, compiled.clone());
            let error = compiled.and_then(|rule| list.insert(rule)).err();
            if error.is_some() {
                list.note_refused(object);
            }
            outcomes.push((object, error));
        }
        (list, outcomes)
    }
}

fn compile(object: &Object) -> Compiled {
    let spec = serde_json::from_value(object.json().at("spec").clone());
    let spec = spec.map_err(|error| RuleError::Undecodable(error.to_string()))?;
    CustomRule::compile(RuleSource::Cluster, &object.name, spec).map(Arc::new)
}

impl RuleList {
    pub fn add(&mut self, source: RuleSource, name: &str, spec: RolloutRuleSpec) -> Result<(), RuleError> {
        self.insert(Arc::new(CustomRule::compile(source, name, spec)?))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|rule| rule.name.as_str())
    }

    pub fn find(&self, name: KindName<'_>) -> Option<Arc<CustomRule>> {
        look_up(&self.by_kind, name).cloned()
    }

    /// Returns the name of a rule that was meant for the kind, if it was refused and no other has taken its place.
    pub fn refused_for(&self, name: KindName<'_>) -> Option<&str> {
        if look_up(&self.by_kind, name).is_some() {
            return None;
        }
        look_up(&self.refused, name).map(AsRef::as_ref)
    }

    fn insert(&mut self, rule: Arc<CustomRule>) -> Result<(), RuleError> {
        if self.rules.len() >= MAX_RULES {
            return Err(RuleError::TooMany { limit: MAX_RULES });
        }
        for (index, kind) in rule.kinds().enumerate() {
            if let Some(other) = self.by_kind.get(&key(kind)) {
                return Err(RuleError::Conflict {
                    index,
                    kind: kind.to_string(),
                    other: other.name.clone(),
                });
            }
        }
        self.by_kind.extend(rule.kinds().map(|kind| (key(kind), rule.clone())));
        self.rules.push(rule);
        Ok(())
    }

    fn note_refused(&mut self, object: &Object) {
        for kind in object.json().list("spec.kinds").iter().filter_map(|kind| kind.as_str()) {
            self.refused.insert(key(KindName::parse(kind)), object.name.clone());
        }
    }
}

fn key(name: KindName<'_>) -> String {
    name.to_string().to_lowercase()
}

/// An entry for the exact kind goes before one for its group.
fn look_up<'a, T>(by_kind: &'a HashMap<String, T>, name: KindName<'_>) -> Option<&'a T> {
    if by_kind.is_empty() {
        return None;
    }
    by_kind
        .get(&key(name))
        .or_else(|| by_kind.get(&key(name.whole_group())))
}
