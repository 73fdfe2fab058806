//! One container's status, moved on a step at a time through the states that a real kubelet reports.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::behaviour::Behaviour;
use super::warnings::Warning;
use crate::support::{items, now};

const FIRST_BACK_OFF_SECONDS: i64 = 10;
const LONGEST_BACK_OFF_SECONDS: i64 = 300;
/// A longer back-off than the first shows as `terminated` until the kubelet next syncs the pod.
const SYNC_SECONDS: i64 = 12;
const CLOSED_PORT: i64 = 81;
const PULL_RETRY_SECONDS: i64 = 6;
const KILLED_BY_SIGTERM: i64 = 143;

pub struct Container<'a> {
    pod: &'a Value,
    spec: &'a Value,
    behaviour: Behaviour<'a>,
    /// An init container that is no sidecar.
    must_finish: bool,
    pub status: Value,
    /// Whether the status will change with time alone.
    pub awaits_time: bool,
    pub warning: Option<Warning>,
}

#[derive(PartialEq)]
enum Probed {
    Survivable,
    Fatal,
}

impl<'a> Container<'a> {
    /// The pod's init containers or its ordinary ones, as last reported.
    pub fn all(pod: &'a Value, init: bool) -> Vec<Self> {
        let (specs, statuses) = if init {
            ("initContainers", "initContainerStatuses")
        } else {
            ("containers", "containerStatuses")
        };
        let reason = if pod["spec"]["initContainers"].is_null() {
            "ContainerCreating"
        } else {
            "PodInitializing"
        };
        let container = |spec: &'a Value| {
            let reported = items(&pod["status"][statuses])
                .iter()
                .find(|status| status["name"] == spec["name"]);
            let status = reported.cloned().unwrap_or_else(|| {
                json!({
                    "name": spec["name"], "image": spec["image"], "imageID": "", "ready": false, "started": false,
                    "restartCount": 0, "state": {"waiting": {"reason": reason}}, "lastState": {},
                })
            });
            let must_finish = init && spec["restartPolicy"] != "Always";
            Self {
                pod,
                spec,
                behaviour: Behaviour::of(pod, spec),
                must_finish,
                status,
                awaits_time: false,
                warning: None,
            }
        };
        items(&pod["spec"][specs]).iter().map(container).collect()
    }

    pub fn advance(&mut self) {
        let state = self.status["state"].clone();
        if state["running"].is_object() {
            self.run(seconds_since(&state["running"]["startedAt"]));
        } else if state["terminated"].is_object() {
            self.restart();
        } else if state["waiting"]["reason"] == "CrashLoopBackOff" {
            self.awaits_time = true;
            if seconds_since(&self.status["lastState"]["terminated"]["finishedAt"]) >= self.back_off_seconds() {
                self.start();
            }
        } else if let Some((reason, message)) = self.obstacle() {
            self.status["state"] = json!({"waiting": {"reason": reason, "message": message}});
        } else {
            self.start();
        }
    }

    pub fn kill(&mut self) {
        if self.is_running() {
            self.exit(KILLED_BY_SIGTERM);
        } else if self.status["state"]["waiting"].is_object() {
            self.status["state"] = json!({"terminated": {
                "exitCode": 137, "reason": "ContainerStatusUnknown", "startedAt": null, "finishedAt": null,
                "message": "The container could not be located when the pod was terminated",
            }});
        }
    }

    pub fn is_running(&self) -> bool {
        self.status["state"]["running"].is_object()
    }

    /// Whether the containers after this init container may start.
    pub fn is_initialized(&self) -> bool {
        if self.must_finish {
            self.final_exit_code() == Some(0)
        } else {
            self.has_run()
        }
    }

    pub fn has_run(&self) -> bool {
        !self.status["containerID"].is_null()
    }

    /// The exit code, if the container has ended and will not be restarted.
    pub fn final_exit_code(&self) -> Option<i64> {
        let code = self.status["state"]["terminated"]["exitCode"].as_i64()?;
        let restarts = match self.spec["restartPolicy"]
            .as_str()
            .or(self.pod["spec"]["restartPolicy"].as_str())
        {
            Some("Never") => false,
            Some("Always") if !self.must_finish => true,
            _ => code != 0,
        };
        (!restarts).then_some(code)
    }

    fn obstacle(&mut self) -> Option<(&'static str, String)> {
        let image = self.spec["image"].as_str().unwrap_or_default();
        let repository = image.rsplit_once(':').map_or(image, |(repository, _)| repository);
        if image.contains(' ') || repository.contains(char::is_uppercase) {
            let cause = format!("couldn't parse image name {image:?}: invalid reference format");
            Some((
                "InvalidImageName",
                format!("Failed to apply default image tag {image:?}: {cause}"),
            ))
        } else if self.behaviour.is("unpullable") {
            self.awaits_time = true;
            let cause = format!("failed to pull and unpack image {image:?}: not found");
            Some(
                if seconds_since(&self.pod["status"]["startTime"]) % PULL_RETRY_SECONDS < 2 {
                    ("ErrImagePull", cause)
                } else {
                    (
                        "ImagePullBackOff",
                        format!("Back-off pulling image {image:?}: ErrImagePull: {cause}"),
                    )
                },
            )
        } else if self.behaviour.is("misconfigured") {
            Some((
                "CreateContainerConfigError",
                r#"secret "credentials" not found"#.to_owned(),
            ))
        } else {
            None
        }
    }

    fn start(&mut self) {
        if self.has_run() {
            self.status["restartCount"] = (self.restarts() + 1).into();
        }
        self.status["state"] = json!({"running": {"startedAt": now()}});
        self.status["containerID"] = format!("containerd://{:064x}", fastrand::u128(..)).into();
        self.status["imageID"] = format!("sha256:{:064x}", 1).into();
        self.status["image"] = self.spec["image"].clone();
        self.status["started"] = (!self.fails("startupProbe")).into();
        // Without a probe a container is ready as soon as it runs, however briefly.
        self.status["ready"] = (self.spec["readinessProbe"].is_null() && self.may_be_ready(0)).into();
    }

    fn run(&mut self, age: i64) {
        // The kubelet reports that it has seen an edit while the old container still runs.
        let has_seen_edit = self.pod["status"]["observedGeneration"] == self.pod["metadata"]["generation"];
        let is_replaced = self.status["image"] != self.spec["image"] && has_seen_edit;
        if is_replaced || self.probe(age) == Probed::Fatal {
            // The kubelet deals with a container that it has killed before it next writes the status.
            self.exit(KILLED_BY_SIGTERM);
            self.retry_after(if is_replaced { 0 } else { self.back_off_seconds() });
            return;
        }
        let in_job =
            self.pod["metadata"]["ownerReferences"][0]["kind"] == "Job" && self.spec["restartPolicy"].is_null();
        let exit_code = self.behaviour.exit_code(self.restarts(), self.must_finish || in_job);
        match exit_code {
            Some(code) if age >= self.behaviour.number("after").unwrap_or(0) => self.exit(code),
            _ => {
                self.status["ready"] = self.may_be_ready(age).into();
                self.awaits_time |= exit_code.is_some() || age < self.behaviour.number("slow").unwrap_or(0);
            }
        }
    }

    fn probe(&mut self, age: i64) -> Probed {
        let probes = [("startupProbe", "Startup"), ("livenessProbe", "Liveness")];
        let Some((field, name)) = probes.into_iter().find(|(field, _)| self.fails(field)) else {
            return Probed::Survivable;
        };
        self.awaits_time = true;
        let number = |name: &str| self.spec[field][name].as_i64().unwrap_or(0);
        let misses = (age - number("initialDelaySeconds")) / number("periodSeconds");
        if misses > 0 {
            self.warning = Some(Warning {
                reason: "Unhealthy",
                message: format!("{name} probe failed: dial tcp 192.0.2.2:{CLOSED_PORT}: connect: connection refused"),
                container: self.spec["name"].as_str().map(str::to_owned),
                occurrences: self.restarts() * number("failureThreshold") + misses.min(number("failureThreshold")),
            });
        }
        if misses >= number("failureThreshold") {
            Probed::Fatal
        } else {
            Probed::Survivable
        }
    }

    fn fails(&self, probe: &str) -> bool {
        self.spec[probe]["tcpSocket"]["port"] == CLOSED_PORT
    }

    fn may_be_ready(&self, age: i64) -> bool {
        !self.must_finish
            && !self.fails("startupProbe")
            && !self.behaviour.is("held")
            && age >= self.behaviour.number("slow").unwrap_or(0)
    }

    fn exit(&mut self, code: i64) {
        self.status["state"] = json!({"terminated": {
            "exitCode": code,
            "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": self.status["state"]["running"]["startedAt"],
            "finishedAt": now(),
            "containerID": self.status["containerID"],
        }});
        self.status["ready"] = (self.must_finish && code == 0).into();
        self.status["started"] = false.into();
    }

    /// The first restart is immediate, and each later one waits twice as long as the last.
    fn back_off_seconds(&self) -> i64 {
        match self.restarts() {
            0 => 0,
            restarts => LONGEST_BACK_OFF_SECONDS.min(FIRST_BACK_OFF_SECONDS << (restarts - 1).min(5)),
        }
    }

    fn restart(&mut self) {
        if self.final_exit_code().is_some() {
            return;
        }
        let back_off = self.back_off_seconds();
        if back_off > FIRST_BACK_OFF_SECONDS
            && seconds_since(&self.status["state"]["terminated"]["finishedAt"]) < SYNC_SECONDS
        {
            self.awaits_time = true;
            return;
        }
        self.retry_after(back_off);
    }

    fn retry_after(&mut self, back_off: i64) {
        self.status["lastState"] = self.status["state"].take();
        if back_off == 0 {
            return self.start();
        }
        let [container, pod] = [&self.spec["name"], &self.pod["metadata"]["name"]].map(|name| name.as_str().unwrap());
        let message = format!("back-off {back_off}s restarting failed container={container} pod={pod}");
        self.status["state"] = json!({"waiting": {"reason": "CrashLoopBackOff", "message": message}});
    }

    fn restarts(&self) -> i64 {
        self.status["restartCount"].as_i64().unwrap_or(0)
    }
}

pub fn seconds_since(time: &Value) -> i64 {
    let time = time.as_str().and_then(|time| time.parse::<Timestamp>().ok());
    time.map_or(0, |time| Timestamp::now().as_second() - time.as_second())
}
