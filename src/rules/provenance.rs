//! What an object rolls out, and who asked for that. Only the history reads this: it has no say in a verdict.

use std::cmp::Reverse;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::{hash, json::Json, text};

const MAX_IMAGES: usize = 2000;
/// The apiserver allows no longer name.
const MAX_MANAGER: usize = 128;
const MAX_CHANGE_CAUSE: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// Spaces separate the images of the pod template.
    pub images: Box<str>,
    pub managers: Managers,
    pub change_cause: Box<str>,
}

/// The field managers that last wrote to the spec.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Managers {
    of_spec: Box<str>,
    written_at: Option<Timestamp>,
    /// This is empty if it is the same.
    of_images: Box<str>,
}

/// Tells one write to the spec from the next, unless one manager has made both within a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecWrite {
    at: Option<Timestamp>,
    manager: u64,
}

impl Provenance {
    pub fn new(images: &str, managers: Managers, json: &Value) -> Self {
        let cause = json["metadata"]["annotations"]["kubernetes.io/change-cause"].as_str();
        Self {
            images: text::sanitize(images, MAX_IMAGES).into(),
            managers,
            change_cause: text::sanitize(cause.unwrap_or_default(), MAX_CHANGE_CAUSE).into(),
        }
    }

    /// Returns the manager of the change that has replaced `previous_images`, or has kept them. `previous_write` is the
    /// last one from before the change, if that is known.
    pub fn manager_since(&self, previous_images: &str, previous_write: Option<SpecWrite>) -> &str {
        let Managers { of_spec, of_images, .. } = &self.managers;
        let is_new = |image| !previous_images.split(' ').any(|previous| previous == image);
        if !self.images.is_empty() && self.images.split(' ').any(is_new) {
            return if of_images.is_empty() { of_spec } else { of_images };
        }
        // A change that only removes fields leaves no trace, and the last writer must not be blamed for it.
        let write = self.last_write();
        let has_trace = previous_write.is_none_or(|previous| write != previous && write.at >= previous.at);
        if has_trace { of_spec } else { "" }
    }

    pub fn last_write(&self) -> SpecWrite {
        SpecWrite {
            at: self.managers.written_at,
            manager: hash::in_memory(&self.managers.of_spec),
        }
    }
}

impl Managers {
    pub fn of(json: &Value) -> Self {
        // An autoscaler writes through the subresource `scale`.
        let writers = json.list("metadata.managedFields").iter();
        let writers = writers.filter(|writer| writer.text("subresource").is_empty() && spec_of(writer).is_object());
        let written_at = writers.clone().filter_map(|writer| writer.time("time")).max();
        let of_spec = latest(writers.clone());
        let of_images = latest(writers.filter(|writer| has_field(spec_of(writer), "f:image")));
        Self {
            of_images: if of_images == of_spec { "".into() } else { of_images },
            of_spec,
            written_at,
        }
    }
}

/// The times are whole seconds. Within one, a write to the pod template is the rollout, and whoever owns fewer fields has
/// edited what the other created.
fn latest<'a>(writers: impl Iterator<Item = &'a Value>) -> Box<str> {
    let writer = writers.max_by_key(|writer| {
        let spec = spec_of(writer);
        let owns_template = spec["f:template"].is_object();
        (writer.time("time"), owns_template, Reverse(count_fields(spec)))
    });
    text::sanitize(writer.map_or("", |writer| writer.text("manager")), MAX_MANAGER).into()
}

fn spec_of(writer: &Value) -> &Value {
    &writer["fieldsV1"]["f:spec"]
}

fn has_field(fields: &Value, name: &str) -> bool {
    let mut children = fields.as_object().into_iter().flatten();
    children.any(|(key, child)| key == name || has_field(child, name))
}

fn count_fields(fields: &Value) -> usize {
    let children = fields.as_object().into_iter().flatten();
    children.map(|(_, child)| 1 + count_fields(child)).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_manager_is_whoever_last_wrote_what_changed() {
        let writer = |manager: &str, second: u8, spec: Value| json!({"manager": manager, "time": format!("2030-01-01T00:00:0{second}Z"), "fieldsV1": {"f:spec": spec}});
        let container = |fields: Value| json!({"f:template": {"f:spec": {"f:containers": {"k:a": fields}}}});
        let creator = writer(
            "helm",
            1,
            container(json!({"f:name": {}, "f:image": {}, "f:ports": {}})),
        );
        let image = |second| writer("kubectl-set", second, container(json!({"f:image": {}})));
        let restart = |second| writer("kubectl-rollout", second, json!({"f:template": {"f:metadata": {}}}));
        let replicas = |second| writer("kubectl-patch", second, json!({"f:replicas": {}}));
        let mut autoscaler = replicas(9);
        autoscaler["subresource"] = "scale".into();
        let labeller =
            json!({"manager": "kubectl-label", "time": "2030-01-01T00:00:09Z", "fieldsV1": {"f:metadata": {}}});

        for (others, previous_images, manager) in [
            (vec![], "", "helm"),
            (vec![image(1)], "web:1", "kubectl-set"),
            (vec![image(2), restart(2)], "web:1", "kubectl-set"),
            (vec![image(2), restart(3)], "web:2", "kubectl-rollout"),
            (vec![image(2), replicas(3)], "web:1", "kubectl-set"),
            (vec![restart(2), replicas(2)], "web:2", "kubectl-rollout"),
            (vec![restart(2), autoscaler, labeller], "web:2", "kubectl-rollout"),
        ] {
            let writers: Vec<&Value> = others.iter().chain([&creator]).collect();
            let json = json!({"metadata": {"managedFields": writers}});
            let provenance = Provenance::new("web:2", Managers::of(&json), &json);
            assert_eq!(provenance.manager_since(previous_images, None), manager, "{others:?}");
        }
    }

    #[test]
    fn a_change_that_leaves_no_later_write_has_no_manager() {
        let written_by = |manager: &str, second: u8| {
            let time = format!("2030-01-01T00:00:0{second}Z");
            let json = json!({"metadata": {"managedFields": [{"manager": manager, "time": time, "fieldsV1": {"f:spec": {}}}]}});
            Provenance::new("web:1", Managers::of(&json), &json)
        };
        let before = Some(written_by("carol", 2).last_write());
        for (manager, second, blamed) in [
            ("carol", 2, ""),
            ("helm", 1, ""),
            ("carol", 3, "carol"),
            ("bob", 2, "bob"),
        ] {
            assert_eq!(
                written_by(manager, second).manager_since("web:1 proxy:1", before),
                blamed
            );
        }
    }
}
