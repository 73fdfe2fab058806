//! Guesses what was meant by a name or a kind that the cluster does not have.

use super::sources::Sources;
use crate::{
    api::Reference,
    cache::{ServedResource, Store},
    rules::{self, PODS},
    text,
};

/// Many runs may wait for objects that do not exist yet, so each compares its name with no more than this many.
const MAX_COMPARED: usize = 500;

/// A watch's author may have the right to get one name and no other. But the author of a watch on a workload may list
/// its namespace's pods, which show the names of the workloads anyway.
pub fn similar_name(name: &str, sources: &Sources, store: &Store) -> Option<String> {
    let rule = sources.kind.built_in;
    if !matches!(rule.group, "apps" | "batch") || rule.related.iter().all(|related| related.kind != PODS.kind) {
        return None;
    }
    let known = store.in_namespace(&sources.namespace).take(MAX_COMPARED);
    text::nearest(name, known.map(|object| &*object.name)).map(String::from)
}

/// Returns text like "; did you mean Deployment?", or nothing if the kind may simply not be installed.
///
/// `served` are the resources of the reference's `apiVersion`, and `in_group` those of all versions of its group.
pub fn suggestion(reference: &Reference, served: &[ServedResource], in_group: &[ServedResource]) -> String {
    let wanted = reference.type_name();
    if let Some(other) = in_group.iter().find(|other| other.is_type_of(reference)) {
        return format!("; did you mean apiVersion {}?", other.api_version);
    }
    let names = served.iter().map(|resource| resource.name_as_in(reference));
    if let Some(name) = text::nearest(wanted, names) {
        return text::did_you_mean(Some(name));
    }
    let given = reference.group();
    let groups = rules::groups_with_kind(wanted);
    if groups.contains(&given) {
        return String::new();
    }
    // The group of a custom resource has a dot, so no CRD could serve a group without one.
    let of_kubernetes = groups.first().copied().filter(|_| !given.contains('.'));
    match text::nearest(given, groups.iter().copied()).or(of_kubernetes) {
        Some("") => "; did you mean apiVersion v1?".into(),
        Some(group) if group.contains('.') => format!("; did you mean the API group {group}?"),
        Some(group) => format!("; did you mean apiVersion {group}/v1?"),
        None if given.contains('.') => String::new(),
        None => "; check apiVersion and kind for a typo".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_is_told_from_a_crd_that_is_not_installed() {
        let resource = |api_version: &str, kind: &str| ServedResource {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: format!("{}s", kind.to_lowercase()),
            namespaced: true,
            watchable: true,
            has_status_subresource: true,
        };
        let cluster = [resource("apps/v1", "Deployment"), resource("example.com/v1", "Widget")];
        for (api_version, kind, expected) in [
            ("apps/v1", "Deploymnet", "; did you mean Deployment?"),
            ("apps/v2", "Deployment", "; did you mean apiVersion apps/v1?"),
            ("app/v1", "Deployment", "; did you mean apiVersion apps/v1?"),
            ("v1", "StatefulSet", "; did you mean apiVersion apps/v1?"),
            ("core/v1", "Service", "; did you mean apiVersion v1?"),
            ("apps/v1", "Nonsense", "; check apiVersion and kind for a typo"),
            ("example.com/v2", "Widget", "; did you mean apiVersion example.com/v1?"),
            (
                "certmanager.io/v1",
                "Certificate",
                "; did you mean the API group cert-manager.io?",
            ),
            ("cert-manager.io/v1", "Certificate", ""),
            ("example.org/v1", "Deployment", ""),
        ] {
            let reference = Reference {
                api_version: api_version.into(),
                kind: Some(kind.into()),
                ..Reference::default()
            };
            let those = |test: &dyn Fn(&ServedResource) -> bool| -> Vec<_> {
                cluster.iter().filter(|served| test(served)).cloned().collect()
            };
            let served = those(&|served| served.api_version == api_version);
            let in_group = those(&|served| served.group() == reference.group());
            assert_eq!(
                suggestion(&reference, &served, &in_group),
                expected,
                "{api_version} {kind}"
            );
        }
    }
}
