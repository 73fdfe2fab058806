//! What must hold over any history. A model cluster knows the truth; the stage machine sees it with gaps.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    api::{Baseline, Outcome, Reason, RolloutWatchStatus},
    rules::testing::{self, FakeCache, seeded},
    stages::{self, Circumstances, Dialect, Gap, Input, Lapse, Next, Plan, Sighting},
};

#[derive(Clone, Copy, Debug)]
enum Move {
    Edit {
        template: u8,
        partition: bool,
    },
    /// The target's controller reports on the present generation.
    Report,
    /// The pods that may be updated are, and all turn ready.
    Finish,
    Unready,
    Break,
    Delete,
    Create,
    Pass(i64),
    LoseSight(Reason),
    RegainSight,
    Restart,
}

/// A StatefulSet of two pods, or a Widget that stands for them.
#[derive(Clone, Debug)]
struct Target {
    uid: usize,
    generation: i64,
    template: u8,
    partition: bool,
    observed: (i64, u8),
    pods: [u8; 2],
    ready: bool,
    broken: bool,
}

impl Target {
    fn new(uid: usize) -> Self {
        Self {
            uid,
            generation: 1,
            template: 0,
            partition: false,
            observed: (1, 0),
            pods: [0; 2],
            ready: true,
            broken: false,
        }
    }

    fn is_stable(&self) -> bool {
        let due = &self.pods[usize::from(self.partition)..];
        self.observed.0 == self.generation && self.ready && due.iter().all(|pod| *pod == self.template)
    }

    fn objects(&self, kind: &str) -> Vec<Value> {
        let (uid, (observed, revision)) = (format!("uid-{}", self.uid), self.observed);
        let metadata = json!({"name": "it", "uid": uid, "generation": self.generation});
        let strategy = json!({"rollingUpdate": {"partition": u8::from(self.partition)}});
        let spec = json!({"replicas": 2, "template": {"image": self.template}, "updateStrategy": strategy});
        if kind == "Widget" {
            // Like a real one, its status says nothing of a spec that it has not seen.
            let ready = self.ready && (observed < self.generation || self.is_stable());
            let conditions = json!([{"type": "Ready", "status": ready, "observedGeneration": observed}]);
            let status = json!({"conditions": conditions, "broken": self.broken});
            return vec![
                json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": metadata, "spec": spec, "status": status}),
            ];
        }
        let status = json!({
            "observedGeneration": observed, "replicas": 2, "readyReplicas": 1 + u8::from(self.ready),
            "updatedReplicas": self.pods.iter().filter(|pod| **pod == revision).count(), "updateRevision": revision.to_string(),
        });
        let pod = |ordinal: usize| {
            let state = match (ordinal, self.ready, self.broken) {
                (0, ..) | (_, true, _) => json!({}),
                (.., true) => testing::waiting("ImagePullBackOff"),
                _ => testing::conditions(&["Ready=False"]),
            };
            let labels = json!({"metadata": {"labels": {"controller-revision-hash": self.pods[ordinal].to_string()}}});
            testing::pod(&format!("it-{ordinal}"), &uid, testing::merged(state, labels))
        };
        vec![
            json!({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec, "status": status}),
            pod(0),
            pod(1),
        ]
    }
}

struct Model {
    plan: Plan,
    now: Timestamp,
    target: Option<Target>,
    created: usize,
    blind: Option<Reason>,
    circumstances: Circumstances,
    status: RolloutWatchStatus,
    /// Since when the target has been stable, and the run in sight, at every look.
    steady_since: Option<Timestamp>,
    /// Since when the run has been in sight without a break.
    sighted_since: Timestamp,
    /// Whether anything that could be a start has happened since the run was armed.
    stirred: bool,
    wake_at: Option<Timestamp>,
}

impl Model {
    fn new(spec: Value) -> Self {
        let plan = Plan::new(&serde_json::from_value(spec).unwrap(), Dialect::Fields).unwrap();
        let (blind, circumstances, status, steady_since, stirred, wake_at) = Default::default();
        let (now, target) = (testing::NOW, Some(Target::new(0)));
        Self {
            plan,
            now,
            target,
            created: 0,
            blind,
            circumstances,
            status,
            steady_since,
            sighted_since: now,
            stirred,
            wake_at,
        }
    }

