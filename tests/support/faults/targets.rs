//! The five core targets, behind one set of moves. Each move has taken effect in the cluster when it returns.

use serde_json::{Value, json};

use crate::support::objects::{DEPLOYMENT, Object, STATEFUL_SET};
use crate::support::openshift::MachineSet;
use crate::support::test_env::TestEnv;
use crate::support::{condition, merged};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    Deployment,
    StatefulSet,
    Operator,
    Condition,
    MachineSet,
}

impl TargetKind {
    pub const ALL: [Self; 5] = [
        Self::Deployment,
        Self::StatefulSet,
        Self::Operator,
        Self::Condition,
        Self::MachineSet,
    ];

    /// Creates a stable target of this kind.
    pub fn create<'a>(self, env: &'a TestEnv, name: &str) -> Box<dyn Target + 'a> {
        match self {
            Self::Deployment => {
                let object = env.object(DEPLOYMENT, name);
                object.create_workload("web:0", json!({"replicas": 1})).until_updated(1);
                Box::new(Deployment {
                    env,
                    object,
                    rollouts: 0,
                    image: String::new(),
                    pod: None,
                })
            }
            Self::StatefulSet => {
                let (object, pod) = (env.object(STATEFUL_SET, name), env.pod(&format!("{name}-0")));
                object.create_workload("db:0", json!({"replicas": 1})).until_updated(1);
                Box::new(StatefulSet {
                    object,
                    pod,
                    rollouts: 0,
                    image: String::new(),
                })
            }
            Self::Operator => Box::new(Operator {
                object: env.operator(name),
                rollouts: 0,
            }),
            Self::Condition => Box::new(Widget {
                object: env.widget(name),
                generation: 1,
            }),
            Self::MachineSet => {
                let machine = format!("{name}-{}", crate::support::test_env::random_name());
                Box::new(Machines {
                    set: env.machine_set(name, &[&machine]),
                    machine,
                    joined: true,
                })
            }
        }
    }

    pub fn failure(self) -> &'static str {
        if matches!(self, Self::Deployment | Self::StatefulSet) {
            "PodFailed"
        } else {
            "TargetFailed"
        }
    }

    /// A word that a report contains while the target is failing.
    pub fn failure_text(self) -> &'static str {
        match self {
            Self::Deployment | Self::StatefulSet => "CreateContainerConfigError",
            Self::Operator | Self::Condition => "ExpressionFailed",
            Self::MachineSet => "unheard-of",
        }
    }
}

pub trait Target: Send {
    fn object(&self) -> &Object;

    /// With `fallible`, the reference lets a failure of the target end the run.
    fn reference(&self, _fallible: bool) -> Value {
        self.object().reference()
    }

    /// Begins a rollout that goes no further by itself.
    fn begin(&mut self, failing: bool);

    /// Makes the target stable.
    fn settle(&mut self);

    /// Makes the target unstable, without a further rollout.
    fn relapse(&mut self);

    fn remove(&mut self) {
        self.object().delete();
    }
}

fn failing_while_degraded(reference: Value, fallible: bool) -> Value {
    let degraded = "status.conditions.exists(c, c.type == 'Degraded' && c.status == 'True')";
    merged(
        reference,
        json!({"expressions": fallible.then(|| json!({"failed": degraded}))}),
    )
}

/// The word in an image's tag that keeps its pod from becoming ready.
fn behaviour(failing: bool) -> &'static str {
    if failing { "misconfigured" } else { "held" }
}

fn is_ready(pod: &Value) -> bool {
    condition(&pod["status"], "Ready")["status"] == "True"
}

fn flag(kind: &str, value: bool) -> Value {
    json!({"type": kind, "status": if value { "True" } else { "False" }})
}

struct Deployment<'a> {
    env: &'a TestEnv,
    object: Object,
    rollouts: u32,
    image: String,
    /// The pod of the latest rollout, once it has been found.
    pod: Option<Object>,
}

impl Deployment<'_> {
    fn pod(&mut self) -> &Object {
        self.pod.get_or_insert_with(|| self.env.pod_with(&self.image))
    }
}

