//! The CustomResourceDefinitions of the watches and the monitor, as `rolloutwatch crd` prints them.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSON, JSONSchemaProps,
};
use kube::CustomResourceExt;
use serde_json::json;

use super::{monitor::RolloutMonitor, release::ReleaseWatch, spec::RolloutWatch, status::Reason};

pub const NO_CONTROLLER: &str = "No controller has looked at this watch yet; if this lasts, check that rolloutwatch is \
                             running and serves this namespace";

/// The CustomResourceDefinition of [`RolloutWatch`].
pub fn crd() -> CustomResourceDefinition {
    with_default_status(RolloutWatch::crd(), "Done", NO_CONTROLLER)
}

/// The CustomResourceDefinition of [`ReleaseWatch`].
pub fn release_crd() -> CustomResourceDefinition {
    with_default_status(ReleaseWatch::crd(), "Done", NO_CONTROLLER)
}

/// The CustomResourceDefinition of [`RolloutMonitor`].
pub fn monitor_crd() -> CustomResourceDefinition {
    let message = NO_CONTROLLER.replace("this watch", "this monitor");
    let mut crd = with_default_status(RolloutMonitor::crd(), "Ready", &message);
    for schema in schemas(&mut crd) {
        // Every field of the spec is optional, so the spec is too.
        schema.required = None;
        // The name becomes the value of a label.
        let name = JSONSchemaProps {
            type_: Some("string".into()),
            max_length: Some(63),
            ..JSONSchemaProps::default()
        };
        let metadata = JSONSchemaProps {
            type_: Some("object".into()),
            properties: Some([("name".into(), name)].into()),
            ..JSONSchemaProps::default()
        };
        schema
            .properties
            .get_or_insert_default()
            .insert("metadata".into(), metadata);
    }
    crd
}

fn with_default_status(mut crd: CustomResourceDefinition, condition: &str, message: &str) -> CustomResourceDefinition {
    for status in schemas(&mut crd).filter_map(|schema| schema.properties.as_mut()?.get_mut("status")) {
        // Without a default, Helm and Flux take an object that has no status for a finished one.
        status.default = Some(JSON(json!({
            "observedGeneration": -1,
            "conditions": [{
                "type": condition,
                "status": "False",
                "reason": Reason::WaitingForController,
                "message": message,
                "lastTransitionTime": "1970-01-01T00:00:00Z",
            }],
        })));
    }
    crd
}

fn schemas(crd: &mut CustomResourceDefinition) -> impl Iterator<Item = &mut JSONSchemaProps> {
    let versions = crd.spec.versions.iter_mut();
    versions.filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut())
}
