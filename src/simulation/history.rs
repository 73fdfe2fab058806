//! Generates a history from a seed. Its ending is chosen first, and the rest is built so that no other verdict is right.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    faults::{FOR_EVER, Fault, FaultKind, Faults, Millis, SECOND},
    models::{Action, Model, ModelKind, Readiness},
};
use crate::{
    api::{Baseline, Reason},
    engine::StreamScope,
    run::MAX_UNPACED_MEMBERS,
};

/// Every history begins with a rollout to revision 1, which a lagging cache may not show yet when the watch is created.
const CREATED_AFTER: Millis = 5 * SECOND;
/// This is long enough for any history to end after its faults have.
const AMPLE_TIMEOUT: Millis = 900 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Succeeds,
    /// It settles just before the deadline, and one fault keeps the news from the engine.
    SucceedsJustInTime,
    Fails,
    Hangs,
    RequirementFails,
    RequirementHangs,
    NothingChanges,
    NoChangeIsFine,
    NeverStable,
    RolledBack,
    Superseded,
    Deleted,
    /// One kind can never be read.
    Unreadable,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Pause(Millis),
    CreateWatch,
    /// The user waits for this stage to be stored, as `kubectl wait` would.
    AwaitArmed,
    AwaitStarted,
    /// The number is an index into [`History::models`].
    Act(usize, Action),
}

#[derive(Debug)]
pub struct History {
    pub ending: Ending,
    pub scope: StreamScope,
    pub spec: Value,
    /// The targets come first, and then what is required.
    pub models: Vec<Model>,
    /// The selector matches these too, though they never change. They make the run wide enough to be paced.
    pub bystanders: Vec<Model>,
    /// An equal watch is created just before, whose assessments the watch then shares.
    pub has_twin: bool,
    pub steps: Vec<Step>,
    pub faults: Faults,
    pub verdicts: Vec<Reason>,
    pub stable_for: Millis,
    pub grace_period: Millis,
}

struct Generator {
    random: Rng,
    history: History,
    targets: usize,
    kind: ModelKind,
}

impl Ending {
    pub const ALL: [Self; 13] = [
        Self::Succeeds,
        Self::SucceedsJustInTime,
        Self::Fails,
        Self::Hangs,
        Self::RequirementFails,
        Self::RequirementHangs,
        Self::NothingChanges,
        Self::NoChangeIsFine,
        Self::NeverStable,
        Self::RolledBack,
        Self::Superseded,
        Self::Deleted,
        Self::Unreadable,
    ];
}

impl History {
    pub fn from_seed(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        // Successes have the most ways to go wrong, so they are drawn more often.
        let endings = Ending::ALL
            .into_iter()
            .chain([Ending::Succeeds; 4])
            .chain([Ending::SucceedsJustInTime, Ending::Fails]);
        let ending = random.choice(endings.collect::<Vec<_>>()).unwrap();
        let needs_revisions = matches!(ending, Ending::RolledBack | Ending::Superseded);
        let kinds: Vec<_> = ModelKind::ALL
            .into_iter()
            .filter(|kind| kind.has_revisions() || !needs_revisions)
            .collect();
        let kind = random.choice(kinds).unwrap();
        let history = Self {
            ending,
            scope: random
                .choice([StreamScope::Cluster, StreamScope::Namespace, StreamScope::Run])
                .unwrap(),
            spec: json!({}),
            models: Vec::new(),
            bystanders: Vec::new(),
            has_twin: random.u8(..4) == 0,
            steps: Vec::new(),
            faults: Faults::default(),
            verdicts: Vec::new(),
            stable_for: 0,
            grace_period: random.choice([10 * SECOND, 30 * SECOND]).unwrap(),
        };
        let mut generator = Generator {
            random,
            history,
            targets: 1,
            kind,
        };
        generator.choose_references();
        generator.write_steps();
        generator.choose_faults();
        generator.history
    }
}