    fn play(&mut self, it: Move) {
        let widget = self.plan.target().type_name() == "Widget";
        match (it, &mut self.target) {
            (Move::Edit { template, partition }, Some(target)) => {
                let starts = template != target.template || (partition != target.partition && (widget || !partition));
                target.generation += i64::from((template, partition) != (target.template, target.partition));
                (target.template, target.partition) = (template, partition);
                self.stirred |= starts;
            }
            (Move::Report | Move::Finish, Some(target)) => {
                target.observed = (target.generation, target.template);
                if matches!(it, Move::Finish) {
                    target.pods[usize::from(target.partition)..].fill(target.template);
                    (target.ready, target.broken) = (true, false);
                }
                self.stirred |= widget && !target.is_stable();
            }
            (Move::Unready | Move::Break, Some(target)) => {
                (target.ready, target.broken) = (false, matches!(it, Move::Break));
                self.stirred |= widget;
            }
            (Move::Delete, _) => self.target = None,
            (Move::Create, _) => {
                self.created += 1;
                (self.target, self.stirred) = (Some(Target::new(self.created)), true);
            }
            (Move::Pass(seconds), _) => self.pass(SignedDuration::from_secs(seconds)),
            (Move::LoseSight(reason), _) => self.blind = Some(reason),
            (Move::RegainSight, _) => self.blind = None,
            (Move::Restart, _) => {
                self.circumstances = Circumstances { lapse: Some(Lapse::Long), ..Circumstances::default() };
                (self.steady_since, self.sighted_since) = (None, self.now);
            }
            (_, None) => {}
        }
    }

    /// Looks only when the machine has asked to be woken.
    fn pass(&mut self, length: SignedDuration) {
        let end = self.now + length;
        while let Some(at) = self.wake_at.filter(|at| *at <= end) {
            assert!(at > self.now, "it would be woken for ever");
            self.now = at;
            self.look();
        }
        self.now = end;
    }

    /// Drives the machine as the engine does.
    fn look(&mut self) {
        let mut next = self.step();
        if next.overdue && self.circumstances.overdue_stored_at.is_none() {
            self.circumstances.overdue_stored_at = Some(self.now);
            next = self.step();
        }
        if next.confirm {
            self.circumstances.confirmed_at = Some(self.now);
            next = self.step();
            assert!(!next.confirm, "it would read for ever");
        }
        let deadline = stages::deadline(&next.status).unwrap_or(Timestamp::MAX);
        self.circumstances.overdue_stored_at = self.circumstances.overdue_stored_at.filter(|at| *at >= deadline);
        self.wake_at = next.wake_at;
    }

    fn step(&mut self) -> Next {
        let (reference, criteria) = &self.plan.references[0];
        let objects = self.target.as_ref().map_or_else(Vec::new, |it| it.objects(reference.type_name()));
        let sightings = &[match self.blind {
            Some(reason) => Sighting { view: None, gap: Some(Gap::Held(reason, "no answer".into())) },
            None => Sighting { view: Some(FakeCache::new(&objects).view(reference, criteria, self.now)), gap: None },
        }];
        let input = Input { plan: &self.plan, sightings, now: self.now, circumstances: self.circumstances };
        let next = stages::step(&self.status, &input);

        let restored = serde_json::from_str(&serde_json::to_string(&self.status).unwrap()).unwrap();
        let from_restored = stages::step(&restored, &input);
        assert_eq!(from_restored.status, next.status, "a restored status decides otherwise");
        assert_eq!((from_restored.wake_at, from_restored.confirm), (next.wake_at, next.confirm));

        if self.blind.is_some() || self.circumstances.lapse.is_some() {
            self.sighted_since = self.now;
        }
        self.circumstances.lapse = self.blind.map(|_| Lapse::Long);
        let steady = self.blind.is_none() && self.target.as_ref().is_some_and(Target::is_stable);
        self.steady_since = steady.then(|| self.steady_since.unwrap_or(self.now));
        self.stirred &= self.status.armed_at.is_some();
        self.check(&next.status);
        self.status = next.status.clone();
        next
    }

