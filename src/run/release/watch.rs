//! The plan of a ReleaseWatch.

use super::scope::{Chosen, ReleaseScope, ReleaseSettings, STABLE_FOR_WITHOUT_COMMAND};
use crate::{
    api::{
        self, Baseline, Expect, MemberSelection, Reference, ReleaseBaseline, ReleaseWatchSpec, RolloutWatchSpec, Scope,
    },
    run::plan::{HintStyle, InvalidSpec, Plan, hash_without_defaults},
};

impl Plan {
    pub fn of_release_watch(spec: &ReleaseWatchSpec, namespace: &str) -> Result<Self, InvalidSpec> {
        api::validate_release(spec)?;
        let members = &spec.members;
        let (name, chosen) = match (&members.helm_release, members.selector.clone()) {
            (Some(name), _) => (name.clone(), Chosen::HelmMarks(name.clone())),
            (None, selector) => (String::new(), Chosen::Labels(selector.unwrap_or_default())),
        };
        let scope = ReleaseScope {
            name,
            chosen,
            kinds: members.kinds.clone(),
            ..ReleaseScope::default()
        };
        let mut plan = scope.plan(&ReleaseSettings {
            spec: &settings_of(spec),
            if_unchanged: Some(spec.if_unchanged),
            namespace,
            has_command: false,
            hint_style: HintStyle::Fields,
        })?;
        plan.hash = release_run_hash(spec);
        // The admission policy checks every kind in the watch's own namespace, and nowhere else.
        for planned in &mut plan.references {
            planned.reference.scope = Some(Scope::Namespaced);
        }
        // The watch may be applied a moment before the last part of a change that is said to be made already.
        if let Some(release) = &mut plan.release {
            release.least_stable_for = STABLE_FOR_WITHOUT_COMMAND;
        }
        Ok(plan)
    }
}

/// Tells one run of a ReleaseWatch from the next.
pub fn release_run_hash(spec: &ReleaseWatchSpec) -> String {
    hash_without_defaults(spec, &ReleaseWatchSpec::new(MemberSelection::default()))
}

fn settings_of(spec: &ReleaseWatchSpec) -> RolloutWatchSpec {
    let expect = spec.expect.as_ref().map(|expect| Expect {
        annotations: expect.annotations.clone(),
        ..Expect::default()
    });
    RolloutWatchSpec {
        baseline: match spec.baseline {
            ReleaseBaseline::Immediate => Baseline::Immediate,
            ReleaseBaseline::None => Baseline::None,
        },
        expect: expect.map(Box::new),
        run_id: spec.run_id.clone(),
        timeout: spec.timeout.clone(),
        start_timeout: spec.start_timeout.clone(),
        stable_for: spec.stable_for.clone(),
        failure_grace_period: spec.failure_grace_period.clone(),
        if_unverified: spec.if_unverified,
        ttl_seconds_after_finished: spec.ttl_seconds_after_finished,
        ..RolloutWatchSpec::new(Reference::default())
    }
}