impl Generator {
    fn choose_references(&mut self) {
        let Self {
            random, history, kind, ..
        } = self;
        let mut target = kind.reference(true);
        let mut default_stable_for = if *kind == ModelKind::ClusterOperator {
            30 * SECOND
        } else {
            0
        };
        if history.ending != Ending::Deleted && random.u8(..3) == 0 {
            self.targets = random.usize(1..=3);
            target["selector"] = json!({"matchLabels": {"group": "web"}});
            default_stable_for = default_stable_for.max(10 * SECOND);
            if random.u8(..8) == 0 {
                history.bystanders = (10..10 + MAX_UNPACED_MEMBERS)
                    .map(|number| Model::new(*kind, format!("web{number}")))
                    .collect();
            }
        } else {
            target["name"] = "web0".into();
        }
        history
            .models
            .extend((0..self.targets).map(|number| Model::new(*kind, format!("web{number}"))));
        history.spec["target"] = target;

        if matches!(history.ending, Ending::RequirementFails | Ending::RequirementHangs) || random.u8(..3) == 0 {
            let required = random.choice(ModelKind::ALL).unwrap();
            history.spec["requires"] = json!([required.reference(history.ending == Ending::RequirementFails)]);
            history.spec["requires"][0]["name"] = "db0".into();
            history.models.push(Model::new(required, "db0".into()));
            if required == ModelKind::ClusterOperator {
                default_stable_for = 30 * SECOND;
            }
        }
        let stable_for = random
            .choice([None, Some(0), Some(8 * SECOND), Some(20 * SECOND)])
            .unwrap();
        history.stable_for = stable_for.unwrap_or(default_stable_for);
        history.spec["stableFor"] = stable_for.map(duration).into();
        history.spec["failureGracePeriod"] = duration(history.grace_period);
        history.spec["timeout"] = duration(AMPLE_TIMEOUT);
    }

    fn write_steps(&mut self) {
        self.push(Step::Pause(SECOND));
        for index in 0..self.history.models.len() {
            self.push(Step::Act(index, Action::Edit(1)));
            self.push(Step::Act(index, Action::Reconcile(Readiness::Ready)));
        }
        self.push(Step::Pause(CREATED_AFTER - SECOND));
        let last_target = self.targets - 1;
        self.history.verdicts = match self.history.ending {
            Ending::Succeeds => self.succeed(),
            Ending::SucceedsJustInTime => {
                let verdicts = self.succeed();
                let settled_after = self.length() - CREATED_AFTER + self.history.stable_for;
                // The margin covers the time that arming and a consistent read take when nothing is wrong.
                self.history.spec["timeout"] = duration(settled_after + self.random.i64(3..6) * SECOND);
                verdicts
            }
            Ending::Fails => {
                self.make_change();
                self.stumble(last_target);
                self.act(last_target, Action::Reconcile(Readiness::Failing));
                vec![self.kind.failure()]
            }
            Ending::Hangs => {
                self.make_change();
                self.stumble(last_target);
                vec![Reason::TimedOut]
            }
            Ending::RequirementFails | Ending::RequirementHangs => self.break_requirement(),
            Ending::NothingChanges | Ending::NoChangeIsFine => self.change_nothing(),
            Ending::NeverStable => {
                self.push(Step::Act(last_target, Action::Reconcile(Readiness::Unready)));
                self.push(Step::CreateWatch);
                vec![Reason::NeverStable]
            }
            Ending::RolledBack | Ending::Superseded | Ending::Deleted => self.divert(),
            Ending::Unreadable => {
                self.push(Step::CreateWatch);
                vec![Reason::NeverStable, Reason::NeverStarted]
            }
        };
    }

    /// Creates the watch and edits the first target, in an order that suits the chosen baseline. Then the other
    /// targets follow, each before the last one is stable, until the last is left unready at revision 2.
    fn make_change(&mut self) {
        let baseline = self
            .random
            .choice([
                Baseline::WhenStable,
                Baseline::WhenStable,
                Baseline::Immediate,
                Baseline::None,
            ])
            .unwrap();
        self.history.spec["baseline"] = json!(baseline);
        let edit = Step::Act(0, Action::Edit(2));
        if baseline == Baseline::None {
            self.history.steps.extend([edit, Step::CreateWatch]);
        } else if self.kind.has_revisions()
            && self.targets + self.history.bystanders.len() == 1
            && self.random.u8(..4) == 0
        {
            // With `expect`, the watch and the change may arrive in either order.
            self.history.spec["expect"] = json!({"generation": 3});
            let order = if self.random.bool() {
                [edit, Step::CreateWatch]
            } else {
                [Step::CreateWatch, edit]
            };
            self.history.steps.extend(order);
        } else {
            self.history.steps.extend([Step::CreateWatch, Step::AwaitArmed, edit]);
        }
        self.act(0, Action::Reconcile(Readiness::Unready));
        for index in 1..self.targets {
            self.act(index, Action::Edit(2));
            self.act(index - 1, Action::Reconcile(Readiness::Ready));
            self.act(index, Action::Reconcile(Readiness::Unready));
        }
    }

