//! A release of many Deployments, gated by `rolloutwatch release` and by what people use instead.
//!
//! Here the real workload controllers run, with the simulated kubelet.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::row;
use super::usage::{self, Samples};
use crate::support::cluster::{Cluster, succeed};
use crate::support::faults::proxy::FaultProxy;
use crate::support::helm::{HELM_3, HELM_4};
use crate::support::releases::{deployment, stream};
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;
use crate::support::{WAIT_TIMEOUT, condition, merged};

/// One Deployment has each of these, and is named after it.
const STRATEGIES: [&str; 2] = ["Recreate", "RollingUpdate"];
/// At the full size, each of Helm's runs takes a minute or more.
const MAX_HELM_SAMPLES: usize = 3;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Gate {
    Ours,
    Kubectl,
    Helm3,
    Helm4,
}

/// One gate's copy of the release, in a namespace of its own.
struct Gated {
    gate: Gate,
    env: TestEnv,
    chart: PathBuf,
    objects: Vec<Value>,
}

pub fn measure(gates: &[Gate], members: usize, samples: usize) {
    let cluster = std::sync::Arc::new(Cluster::start());
    for &gate in gates {
        let mut release = Gated::new(gate, TestEnv::within(cluster.clone()), members);
        release.run(&cluster.kubeconfig);
        let cost = release.cost();
        let samples = match gate {
            Gate::Ours | Gate::Kubectl => samples,
            Gate::Helm3 | Gate::Helm4 => samples.min(MAX_HELM_SAMPLES),
        };
        let [recreated, rolled] = STRATEGIES.map(|strategy| {
            let samples: Samples = (0..samples).map(|sample| release.latency(strategy, sample)).collect();
            samples.percentile(50)
        });
        let latency = format!("{recreated:.0} ms if recreated, {rolled:.0} ms if rolled");
        let measure = format!(
            "Last pod ready to the exit of {}, with {members} Deployments",
            gate.name()
        );
        row(&measure, &latency, &format!("For an upgrade of all: {cost}"));
    }
}

impl Gate {
    fn name(self) -> &'static str {
        match self {
            Self::Ours => "`rolloutwatch release`",
            Self::Kubectl => "`kubectl rollout status`",
            Self::Helm3 => "Helm 3's `--wait`",
            Self::Helm4 => "Helm 4's `--wait`",
        }
    }
}

fn name_of(strategy: &str) -> String {
    format!("z{}", strategy.to_lowercase())
}

fn set_tag(workload: &mut Value, tag: &str) {
    let image = format!("{}:{tag}", workload["metadata"]["name"].as_str().unwrap());
    workload["spec"]["template"]["spec"]["containers"][0]["image"] = image.into();
}

impl Gated {
    fn new(gate: Gate, env: TestEnv, members: usize) -> Self {
        let chart = env.cluster.sandbox.path(&env.namespace);
        fs::create_dir_all(chart.join("templates")).unwrap();
        let about = json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0"});
        fs::write(chart.join("Chart.yaml"), about.to_string()).unwrap();
        let plain = (STRATEGIES.len()..members).map(|number| deployment(&format!("app{number}:1")));
        let with_strategy = STRATEGIES.map(|strategy| {
            let workload = deployment(&format!("{}:1", name_of(strategy)));
            merged(workload, json!({"spec": {"strategy": {"type": strategy}}}))
        });
        Self {
            gate,
            env,
            chart,
            objects: plain.chain(with_strategy).collect(),
        }
    }

