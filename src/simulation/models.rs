//! Simulated targets. Each knows the truth about itself, and writes the objects that its real controller would.

use serde_json::{Value, json};

use super::faults::{Millis, timestamp};
use crate::{
    api::Reason,
    rules::testing::{self, merged},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelKind {
    Deployment,
    StatefulSet,
    ClusterOperator,
    /// A custom resource that is judged by its Ready condition.
    Widget,
    MachineSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    Unready,
    Failing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Someone sets the spec to this revision. The status goes on speaking of the old one.
    Edit(u8),
    /// The controller acts on the present spec, and reports this result.
    Reconcile(Readiness),
    /// A workload's pod turns unready, and its controller has not noticed yet. Other kinds report it at once.
    Relapse,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub kind: ModelKind,
    pub name: String,
    exists: bool,
    generation: i64,
    revision: u8,
    observed_generation: i64,
    /// The revisions that the controller has acted on, each with its latest number. The last is the current one.
    history: Vec<(u8, i64)>,
    /// The last revision that became ready. A Deployment keeps its pod until the next one is.
    serving: u8,
    readiness: Readiness,
    reported: Readiness,
    changed_at: Millis,
}

impl ModelKind {
    pub const ALL: [Self; 5] = [
        Self::Deployment,
        Self::StatefulSet,
        Self::ClusterOperator,
        Self::Widget,
        Self::MachineSet,
    ];

    /// The other kinds show a change only when their controller acts on it, and cannot be rolled back.
    pub fn has_revisions(self) -> bool {
        matches!(self, Self::Deployment | Self::StatefulSet | Self::Widget)
    }

    pub fn has_pods(self) -> bool {
        matches!(self, Self::Deployment | Self::StatefulSet)
    }

    pub fn failure(self) -> Reason {
        if self.has_pods() {
            Reason::PodFailed
        } else {
            Reason::TargetFailed
        }
    }

    pub fn resources(self) -> &'static [&'static str] {
        match self {
            Self::Deployment => &["deployments", "replicasets", "pods"],
            Self::StatefulSet => &["statefulsets", "controllerrevisions", "pods", "events"],
            Self::ClusterOperator => &["clusteroperators"],
            Self::Widget => &["widgets"],
            Self::MachineSet => &["machinesets", "machines", "nodes"],
        }
    }

    /// A reference to this kind, still without a name or a selector. With `may_fail`, `Failing` ends a run.
    pub fn reference(self, may_fail: bool) -> Value {
        let mut reference = json!({"apiVersion": self.api_version(), "kind": format!("{self:?}")});
        if self == Self::Widget {
            reference["condition"] = json!({"type": "Ready"});
        }
        if may_fail && matches!(self, Self::Widget | Self::ClusterOperator) {
            reference["expressions"] = json!({"failed": "status.conditions[0].status == 'True'"});
        }
        reference
    }

    fn api_version(self) -> &'static str {
        match self {
            Self::Deployment | Self::StatefulSet => "apps/v1",
            Self::ClusterOperator => "config.openshift.io/v1",
            Self::Widget => "example.com/v1",
            Self::MachineSet => "machine.openshift.io/v1beta1",
        }
    }
}

impl Model {
    /// A model that is stable at revision 0. The letters of its name are also its label `group`.
    pub fn new(kind: ModelKind, name: String) -> Self {
        Self {
            kind,
            name,
            exists: true,
            generation: 1,
            revision: 0,
            observed_generation: 1,
            history: vec![(0, 1)],
            serving: 0,
            readiness: Readiness::Ready,
            reported: Readiness::Ready,
            changed_at: 0,
        }
    }

    pub fn is_stable(&self) -> bool {
        self.exists && self.observed_generation == self.generation && self.readiness == Readiness::Ready
    }

    pub fn is_failing(&self) -> bool {
        !self.exists || self.readiness == Readiness::Failing
    }

    pub fn apply(&mut self, action: Action, now: Millis) {
        match action {
            Action::Edit(revision) => {
                self.revision = revision;
                self.generation += 1;
                if !self.kind.has_revisions() {
                    self.apply(Action::Reconcile(Readiness::Unready), now);
                }
            }
            Action::Reconcile(readiness) => {
                let (current, number) = self.current();
                if current != self.revision {
                    self.history.retain(|(revision, _)| *revision != self.revision);
                    self.history.push((self.revision, number + 1));
                }
                if readiness == Readiness::Ready {
                    self.serving = self.revision;
                }
                if readiness != self.reported {
                    self.changed_at = now;
                }
                self.observed_generation = self.generation;
                self.readiness = readiness;
                self.reported = readiness;
            }
            Action::Relapse if self.kind.has_pods() => self.readiness = Readiness::Unready,
            Action::Relapse => self.apply(Action::Reconcile(Readiness::Unready), now),
            Action::Delete => self.exists = false,
        }
    }

    pub fn objects(&self) -> Vec<Value> {
        match self.kind {
            _ if !self.exists => Vec::new(),
            ModelKind::Deployment => self.deployment(),
            ModelKind::StatefulSet => self.stateful_set(),
            ModelKind::ClusterOperator => vec![self.cluster_operator()],
            ModelKind::Widget => vec![self.widget()],
            ModelKind::MachineSet => self.machine_set(),
        }
    }

    fn current(&self) -> (u8, i64) {
        *self.history.last().unwrap()
    }

