//! What a pipeline or a person sees through real kubectl.

use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::test_env::TestEnv;
use crate::support::{condition, items};

/// Whether `kubectl wait` succeeds.
fn wait(env: &TestEnv, condition: &str, timeout: &str) -> bool {
    let (condition, timeout) = (format!("--for=condition={condition}"), format!("--timeout={timeout}"));
    let output = env.kubectl(&["wait", "rw/db", &condition, &timeout]).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() || complaint.contains("condition"),
        "kubectl wait broke: {complaint}"
    );
    output.status.success()
}

#[test]
fn kubectl_wait_follows_a_good_run_and_then_a_bad_one() {
    let env = TestEnv::shared();
    let db = env.stateful_set(2, json!({}));
    env.store(
        "db",
        json!({"target": db.reference(), "runID": "1", "failureGracePeriod": "1s"}),
    );

    assert!(wait(&env, "StableBeforeStarting", "2m"));
    assert!(!wait(&env, "Error=False", "0"), "an unfinished run passed");
    succeed(&mut env.kubectl(&["set", "image", "sts/db", "app=db:2"]));
    assert!(wait(&env, "Started", "2m") && wait(&env, "Done", "2m"));
    assert!(wait(&env, "Error=False", "0"));

    let mut watch = env.edit("db", json!({"runID": "2"}));
    assert!(wait(&env, "StableBeforeStarting", "2m"));
    assert!(!wait(&env, "Done", "0"), "the old verdict passed");
    succeed(&mut env.kubectl(&["set", "image", "sts/db", "app=db:3.unpullable"]));
    assert!(wait(&env, "Done", "2m"));
    assert!(!wait(&env, "Error=False", "0"));
    watch.ends("PodFailed");
}

#[test]
fn nothing_passes_on_a_watch_or_a_run_id_that_the_controller_has_not_seen() {
    let env = TestEnv::unserved();
    let widget = env.widget("cache");
    let mut watch = env.store(
        "db",
        json!({"target": widget.reference(), "baseline": "None", "runID": "1"}),
    );
    let nothing_passes = || {
        for condition in ["StableBeforeStarting", "Started", "Done", "Error=False", "Ready"] {
            assert!(!wait(&env, condition, "0"), "{condition} passed");
        }
    };

    let status = watch.object.get()["status"].take();
    assert_eq!(status["observedGeneration"], -1);
    assert_eq!(condition(&status, "Done")["status"], "False");
    assert_eq!(condition(&status, "Done")["reason"], "WaitingForController");
    assert!(succeed(&mut env.kubectl(&["get", "rw"])).contains("WaitingForController"));
    nothing_passes();

    let controller = env.start_controller(&[]);
    watch.ends("RolledOut");
    assert!(wait(&env, "Error=False", "0"));
    drop(controller);

    widget.report_ready("False", 1);
    watch = env.edit("db", json!({"runID": "2"}));
    nothing_passes();
    let _controller = env.start_controller(&[]);
    watch.waits_as("Progressing");
    assert!(!watch.history.iter().any(|report| report.is("Done")));
}

#[test]
fn kubectl_get_shows_the_target_reason_progress_age_and_message() {
    let env = TestEnv::shared();
    let db = env.stateful_set(3, json!({}));
    let verdict = env
        .store("release", json!({"target": db.reference(), "baseline": "None"}))
        .ends("RolledOut");

    let table = succeed(&mut env.kubectl(&["get", "rw"]));

    let (header, row) = table.trim_end().split_once('\n').unwrap();
    assert!(header.contains("AGE"), "{table}");
    let cells = row
        .strip_suffix(verdict.message())
        .unwrap_or_else(|| panic!("the message is not last:\n{table}"));
    for fact in ["release", "db", "RolledOut", " 3"] {
        assert!(cells.contains(fact), "{fact:?} is missing:\n{table}");
    }
}

#[test]
fn a_stored_watch_shows_its_defaults_and_holds_no_finalizer_or_contents_of_the_target() {
    let env = TestEnv::shared();
    let containers = json!([{"name": "app", "image": "db:1", "env": [{"name": "PASSWORD", "value": "swordfish"}]}]);
    let db = env.stateful_set(1, json!({"template": {"spec": {"containers": containers}}}));
    let mut watch = env.store("db", json!({"target": db.reference()}));
    watch.until_armed();

    let stored = watch.object.get();

    let defaults = [
        "baseline",
        "timeout",
        "failureGracePeriod",
        "ifUnchanged",
        "ifUnverified",
    ];
    assert_eq!(
        defaults.map(|field| &stored["spec"][field]),
        ["WhenStable", "30m", "60s", "Fail", "Wait"]
    );
    assert!(items(&stored["metadata"]["finalizers"]).is_empty());
    assert!(!stored.to_string().contains("swordfish"));
}
