//! This module checks a RolloutRule's spec, and compiles its expressions.

use std::fmt;

use k8s_openapi::jiff::SignedDuration;

use super::check::CompiledCheck;
use crate::{
    api::{self, Check, RolloutRuleSpec, SpecError},
    hash,
    rules::{
        cel::{CompileError, Expression},
        kind_name::KindName,
        kinds::rule_for,
    },
};

/// These are the kinds of the core group that have no built-in code.
const GENERIC_CORE_KINDS: [KindName<'static>; 2] =
    [KindName::new("", "Namespace"), KindName::new("", "PersistentVolume")];

pub struct CustomRule {
    pub source: RuleSource,
    pub name: String,
    /// This changes with the spec.
    pub hash: String,
    pub spec: RolloutRuleSpec,
    pub stable_for: SignedDuration,
    pub(super) stable: Vec<CompiledCheck>,
    pub(super) waiting: Vec<CompiledCheck>,
    pub(super) failing: Vec<CompiledCheck>,
    pub(super) reconciling: Vec<CompiledCheck>,
    pub(super) stable_items: Vec<CompiledCheck>,
    pub(super) starts_when: Vec<CompiledCheck>,
    pub(super) statusless_when: Option<CompiledCheck>,
    pub(super) revision_when: Option<CompiledCheck>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleSource {
    /// The rule came with `--rules`, or through the library.
    Local,
    Cluster,
    Catalog,
}

/// Why a rule is not used. Each variant names the field, if the fault lies in one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    /// The text is the decoder's.
    #[error("spec: {0}")]
    Undecodable(String),
    #[error(transparent)]
    Field(#[from] SpecError),
    #[error("{field}: {cause}")]
    Expression { field: String, cause: CompileError },
    #[error("spec.kinds[{index}]: {kind} has built-in code, which a rule cannot override")]
    BuiltIn { index: usize, kind: String },
    #[error("spec.kinds[{index}]: {kind} lacks its API group; write it like {kind}.example.com")]
    NoGroup { index: usize, kind: String },
    #[error("spec.kinds[{index}]: the earlier rule {other} is for {kind} too; keep that kind in only one of them")]
    Conflict { index: usize, kind: String, other: String },
    #[error("there are more rules than the limit of {limit}")]
    TooMany { limit: usize },
}

impl CustomRule {
    pub fn compile(source: RuleSource, name: &str, spec: RolloutRuleSpec) -> Result<Self, RuleError> {
        api::validate_rule(&spec)?;
        check_kinds(&spec)?;
        let stable_items = spec.each.as_ref().map_or(&[][..], |each| &each.stable);
        let starts_when = spec.starts.as_ref().map_or(&[][..], |starts| &starts.when);
        let statusless_when = spec.statusless.as_ref().and_then(|statusless| statusless.when.as_ref());
        let revision_when = spec.revision.as_ref().and_then(|revision| revision.when.as_ref());
        let compile_optional =
            |check: Option<&Check>, field: &str| check.map(|check| compile_check(check, field.into())).transpose();
        Ok(Self {
            source,
            name: name.into(),
            hash: hash::of_json(&serde_json::to_value(&spec).unwrap_or_default()),
            stable_for: spec
                .stable_for
                .as_ref()
                .and_then(|length| length.parse().ok())
                .unwrap_or_default(),
            stable: compile_checks(&spec.stable, "spec.stable")?,
            waiting: compile_checks(&spec.waiting, "spec.waiting")?,
            failing: compile_checks(&spec.failing, "spec.failing")?,
            reconciling: compile_checks(&spec.reconciling, "spec.reconciling")?,
            stable_items: compile_checks(stable_items, "spec.each.stable")?,
            starts_when: compile_checks(starts_when, "spec.starts.when")?,
            statusless_when: compile_optional(statusless_when, "spec.statusless.when")?,
            revision_when: compile_optional(revision_when, "spec.revision.when")?,
            spec,
        })
    }

    pub fn kinds(&self) -> impl Iterator<Item = KindName<'_>> {
        self.spec.kinds.iter().map(|kind| KindName::parse(kind))
    }

    /// The catalog's kinds that never report are configuration, for which no operator runs pods.
    pub fn owns_nothing(&self) -> bool {
        self.source == RuleSource::Catalog && self.spec.statusless.is_some() && self.statusless_when.is_none()
    }
}

/// A rule is displayed as "cluster/webapps".
impl fmt::Display for CustomRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match self.source {
            RuleSource::Local => "local",
            RuleSource::Cluster => "cluster",
            RuleSource::Catalog => "catalog",
        };
        write!(f, "{source}/{}", self.name)
    }
}

fn check_kinds(spec: &RolloutRuleSpec) -> Result<(), RuleError> {
    for (index, text) in spec.kinds.iter().enumerate() {
        let name = KindName::parse(text);
        let kind = text.clone();
        if !rule_for(name.group, name.kind).is_generic() {
            return Err(RuleError::BuiltIn { index, kind });
        }
        if name.group.is_empty() && !GENERIC_CORE_KINDS.contains(&name) {
            return Err(RuleError::NoGroup { index, kind });
        }
    }
    Ok(())
}

fn compile_checks(checks: &[Check], field: &str) -> Result<Vec<CompiledCheck>, RuleError> {
    let compile = |(index, check)| compile_check(check, format!("{field}[{index}]"));
    checks.iter().enumerate().map(compile).collect()
}

fn compile_check(check: &Check, field: String) -> Result<CompiledCheck, RuleError> {
    api::validate_check(check, &field)?;
    match check.cel.as_deref().map(Expression::shared).transpose() {
        Ok(expression) => Ok(CompiledCheck::new(check, expression, field)),
        Err(cause) => Err(RuleError::Expression {
            field: format!("{field}.cel"),
            cause,
        }),
    }
}
