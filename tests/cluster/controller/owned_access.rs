//! What a watch's author learns of objects that they may not read, because their custom resource owns them.

use serde_json::json;

use crate::support::cluster::{run_with_input, succeed};
use crate::support::controller::RELEASE;
use crate::support::objects::{DEPLOYMENT, JOB, ROLLOUT_WATCH};
use crate::support::stored::StoredWatch;
use crate::support::test_env::TestEnv;
use crate::support::workloads::pod_spec;
use crate::support::{merged, widgets};

#[test]
fn no_free_text_of_an_owned_object_reaches_a_tenant() {
    const PRIVATE: &str = "hunter2";
    let env = TestEnv::shared();
    let widget = env.widget("shop");
    let tenant = env.tenant(&["widgets.example.com", "rolloutwatches.rolloutwatch.io"]);
    assert!(
        !env.cluster
            .allows(&env.namespace, &format!("list pods -n {}", env.namespace))
    );

    // The kubelet quotes the image in the pod's status, and the Secret's name in an Event.
    let volume = json!({"template": {"spec": {"volumes": [{"name": "keys", "secret": {"secretName": PRIVATE}}]}}});
    for (name, image, spec) in [
        ("pulling", format!("{PRIVATE}:unpullable"), json!({})),
        ("mounting", "web:1".into(), volume),
    ] {
        let workload = env.object(DEPLOYMENT, name);
        widget.adopt(workload.create_workload(&image, spec));
    }
    let pod = merged(
        pod_spec(&format!("{PRIVATE}:exits-3")),
        json!({"restartPolicy": "Never"}),
    );
    let job = json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}});
    env.object(JOB, "migrate")
        .create(merged(job, widgets::owned_by(&widget)));

    let spec = json!({"target": widget.reference(), "baseline": "None", "failureGracePeriod": "1h"});
    let manifest = json!({"apiVersion": ROLLOUT_WATCH.api_version, "kind": "RolloutWatch", "metadata": {"name": "shop"}, "spec": spec});
    let stored = env.object(ROLLOUT_WATCH, "shop");
    let mut watch = StoredWatch::follow(stored.clone(), |stored| {
        let mut create = env.cluster.tool("kubectl");
        create.args(["create", "-f", "-", "--kubeconfig"]).arg(&tenant);
        let output = run_with_input(&mut create, &manifest.to_string());
        assert!(output.status.success(), "{output:?}");
        stored.get()
    });
    watch.waits_naming(&["pulling", "FailedMount", "code 3"]);
    stored.patch(json!({"spec": {"timeout": "1s"}}));
    watch.ends("TimedOut");

    let events = succeed(&mut env.kubectl(&["get", "events", "--field-selector=involvedObject.kind=RolloutWatch"]));
    let statuses = watch.history.iter().map(|report| report.0.to_string());
    for text in statuses.chain([events]) {
        assert!(!text.contains(PRIVATE), "{text}");
    }
    let mut check = env.cluster.rolloutwatch(&env.cluster.kubeconfig);
    let own_view = check
        .args(["check", "widget/shop", "-n", &env.namespace])
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&own_view.stdout).contains(PRIVATE),
        "{own_view:?}"
    );
}

#[test]
fn the_chart_can_turn_the_reading_off() {
    let env = TestEnv::private(&["--set", "ownedObjects=false"]);
    let _controller = env
        .cluster
        .start_controller_of(&env.cluster.object(DEPLOYMENT, RELEASE, RELEASE).get());
    let (widget, web) = (env.widget("shop"), env.object(DEPLOYMENT, "web"));
    widget.adopt(web.create_workload("web:1.unpullable", json!({})));

    env.store("shop", json!({"target": widget.reference(), "baseline": "None"}))
        .ends("RolledOut")
        .assert_mentions(&["judged by its own status"]);
}
