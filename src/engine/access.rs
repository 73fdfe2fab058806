//! What a run may read, and what to say when it is refused.

use crate::{
    api::{Reason, Reference, Scope},
    observe::{ApiResource, Failure},
    stages::Gap,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The user's own credentials: the apiserver is the only judge.
    Own,
    /// The controller's credentials, lent to a watch's author. It reads exactly what admission has checked.
    Lent { cross_namespace: bool },
}

impl Access {
    /// What can be refused before discovery. `field` is where the reference stands in the spec.
    pub(super) fn admit(self, reference: &Reference, home: &str, field: &str) -> Result<(), Gap> {
        let Self::Lent { cross_namespace } = self else { return Ok(()) };
        if reference.group().is_empty() && reference.checked_resource() == "secrets" {
            return Err(Gap::Invalid(format!("{field}: the controller never reads Secrets")));
        }
        let elsewhere = reference.namespace.as_deref().is_some_and(|namespace| namespace != home);
        let outside = elsewhere || reference.checked_scope() == Scope::Cluster || reference.node_selector.is_some();
        if outside && !cross_namespace {
            let message = format!(
                "{} reaches outside namespace {home}, which the controller serves only with --cross-namespace \
                 (chart value crossNamespace, which needs admissionPolicy.enabled and no watchNamespaces)",
                reference.label()
            );
            return Err(Gap::Held(Reason::Forbidden, message));
        }
        Ok(())
    }

    /// Whether the reference says what discovery says.
    pub(super) fn verify(self, reference: &Reference, found: &ApiResource, field: &str) -> Result<(), Gap> {
        let ApiResource { kind, plural, .. } = found;
        let lent = self != Self::Own;
        let claimed = if lent { Some(reference.checked_scope()) } else { reference.scope };
        let problem = match claimed {
            _ if !found.watchable => format!("{field}: {plural} cannot be watched"),
            _ if lent && reference.checked_resource() != *plural => {
                format!("{field}.kind: the plural of {kind} is irregular; write resource: {plural} instead of kind")
            }
            Some(Scope::Cluster) if found.namespaced => format!("{field}.scope: {kind} is namespaced; remove scope"),
            Some(Scope::Namespaced) if !found.namespaced => {
                format!("{field}.scope: {kind} is cluster-scoped; write scope: Cluster, and no namespace")
            }
            _ => return Ok(()),
        };
        Err(Gap::Invalid(problem))
    }

    pub(super) fn refusal(self, group: &str, resource: &str, namespace: &str, failure: &Failure) -> Gap {
        let rule = format!(r#"{{apiGroups: ["{group}"], resources: ["{resource}"], verbs: [get, list, watch]}}"#);
        let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
        let message = match self {
            Self::Own => format!("You may not watch {resource}{place}: {}. Ask for the rule {rule}", failure.message),
            Self::Lent { .. } => format!(
                "The controller may not watch {resource}{place}. Grant it the rule {rule}, by the chart value \
                 rbac.extraRules or in a ClusterRole labelled rolloutwatch.io/aggregate-to-controller=true"
            ),
        };
        Gap::Held(Reason::Forbidden, message)
    }
}
