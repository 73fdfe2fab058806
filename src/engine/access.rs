//! What a run may read. The controller lends its rights to a watch's author, so it must read exactly what the admission
//! policy has checked.

use crate::{
    api::Scope,
    cache::ServedResource,
    run::{Credentials, InvalidSpec, PlannedReference, Unavailable},
};

/// The checks that need no discovery. `home` is the watch's own namespace.
pub fn admit(credentials: Credentials, planned: &PlannedReference, home: &str) -> Result<(), Unavailable> {
    let Credentials::Controller { cross_namespace } = credentials else {
        return Ok(());
    };
    let reference = &planned.reference;
    if reference.group().is_empty() && reference.checked_resource() == "secrets" {
        return Err(InvalidSpec::Secrets { field: planned.field() }.into());
    }
    let elsewhere = reference
        .namespace
        .as_deref()
        .is_some_and(|namespace| namespace != home);
    if !cross_namespace
        && (elsewhere || reference.checked_scope() == Scope::Cluster || reference.node_selector.is_some())
    {
        return Err(Unavailable::OutsideNamespace {
            reference: reference.label(),
            home: home.into(),
        });
    }
    Ok(())
}

/// Checks that the reference says what discovery says.
pub fn verify(
    credentials: Credentials,
    planned: &PlannedReference,
    served: &ServedResource,
) -> Result<(), InvalidSpec> {
    let reference = &planned.reference;
    let ServedResource { kind, plural, .. } = served;
    let is_lent = credentials != Credentials::User;
    let scope = if is_lent {
        Some(reference.checked_scope())
    } else {
        reference.scope
    };
    if !served.watchable {
        Err(InvalidSpec::NotWatchable {
            field: planned.field(),
            plural: plural.clone(),
        })
    } else if is_lent && reference.checked_resource() != *plural {
        Err(InvalidSpec::IrregularPlural {
            field: planned.field(),
            kind: kind.clone(),
            plural: plural.clone(),
        })
    } else if scope == Some(Scope::Cluster) && served.namespaced {
        Err(InvalidSpec::Namespaced {
            field: planned.field(),
            kind: kind.clone(),
        })
    } else if scope == Some(Scope::Namespaced) && !served.namespaced && planned.membership.is_some() {
        Err(InvalidSpec::ClusterScopedMember {
            field: planned.field(),
            kind: kind.clone(),
        })
    } else if scope == Some(Scope::Namespaced) && !served.namespaced {
        Err(InvalidSpec::ClusterScoped {
            field: planned.field(),
            kind: kind.clone(),
        })
    } else {
        Ok(())
    }
}
