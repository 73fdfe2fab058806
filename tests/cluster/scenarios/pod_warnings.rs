//! Causes that show only in the kubelet's warning Events.

use serde_json::{Value, json};

use crate::support::objects::Kind;
use crate::support::test_env::TestEnv;

const SECRET: Kind = Kind::namespaced("v1", "Secret", "secrets");

/// Nothing listens on the probe's port.
fn with_failing(probe: &str) -> Value {
    let container = json!({"name": "app", "image": "web:2", probe: {"tcpSocket": {"port": 81}, "periodSeconds": 1}});
    json!({"spec": {"template": {"spec": {"containers": [container]}}}})
}

#[test]
pub fn a_missing_secret_volume_fails_unless_it_is_made_in_time() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let [mut hasty, mut patient] =
        ["1s", "1h"].map(|grace| env.arm(json!({"target": web.reference(), "failureGracePeriod": grace})));

    let volumes = json!([{"name": "v", "secret": {"secretName": "unmade"}}]);
    web.patch(json!({"spec": {"template": {"spec": {"volumes": volumes}}}}));
    let cause = ["FailedMount", r#"secret "unmade" not found"#];
    hasty.ends("PodFailed").assert_mentions(&cause);
    patient.waits_naming(&cause);
    env.object(SECRET, "unmade").create(json!({}));

    patient.ends("RolledOut");
}

#[test]
pub fn a_failing_liveness_probe_is_no_success() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "1s"}));

    web.patch(with_failing("livenessProbe"));

    watch
        .ends("PodFailed")
        .assert_mentions(&["the kubelet killed it: Liveness probe failed"]);
}

#[test]
fn the_startup_probe_that_kills_a_container_is_named() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "1s"}));

    web.patch(with_failing("startupProbe"));

    watch
        .ends("PodFailed")
        .assert_mentions(&["the kubelet killed it: Startup probe failed"]);
}
