//! The CustomResourceDefinitions of the watches, as `rolloutwatch crd` prints them.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition, JSON};
use kube::CustomResourceExt;
use serde_json::json;

use super::{release::ReleaseWatch, spec::RolloutWatch, status::Reason};

pub const NO_CONTROLLER: &str = "No controller has looked at this watch yet; if this lasts, check that rolloutwatch is \
                             running and serves this namespace";

/// The CustomResourceDefinition of [`RolloutWatch`].
pub fn crd() -> CustomResourceDefinition {
    with_default_status(RolloutWatch::crd())
}

/// The CustomResourceDefinition of [`ReleaseWatch`].
pub fn release_crd() -> CustomResourceDefinition {
    with_default_status(ReleaseWatch::crd())
}

fn with_default_status(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    let schemas = crd
        .spec
        .versions
        .iter_mut()
        .filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    for status in schemas.filter_map(|schema| schema.properties.as_mut()?.get_mut("status")) {
        // Without a default, Helm and Flux take a watch that has no status for a finished one.
        status.default = Some(JSON(json!({
            "observedGeneration": -1,
            "conditions": [{
                "type": "Done",
                "status": "False",
                "reason": Reason::WaitingForController,
                "message": NO_CONTROLLER,
                "lastTransitionTime": "1970-01-01T00:00:00Z",
            }],
        })));
    }
    crd
}
