//! A spec that has been checked and compiled.

use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use crate::{
    api::{self, Baseline, GoDuration, IfSuperseded, IfUnchanged, IfUnverified, Reference, RolloutWatchSpec},
    hash,
    rules::Criteria,
};

pub struct Plan {
    /// The target, then `requires`. Never empty.
    pub references: Box<[(Reference, Criteria)]>,
    pub hash: String,
    pub baseline: Baseline,
    pub expects: bool,
    pub timeout: Option<SignedDuration>,
    pub start_timeout: Option<SignedDuration>,
    pub stable_for: Option<SignedDuration>,
    pub grace_period: SignedDuration,
    pub if_unchanged: IfUnchanged,
    pub if_superseded: IfSuperseded,
    pub if_unverified: IfUnverified,
    pub dialect: Dialect,
}

/// How advice spells a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Fields,
    Flags,
}

impl Plan {
    /// The error names the field.
    pub fn new(spec: &RolloutWatchSpec, dialect: Dialect) -> Result<Self, String> {
        api::validate(spec).map_err(|error| error.to_string())?;
        let references = spec.references().enumerate().map(|(index, reference)| {
            let expect = spec.expect.as_deref().filter(|_| index == 0);
            let criteria = Criteria::compile(reference, expect).map_err(|error| {
                format!("{}: {}", error.field.path(&RolloutWatchSpec::reference_field(index)), error.problem)
            })?;
            Ok((Reference { expressions: None, condition: None, ..reference.clone() }, criteria))
        });
        let length = |duration: Option<&GoDuration>| duration.map(GoDuration::length).transpose();
        Ok(Self {
            references: references.collect::<Result<_, String>>()?,
            hash: run_hash(spec),
            baseline: spec.baseline,
            expects: spec.expect.is_some(),
            timeout: length(Some(&spec.timeout))?.filter(SignedDuration::is_positive),
            start_timeout: length(spec.start_timeout.as_ref())?.filter(SignedDuration::is_positive),
            stable_for: length(spec.stable_for.as_ref())?,
            grace_period: spec.failure_grace_period.length()?,
            if_unchanged: spec.if_unchanged,
            if_superseded: spec.if_superseded,
            if_unverified: spec.if_unverified,
            dialect,
        })
    }

    pub fn target(&self) -> &Reference {
        &self.references[0].0
    }

    /// "baseline: None", or "--baseline None".
    pub fn setting(&self, field: &str, value: &str) -> String {
        let setting = match self.dialect {
            Dialect::Fields if value.is_empty() => field.into(),
            Dialect::Fields => format!("{field}: {value}"),
            Dialect::Flags => {
                let kebab = |c: char| if c.is_uppercase() { format!("-{}", c.to_lowercase()) } else { c.to_string() };
                format!("--{} {value}", field.chars().map(kebab).collect::<String>())
            }
        };
        setting.trim_end().into()
    }
}

/// Tells one run of a watch from the next. Fields at their default are left out, so that a later release can add one
/// without ending the runs in flight.
pub fn run_hash(spec: &RolloutWatchSpec) -> String {
    let defaults = serde_json::to_value(RolloutWatchSpec::new(Reference::default())).unwrap_or_default();
    let mut fields = serde_json::to_value(spec).unwrap_or_default();
    if let Value::Object(fields) = &mut fields {
        let adjustable = ["timeout", "startTimeout", "ttlSecondsAfterFinished"];
        fields.retain(|field, value| defaults[field] != *value && !adjustable.contains(&field.as_str()));
    }
    hash::of_json(&fields)
}
