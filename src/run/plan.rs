//! A spec that has been checked and compiled.

use std::sync::Arc;

use k8s_openapi::jiff::SignedDuration;
use serde::Serialize;
use serde_json::Value;

use super::membership::{Membership, ReleasePlan};
use crate::{
    api::{
        self, Baseline, Expect, GoDuration, IfSuperseded, IfUnchanged, IfUnverified, Reference, RolloutWatchSpec,
        SpecError,
    },
    hash,
    rules::{Criteria, ExpressionError, ExpressionProblem},
    tracker::Role,
};

pub const MAX_MEMBERS: usize = 1000;

pub struct Plan {
    /// The order is that of the stored record, and is also the order in which messages name references.
    pub references: Box<[PlannedReference]>,
    pub hash: String,
    pub baseline: Baseline,
    pub has_expect: bool,
    pub timeout: Option<SignedDuration>,
    pub start_timeout: Option<SignedDuration>,
    pub stable_for: Option<SignedDuration>,
    pub grace_period: SignedDuration,
    pub if_unchanged: IfUnchanged,
    pub if_superseded: IfSuperseded,
    pub if_unverified: IfUnverified,
    pub hint_style: HintStyle,
    pub release: Option<Box<ReleasePlan>>,
}

pub struct PlannedReference {
    pub role: Role,
    /// Its `condition` and `expressions` have moved to `criteria`.
    pub reference: Reference,
    pub criteria: Arc<Criteria>,
    /// Each reference of a release has this.
    pub membership: Option<Box<Membership>>,
}

/// How advice spells a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HintStyle {
    Fields,
    Flags,
}

/// Why a spec can never work. Each variant names the field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSpec {
    /// The text is the decoder's, and begins with the field's path.
    #[error("spec.{0}")]
    Undecodable(String),
    #[error(transparent)]
    Field(#[from] SpecError),
    #[error("{field}: {problem}")]
    Expression { field: String, problem: ExpressionProblem },
    #[error("{field}: the controller never reads Secrets")]
    Secrets { field: String },
    #[error("{field}: {plural} cannot be watched")]
    NotWatchable { field: String, plural: String },
    #[error("{field}.kind: the plural of {kind} is irregular; write resource: {plural} instead of kind")]
    IrregularPlural {
        field: String,
        kind: String,
        plural: String,
    },
    #[error("{field}.scope: {kind} is namespaced; remove scope")]
    Namespaced { field: String, kind: String },
    #[error("{field}.scope: {kind} is cluster-scoped; write scope: Cluster, and no namespace")]
    ClusterScoped { field: String, kind: String },
    #[error("{field}: {kind} is cluster-scoped, and a ReleaseWatch or a RolloutMonitor reads only its own namespace")]
    ClusterScopedMember { field: String, kind: String },
    #[error("{field}: {resource} cannot be monitored, because each watch would bring on another")]
    NotMonitorable { field: String, resource: String },
    #[error("the release has {count} members, and the limit is {MAX_MEMBERS}")]
    TooManyMembers { count: usize },
    #[error("the release has no members")]
    NoMembers,
    #[error("a release takes no {0}")]
    NotForRelease(&'static str),
}

impl InvalidSpec {
    pub fn expression(role: Role, error: ExpressionError) -> Self {
        Self::Expression {
            field: error.field.path(&field_of(role)),
            problem: error.problem,
        }
    }
}

impl Plan {
    pub fn new(spec: &RolloutWatchSpec, hint_style: HintStyle) -> Result<Self, InvalidSpec> {
        api::validate(spec)?;
        let mut references = vec![PlannedReference::new(
            Role::Target,
            &spec.target,
            spec.expect.as_deref(),
        )?];
        for (index, required) in (0..).zip(&spec.requires) {
            references.push(PlannedReference::new(Role::Required(index), required, None)?);
        }
        Ok(Self {
            hash: run_hash(spec),
            ..Self::with_references(references, spec, hint_style)
        })
    }

    /// The spec gives only the settings, and must be valid.
    pub fn with_references(references: Vec<PlannedReference>, spec: &RolloutWatchSpec, hint_style: HintStyle) -> Self {
        Self {
            references: references.into(),
            hash: String::new(),
            baseline: spec.baseline,
            has_expect: spec.expect.is_some(),
            timeout: Some(length(&spec.timeout)).filter(SignedDuration::is_positive),
            start_timeout: spec
                .start_timeout
                .as_ref()
                .map(length)
                .filter(SignedDuration::is_positive),
            stable_for: spec.stable_for.as_ref().map(length),
            grace_period: length(&spec.failure_grace_period),
            if_unchanged: spec.if_unchanged,
            if_superseded: spec.if_superseded,
            if_unverified: spec.if_unverified,
            hint_style,
            release: None,
        }
    }

    pub fn targets(&self) -> impl Iterator<Item = &PlannedReference> {
        self.references.iter().filter(|planned| planned.is_target())
    }

    /// Spells a setting for advice, as `baseline: None` or as `--baseline None`.
    pub fn setting(&self, field: &str, value: &str) -> String {
        let setting = match self.hint_style {
            HintStyle::Fields if value.is_empty() => field.into(),
            HintStyle::Fields => format!("{field}: {value}"),
            HintStyle::Flags => {
                let kebab = |c: char| {
                    if c.is_uppercase() {
                        format!("-{}", c.to_lowercase())
                    } else {
                        c.to_string()
                    }
                };
                format!("--{} {value}", field.chars().map(kebab).collect::<String>())
            }
        };
        setting.trim_end().into()
    }
}

impl PlannedReference {
    pub fn new(role: Role, reference: &Reference, expect: Option<&Expect>) -> Result<Self, InvalidSpec> {
        let criteria = Criteria::compile(reference, expect).map_err(|error| InvalidSpec::expression(role, error))?;
        Ok(Self {
            role,
            reference: Reference {
                expressions: None,
                condition: None,
                ..reference.clone()
            },
            criteria: Arc::new(criteria),
            membership: None,
        })
    }

    pub fn is_target(&self) -> bool {
        self.role == Role::Target
    }

    /// Where the reference stands in the spec.
    pub fn field(&self) -> String {
        let membership = self.membership.as_ref();
        membership.map_or_else(|| field_of(self.role), |membership| membership.field.clone())
    }
}

/// This rounds up to microseconds, which is as precisely as a status stores a deadline.
fn length(duration: &GoDuration) -> SignedDuration {
    // Validation has refused every duration that does not parse.
    let nanoseconds = duration.parse().unwrap_or_default().as_nanos();
    SignedDuration::from_micros(((nanoseconds + 999) / 1000) as i64)
}

fn field_of(role: Role) -> String {
    match role {
        Role::Target => "spec.target".into(),
        Role::Required(index) => format!("spec.requires[{index}]"),
    }
}

/// Tells one run of a watch from the next. Fields at their default are left out, so that a later release can add one
/// without ending the runs in flight.
pub fn run_hash(spec: &RolloutWatchSpec) -> String {
    hash_without_defaults(spec, &RolloutWatchSpec::new(Reference::default()))
}

pub fn hash_without_defaults<T: Serialize>(spec: &T, defaults: &T) -> String {
    let defaults = serde_json::to_value(defaults).unwrap_or_default();
    let mut fields = serde_json::to_value(spec).unwrap_or_default();
    if let Value::Object(fields) = &mut fields {
        let adjustable = ["timeout", "startTimeout", "ttlSecondsAfterFinished"];
        fields.retain(|field, value| defaults[field] != *value && !adjustable.contains(&field.as_str()));
    }
    hash::of_json(&fields)
}
