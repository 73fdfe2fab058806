//! A rule set decides which rule judges each kind.

use std::sync::Arc;

use super::{
    assessment::Assessment,
    catalog::{Catalog, CatalogEntry},
    kinds::rule_for,
    rule::Rule,
    subject::Subject,
};

/// A kind is judged by its built-in code if it has any, else by its catalog entry, and else by the conventions.
#[derive(Clone, Default)]
pub struct RuleSet {
    catalog: Catalog,
}

/// This pairs a kind, as the cluster spells it, with the way that it is judged.
#[derive(Clone)]
pub struct Kind<'a> {
    pub name: &'a str,
    pub rule: &'static Rule,
    entry: Option<Arc<CatalogEntry>>,
}

impl RuleSet {
    pub fn kind<'a>(&self, group: &str, name: &'a str) -> Kind<'a> {
        let rule = rule_for(group, name);
        let entry = if rule.is_generic() {
            self.catalog.entry(group, name)
        } else {
            None
        };
        Kind { name, rule, entry }
    }
}

impl Kind<'_> {
    pub fn assess(&self, subject: &Subject<'_>) -> Assessment {
        match &self.entry {
            Some(entry) => entry.assess(subject),
            None => (self.rule.assess)(subject),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::RuleSet;
    use crate::rules::{
        Criteria, Verdict,
        testing::{FakeCache, NOW, object},
    };

    #[test]
    fn a_rule_set_judges_its_own_kinds_but_cannot_override_built_in_code() {
        let entry = json!({"kinds": ["Widget.example.com", "Deployment.apps"], "stable": ["status.mood=Fine"]});
        let custom = RuleSet {
            catalog: serde_json::from_value(json!([entry])).unwrap(),
        };
        let verdict = |rules: &RuleSet, api_version, kind| {
            let cache = FakeCache::new(&[object(api_version, kind, "a", "", json!({"status": {"mood": "Fine"}}))]);
            cache.judge(rules, &Criteria::default(), NOW).assessment.verdict
        };
        assert_eq!(
            verdict(&RuleSet::default(), "example.com/v1", "Widget"),
            Verdict::Unknown
        );
        assert_eq!(verdict(&custom, "example.com/v1", "Widget"), Verdict::Stable);
        assert_eq!(verdict(&custom, "apps/v1", "Deployment"), Verdict::Progressing);
    }
}
