//! One watch in a world that a test steers step by step. Nothing takes time unless the test says so.

use serde_json::{Value, json};

use crate::{
    api::{Reason, RolloutWatchStatus},
    cache::{CacheEvent, StreamEvent},
    engine::{Input, NewRun, Options, RunId, StreamScope},
    json::Json,
    rules::Object,
    run::{HintStyle, Plan, Run, Transition, UserChange},
    simulation::{
        faults::{FOR_EVER, Fault, FaultKind, SECOND, timestamp},
        process::Process,
        world::World,
    },
};

pub struct Script {
    pub world: World,
    pub watch: RunId,
}

impl Script {
    /// The spec's default target is the Widget `w`. The watch is first served when the test next moves the world.
    pub fn new(spec: Value) -> Self {
        let mut script = Self::without_watch();
        script.watch = script.add_watch(spec, RolloutWatchStatus::default());
        script
    }

    pub fn without_watch() -> Self {
        Self {
            world: empty_world(),
            watch: RunId(0),
        }
    }

    /// Makes a run as `rolloutwatch run` does, whose command has yet to begin.
    pub fn with_command(spec: Value) -> Self {
        let plan = Plan::new(&serde_json::from_value(spec.clone()).unwrap(), HintStyle::Flags).unwrap();
        let mut script = Self::new(spec);
        script.replace_run(plan, UserChange::Pending);
        script
    }

    /// Creates another watch, which [`Self::watch`] may be set to.
    pub fn add_watch(&mut self, mut spec: Value, status: RolloutWatchStatus) -> RunId {
        if spec["target"].is_null() {
            spec["target"] = widget_reference("w");
        }
        self.world
            .apiserver
            .serve(spec.text("target.apiVersion"), spec.text("target.kind"), false);
        self.world.create_watch(&spec, status)
    }

    /// Replaces the watch's run with one that no spec could describe.
    pub fn replace_run(&mut self, plan: Plan, change: UserChange) {
        self.pass(0);
        self.world.forget_status(self.watch);
        let since = timestamp(self.world.now);
        let run = Run::new(plan, RolloutWatchStatus::default(), change, since);
        self.world.send(Input::Start(
            self.watch,
            Box::new(NewRun {
                run,
                namespace: "".into(),
                since,
            }),
        ));
    }

    pub fn transitions(&mut self) -> Vec<Transition> {
        let timed = self.process().transitions.iter();
        timed.map(|(_, transition)| *transition).collect()
    }

    pub fn status(&self) -> &RolloutWatchStatus {
        self.world.status(self.watch)
    }

    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        let message = &self.status().message;
        assert!(message.contains(words), "{words:?} is not in {message:?}");
    }

    pub fn process(&mut self) -> &mut Process {
        self.world.process.as_mut().unwrap()
    }

    /// Makes these the objects of the cluster.
    pub fn apply(&mut self, objects: &[Value]) -> Reason {
        self.world
            .apiserver
            .replace_all(objects.iter().cloned(), self.world.now);
        self.pass(0)
    }

    pub fn pass(&mut self, seconds: i64) -> Reason {
        self.world.run_until(self.world.now + seconds * SECOND, |_| false);
        self.status().reason
    }

    /// Gives an event to each open stream, past the simulated network.
    pub fn send_to_streams(&mut self, event: impl Fn() -> StreamEvent<Object>) {
        for id in self.process().network.stream_ids() {
            self.world.send(Input::Cache(CacheEvent::Stream(id, event())));
        }
    }

    pub fn begin_fault(&mut self, kind: FaultKind) -> Reason {
        self.world.faults.0.push(Fault {
            kind,
            during: self.world.now..FOR_EVER,
        });
        self.pass(0)
    }

    /// Ends every fault, and waits for the streams to be back.
    pub fn end_faults(&mut self) -> Reason {
        self.world.faults.0.clear();
        let watch = self.watch;
        let is_back = |world: &World| !matches!(world.status(watch).reason, Reason::Disconnected | Reason::Forbidden);
        self.world.run_until(self.world.now + 30 * SECOND, is_back);
        self.status().reason
    }
}

/// Its streams are shared as the controller's are, but nothing is checked against an admission policy.
pub fn empty_world() -> World {
    World::new(
        Options {
            scope: StreamScope::Cluster,
            ..Options::for_user()
        },
        0,
        0,
    )
}

pub fn widget_reference(name: &str) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": name})
}

/// A Widget of that generation, whose spec is `size`, and whose status speaks of generation `observed` (0 for none).
pub fn widget(generation: i64, size: i64, observed: i64, ready: bool) -> Value {
    json!({
        "apiVersion": "example.com/v1", "kind": "Widget",
        "metadata": {"name": "w", "uid": "one", "generation": generation},
        "spec": {"size": size},
        "status": {"observedGeneration": (observed > 0).then_some(observed), "conditions": [{"type": "Ready", "status": ready}]},
    })
}

pub fn renamed(mut object: Value, name: &str) -> Value {
    object["metadata"]["name"] = name.into();
    object["metadata"]["uid"] = name.into();
    object
}
