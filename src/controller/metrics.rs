//! Prometheus metrics. Every label's values come from a fixed list, never from a user or the cluster.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder,
    core::Collector,
};

use crate::{
    api::{Outcome, Reason, RolloutWatchStatus},
    observe::{Failure, StreamState},
};

const ROLLOUT_SECONDS: [f64; 12] = [1., 5., 15., 30., 60., 120., 300., 600., 1200., 1800., 3600., 7200.];
const STREAM_STATES: [&str; 4] = ["live", "listing", "refused", "failing"];
const WRITE_ERRORS: [&str; 5] = ["conflict", "throttled", "refused", "server", "unanswered"];

pub struct Metrics {
    registry: Registry,
    pub leader: IntGauge,
    pub ready: IntGauge,
    pub writes_waiting: IntGauge,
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
        fn listed<T: Collector + Clone + 'static>(
            registry: &Registry,
            metric: prometheus::Result<T>,
        ) -> prometheus::Result<T> {
            let metric = metric?;
            registry.register(Box::new(metric.clone())).map(|()| metric)
        }
        let it = &Registry::new();
        let opts = |name: &str, help: &str| Opts::new(name, help).namespace("rolloutwatch");
        let seconds = |name, help| HistogramOpts::from(opts(name, help)).buckets(ROLLOUT_SECONDS.into());
        #[cfg(target_os = "linux")]
        it.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let build = opts("build_info", "The running version.").const_label("version", env!("CARGO_PKG_VERSION"));
        listed(it, IntGauge::with_opts(build))?.set(1);
        let metrics = Self {
            leader: listed(it, IntGauge::with_opts(opts("leader", "1 while this process serves the watches.")))?,
            ready: listed(it, IntGauge::with_opts(opts("ready", "1 while /readyz succeeds.")))?,
            writes_waiting: listed(
                it,
                IntGauge::with_opts(opts("writes_waiting", "Statuses that are not stored yet.")),
            )?,
            watches: listed(
                it,
                IntGaugeVec::new(opts("watches", "Watches by the reason in their stored status."), &["reason"]),
            )?,
            outcomes: listed(
                it,
                IntCounterVec::new(opts("outcomes_total", "Verdicts stored."), &["kind", "reason", "outcome"]),
            )?,
            time_to_start: listed(
                it,
                HistogramVec::new(seconds("time_to_start_seconds", "From StableBeforeStarting to Started."), &["kind"]),
            )?,
            time_to_finish: listed(
                it,
                HistogramVec::new(seconds("time_to_finish_seconds", "From Started to Done."), &["kind", "outcome"]),
            )?,
            write_duration: listed(
                it,
                Histogram::with_opts(opts("write_duration_seconds", "Writes to watches, failed ones too.").into()),
            )?,
            write_errors: listed(
                it,
                IntCounterVec::new(opts("write_errors_total", "Writes to watches that failed."), &["cause"]),
            )?,
            streams: listed(
                it,
                IntGaugeVec::new(opts("streams", "Watch streams on targets and related kinds."), &["state"]),
            )?,
            registry: it.clone(),
        };
        // A counter that first appears at 1 shows no increase.
        WRITE_ERRORS.iter().for_each(|cause| metrics.write_errors.with_label_values(&[cause]).inc_by(0));
        metrics.stand_by();
        Ok(metrics)
    }

    pub fn render(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }

    /// Clears what only a leader knows.
    pub fn stand_by(&self) {
        self.leader.set(0);
        self.writes_waiting.set(0);
        self.watches.reset();
        self.count_streams(std::iter::empty());
    }

    pub fn move_watch(&self, from: Option<Reason>, to: Option<Reason>) {
        for (reason, step) in [(from, -1), (to, 1)] {
            reason.into_iter().for_each(|reason| self.watches.with_label_values(&[reason.to_string()]).add(step));
        }
    }

    pub fn count_streams<'a>(&self, states: impl Iterator<Item = &'a StreamState>) {
        let mut counts = [0; STREAM_STATES.len()];
        for state in states {
            counts[match state {
                StreamState::Live => 0,
                StreamState::Listing => 1,
                // A kind that is not granted or not installed is the watch's trouble, not the controller's.
                StreamState::Failed(Failure { code: 403 | 404, .. }) => 2,
                StreamState::Failed(_) => 3,
            }] += 1;
        }
        STREAM_STATES.iter().zip(counts).for_each(|(state, count)| self.streams.with_label_values(&[state]).set(count));
    }

    /// Notes the stages that `status` has reached beyond stage number `before`.
    pub fn note_stages(&self, kind: &'static str, before: u8, status: &RolloutWatchStatus) {
        let between = |from: &Option<MicroTime>, to: &Option<MicroTime>| {
            Some(to.as_ref()?.0.duration_since(from.as_ref()?.0).as_secs_f64().max(0.))
        };
        if let Some(seconds) = between(&status.armed_at, &status.started_at).filter(|_| before < 2) {
            self.time_to_start.with_label_values(&[kind]).observe(seconds);
        }
        let outcome = match status.reason.outcome().filter(|_| before < 3) {
            Some(Outcome::Success) => "success",
            Some(Outcome::Failure) => "failure",
            Some(Outcome::OutOfTime) => "timeout",
            None => return,
        };
        self.outcomes.with_label_values(&[kind, &status.reason.to_string(), outcome]).inc();
        if let Some(seconds) = between(&status.started_at, &status.done_at) {
            self.time_to_finish.with_label_values(&[kind, outcome]).observe(seconds);
        }
    }

    pub fn note_write(&self, took: Duration, failure: Option<&Failure>) {
        self.write_duration.observe(took.as_secs_f64());
        let [conflict, throttled, refused, server, unanswered] = WRITE_ERRORS;
        let cause = failure.map(|failure| match failure.code {
            404 | 409 => conflict,
            429 => throttled,
            400..500 => refused,
            500.. => server,
            _ => unanswered,
        });
        cause.into_iter().for_each(|cause| self.write_errors.with_label_values(&[cause]).inc());
    }
}
