//! The metrics of monitored workloads. They name objects, so they are opt-in.

use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGaugeVec, Opts, Registry};

use crate::{
    history::HistoryOutcome,
    recorder::{MetricChange, WorkloadLabels},
};

/// Prometheus gives every series of a pod the label `namespace` itself.
const LABELS: [&str; 4] = ["monitor", "workload_namespace", "kind", "workload"];
const DURATION_SECONDS: [f64; 7] = [15., 30., 60., 120., 300., 900., 1800.];
const FAILURE_TO_SUCCESS_SECONDS: [f64; 6] = [60., 300., 900., 3600., 14_400., 86_400.];

pub struct WorkloadMetrics {
    rollouts: IntCounterVec,
    duration: HistogramVec,
    failure_to_success: HistogramVec,
    last_failed: IntGaugeVec,
}

impl WorkloadMetrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let opts = |name: &str, help: &str| Opts::new(name, help).namespace("rolloutwatch").subsystem("workload");
        let seconds = |name, help, buckets: &[f64]| {
            HistogramVec::new(HistogramOpts::from(opts(name, help)).buckets(buckets.into()), &LABELS)
        };
        let metrics = Self {
            rollouts: IntCounterVec::new(opts("rollouts_total", "Verdicts stored."), &with(LABELS, "outcome"))?,
            duration: seconds(
                "rollout_duration_seconds",
                "From the start to the verdict, unless that is Superseded.",
                &DURATION_SECONDS,
            )?,
            failure_to_success: seconds(
                "failure_to_success_seconds",
                "From the verdict of a failed rollout to that of the next successful one.",
                &FAILURE_TO_SUCCESS_SECONDS,
            )?,
            last_failed: IntGaugeVec::new(
                opts(
                    "last_rollout_failed",
                    "1 from a failure or a timeout until the next success.",
                ),
                &LABELS,
            )?,
        };
        registry.register(Box::new(metrics.rollouts.clone()))?;
        registry.register(Box::new(metrics.duration.clone()))?;
        registry.register(Box::new(metrics.failure_to_success.clone()))?;
        registry.register(Box::new(metrics.last_failed.clone()))?;
        Ok(metrics)
    }

    pub fn apply(&self, workload: &WorkloadLabels, change: MetricChange) {
        let labels = [&workload.monitor, &workload.namespace, &workload.kind, &workload.name].map(String::as_str);
        let of_each_outcome = HistoryOutcome::ALL.map(|outcome| with(labels, outcome.name()));
        let histograms = [&self.duration, &self.failure_to_success];
        match change {
            MetricChange::Show { has_failed } => {
                self.last_failed.with_label_values(&labels).set(has_failed.into());
                // A series that first appears at 1 shows no increase.
                for labels in &of_each_outcome {
                    self.rollouts.with_label_values(labels);
                }
                for histogram in histograms {
                    histogram.with_label_values(&labels);
                }
            }
            MetricChange::Count {
                outcome,
                duration,
                since_failure,
            } => {
                self.rollouts.with_label_values(&with(labels, outcome.name())).inc();
                for (histogram, time) in histograms.into_iter().zip([duration, since_failure]) {
                    if let Some(time) = time {
                        histogram.with_label_values(&labels).observe(time.as_secs_f64().max(0.));
                    }
                }
            }
            MetricChange::Remove => {
                _ = self.last_failed.remove_label_values(&labels);
                for labels in &of_each_outcome {
                    _ = self.rollouts.remove_label_values(labels);
                }
                for histogram in histograms {
                    _ = histogram.remove_label_values(&labels);
                }
            }
        }
    }
}

fn with<'a>([monitor, namespace, kind, workload]: [&'a str; 4], last: &'a str) -> [&'a str; 5] {
    [monitor, namespace, kind, workload, last]
}
