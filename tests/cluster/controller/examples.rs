//! Creates each recipe in `examples/` with real kubectl, and makes the change that it describes.

use std::{cell::OnceCell, collections::BTreeSet};

use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::objects::{DAEMON_SET, DEPLOYMENT, Object, ROLLOUT_WATCH};
use crate::support::test_env::TestEnv;
use crate::support::{condition, in_repository};

/// Generates a test for each recipe, and one which checks that every file has such a test.
macro_rules! recipes {
    ($($name:literal => $test:ident,)*) => {
        mod recipe {
            $(#[test]
            fn $test() {
                super::$test(&super::Recipe { env: super::TestEnv::shared(), name: $name, created: Default::default() });
            })*
        }

        #[test]
        fn every_file_is_tested() {
            let files = std::fs::read_dir(in_repository("examples")).unwrap();
            let files: BTreeSet<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
            // These are covered by `helm.rs`, `cli/rules.rs`, `library.rs`, `manual.rs` and `dist.rs`.
            let others = ["gating", "webapp", "cluster_operator_change.rs", "shop", "github-deploy.yaml"];
            let tested = others.map(String::from).into_iter().chain([$(format!("{}.yaml", $name)),*]);
            assert_eq!(files, tested.collect());
        }
    };
}

recipes! {
    "canary" => canary,
    "custom-resource" => custom_resource,
    "daemonset-dead-nodes" => daemon_set_with_dead_nodes,
    "fix-broken-workload" => fix_to_a_broken_workload,
    "openshift-config-change" => openshift_config_change,
    "scale-up" => scale_up,
    "worker-recovery" => worker_recovery,
}

struct Recipe {
    env: TestEnv,
    name: &'static str,
    /// This is the name that the apiserver has given the watch.
    created: OnceCell<String>,
}

impl Recipe {
    fn create(&self) -> &Self {
        let file = format!("examples/{}.yaml", self.name);
        let name = succeed(
            &mut self
                .env
                .kubectl(&["create", "-f", &file, "-o", "jsonpath={.metadata.name}"]),
        );
        assert_ne!(name, self.name, "a second run would meet the verdict of the first");
        self.created.set(name).unwrap();
        self
    }

    fn watch(&self) -> Object {
        self.env.object(ROLLOUT_WATCH, self.created.get().unwrap())
    }

    /// Fails on any other verdict, InvalidSpec among them.
    #[track_caller]
    fn reaches(&self, reason: &str) {
        let watch = self.watch().until(&format!("be {reason}"), |watch| {
            let done = condition(&watch["status"], "Done");
            done["reason"] == reason || done["status"] == "True"
        });
        assert_eq!(
            condition(&watch["status"], "Done")["reason"],
            reason,
            "{:#}",
            watch["status"]
        );
    }
}

fn canary(recipe: &Recipe) {
    let db = recipe
        .env
        .stateful_set(3, json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}}));
    recipe.create().reaches("Armed");
    db.set_image("db:2");
    recipe.reaches("Settling");
    assert_eq!(recipe.watch().get()["status"]["progress"]["updated"], 1);
}

fn custom_resource(recipe: &Recipe) {
    let proxy = recipe.env.proxy();
    recipe.create().reaches("Armed");
    proxy.add_backend();
    recipe.reaches("Progressing");
    proxy.report_backends(2, 0);
    recipe.reaches("RolledOut");
}

fn daemon_set_with_dead_nodes(recipe: &Recipe) {
    let env = &recipe.env;
    let labels = json!({"agents": env.namespace});
    let [dead, ..] = ["a", "b", "c"].map(|name| {
        env.cluster
            .add_node(&format!("{name}.{}", env.namespace), labels.clone())
    });
    let agent = env.object(DAEMON_SET, "agent");
    let strategy = json!({"rollingUpdate": {"maxUnavailable": 2}});
    agent.create_workload(
        "agent:1",
        json!({"updateStrategy": strategy, "template": {"spec": {"nodeSelector": labels}}}),
    );
    agent.until("run on every Node", |agent| agent["status"]["numberReady"] == 3);
    dead.set_node_ready(false);
    agent.until("lose a pod", |agent| agent["status"]["numberReady"] == 2);

    recipe.create().reaches("Armed");
    agent.set_image("agent:2.held");
    recipe.reaches("Progressing");
    agent.set_image("agent:3");
    recipe.reaches("RolledOut");
}

fn fix_to_a_broken_workload(recipe: &Recipe) {
    let web = recipe.env.object(DEPLOYMENT, "web");
    web.create_workload("web:1.exits-1", json!({}));
    web.until("have its pod", |web| web["status"]["replicas"] == 1);
    recipe.create().reaches("Armed");
    web.set_image("web:2");
    recipe.reaches("RolledOut");
}

/// Stops short of a verdict: the recipe selects the operators of other tests too.
fn openshift_config_change(recipe: &Recipe) {
    let apiserver = recipe.env.operator_named("kube-apiserver");
    recipe.create().reaches("Armed");
    apiserver.set("Progressing", "True");
    recipe.reaches("Progressing");
}

fn scale_up(recipe: &Recipe) {
    let web = recipe.env.object(DEPLOYMENT, "web");
    web.create_workload("web:1", json!({"replicas": 1})).until_updated(1);
    recipe.create().reaches("Armed");
    web.patch(json!({"spec": {"replicas": 5}}));
    recipe.reaches("RolledOut");
    assert_eq!(recipe.watch().get()["status"]["progress"]["ready"], 5);
}

fn worker_recovery(recipe: &Recipe) {
    let machine_api = TestEnv {
        cluster: recipe.env.cluster.clone(),
        namespace: "openshift-machine-api".into(),
    };
    machine_api.cluster.create_namespace(&machine_api.namespace);
    let set = machine_api.machine_set("east", &["old-a"]);
    let as_worker = json!({"metadata": {"labels": {"node-role.kubernetes.io/worker": ""}}});
    set.node("old-a").patch(as_worker.clone());
    recipe.create().reaches("Armed");

    set.begin_deleting("old-a");
    set.provision("new-a");
    recipe.reaches("Progressing");
    set.join("new-a", true);
    set.node("new-a").patch(as_worker);
    set.finish_deleting("old-a");
    recipe.reaches("RolledOut");
}