    fn deployment(&self) -> Vec<Value> {
        let (current, number) = self.current();
        let numbered = |number: i64| json!({"annotations": {"deployment.kubernetes.io/revision": number.to_string()}});
        let old_pods = i64::from(self.serving != current);
        let ready = old_pods + i64::from(self.reported == Readiness::Ready);
        let status =
            json!({"replicas": 1 + old_pods, "updatedReplicas": 1, "readyReplicas": ready, "availableReplicas": ready});
        let mut objects = vec![merged(self.workload(status), json!({"metadata": numbered(number)}))];
        for &(revision, number) in &self.history {
            let name = format!("{}-{revision}", self.name);
            let has_pod = revision == current || revision == self.serving;
            let set = json!({"metadata": numbered(number), "spec": {"replicas": i64::from(has_pod), "template": template(revision)}});
            objects.push(self.object("apps/v1", "ReplicaSet", &name, &self.name, set));
            if has_pod {
                let readiness = if revision == current {
                    self.readiness
                } else {
                    Readiness::Ready
                };
                objects.push(self.pod(&format!("{name}-a"), &name, revision, readiness));
            }
        }
        objects
    }

    fn stateful_set(&self) -> Vec<Value> {
        let (current, _) = self.current();
        let revision_name = |revision| format!("{}-{revision}", self.name);
        let ready = i64::from(self.reported == Readiness::Ready);
        let status = json!({"replicas": 1, "updatedReplicas": 1, "readyReplicas": ready, "updateRevision": revision_name(current)});
        let mut objects = vec![
            self.workload(status),
            self.pod(&format!("{}-0", self.name), &self.name, current, self.readiness),
        ];
        for &(revision, number) in &self.history {
            let body = json!({"revision": number, "data": {"spec": {"template": template(revision)}}});
            objects.push(self.object(
                "apps/v1",
                "ControllerRevision",
                &revision_name(revision),
                &self.name,
                body,
            ));
        }
        objects
    }

    fn cluster_operator(&self) -> Value {
        let conditions = [
            self.condition("Degraded", self.readiness == Readiness::Failing),
            self.condition("Progressing", self.readiness != Readiness::Ready),
            self.condition("Available", true),
        ];
        let status =
            json!({"conditions": conditions, "versions": [{"name": "operator", "version": self.serving.to_string()}]});
        self.own_object(json!({"metadata": {"namespace": null}, "status": status}))
    }

    fn widget(&self) -> Value {
        let conditions = [
            self.condition("Degraded", self.readiness == Readiness::Failing),
            self.condition("Ready", self.readiness == Readiness::Ready),
        ];
        let status = json!({"observedGeneration": self.observed_generation, "conditions": conditions});
        self.own_object(
            json!({"metadata": {"generation": self.generation}, "spec": {"size": self.revision}, "status": status}),
        )
    }

    /// The set's own counts go on saying that all is well, whatever its Machine does.
    fn machine_set(&self) -> Vec<Value> {
        let name = format!("{}-{}", self.name, self.revision);
        let phase = if self.readiness == Readiness::Failing {
            "Failed"
        } else {
            "Running"
        };
        let node = json!({"metadata": {"namespace": null}, "status": {"conditions": [self.condition("Ready", self.readiness == Readiness::Ready)]}});
        vec![
            self.own_object(json!({"spec": {"replicas": 1}, "status": {"observedGeneration": 1, "replicas": 1, "readyReplicas": 1}})),
            self.object(self.kind.api_version(), "Machine", &name, &self.name, json!({"status": {"phase": phase, "nodeRef": {"name": name}}})),
            self.object("v1", "Node", &name, "", node),
        ]
    }

    fn workload(&self, status: Value) -> Value {
        self.own_object(json!({
            "metadata": {"generation": self.generation},
            "spec": {"replicas": 1, "selector": {"matchLabels": {"app": self.name}}, "template": template(self.revision)},
            "status": merged(status, json!({"observedGeneration": self.observed_generation})),
        }))
    }

    fn pod(&self, name: &str, owner: &str, revision: u8, readiness: Readiness) -> Value {
        let state = match readiness {
            Readiness::Ready => json!({}),
            Readiness::Unready => testing::conditions(&["Ready=False"]),
            Readiness::Failing => testing::waiting("ImagePullBackOff"),
        };
        let labels = json!({"controller-revision-hash": format!("{}-{revision}", self.name)});
        let pod = json!({"metadata": {"uid": format!("{name}-{revision}"), "labels": labels}, "spec": template(revision)["spec"]});
        self.object("v1", "Pod", name, owner, merged(testing::pod(name, owner, state), pod))
    }

    fn condition(&self, type_: &str, holds: bool) -> Value {
        json!({"type": type_, "status": if holds { "True" } else { "False" }, "lastTransitionTime": timestamp(self.changed_at).to_string()})
    }

    fn own_object(&self, rest: Value) -> Value {
        self.object(
            self.kind.api_version(),
            &format!("{:?}", self.kind),
            &self.name,
            "",
            rest,
        )
    }

    fn object(&self, api_version: &str, kind: &str, name: &str, owner: &str, rest: Value) -> Value {
        let labels = json!({"app": self.name, "group": self.name.trim_end_matches(char::is_numeric)});
        testing::object(
            api_version,
            kind,
            name,
            owner,
            merged(json!({"metadata": {"namespace": "shop", "labels": labels}}), rest),
        )
    }
}

fn template(revision: u8) -> Value {
    json!({"spec": {"containers": [{"name": "app", "image": format!("app:{revision}"), "readinessProbe": {"tcpSocket": {}}}]}})
}
