//! `managedFields` shows when, and through which subresource, each part of an object was written.

use std::cmp::Ordering;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::json::Json;

const REVISION_NUMBER: &str = "f:deployment.kubernetes.io/revision";

pub fn spec_written_at(json: &Value) -> Option<Timestamp> {
    written_at(json, "f:spec")
}

/// Compares the time of the last status write with that of the last spec write.
pub fn status_age(json: &Value) -> Option<Ordering> {
    Some(written_at(json, "f:status")?.cmp(&spec_written_at(json)?))
}

pub fn lacks_status_subresource(json: &Value) -> bool {
    writers_of(json, "f:status").any(|writer| writer.text("subresource").is_empty())
}

/// Returns whether a Deployment's revision annotation came in a manifest. Its controller writes that annotation through
/// the status subresource.
pub fn revision_number_is_foreign(json: &Value) -> bool {
    let mut writers = writers_of(json, "f:metadata")
        .filter(|writer| !writer["fieldsV1"]["f:metadata"]["f:annotations"][REVISION_NUMBER].is_null())
        .peekable();
    writers.peek().is_some() && writers.all(|writer| writer.text("subresource") != "status")
}

fn written_at(json: &Value, field: &str) -> Option<Timestamp> {
    writers_of(json, field).filter_map(|writer| writer.time("time")).max()
}

fn writers_of<'a>(json: &'a Value, field: &'a str) -> impl Iterator<Item = &'a Value> {
    json.list("metadata.managedFields")
        .iter()
        .filter(move |entry| !entry["fieldsV1"][field].is_null())
}
