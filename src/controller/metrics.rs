//! Prometheus metrics. Every label's values here come from a fixed list or the administrator, never from a tenant.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder,
    core::Collector,
};

use super::workload_metrics::WorkloadMetrics;
use crate::{
    api::{Outcome, Reason, RolloutWatchStatus},
    api_error::ApiError,
    cache::{Stream, SyncState},
    run::Transition,
};

const ROLLOUT_SECONDS: [f64; 12] = [1., 5., 15., 30., 60., 120., 300., 600., 1200., 1800., 3600., 7200.];
const WRITE_ERRORS: [&str; 5] = ["conflict", "throttled", "refused", "server", "unanswered"];

pub struct Metrics {
    registry: Registry,
    pub leader: IntGauge,
    pub ready: IntGauge,
    pub writes_waiting: IntGauge,
    pub notifications: IntCounterVec,
    pub workloads: Option<WorkloadMetrics>,
    watches: IntGaugeVec,
    outcomes: IntCounterVec,
    time_to_start: HistogramVec,
    time_to_finish: HistogramVec,
    write_duration: Histogram,
    write_errors: IntCounterVec,
    streams: IntGaugeVec,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        fn register<T: Collector + Clone + 'static>(
            registry: &Registry,
            metric: prometheus::Result<T>,
        ) -> prometheus::Result<T> {
            let metric = metric?;
            registry.register(Box::new(metric.clone())).map(|()| metric)
        }
        let registry = &Registry::new();
        let opts = |name: &str, help: &str| Opts::new(name, help).namespace("rolloutwatch");
        let seconds = |name, help| HistogramOpts::from(opts(name, help)).buckets(ROLLOUT_SECONDS.into());
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let build = opts("build_info", "The running version.").const_label("version", env!("CARGO_PKG_VERSION"));
        register(registry, IntGauge::with_opts(build))?.set(1);
        let metrics = Self {
            leader: register(
                registry,
                IntGauge::with_opts(opts("leader", "1 while this process serves the watches.")),
            )?,
            ready: register(
                registry,
                IntGauge::with_opts(opts("ready", "1 while /readyz succeeds.")),
            )?,
            writes_waiting: register(
                registry,
                IntGauge::with_opts(opts("writes_waiting", "Statuses that are not stored yet.")),
            )?,
            notifications: register(
                registry,
                IntCounterVec::new(
                    opts(
                        "notifications_total",
                        "Messages delivered or abandoned, and tries that failed.",
                    ),
                    &["sink", "result"],
                ),
            )?,
            watches: register(
                registry,
                IntGaugeVec::new(
                    opts("watches", "Watches by the reason in their stored status."),
                    &["reason"],
                ),
            )?,
            outcomes: register(
                registry,
                IntCounterVec::new(
                    opts("outcomes_total", "Verdicts stored."),
                    &["kind", "reason", "outcome"],
                ),
            )?,
            time_to_start: register(
                registry,
                HistogramVec::new(
                    seconds("time_to_start_seconds", "From StableBeforeStarting to Started."),
                    &["kind"],
                ),
            )?,
            time_to_finish: register(
                registry,
                HistogramVec::new(
                    seconds("time_to_finish_seconds", "From Started to Done."),
                    &["kind", "outcome"],
                ),
            )?,
            write_duration: register(
                registry,
                Histogram::with_opts(
                    opts(
                        "write_duration_seconds",
                        "Writes to watches and monitors, failed ones too.",
                    )
                    .into(),
                ),
            )?,
            write_errors: register(
                registry,
                IntCounterVec::new(
                    opts("write_errors_total", "Writes to watches and monitors that failed."),
                    &["cause"],
                ),
            )?,
            streams: register(
                registry,
                IntGaugeVec::new(
                    opts("streams", "Watch streams on targets and related kinds."),
                    &["state"],
                ),
            )?,
            workloads: None,
            registry: registry.clone(),
        };
        // A counter that first appears at 1 shows no increase.
        WRITE_ERRORS
            .iter()
            .for_each(|cause| metrics.write_errors.with_label_values(&[cause]).inc_by(0));
        metrics.count_streams(std::iter::empty());
        Ok(metrics)
    }

    pub fn add_workloads(&mut self) -> prometheus::Result<()> {
        self.workloads = Some(WorkloadMetrics::register(&self.registry)?);
        Ok(())
    }

    pub fn render(&self) -> String {
        TextEncoder::new()
            .encode_to_string(&self.registry.gather())
            .unwrap_or_default()
    }

    pub fn clear_watches(&self) {
        self.watches.reset();
    }

    pub fn move_watch(&self, from: Option<Reason>, to: Option<Reason>) {
        for (reason, step) in [(from, -1), (to, 1)] {
            if let Some(reason) = reason {
                self.watches.with_label_values(&[reason.to_string()]).add(step);
            }
        }
    }

    pub fn count_streams<'a>(&self, streams: impl Iterator<Item = &'a Stream>) {
        let [mut live, mut listing, mut refused, mut failing] = [0; 4];
        for stream in streams {
            match stream.sync {
                SyncState::Synced { .. } | SyncState::Resumed { .. } => live += 1,
                SyncState::Syncing | SyncState::Relisting => listing += 1,
                // A kind that is not granted or not installed is the watch's problem, not the controller's.
                SyncState::Lost { .. } if stream.is_refused() => refused += 1,
                SyncState::Lost { .. } => failing += 1,
            }
        }
        for (state, count) in [
            ("live", live),
            ("listing", listing),
            ("refused", refused),
            ("failing", failing),
        ] {
            self.streams.with_label_values(&[state]).set(count);
        }
    }

    /// Counts a transition that `status` has stored.
    pub fn note_transition(&self, kind: &'static str, transition: Transition, status: &RolloutWatchStatus) {
        let between = |from: &Option<MicroTime>, to: &Option<MicroTime>| {
            Some(to.as_ref()?.0.duration_since(from.as_ref()?.0).as_secs_f64().max(0.))
        };
        if transition == Transition::Started
            && let Some(seconds) = between(&status.armed_at, &status.started_at)
        {
            self.time_to_start.with_label_values(&[kind]).observe(seconds);
        }
        let outcome = match (transition, status.reason.outcome()) {
            (Transition::Done, Some(Outcome::Success)) => "success",
            (Transition::Done, Some(Outcome::Failure)) => "failure",
            (Transition::Done, Some(Outcome::OutOfTime)) => "timeout",
            _ => return,
        };
        self.outcomes
            .with_label_values(&[kind, &status.reason.to_string(), outcome])
            .inc();
        if let Some(seconds) = between(&status.started_at, &status.done_at) {
            self.time_to_finish.with_label_values(&[kind, outcome]).observe(seconds);
        }
    }

    pub fn note_write(&self, took: Duration, error: Option<&ApiError>) {
        self.write_duration.observe(took.as_secs_f64());
        let [conflict, throttled, refused, server, unanswered] = WRITE_ERRORS;
        let Some(error) = error else { return };
        let cause = match error.code() {
            Some(404 | 409) => conflict,
            Some(429) => throttled,
            Some(400..500) => refused,
            Some(500..) => server,
            _ => unanswered,
        };
        self.write_errors.with_label_values(&[cause]).inc();
    }
}
