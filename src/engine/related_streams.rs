//! Opens the streams of the kinds that a built-in rule reads besides its own, such as a Deployment's pods.

use super::{
    sources::Sources,
    streams::{StreamFinder, Wanted},
    warning_gate::Stage,
};
use crate::{
    api::Selector,
    rules::{Detail, KindName, Related, WARNINGS},
    run::{Credentials, PlannedReference, Unavailable, Warnings},
};

/// `selector` has the labels that the members' pods carry.
pub fn add(finder: &mut StreamFinder<'_>, sources: &mut Sources, planned: &PlannedReference, selector: &Selector) {
    let options = finder.options;
    let is_read = |related: &&Related| !related.on_demand && (options.reads_unchecked || !related.unchecked);
    for related in sources.kind.built_in.related.iter().filter(is_read) {
        let api_version = match (related.group, related.version) {
            (_, None) => sources.served.api_version.clone(),
            ("", Some(version)) => version.into(),
            (group, Some(version)) => format!("{group}/{version}"),
        };
        let mut wanted = wanted(related, &api_version, &sources.namespace);
        wanted.for_baseline = !related.cross_checked || planned.criteria.reads_pods();
        if related.selected {
            wanted.selector = selector.clone();
        }
        // The controller must be able to read all that admission has checked, or its verdicts would be the weaker.
        let is_dispensable = related.optional && (options.credentials == Credentials::User || related.unchecked);
        match finder.synced_stream(wanted) {
            Ok(stream) => sources.related.push((related, stream)),
            Err(Unavailable::Forbidden { .. }) if is_dispensable => sources.forbidden.push(related.resource.into()),
            Err(cause) if related.only_explains && !finder.awaits_explanation(&cause) => {}
            Err(cause) => _ = sources.unavailable.get_or_insert(cause),
        }
    }
}

/// Once a run is armed, Events that cannot be read are no outage, or opening their stream would restart its timers.
pub fn add_warnings(finder: &mut StreamFinder<'_>, sources: &mut Sources) {
    let wanted = Wanted {
        for_baseline: false,
        ..wanted(&WARNINGS, "v1", &sources.namespace)
    };
    let id = finder.choose_stream(&wanted);
    sources.warnings = match finder.check_sync(id, wanted) {
        Ok(_) => Warnings::Read,
        Err(Unavailable::Forbidden { .. }) => return sources.forbidden.push(WARNINGS.resource.into()),
        Err(cause) if matches!(finder.stage, Stage::Once | Stage::AwaitingBaseline) => {
            sources.unavailable.get_or_insert(cause);
            return;
        }
        Err(cause) if cause.is_syncing() => Warnings::Awaited,
        Err(_) => Warnings::Unavailable,
    };
    sources.related.push((&WARNINGS, id));
}

fn wanted<'a>(related: &'static Related, api_version: &'a str, namespace: &'a str) -> Wanted<'a> {
    let name = KindName::new(related.group, related.kind);
    let namespace = if related.namespaced { namespace } else { "" };
    Wanted {
        related: Some(related),
        only_explains: related.only_explains,
        ..Wanted::all(api_version, name, related.resource, namespace, Detail::Related)
    }
}
