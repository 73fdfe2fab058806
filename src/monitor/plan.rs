//! A monitor's spec that has been checked and compiled.

use std::sync::Arc;

use k8s_openapi::jiff::SignedDuration;

use crate::{
    api::{self, Baseline, IfSuperseded, MemberKind, Reference, RolloutMonitorSpec, RolloutWatchSpec, Scope, Selector},
    run::{InvalidSpec, Membership, PlannedReference, Selection},
    tracker::Role,
};

const DEFAULT_KINDS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

pub struct MonitorPlan {
    pub kinds: Vec<Arc<KindPlan>>,
    pub retention: Retention,
}

pub struct KindPlan {
    /// This is like `deployments.apps`.
    pub resource: Arc<str>,
    /// This matches every object of the kind, so that a new label cannot pass for a new workload.
    pub all: PlannedReference,
    pub selector: Selector,
    /// The spec of a watch, but for its target.
    template: RolloutWatchSpec,
}

/// Which finished watches of a workload are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub limit: usize,
    pub max_age: Option<SignedDuration>,
}

impl MonitorPlan {
    pub fn new(spec: &RolloutMonitorSpec) -> Result<Self, InvalidSpec> {
        api::validate_monitor(spec)?;
        let defaults = DEFAULT_KINDS.map(|kind| MemberKind::new("apps/v1", kind));
        let given = if spec.kinds.is_empty() {
            &defaults[..]
        } else {
            &spec.kinds
        };
        let mut kinds: Vec<Arc<KindPlan>> = Vec::new();
        for (index, kind) in given.iter().enumerate() {
            let kind = KindPlan::new(spec, kind, format!("spec.kinds[{index}]"))?;
            if kinds.iter().all(|earlier| earlier.resource != kind.resource) {
                kinds.push(Arc::new(kind));
            }
        }
        Ok(Self {
            kinds,
            retention: Retention {
                limit: spec.history_limit.try_into().unwrap_or_default(),
                max_age: spec.max_age.length().ok().filter(SignedDuration::is_positive),
            },
        })
    }
}

impl KindPlan {
    fn new(spec: &RolloutMonitorSpec, kind: &MemberKind, field: String) -> Result<Self, InvalidSpec> {
        api::validate_member_kind(kind, &field)?;
        let reference = Reference {
            api_version: kind.api_version.clone(),
            kind: kind.kind.clone(),
            resource: kind.resource.clone(),
            scope: Some(Scope::Namespaced),
            selector: Some(Box::default()),
            ..Reference::default()
        };
        let resource = resource_of(&reference);
        if resource == "secrets" {
            return Err(InvalidSpec::Secrets { field });
        }
        if reference.group() == "rolloutwatch.io" || ["events", "events.events.k8s.io"].contains(&resource.as_str()) {
            return Err(InvalidSpec::NotMonitorable { field, resource });
        }
        let mut all = PlannedReference::new(Role::Target, &reference, None)?;
        all.membership = Some(Box::new(Membership {
            field,
            selection: Some(Selection::Labels),
            ..Membership::default()
        }));
        Ok(Self {
            resource: resource.into(),
            all,
            selector: spec.selector.clone().unwrap_or_default(),
            template: RolloutWatchSpec {
                baseline: Baseline::None,
                if_superseded: IfSuperseded::Fail,
                timeout: spec.watch.timeout.clone(),
                stable_for: spec.watch.stable_for.clone(),
                failure_grace_period: spec.watch.failure_grace_period.clone(),
                if_unverified: spec.watch.if_unverified,
                ..RolloutWatchSpec::new(Reference::default())
            },
        })
    }

    /// Returns the spec of a watch on one workload. `kind` is as the cluster spells it.
    pub fn watch_spec(&self, kind: &str, name: &str) -> RolloutWatchSpec {
        let mut target = Reference {
            api_version: self.all.reference.api_version.clone(),
            kind: Some(kind.into()),
            name: Some(name.into()),
            ..Reference::default()
        };
        // The admission policy cannot work out an irregular plural.
        let plural = self.all.reference.checked_resource();
        if target.checked_resource() != plural {
            target.kind = None;
            target.resource = Some(plural);
        }
        RolloutWatchSpec {
            target,
            ..self.template.clone()
        }
    }
}

/// Returns the name of a reference's kind that no version or spelling changes, such as `deployments.apps`.
pub fn resource_of(reference: &Reference) -> String {
    match reference.group() {
        "" => reference.checked_resource(),
        group => format!("{}.{group}", reference.checked_resource()),
    }
}