    /// Adds what must not end a run: failures shorter than the grace period, and stable spells shorter than `stableFor`.
    fn stumble(&mut self, index: usize) {
        for _ in 0..self.random.usize(..4) {
            if self.random.bool() {
                self.act(index, Action::Reconcile(Readiness::Failing));
                self.pause_for_less_than(self.history.grace_period);
                self.push(Step::Act(index, Action::Reconcile(Readiness::Unready)));
            } else if self.history.stable_for > 0 {
                self.act(index, Action::Reconcile(Readiness::Ready));
                self.pause_for_less_than(self.history.stable_for);
                self.push(Step::Act(index, Action::Relapse));
                self.act(index, Action::Reconcile(Readiness::Unready));
            }
            // A gap of under 2s may fall within a brief outage, which by design only postpones a grace period.
            self.push(Step::Pause(3 * SECOND));
        }
    }

    fn succeed(&mut self) -> Vec<Reason> {
        let last_target = self.targets - 1;
        self.make_change();
        self.stumble(last_target);
        if self.kind.has_revisions() && self.random.u8(..4) == 0 {
            self.act(last_target, Action::Edit(3));
            self.act(last_target, Action::Reconcile(Readiness::Unready));
        }
        let requirement_lags = self.history.models.len() > self.targets && self.random.bool();
        if requirement_lags {
            self.act(self.targets, Action::Reconcile(Readiness::Unready));
        }
        self.act(last_target, Action::Reconcile(Readiness::Ready));
        if requirement_lags {
            self.act(self.targets, Action::Reconcile(Readiness::Ready));
        }
        vec![Reason::RolledOut]
    }

    fn break_requirement(&mut self) -> Vec<Reason> {
        let fails = self.history.ending == Ending::RequirementFails;
        self.make_change();
        // A failure that is there when the baseline is taken only blocks, so this one must come later.
        self.push(Step::AwaitStarted);
        self.act(
            self.targets,
            Action::Reconcile(if fails { Readiness::Failing } else { Readiness::Unready }),
        );
        self.act(self.targets - 1, Action::Reconcile(Readiness::Ready));
        vec![if fails {
            self.history.models[self.targets].kind.failure()
        } else {
            Reason::TimedOut
        }]
    }

    fn change_nothing(&mut self) -> Vec<Reason> {
        self.history.steps.extend([Step::CreateWatch, Step::AwaitArmed]);
        // A workload's pod that turns unready for a while is no rollout.
        if self.kind.has_pods() && self.random.bool() {
            self.act(0, Action::Relapse);
            self.act(0, Action::Reconcile(Readiness::Ready));
        }
        self.history.spec["startTimeout"] = "5m".into();
        if self.history.ending == Ending::NothingChanges {
            return vec![Reason::NeverStarted];
        }
        self.history.spec["ifUnchanged"] = "Succeed".into();
        vec![Reason::Unchanged]
    }

    fn divert(&mut self) -> Vec<Reason> {
        self.history.steps.extend([Step::CreateWatch, Step::AwaitArmed]);
        self.act(0, Action::Edit(2));
        self.act(0, Action::Reconcile(Readiness::Unready));
        let (action, verdict) = match self.history.ending {
            Ending::RolledBack => (Action::Edit(1), Reason::RolledBack),
            Ending::Superseded => (Action::Edit(3), Reason::Superseded),
            _ => (Action::Delete, Reason::TargetDeleted),
        };
        // Only a workload's history of revisions can show a change that was undone before anyone saw it.
        if !(verdict == Reason::RolledBack && self.kind.has_pods()) {
            self.push(Step::AwaitStarted);
        }
        self.history.spec["ifSuperseded"] = if verdict == Reason::Superseded {
            "Fail"
        } else {
            "Follow"
        }
        .into();
        self.act(0, action);
        self.act(0, Action::Reconcile(Readiness::Ready));
        vec![verdict]
    }

