//! Plays generated rollouts of one monitored workload. `SIMULATION_RUNS` and `SIMULATION_SEED` apply here too.

use std::ops::Range;

use fastrand::Rng;
use serde_json::json;

use super::seeded::setting;
use crate::{
    api::Reason,
    engine::Monitored,
    monitor::WorkloadEvent,
    recorder::{self, MonitorWrite, Recorder},
    simulation::{
        faults::{Fault, FaultKind, Millis, SECOND, timestamp},
        models::{Action, Model, ModelKind, Readiness},
        monitoring::{MonitoredWorld, RecordedWatch},
    },
};

const DEFAULT_RUNS: u64 = 300;
/// The monitor is Ready by this time.
const FIRST_CHANGE: Millis = 5 * SECOND;

/// One change of the workload, as it really happened.
#[derive(Debug)]
struct Change {
    image: String,
    /// From the edit until the next one.
    during: Range<Millis>,
    became_ready: bool,
}

struct Played {
    world: MonitoredWorld,
    changes: Vec<Change>,
    history_limit: usize,
}

fn play(seed: u64, faults: &[FaultKind]) -> Played {
    let mut random = Rng::with_seed(seed);
    let kind = [ModelKind::Deployment, ModelKind::StatefulSet][random.usize(..2)];
    let history_limit = random.usize(..4);
    let spec = json!({"kinds": [kind.reference(false)], "historyLimit": history_limit});
    let mut world = MonitoredWorld::new(serde_json::from_value(spec).unwrap(), seed);
    for _ in 0..random.usize(..12) {
        let begin = FIRST_CHANGE + random.i64(0..15 * SECOND);
        world.faults.0.push(Fault {
            kind: faults[random.usize(..faults.len())],
            during: begin..begin + [100, 300, SECOND, 4 * SECOND][random.usize(..4)],
        });
    }
    let mut model = Model::new(kind, "web".into());
    world.apiserver.replace_all(model.objects(), 0);
    world.run_until(FIRST_CHANGE);
    assert_eq!(world.monitor.status.conditions[0].reason, "Monitoring");

    let mut act = |world: &mut MonitoredWorld, action, pause| {
        model.apply(action, world.now);
        world.apiserver.replace_all(model.objects(), world.now);
        world.run_until(world.now + pause);
    };
    let mut changes = Vec::new();
    let mut revision = 0;
    let count = random.u8(1..8);
    for number in 1..=count {
        // The last revision is a new one, or an outage could hide it for good. Any other may be an undo.
        let earlier = random.u8(..number);
        revision = if number < count && earlier != revision && random.bool() {
            earlier
        } else {
            number
        };
        let steps = if number == count { 3 } else { random.usize(1..=3) };
        let began = world.now;
        let actions = [
            Action::Edit(revision),
            Action::Reconcile(Readiness::Unready),
            Action::Reconcile(Readiness::Ready),
        ];
        for action in &actions[..steps] {
            let pause = [0, 100, 500, 3000][random.usize(..4)];
            act(&mut world, *action, pause);
        }
        changes.push(Change {
            image: format!("app:{revision}"),
            during: began..world.now,
            became_ready: steps == 3,
        });
    }
    world.run_until(100 * SECOND);
    Played {
        world,
        changes,
        history_limit,
    }
}

impl Played {
    /// A watch that never got a status has recorded nothing.
    fn recorded(&self) -> impl Iterator<Item = &RecordedWatch> {
        self.world
            .watches
            .iter()
            .filter(|watch| watch.status.began_at.is_some())
    }

    fn images(&self) -> Vec<&str> {
        self.recorded()
            .map(|watch| watch.status.run.rollout.images.as_str())
            .collect()
    }

    fn explain(&self) -> String {
        let describe = |watch: &RecordedWatch| {
            format!(
                "{} {:?}: {}",
                watch.name, watch.status.run.rollout, watch.status.message
            )
        };
        let watches: Vec<String> = self.world.watches.iter().map(describe).collect();
        format!("{:#?}\n{:?}\n{watches:#?}", self.changes, self.world.faults)
    }

