//! The CRD's own validation, through real `kubectl apply`.

use serde_json::{Value, json};

use crate::support::cluster::run_with_input;
use crate::support::merged;
use crate::support::test_env::TestEnv;

/// Applies a valid spec with `edit` merged over it. Returns the complaint, if there is one.
fn apply(env: &TestEnv, edit: &Value) -> Option<String> {
    let valid = json!({"target": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db"}});
    let manifest = json!({
        "apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "metadata": {"name": "db"},
        "spec": merged(valid, edit.clone()),
    });
    let output = run_with_input(
        &mut env.kubectl(&["apply", "--dry-run=server", "-f", "-"]),
        &manifest.to_string(),
    );
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn assert_refused(cases: &[(&str, Value)]) {
    let env = TestEnv::shared();
    let fault = |(field, edit): &(&str, Value)| match apply(&env, edit) {
        Some(complaint) if complaint.contains(field) => None,
        Some(complaint) => Some(format!("{edit} was refused without naming {field}: {complaint}")),
        None => Some(format!("{edit} was accepted")),
    };
    let faults: Vec<_> = cases.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_senseless_reference_is_refused_naming_the_field() {
    let by_selector = |selector: Value| json!({"target": {"name": null, "selector": selector}});
    assert_refused(&[
        ("target", json!({"target": null})),
        ("apiVersion", json!({"target": {"apiVersion": null}})),
        ("apiVersion", json!({"target": {"apiVersion": "apps/v1/../v2"}})),
        ("kind", json!({"target": {"kind": null}})),
        ("resource", json!({"target": {"resource": "statefulsets"}})),
        ("resource", json!({"target": {"kind": null, "resource": "pods/log"}})),
        ("selector", json!({"target": {"name": null}})),
        ("selector", json!({"target": {"selector": {}}})),
        ("target.name", json!({"target": {"name": ""}})),
        ("target.name", json!({"target": {"name": "db/status"}})),
        ("target.name", json!({"target": {"name": "db%2F"}})),
        ("target.name", json!({"target": {"name": ".."}})),
        ("namespace", json!({"target": {"namespace": "a/b"}})),
        (
            "namespace",
            json!({"target": {"scope": "Cluster", "namespace": "other"}}),
        ),
        ("scope", json!({"target": {"scope": "Global"}})),
        ("minCount", json!({"target": {"minCount": 2}})),
        (
            "minCount",
            json!({"target": {"name": null, "selector": {}, "minCount": -1}}),
        ),
        (
            "operator",
            by_selector(json!({"matchExpressions": [{"key": "app", "operator": "Like"}]})),
        ),
        ("nodeSelector", json!({"target": {"nodeSelector": {}}})),
        ("type", json!({"target": {"condition": {"status": "True"}}})),
    ]);
}

#[test]
fn senseless_settings_are_refused_naming_the_field() {
    assert_refused(&[
        ("baseline", json!({"baseline": "Sometimes"})),
        ("timeout", json!({"timeout": "soon"})),
        ("timeout must be a duration like", json!({"timeout": "30"})),
        ("at most 87600h", json!({"timeout": "87601h"})),
        ("timeout", json!({"timeout": "-5m"})),
        ("startTimeout must be a duration like", json!({"startTimeout": "1d"})),
        ("stableFor", json!({"stableFor": ""})),
        ("failureGracePeriod", json!({"failureGracePeriod": 60})),
        ("startTimeout", json!({"ifUnchanged": "Succeed"})),
        ("ifUnverified", json!({"ifUnverified": "Fail"})),
        ("ttlSecondsAfterFinished", json!({"ttlSecondsAfterFinished": -1})),
        ("generation", json!({"expect": {"generation": -1}})),
        ("stablefor", json!({"stablefor": "5s"})),
    ]);
}

#[test]
fn sensible_specs_are_accepted() {
    let env = TestEnv::shared();
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "name": "system:reader"});
    for edit in [
        json!({}),
        json!({"timeout": "1h30m", "startTimeout": "1.5m", "stableFor": "500ms", "failureGracePeriod": "0s"}),
        json!({"timeout": "0", "startTimeout": ".5h", "stableFor": "5µs", "failureGracePeriod": "1.s"}),
        json!({"ifUnchanged": "Succeed", "startTimeout": "1m", "ttlSecondsAfterFinished": 0, "runID": "any text: 1/2"}),
        json!({"target": {"apiVersion": "v1", "kind": null, "resource": "pods"}}),
        json!({"target": {"name": null, "selector": {}, "minCount": 2}}),
        json!({"target": role}),
    ] {
        assert_eq!(apply(&env, &edit), None, "{edit} was refused");
    }
}
