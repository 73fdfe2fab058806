//! Measures the engine alone, with more armed watches than a test cluster can hold. `make bench` prints its row.

use std::{collections::HashMap, time::Instant};

use serde_json::{Value, json};

use crate::{
    api::{Reason, RolloutWatchStatus},
    cache::{CacheEvent, IoRequest, ServedResource, StreamEvent, TaskId},
    engine::{Effect, Engine, Input, NewRun, Options, RunId, StreamScope},
    rules::{
        self, Detail, Object,
        testing::{NOW, merged},
    },
    run::{Credentials, HintStyle, Plan, Run, UserChange},
};

const NAMESPACES: usize = 100;
const TURNS: usize = 10;
const KINDS: [(&str, &str); 3] = [("apps", "Deployment"), ("apps", "ReplicaSet"), ("", "Pod")];

/// An engine with one armed watch on each of many Deployments, which are like those of the benchmark's cluster.
struct ArmedEngine {
    engine: Engine,
    watches: usize,
    pod: Value,
    streams: HashMap<String, TaskId>,
    events: usize,
    seconds: f64,
}

impl ArmedEngine {
    fn new(watches: usize) -> Self {
        let options = Options {
            scope: StreamScope::Cluster,
            credentials: Credentials::Controller { cross_namespace: true },
            ..Options::for_user()
        };
        let mut armed = Self {
            engine: Engine::new(options),
            watches,
            pod: serde_saphyr::from_str(include_str!("../../tests/dev/bench/pod.yaml")).unwrap(),
            streams: HashMap::new(),
            events: 0,
            seconds: 0.,
        };
        for number in 0..watches {
            let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name(number)});
            let spec = json!({"target": target, "expect": {"generation": 2}, "timeout": "2h"});
            let plan = Plan::new(&serde_json::from_value(spec).unwrap(), HintStyle::Fields).unwrap();
            let new = NewRun {
                run: Run::new(plan, RolloutWatchStatus::default(), UserChange::Unknown, NOW),
                namespace: namespace(number).into(),
                since: NOW,
            };
            armed.handle(Input::Start(RunId(number as u64), Box::new(new)));
        }
        let is_armed = |number| armed.engine.run(RunId(number)).unwrap().reason() == Reason::Armed;
        assert!((0..watches as u64).all(is_armed));
        armed
    }

    /// Also answers the engine's requests.
    fn handle(&mut self, input: Input) {
        for effect in self.engine.handle(NOW, input) {
            match effect {
                Effect::Io(IoRequest::Discover(id, api_version)) => {
                    let answer = Ok(vec![ServedResource {
                        api_version,
                        kind: "Deployment".into(),
                        plural: "deployments".into(),
                        namespaced: true,
                        watchable: true,
                        has_status_subresource: true,
                    }]);
                    self.handle(Input::Cache(CacheEvent::Discovered {
                        id,
                        asked_at: NOW,
                        answer,
                    }));
                }
                Effect::Io(IoRequest::OpenStream(id, _, rule)) => self.list(id, rule.kind),
                Effect::Io(_) => panic!("the engine asks for more than its lists"),
                _ => {}
            }
        }
    }

    fn list(&mut self, id: TaskId, kind: &str) {
        self.streams.insert(kind.into(), id);
        for number in 0..self.watches {
            let page = StreamEvent::Page(vec![self.object(kind, number)]);
            self.handle(Input::Cache(CacheEvent::Stream(id, page)));
        }
        self.handle(Input::Cache(CacheEvent::Stream(
            id,
            StreamEvent::Listed { began: NOW, version: 1 },
        )));
    }

    fn object(&self, kind: &str, number: usize) -> Object {
        let place = KINDS.iter().position(|(_, known)| *known == kind).unwrap();
        let name = name(number);
        let labels = json!({"app.kubernetes.io/instance": name});
        let mut metadata = merged(self.pod["metadata"].clone(), json!({"labels": labels}));
        let template = json!({"metadata": metadata, "spec": self.pod["spec"]});
        let own =
            json!({"name": name, "namespace": namespace(number), "uid": format!("{name} {place}"), "generation": 1});
        metadata = merged(metadata, own);
        if place > 0 {
            metadata["ownerReferences"] = json!([{"uid": format!("{name} {}", place - 1), "controller": true}]);
            metadata["labels"]["pod-template-hash"] = "7c5ddbdf54".into();
        }
        let json = if kind == "Pod" {
            metadata["name"] = format!("{name}-7c5ddbdf54-x8k2p").into();
            merged(self.pod.clone(), json!({"metadata": metadata}))
        } else {
            metadata["annotations"] = json!({"deployment.kubernetes.io/revision": "1"});
            let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
            json!({"metadata": metadata, "spec": spec, "status": status(kind)})
        };
        let detail = if place == 0 { Detail::Target } else { Detail::Related };
        Object::digest(json, rules::rule_for(KINDS[place].0, kind), detail)
    }

    /// Each event makes one run look at its target, and changes no status. Making the events is not timed.
    fn take_turn(&mut self, events: usize) {
        let numbers = (self.events..self.events + events).map(|event| event * 7919 % self.watches);
        let objects: Vec<Object> = numbers.map(|number| self.object("Deployment", number)).collect();
        let (stream, judged) = (self.streams["Deployment"], self.engine.objects_judged());
        let began = Instant::now();
        for object in objects {
            self.handle(Input::Cache(CacheEvent::Stream(stream, StreamEvent::Applied(object))));
        }
        self.seconds += began.elapsed().as_secs_f64();
        self.events += events;
        assert_eq!(self.engine.objects_judged(), judged + events);
    }
}

fn name(number: usize) -> String {
    format!("shop-{number:05}")
}

fn namespace(number: usize) -> String {
    format!("team-{:04}", number % NAMESPACES)
}

fn status(kind: &str) -> Value {
    let counts = json!({"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    if kind != "Deployment" {
        return counts;
    }
    let condition = |kind, reason, message| {
        let time = "2026-01-01T00:00:00Z";
        json!({"type": kind, "status": "True", "reason": reason, "message": message, "lastUpdateTime": time, "lastTransitionTime": time})
    };
    let conditions = [
        condition(
            "Available",
            "MinimumReplicasAvailable",
            "Deployment has minimum availability.",
        ),
        condition(
            "Progressing",
            "NewReplicaSetAvailable",
            r#"ReplicaSet "shop-00000-7c5ddbdf54" has successfully progressed."#,
        ),
    ];
    merged(counts, json!({"updatedReplicas": 1, "conditions": conditions}))
}

fn peak_mebibytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.
}

#[test]
#[ignore = "it measures, and make bench runs it"]
fn the_engine_alone() {
    let (few, many) = match std::env::var("BENCH_SIZE").as_deref() {
        Ok("smallest") => (10, 100),
        Ok("quick") => (1000, 10_000),
        _ => (1000, 100_000),
    };
    let mut engines = [few, many].map(ArmedEngine::new);
    for _ in 0..TURNS {
        engines.iter_mut().for_each(|engine| engine.take_turn(2 * few));
    }
    let [at_few, at_many] = engines.map(|engine| engine.seconds * 1e6 / engine.events as f64);
    println!(
        "| {many} armed watches, on the engine alone | {at_many:.0} µs per event, {:.0} MiB at peak | {:.2} × the time at {few} ({at_few:.0} µs) |",
        peak_mebibytes(),
        at_many / at_few
    );
}
