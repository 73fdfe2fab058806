//! The JSON that caches keep of an object. It is compressed, because it is the largest part of a cached object, and most
//! of it is words that every object has.

use std::fmt;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use serde_json::Value;

/// A body is too short to repeat itself much, so it refers to this text instead. Keys are sorted, as they are in a body.
/// No body is ever stored, so the text may change.
const COMMON_WORDS: &str = concat!(
    r#"{"count":1,"firstTimestamp":"","involvedObject":{"fieldPath":"spec.containers{"},"lastTimestamp":""#,
    r#"{"apiVersion":"","kind":"","creationTimestamp":"","generation":1,"labels":{"name":"","namespace":"","resourceVersion":""#,
    r#""updateStrategy":{"type":"RollingUpdate"}},"currentRevision":"","updateRevision":"","desiredNumberScheduled":"#,
    r#"{"metadata":{"annotations":{"deployment.kubernetes.io/revision":"1","meta.helm.sh/release-name":"","#,
    r#""meta.helm.sh/release-namespace":""}},"spec":{"replicas":1,"revisionHistoryLimit":10,"#,
    r#""selector":{"matchLabels":{"app.kubernetes.io/instance":"","app.kubernetes.io/name":""}}},"#,
    r#""status":{"availableReplicas":1,"conditions":[{"lastTransitionTime":"","lastUpdateTime":"","#,
    r#""message":"Deployment has minimum availability.","reason":"MinimumReplicasAvailable","status":"True","#,
    r#""type":"Available"},{"message":"ReplicaSet \"\" has successfully progressed.","reason":"NewReplicaSetAvailable","#,
    r#""status":"True","type":"Progressing"}],"fullyLabeledReplicas":1,"observedGeneration":1,"readyReplicas":1,"#,
    r#""replicas":1,"updatedReplicas":1}}"#,
);

/// The default body is empty, and reads as null.
#[derive(Default)]
pub struct Body(Box<[u8]>);

impl Body {
    pub fn new(json: &Value) -> Self {
        let compressed = compress_prepend_size_with_dict(json.to_string().as_bytes(), COMMON_WORDS.as_bytes());
        // A copy leaves no gap in the heap, as the buffer that was shrunk would.
        Self(compressed.as_slice().into())
    }

    pub fn json(&self) -> Value {
        let text = decompress_size_prepended_with_dict(&self.0, COMMON_WORDS.as_bytes()).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.json())
    }
}
