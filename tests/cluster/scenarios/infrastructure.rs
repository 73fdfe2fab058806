//! Built-in kinds other than workloads. Endpoints, volume binding and API registration are the real controllers' work.

use serde_json::{Value, json};

use crate::support::objects::{CRD, DEPLOYMENT, Kind, Object};
use crate::support::test_env::TestEnv;
use crate::support::watch::Watch;

const API_SERVICE: Kind = Kind::cluster_scoped("apiregistration.k8s.io/v1", "APIService", "apiservices");
const CLAIM: Kind = Kind::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
const INGRESS: Kind = Kind::namespaced("networking.k8s.io/v1", "Ingress", "ingresses");
const STORAGE_CLASS: Kind = Kind::cluster_scoped("storage.k8s.io/v1", "StorageClass", "storageclasses");
const VOLUME: Kind = Kind::cluster_scoped("v1", "PersistentVolume", "persistentvolumes");

fn as_it_is(env: &TestEnv, object: &Object) -> Watch {
    env.watch(json!({"target": object.reference(), "baseline": "None"}))
}

fn give_address(object: &Object) {
    object.patch_status(json!({"loadBalancer": {"ingress": [{"hostname": "lb.example.com"}]}}));
}

#[test]
fn a_service_needs_a_ready_endpoint() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    env.pod("db-0").steer("held");
    db.until("have no ready pod", |db| db["status"]["availableReplicas"] == 0);
    let mut watch = as_it_is(&env, &env.service_for("db", "db", json!({})));
    watch.waits_naming(&["no ready endpoints", "app=db"]);

    env.pod("db-0").steer("ready");

    watch.ends("RolledOut");
}

#[test]
pub fn the_old_endpoints_do_not_count_after_a_service_switches_its_selector() {
    let env = TestEnv::shared();
    env.object(DEPLOYMENT, "blue").create_workload("web:1", json!({}));
    let green = env.object(DEPLOYMENT, "green");
    green.create_workload("web:2.held", json!({}));
    let service = env.service_for("blue", "web", json!({}));
    let mut watch = env.arm(json!({"target": service.reference()}));

    service.patch(json!({"spec": {"selector": {"app": "green"}}}));
    assert!(watch.waits_naming(&["app=green"]).is("Started"));
    green.set_image("web:2");

    watch.ends("RolledOut");
}

#[test]
fn a_load_balancer_needs_an_address_as_well_as_endpoints() {
    let env = TestEnv::shared();
    env.stateful_set(1, json!({}));
    let service = env.service_for("db", "db", json!({"type": "LoadBalancer"}));
    let mut watch = as_it_is(&env, &service);
    watch.waits("only the address to be left", |report| {
        report.mentions("address") && !report.mentions("endpoints")
    });

    give_address(&service);

    watch.ends("RolledOut");
}

#[test]
fn an_ingress_needs_an_address() {
    let env = TestEnv::shared();
    let ingress = env.object(INGRESS, "web");
    ingress.create(json!({"spec": {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}}));
    let mut watch = as_it_is(&env, &ingress);
    watch.waits_naming(&["no address"]);

    give_address(&ingress);

    watch.ends("RolledOut");
}

#[test]
fn a_claim_must_be_bound_and_then_reach_its_new_size() {
    let env = TestEnv::shared();
    let (class, claim, modes) = (&env.namespace, env.object(CLAIM, "data"), ["ReadWriteOnce"]);
    let size = |size: &str| json!({"requests": {"storage": size}});
    env.object(STORAGE_CLASS, class)
        .create(json!({"provisioner": "example.com/disk", "allowVolumeExpansion": true}));
    claim.create(json!({"spec": {"storageClassName": class, "accessModes": modes, "resources": size("1Gi")}}));
    let mut binding = as_it_is(&env, &claim);
    binding.waits_naming(&["no volume is bound"]);

    env.object(VOLUME, class).create(json!({"spec": {
        "storageClassName": class, "accessModes": modes, "capacity": {"storage": "1Gi"},
        "csi": {"driver": "disk.example.com", "volumeHandle": "data"},
        "claimRef": {"namespace": env.namespace, "name": "data", "uid": claim.get()["metadata"]["uid"]},
    }}));
    binding.ends("RolledOut");

    let mut growing = env.arm(json!({"target": claim.reference()}));
    claim.patch(json!({"spec": {"resources": size("2Gi")}}));
    growing.waits_naming(&["1Gi", "2Gi"]);
    claim.patch_status(json!({"capacity": {"storage": "2Gi"}}));
    growing.ends("RolledOut");
}

#[test]
pub fn a_node_is_followed_through_a_reboot() {
    let env = TestEnv::shared();
    let node = env.cluster.add_node(&format!("rebooted.{}", env.namespace), json!({}));
    let mut watch = env.arm(json!({"target": node.reference()}));

    node.patch(json!({"spec": {"unschedulable": true}}));
    node.set_node_ready(false);
    watch.waits_as("Progressing").assert_mentions(&["Ready"]);
    node.patch(json!({"spec": {"unschedulable": false}}));
    node.set_node_ready(true);

    watch.ends("RolledOut");
}

#[test]
fn a_definition_must_be_established_and_a_name_conflict_fails() {
    let env = TestEnv::shared();
    let group = format!("{}.example.org", env.namespace);
    let definition = |plural: &str| -> Value {
        let version =
            json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
        let names = json!({"kind": "Gadget", "plural": plural});
        json!({"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}})
    };
    let install = |plural: &str| {
        let crd = env.object(CRD, &format!("{plural}.{group}"));
        let watch = env.arm(json!({"target": crd.reference(), "baseline": "Immediate", "failureGracePeriod": "1s"}));
        crd.create(definition(plural));
        watch
    };

    install("gadgets").ends("RolledOut");
    install("gizmos")
        .ends("TargetFailed")
        .assert_mentions(&["already in use"]);
}

#[test]
fn an_api_service_must_be_available() {
    // While it is not, discovery is incomplete for everyone in the cluster.
    let (env, _controller) = TestEnv::isolated(|_| ());
    let api = env.object(API_SERVICE, "v1.metrics.example.org");
    api.create(json!({"spec": {
        "group": "metrics.example.org", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "service": {"namespace": env.namespace, "name": "missing"},
    }}));
    let mut watch = as_it_is(&env, &api);
    watch.waits_naming(&["Available", "missing"]);

    // With no Service, the apiserver serves the group itself.
    api.patch(json!({"spec": {"service": null}}));

    watch.ends("RolledOut");
}