impl Target for Deployment<'_> {
    fn object(&self) -> &Object {
        &self.object
    }

    fn begin(&mut self, failing: bool) {
        self.rollouts += 1;
        // The pod is found by its image, so no other Deployment in the namespace may have the same one.
        self.image = format!("{}:{}.{}", self.object.name, self.rollouts, behaviour(failing));
        self.pod = None;
        self.object.set_image(&self.image);
    }

    fn settle(&mut self) {
        self.pod().steer("ready");
        self.pod().until("be ready", is_ready);
        self.object.until_updated(1);
    }

    fn relapse(&mut self) {
        self.pod().steer("held");
        self.object
            .until("lose its pod", |deployment| deployment["status"]["readyReplicas"] != 1);
    }
}

struct StatefulSet {
    object: Object,
    pod: Object,
    rollouts: u32,
    image: String,
}

impl Target for StatefulSet {
    fn object(&self) -> &Object {
        &self.object
    }

    fn begin(&mut self, failing: bool) {
        self.rollouts += 1;
        self.image = format!("db:{}.{}", self.rollouts, behaviour(failing));
        self.object.set_image(&self.image);
    }

    fn settle(&mut self) {
        self.pod.release(&self.image);
        self.pod.until("be ready", is_ready);
        self.object.until_updated(1);
    }

    fn relapse(&mut self) {
        self.pod.steer("held");
        self.object
            .until("lose its pod", |set| set["status"]["readyReplicas"] != 1);
    }
}

struct Operator {
    object: Object,
    rollouts: u32,
}

impl Target for Operator {
    fn object(&self) -> &Object {
        &self.object
    }

    fn reference(&self, fallible: bool) -> Value {
        failing_while_degraded(self.object.reference(), fallible)
    }

    fn begin(&mut self, failing: bool) {
        self.rollouts += 1;
        self.object
            .report(&[flag("Progressing", true), flag("Degraded", failing)]);
    }

    fn settle(&mut self) {
        self.object.report_version(&format!("4.21.{}", self.rollouts));
        self.object
            .report(&[flag("Progressing", false), flag("Degraded", false)]);
    }

    fn relapse(&mut self) {
        self.object.report(&[flag("Progressing", true)]);
    }
}

struct Widget {
    object: Object,
    generation: u64,
}

impl Widget {
    fn report(&self, ready: bool, degraded: bool) {
        let fresh = |condition| merged(condition, json!({"observedGeneration": self.generation}));
        self.object
            .report(&[flag("Ready", ready), flag("Degraded", degraded)].map(fresh));
    }
}

impl Target for Widget {
    fn object(&self) -> &Object {
        &self.object
    }

    fn reference(&self, fallible: bool) -> Value {
        failing_while_degraded(self.object.by_ready_condition(), fallible)
    }

    /// Unless it is failing, the Widget still reports Ready for its previous generation.
    fn begin(&mut self, failing: bool) {
        self.generation += 1;
        self.object.edit_to_generation(self.generation);
        if failing {
            self.report(false, true);
        }
    }

    fn settle(&mut self) {
        self.report(true, false);
    }

    fn relapse(&mut self) {
        self.report(false, false);
    }
}

struct Machines<'a> {
    set: MachineSet<'a>,
    machine: String,
    joined: bool,
}

impl Machines<'_> {
    fn remove_machine(&self) {
        self.set.begin_deleting(&self.machine);
        if self.joined {
            self.set.node(&self.machine).delete();
        }
        self.set
            .machine(&self.machine)
            .patch(json!({"metadata": {"finalizers": null}}));
    }
}

impl Target for Machines<'_> {
    fn object(&self) -> &Object {
        &self.set.object
    }

    /// The MachineSet's own counts stay healthy, so only its Machines show the rollout.
    fn begin(&mut self, failing: bool) {
        self.remove_machine();
        self.machine.push('x');
        self.joined = false;
        self.set.provision(&self.machine);
        if failing {
            self.set.fail(&self.machine, "an unheard-of instance type");
        }
    }

    fn settle(&mut self) {
        if self.joined {
            return self.set.node(&self.machine).set_node_ready(true);
        }
        self.joined = true;
        self.set
            .machine(&self.machine)
            .patch_status(json!({"errorReason": null, "errorMessage": null}));
        self.set.join(&self.machine, true);
    }

    fn relapse(&mut self) {
        self.set.node(&self.machine).set_node_ready(false);
    }

    fn remove(&mut self) {
        self.remove_machine();
        self.set.object.delete();
    }
}
