//! Releases: which members count, what starts the run, and whose failure ends it.

mod commands;
mod members;
mod pacing;
mod watches;

use serde_json::{Value, json};

use super::script::Script;
use crate::{
    api::{Reason, Reference, RolloutWatchSpec, RolloutWatchStatus},
    engine::Input,
    rules::testing::{conditions, merged, object},
    run::{Chosen, HintStyle, NamedObject, Plan, ReleaseScope, ReleaseSettings, UserChange},
    simulation::models::{Action, Model, ModelKind, Readiness},
};

/// A release in the namespace `shop`, whose objects the test edits and then syncs.
struct Shop {
    script: Script,
    deployments: Vec<Model>,
    others: Vec<Value>,
    settings: Value,
}

impl Shop {
    /// The Deployments `app0`, `app1` and so on are stable, and have the label `group=app`.
    fn new(deployments: usize, others: &[Value]) -> Self {
        let mut script = Script::without_watch();
        for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
            script.world.apiserver.serve("apps/v1", kind, true);
        }
        script.world.apiserver.serve("batch/v1", "Job", true);
        script.world.apiserver.serve("v1", "Pod", true);
        let models = (0..deployments).map(|index| Model::new(ModelKind::Deployment, format!("app{index}")));
        Self {
            script,
            deployments: models.collect(),
            others: others.to_vec(),
            settings: json!({}),
        }
    }

    /// Begins a ReleaseWatch. Its default members are those of `group=app`.
    fn watched(mut self, spec: Value) -> Self {
        self.write();
        let spec = merged(
            json!({"members": {"selector": {"matchLabels": {"group": "app"}}}}),
            spec,
        );
        self.script.watch = self.script.world.create_watch(&spec, RolloutWatchStatus::default());
        self.sync();
        self
    }

    /// Begins a run as `rolloutwatch release` does, whose command is under way unless the baseline is `None`.
    fn released(mut self, scope: &ReleaseScope, settings: Value) -> Self {
        self = self.watched(json!({}));
        self.settings = settings;
        let has_command = self.settings["baseline"] != "None";
        let change = if has_command {
            UserChange::Pending
        } else {
            UserChange::Unknown
        };
        self.script.replace_run(self.plan(scope), change);
        self.sync();
        self.script.world.send(Input::ChangeBegun(self.script.watch));
        self
    }

    fn plan(&self, scope: &ReleaseScope) -> Plan {
        let defaults = json!(RolloutWatchSpec::new(Reference::default()));
        let defaults = merged(defaults, json!({"baseline": "Immediate", "ifUnverified": "Succeed"}));
        let settings = ReleaseSettings {
            spec: &serde_json::from_value(merged(defaults, self.settings.clone())).unwrap(),
            if_unchanged: serde_json::from_value(self.settings["ifUnchanged"].clone()).unwrap(),
            namespace: "shop",
            has_command: self.settings["baseline"] != "None",
            hint_style: HintStyle::Flags,
        };
        scope.plan(&settings).unwrap()
    }

    fn replan(&mut self, scope: &ReleaseScope) {
        let plan = Box::new(self.plan(scope));
        self.script.world.send(Input::Replan(self.script.watch, plan));
    }

    fn write(&mut self) {
        let objects = self
            .deployments
            .iter()
            .flat_map(Model::objects)
            .chain(self.others.clone());
        self.script.world.apiserver.replace_all(objects, self.script.world.now);
    }

    fn sync(&mut self) -> Reason {
        self.write();
        self.pass(0)
    }

    fn pass(&mut self, seconds: i64) -> Reason {
        self.script.pass(seconds)
    }

    fn act(&mut self, index: usize, action: Action) -> Reason {
        self.deployments[index].apply(action, self.script.world.now);
        self.sync()
    }

    fn roll(&mut self, index: usize, revision: u8, readiness: Readiness) -> Reason {
        self.act(index, Action::Edit(revision));
        self.act(index, Action::Reconcile(readiness))
    }

    fn set_others(&mut self, others: &[Value]) -> Reason {
        self.others = others.to_vec();
        self.sync()
    }

    /// Ends the command, and lets no time pass.
    fn exit(&mut self) -> Reason {
        self.script.world.send(Input::ChangeMade(self.script.watch));
        self.pass(0)
    }

    /// Returns each member as `name Change Result`, worst first.
    fn rows(&mut self) -> Vec<String> {
        let watch = self.script.watch;
        let members = self.script.process().engine.run(watch).unwrap().members().iter();
        members
            .map(|member| format!("{} {} {}", member.name, member.change, member.result))
            .collect()
    }
}

fn labelled() -> ReleaseScope {
    let selector = serde_json::from_value(json!({"matchLabels": {"group": "app"}})).unwrap();
    chosen(Chosen::Labels(selector))
}

fn chosen(chosen: Chosen) -> ReleaseScope {
    ReleaseScope {
        chosen,
        ..ReleaseScope::default()
    }
}

fn manifests(objects: &[Value]) -> ReleaseScope {
    ReleaseScope {
        objects: objects
            .iter()
            .filter_map(|object| NamedObject::of(object).unwrap())
            .collect(),
        ..ReleaseScope::default()
    }
}

/// Returns an object of the release that has no owner.
fn member(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let metadata = json!({"metadata": {"namespace": "shop", "labels": {"group": "app"}, "ownerReferences": []}});
    object(api_version, kind, name, "", merged(metadata, rest))
}

fn deployment(name: &str) -> Value {
    member("apps/v1", "Deployment", name, json!({}))
}

fn job(name: &str, states: &[&str]) -> Value {
    member("batch/v1", "Job", name, conditions(states))
}

fn annotated(object: Value, annotations: Value) -> Value {
    merged(object, json!({"metadata": {"annotations": annotations}}))
}

/// Returns a custom resource at that generation, whose status is `Ready` and speaks of generation `observed`.
fn widget(generation: i64, spec: Value, observed: Option<i64>) -> Value {
    let state =
        json!({"metadata": {"generation": generation}, "spec": spec, "status": {"observedGeneration": observed}});
    member(
        "example.com/v1",
        "Widget",
        "w",
        merged(conditions(&["Ready=True"]), state),
    )
}