    fn choose_faults(&mut self) {
        let length = self.length();
        match self.history.ending {
            Ending::SucceedsJustInTime => {
                let kind = self.fault_kind();
                let start = self.random.i64(CREATED_AFTER + 2 * SECOND..length + 3 * SECOND);
                let deadline = length + self.history.stable_for + 6 * SECOND;
                let end = match kind {
                    // A stream that lags and catches up before anything is due gives no sign of it.
                    FaultKind::Lag(_) => deadline + self.random.i64(0..10 * SECOND),
                    // A run whose status can be written waits only 30s for its target, and a retry may take 10s.
                    FaultKind::ServerErrors(_) | FaultKind::SlowReads(_) => {
                        self.random.i64(start..deadline + 5 * SECOND)
                    }
                    // A refusal is the cluster's answer, so the deadline does not wait for it to be lifted.
                    FaultKind::Forbidden(_) => return,
                    _ => self.random.i64(start..deadline + 120 * SECOND),
                };
                self.history.faults.0.push(Fault {
                    kind,
                    during: start..end,
                });
            }
            Ending::Unreadable => {
                let resource = self.random.choice(self.kind.resources()).unwrap();
                let kind = self
                    .random
                    .choice([FaultKind::Lag, FaultKind::ServerErrors, FaultKind::Forbidden])
                    .unwrap()(resource);
                self.history.faults.0.push(Fault {
                    kind,
                    during: 0..FOR_EVER,
                });
            }
            _ => {
                for _ in 0..self.random.usize(..6) {
                    let kind = self.fault_kind();
                    // A requirement that is first read after the baseline may have failed before it, which only blocks.
                    if self.history.ending == Ending::RequirementFails && matches!(kind, FaultKind::Forbidden(_)) {
                        continue;
                    }
                    let start = self.random.i64(SECOND / 2..length + 20 * SECOND);
                    let longest = self.random.choice([2, 10, 60]).unwrap() * SECOND;
                    self.history.faults.0.push(Fault {
                        kind,
                        during: start..start + self.random.i64(1..longest),
                    });
                }
            }
        }
    }

    fn fault_kind(&mut self) -> FaultKind {
        let kind = self.random.choice(&self.history.models).unwrap().kind;
        let resource = *self.random.choice(kind.resources()).unwrap();
        let slow_reads = FaultKind::SlowReads(self.random.i64(SECOND..20 * SECOND));
        let faults = [
            FaultKind::Restart,
            FaultKind::Handover,
            FaultKind::Disconnected,
            FaultKind::EventsDropped,
            FaultKind::ServerErrors(resource),
            FaultKind::Forbidden(resource),
            FaultKind::Lag(resource),
            FaultKind::Lag(kind.resources()[0]),
            FaultKind::Silence,
            slow_reads,
            FaultKind::Backlog,
            FaultKind::Freeze,
        ];
        self.random.choice(faults).unwrap()
    }

    /// How long the steps take if no wait for a stage holds them up.
    fn length(&self) -> Millis {
        self.history
            .steps
            .iter()
            .map(|step| if let Step::Pause(length) = step { *length } else { 0 })
            .sum()
    }

    fn act(&mut self, index: usize, action: Action) {
        let longest = self.random.choice([50, 4 * SECOND]).unwrap();
        self.history
            .steps
            .extend([Step::Pause(self.random.i64(1..longest)), Step::Act(index, action)]);
    }

    fn pause_for_less_than(&mut self, limit: Millis) {
        self.history.steps.push(Step::Pause(self.random.i64(1..limit)));
    }

    fn push(&mut self, step: Step) {
        self.history.steps.push(step);
    }
}

fn duration(length: Millis) -> Value {
    format!("{length}ms").into()
}