    /// Checks what holds under any faults.
    fn check(&mut self, seed: u64) {
        let context = format!("seed {seed}\n{}", self.explain());
        let mut changes = self.changes.iter();
        for watch in self.recorded() {
            let image = &watch.status.run.rollout.images;
            let may_be_its_change = |change: &Change| {
                change.image == *image && (change.became_ready || watch.status.reason != Reason::RolledOut)
            };
            assert!(
                changes.any(may_be_its_change),
                "{} is one too many, or a false success: {context}",
                watch.name
            );
            let verdicts = [Reason::RolledOut, Reason::Superseded, Reason::RolledBack];
            assert!(verdicts.contains(&watch.status.reason), "{context}");
        }
        let last = &self.recorded().last().unwrap().status;
        let expected = (&self.changes.last().unwrap().image, Reason::RolledOut);
        assert_eq!((&last.run.rollout.images, last.reason), expected, "{context}");

        let kept: Vec<&RecordedWatch> = self.world.watches.iter().filter(|watch| !watch.is_deleted).collect();
        let recorded: Vec<&RecordedWatch> = self.recorded().collect();
        let newest = &recorded[recorded.len().saturating_sub(self.history_limit)..];
        assert!(
            kept.iter()
                .map(|watch| &watch.name)
                .eq(newest.iter().map(|watch| &watch.name)),
            "{context}"
        );
        let status = &self.world.monitor.status;
        assert_eq!((status.workloads, status.rollouts_under_way), (1, 0), "{context}");

        let version = self.world.monitor.version;
        self.world.run_until(self.world.now + 15 * SECOND);
        assert_eq!(
            self.world.monitor.version, version,
            "it writes while it is idle: {context}"
        );
        self.world.assert_no_leaks();
    }
}

fn seeds() -> Range<u64> {
    let first = setting("SIMULATION_SEED", 0);
    first..first + setting("SIMULATION_RUNS", DEFAULT_RUNS)
}

#[test]
fn every_rollout_gets_exactly_one_watch_while_no_event_is_lost() {
    let faults = [
        FaultKind::Disconnected,
        FaultKind::FailingWrites,
        FaultKind::Backlog,
        FaultKind::Lag("pods"),
    ];
    for seed in seeds() {
        let mut played = play(seed, &faults);
        let expected: Vec<&str> = played.changes.iter().map(|change| change.image.as_str()).collect();
        assert_eq!(played.images(), expected, "seed {seed}\n{}", played.explain());
        played.check(seed);
    }
}

#[test]
fn no_rollout_gets_two_watches_and_only_an_outage_hides_one() {
    let faults = [
        FaultKind::Restart,
        FaultKind::Restart,
        FaultKind::EventsDropped,
        FaultKind::FailingWrites,
    ];
    for seed in seeds() {
        let mut played = play(seed, &faults);
        // A change is hidden only if the next one comes before the process has recovered and stored it.
        let is_clear_of = |change: &Change, fault: &Fault| {
            change.during.end > fault.during.end + 20 * SECOND || change.during.start + 10 * SECOND < fault.during.start
        };
        for change in &played.changes {
            let is_clear = played.world.faults.0.iter().all(|fault| is_clear_of(change, fault));
            assert!(
                !is_clear || played.images().contains(&change.image.as_str()),
                "seed {seed}\n{}",
                played.explain()
            );
        }
        played.check(seed);
    }
}

#[test]
fn a_monitor_says_so_when_its_baselines_do_not_fit_into_its_status() {
    let spec = json!({"kinds": [ModelKind::Deployment.reference(false)]});
    let world = MonitoredWorld::new(serde_json::from_value(spec).unwrap(), 0);
    let (mut recorder, now) = (Recorder::default(), timestamp(0));
    recorder.set_role(true, now);
    recorder.note_monitor(world.monitor, now);
    recorder.note_watches_listed("", now);
    recorder.note_monitors_listed("", now);
    // The earlier start only fills the caches.
    let started = recorder
        .take_actions()
        .into_iter()
        .rev()
        .find_map(|action| match action {
            recorder::Action::StartMonitor { id, .. } => Some(id),
            _ => None,
        });

    let workloads = (0..40_000).map(|number| WorkloadEvent::Seen {
        name: format!("web-{number}").into(),
        baseline: format!("{number:x}\t0123456789abcdef").parse().unwrap(),
        is_selected: true,
    });
    for event in workloads.chain([WorkloadEvent::Synced]) {
        let monitored = Monitored {
            monitor: started.unwrap(),
            event,
            run: None,
        };
        recorder.note_event(monitored, now);
    }

    let Some((_, MonitorWrite::ReplaceStatus(monitor))) = recorder.take_write(now) else {
        panic!("no status was written");
    };
    let status = json!(monitor.status);
    assert_eq!(status["conditions"][0]["reason"], "TooManyWorkloads");
    assert_eq!(status["workloads"], 40_000);
    assert!(status.to_string().len() < 1000, "{status}");
}
