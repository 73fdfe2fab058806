//! A rule set decides which rule judges each kind.

use std::{borrow::Cow, sync::Arc};

use k8s_openapi::jiff::SignedDuration;

use super::{
    assessment::Assessment,
    catalog,
    criteria::Criteria,
    custom::{self, CustomRule},
    kind_name::KindName,
    kinds::rule_for,
    rule::Rule,
    rule_list::RuleList,
    subject::Subject,
};

/// A kind is judged by its built-in code if it has any. Otherwise the first of these that has a rule for it decides: the
/// user's own rules, the cluster's, and the catalog. The conventions judge the rest.
#[derive(Clone, Default)]
pub struct RuleSet {
    pub local: Arc<RuleList>,
    pub cluster: Arc<RuleList>,
}

/// This is how one kind is judged.
#[derive(Clone)]
pub struct KindRules {
    pub built_in: &'static Rule,
    pub custom: Option<Arc<CustomRule>>,
}

impl RuleSet {
    pub fn kind(&self, name: KindName<'_>) -> KindRules {
        let built_in = rule_for(name.group, name.kind);
        let custom = if built_in.is_generic() {
            let given = self.local.find(name).or_else(|| self.cluster.find(name));
            given.or_else(|| catalog::find(name))
        } else {
            None
        };
        KindRules { built_in, custom }
    }
}

impl KindRules {
    pub const CONVENTIONS: Self = Self {
        built_in: &Rule::ANY,
        custom: None,
    };

    pub fn assess(&self, subject: &Subject<'_>) -> Assessment {
        match &self.custom {
            Some(rule) => custom::assess(rule, subject),
            None => (self.built_in.assess)(subject),
        }
    }

    /// Names what says whether an object is stable, as `check` prints it.
    pub fn label(&self, criteria: &Criteria) -> String {
        match &self.custom {
            _ if criteria.defines_stable() => "own-test".into(),
            Some(rule) => rule.to_string(),
            None if self.built_in.is_generic() => "conventions".into(),
            None => "built-in".into(),
        }
    }

    /// Returns whether only the conventions judge the kind.
    pub fn has_no_rule(&self) -> bool {
        self.built_in.is_generic() && self.custom.is_none()
    }

    /// This changes whenever the rule does.
    pub fn version(&self) -> &str {
        self.custom.as_ref().map_or("", |rule| &rule.hash)
    }

    /// Returns whether objects of the kind are judged together with the workloads that they own.
    pub fn follows_owned(&self) -> bool {
        self.built_in.is_generic() && !self.custom.as_ref().is_some_and(|rule| rule.owns_nothing())
    }

    /// Returns the kinds that the rule's `owns` adds.
    pub fn owns(&self) -> impl Iterator<Item = KindName<'_>> {
        let kinds = self.custom.iter().flat_map(|rule| &rule.spec.owns);
        kinds.map(|kind| KindName::parse(kind))
    }

    pub fn awaited_start(&self) -> Cow<'static, str> {
        let by_custom_rule = self.custom.as_deref().and_then(custom::awaited_start);
        by_custom_rule.map_or(self.built_in.awaits.into(), Cow::Owned)
    }

    pub fn stable_for(&self) -> SignedDuration {
        self.custom
            .as_ref()
            .map_or(self.built_in.stable_for, |rule| rule.stable_for)
    }

    pub fn ignores_scaling(&self) -> bool {
        let starts = self.custom.as_ref().and_then(|rule| rule.spec.starts.as_ref());
        starts.is_some_and(|starts| starts.ignore_scaling)
    }
}

/// Returns the API groups that are known to have a kind of this name, those with built-in code first.
pub fn groups_with_kind(kind: &str) -> Vec<&'static str> {
    let built_in = super::kinds::RULES
        .iter()
        .map(|rule| KindName::new(rule.group, rule.kind));
    let known = built_in.chain(catalog::kinds().map(KindName::parse));
    let alike = known.filter(|known| known.kind.eq_ignore_ascii_case(kind));
    alike.map(|known| known.group).collect()
}