    /// Returns the gate, which reaches the cluster by `kubeconfig`. `kubectl apply` always goes there directly.
    fn command(&self, kubeconfig: &Path) -> Command {
        let (cluster, namespace) = (&self.env.cluster, self.env.namespace.as_str());
        let manifests = self.chart.join("templates/all.yaml");
        fs::write(&manifests, stream(&self.objects)).unwrap();
        let mut apply = self.env.kubectl(&["apply", "--kubeconfig"]);
        apply.arg(&cluster.kubeconfig).arg("-f").arg(&manifests);
        let mut gate = match self.gate {
            Gate::Ours => {
                let mut release = cluster.rolloutwatch(kubeconfig);
                release.args(["release", "-n", namespace, "-f"]).arg(&manifests);
                release
                    .args(["--", "env"])
                    .arg(apply.get_program())
                    .args(apply.get_args());
                release
            }
            Gate::Kubectl => {
                succeed(&mut apply);
                let mut status = self.env.kubectl(&["rollout", "status", "-f"]);
                status.arg(&manifests);
                status
            }
            Gate::Helm3 | Gate::Helm4 => {
                let mut helm = cluster
                    .sandbox
                    .command(if self.gate == Gate::Helm3 { &HELM_3 } else { &HELM_4 });
                helm.args([
                    "upgrade",
                    "--install",
                    "--wait",
                    "--timeout=30m",
                    "-n",
                    namespace,
                    "shop",
                ]);
                helm.arg(&self.chart);
                helm
            }
        };
        gate.env("KUBECONFIG", kubeconfig).stdout(Stdio::null());
        gate
    }

    /// Returns the gate's peak memory.
    fn run(&self, kubeconfig: &Path) -> f64 {
        let mut gate = self.command(kubeconfig).spawn().unwrap();
        let mut peak = 0.;
        while let Some(so_far) = usage::memory(gate.id(), "VmHWM") {
            peak = so_far;
            sleep(Duration::from_millis(20));
        }
        assert!(gate.wait().unwrap().success(), "{} failed", self.gate.name());
        peak
    }

    /// Upgrades every member, through a proxy that counts the gate's requests.
    fn cost(&mut self) -> String {
        self.objects.iter_mut().for_each(|workload| set_tag(workload, "2"));
        let cluster = &self.env.cluster;
        let proxy = FaultProxy::new(cluster.client.clone());
        let namespace = &self.env.namespace;
        let peak = self.run(&cluster.kubeconfig_through(&proxy.url, namespace, namespace, json!({})));
        let log = proxy.take_log();
        let watches = log.iter().filter(|request| request.is_watch()).count();
        format!(
            "{peak:.1} MiB at peak, {} requests, {watches} of them watches",
            log.len()
        )
    }

    /// Upgrades one member, whose new pod turns ready only once the gate has nothing else to do.
    fn latency(&mut self, strategy: &str, sample: usize) -> Duration {
        // kubectl takes the members in turn, so the last one is its best case.
        let name = name_of(strategy);
        self.objects
            .sort_by_key(|workload| workload["metadata"]["name"] == name);
        let tag = format!("{}.held", sample + 3);
        set_tag(self.objects.last_mut().unwrap(), &tag);
        let mut gate = self.command(&self.env.cluster.kubeconfig).spawn().unwrap();
        let pod = self.env.pod_with(&format!("{name}:{tag}"));
        let is_idle = || {
            let before = usage::processor_time(gate.id());
            // Helm 3 polls, so it is never idle. The pod then turns ready early in its first pass over the members.
            sleep(Duration::from_millis(1000 + fastrand::u64(..2000)));
            let spent = usage::processor_time(gate.id()).saturating_sub(before);
            (spent < Duration::from_millis(5) || self.gate == Gate::Helm3).then_some(())
        };
        poll(is_idle).expect("the gate never came to rest");

        let states = pod.states();
        let next = || {
            states
                .next(Instant::now() + WAIT_TIMEOUT)
                .expect("the pod never turned ready")
        };
        next();
        assert!(
            gate.try_wait().unwrap().is_none(),
            "{} passed too soon",
            self.gate.name()
        );
        pod.steer("ready");
        while condition(&next()["status"], "Ready")["status"] != "True" {}
        let ready_at = Instant::now();
        assert!(gate.wait().unwrap().success(), "{} failed", self.gate.name());
        ready_at.elapsed()
    }
}
