//! The operators of OpenShift's static pods. The test simulates the installer.

use serde_json::{Value, json};

use crate::support::merged;
use crate::support::objects::{Kind, Object};
use crate::support::test_env::TestEnv;

const KUBE_API_SERVER: Kind = Kind::cluster_scoped("operator.openshift.io/v1", "KubeAPIServer", "kubeapiservers");

fn report(operator: &Object, latest: u64, nodes: [Value; 2]) {
    let named = |(name, node)| merged(json!({"nodeName": name}), node);
    let nodes: Vec<Value> = ["master-a", "master-b"].into_iter().zip(nodes).map(named).collect();
    operator.patch_status(json!({"latestAvailableRevision": latest, "nodeStatuses": nodes}));
}

fn at(revision: u64) -> Value {
    json!({"currentRevision": revision})
}

#[test]
fn static_pods_are_followed_through_a_failed_install_and_a_second_revision() {
    let env = TestEnv::shared();
    let operator = env.object(KUBE_API_SERVER, "cluster");
    operator.create(json!({"spec": {"managementState": "Managed"}}));
    // The upstream schema refuses a revision on a node that is new to the list.
    report(&operator, 7, [json!({}), json!({})]);
    report(&operator, 7, [at(7), at(7)]);
    let target = merged(operator.reference(), json!({"scope": "Cluster"}));
    let mut watch = env.arm(json!({"target": target, "stableFor": "1s", "failureGracePeriod": "0s"}));

    operator.patch(json!({"spec": {"forceRedeploymentReason": "a test"}}));
    assert!(!watch.waits_naming(&["was edited"]).is("Started"));

    let failed = json!({"lastFailedRevision": 8, "lastFailedRevisionErrors": ["installer: the disk is full"]});
    report(&operator, 8, [at(8), merged(at(7), failed)]);
    let blocked = watch.waits_naming(&["master-b", "the disk is full"]);
    assert_eq!(blocked.progress(), [2, 1, 1]);

    report(&operator, 9, [at(8), at(8)]);
    watch.waits("the second revision", |report| report.progress() == [2, 0, 0]);
    report(&operator, 9, [at(9), at(9)]);

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}