    fn check(&self, next: &RolloutWatchStatus) {
        if self.status.done_at.is_some() {
            return assert_eq!(*next, self.status, "the verdict is not final");
        }
        for (before, after) in stages::conditions(&self.status).iter().zip(stages::conditions(next)) {
            let kept = after.status == "True" && after.last_transition_time == before.last_transition_time;
            assert!(before.status != "True" || kept, "{} went back", before.type_);
        }
        assert_eq!(next.done_at.is_some(), next.reason.outcome().is_some());
        assert!(next.started_at.is_none() || next.armed_at.is_some());
        assert!(!next.message.is_empty());
        let may_have_started = self.stirred || self.plan.expects || self.plan.baseline == Baseline::None;
        assert!(next.started_at.is_none() || may_have_started, "a start without a cause: {}", next.run.evidence);

        if next.reason.outcome() == Some(Outcome::Success) {
            let since = self.steady_since.expect("a success on a target that is not stable, or not in sight");
            assert!(self.now.duration_since(since) >= self.plan.stable_for.unwrap(), "stableFor was cut short");
            assert_eq!(next.started_at.is_some(), next.reason != Reason::Unchanged);
            let target = self.target.as_ref().unwrap();
            assert!(next.reason != Reason::Partitioned || target.pods[0] != target.template);
            assert!(!self.plan.expects || target.generation >= 2, "a success of another rollout");
        }
        if matches!(next.reason, Reason::PodFailed | Reason::TargetFailed | Reason::TargetDeleted) {
            assert!(self.target.as_ref().is_none_or(|target| target.broken), "a failure without trouble");
            assert!(self.now.duration_since(self.sighted_since) >= self.plan.grace_period, "time spent blind counted");
        }
    }
}

fn specs() -> impl Strategy<Value = Value> {
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "it", "expressions": {"failed": "status.broken"}});
    let choices = [
        ("target", vec![widget, json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "it"})]),
        ("baseline", vec!["WhenStable".into(), "WhenStable".into(), "Immediate".into(), "None".into()]),
        ("expect", vec![Value::Null, Value::Null, json!({"generation": 2})]),
        ("timeout", vec!["40s".into(), "5m".into(), "5m".into()]),
        ("startTimeout", vec![Value::Null, Value::Null, "30s".into()]),
        ("stableFor", vec!["0s".into(), "10s".into()]),
        ("failureGracePeriod", vec!["0s".into(), "15s".into()]),
        ("ifSuperseded", vec!["Follow".into(), "Fail".into()]),
        ("ifUnchanged", vec!["Fail".into(), "Succeed".into()]),
    ];
    let fields = choices.map(|(field, values)| prop::sample::select(values).prop_map(move |value| (field, value)));
    fields.prop_map(|fields| {
        let mut spec: Value = fields.into_iter().collect();
        if spec["startTimeout"].is_null() || spec["baseline"] == "None" {
            spec["ifUnchanged"] = "Fail".into();
        }
        spec
    })
}

/// Each move comes with whether its event is delivered.
fn histories() -> impl Strategy<Value = Vec<(Move, bool)>> {
    let moves = prop_oneof![
        5 => (0..4_u8, any::<bool>()).prop_map(|(template, partition)| Move::Edit { template, partition }),
        3 => Just(Move::Report),
        5 => Just(Move::Finish),
        2 => Just(Move::Unready),
        2 => Just(Move::Break),
        1 => Just(Move::Delete),
        1 => Just(Move::Create),
        7 => (1..15_i64).prop_map(Move::Pass),
        2 => prop::sample::select(&[Reason::Disconnected, Reason::Forbidden][..]).prop_map(Move::LoseSight),
        4 => Just(Move::RegainSight),
        2 => Just(Move::Restart),
    ];
    prop::collection::vec((moves, prop::bool::weighted(0.8)), 0..40)
}

#[test]
fn no_history_breaks_a_promise() {
    let verdicts = std::cell::RefCell::new(std::collections::HashSet::new());
    seeded(1000, (specs(), histories()), |(spec, history)| {
        let mut model = Model::new(spec);
        for (it, delivered) in history {
            model.play(it);
            // A process always knows of its own blindness.
            if delivered || matches!(it, Move::LoseSight(_) | Move::RegainSight | Move::Restart) {
                model.look();
            }
        }
        if model.status.began_at.is_none() {
            model.look();
        }
        model.pass(SignedDuration::from_mins(6));
        assert!(model.status.done_at.is_some(), "it never ends: {}", model.status.message);
        verdicts.borrow_mut().insert(model.status.reason);
    });
    use Reason::*;
    let expected = [
        RolledOut,
        Partitioned,
        Unchanged,
        PodFailed,
        TargetFailed,
        TargetDeleted,
        RolledBack,
        Superseded,
        NeverStable,
        NeverStarted,
        TimedOut,
    ];
    assert_eq!(verdicts.into_inner(), expected.into(), "the histories do not reach every verdict");
}
