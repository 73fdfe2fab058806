//! This module judges one pod. [`PodFacts`] holds what its status shows, and a [`Diagnosis`] adds the time and the
//! pod's warning Events. A [`PodSampler`] chooses the pods by which a wide owner is judged.

mod containers;
mod diagnosis;
mod facts;
mod pod;
mod probes;
mod problem;
mod pull_error;
mod sampler;

pub use diagnosis::{Diagnosis, LONGEST_WAIT_FOR_PROBE};
pub use facts::{PodFacts, lacks_probe, pod_spec};
pub use pod::{MINIMUM_UPTIME, Pod, REVISION_LABEL, TEMPLATE_GENERATION_LABEL, count};
pub use problem::ProblemClass;
pub use sampler::{FIRST_BY_NAME, FailingPods, LONGEST_FAILING, MAX_UNSAMPLED_PODS, PodSampler};

use super::subject::Related;

pub const PODS: Related = Related {
    optional: true,
    selected: true,
    cross_checked: true,
    ..Related::new("", "Pod", "pods")
};
