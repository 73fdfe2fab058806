//! What a pipeline or a person sees through real kubectl.

use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::scene::Scene;
use crate::support::{condition, items};

/// Whether `kubectl wait` succeeds.
fn wait(scene: &Scene, condition: &str, timeout: &str) -> bool {
    let (condition, timeout) = (format!("--for=condition={condition}"), format!("--timeout={timeout}"));
    let output = scene.kubectl(&["wait", "rw/db", &condition, &timeout]).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() || complaint.contains("condition"), "kubectl wait broke: {complaint}");
    output.status.success()
}

#[test]
fn kubectl_wait_follows_a_good_run_and_then_a_bad_one() {
    let scene = Scene::shared();
    let db = scene.stateful_set(2, json!({}));
    scene.store("db", json!({"target": db.reference(), "runID": "1", "failureGracePeriod": "1s"}));

    assert!(wait(&scene, "StableBeforeStarting", "2m"));
    assert!(!wait(&scene, "Error=False", "0"), "an unfinished run passed");
    succeed(&mut scene.kubectl(&["set", "image", "sts/db", "app=db:2"]));
    assert!(wait(&scene, "Started", "2m") && wait(&scene, "Done", "2m"));
    assert!(wait(&scene, "Error=False", "0"));

    let mut watch = scene.edit("db", json!({"runID": "2"}));
    assert!(wait(&scene, "StableBeforeStarting", "2m"));
    assert!(!wait(&scene, "Done", "0"), "the old verdict passed");
    succeed(&mut scene.kubectl(&["set", "image", "sts/db", "app=db:3.unpullable"]));
    assert!(wait(&scene, "Done", "2m"));
    assert!(!wait(&scene, "Error=False", "0"));
    watch.ends("PodFailed");
}

#[test]
fn nothing_passes_on_a_watch_or_a_run_id_that_the_controller_has_not_seen() {
    let scene = Scene::private(&[]);
    let widget = scene.widget("cache");
    let mut watch = scene.store("db", json!({"target": widget.reference(), "baseline": "None", "runID": "1"}));
    let nothing_passes = || {
        for condition in ["StableBeforeStarting", "Started", "Done", "Error=False", "Ready"] {
            assert!(!wait(&scene, condition, "0"), "{condition} passed");
        }
    };

    let status = watch.object.get()["status"].take();
    assert_eq!(status["observedGeneration"], -1);
    assert_eq!(condition(&status, "Done")["status"], "False");
    assert_eq!(condition(&status, "Done")["reason"], "WaitingForController");
    assert!(succeed(&mut scene.kubectl(&["get", "rw"])).contains("WaitingForController"));
    nothing_passes();

    let controller = scene.cluster.start_controller(&[]);
    watch.ends("RolledOut");
    assert!(wait(&scene, "Error=False", "0"));
    drop(controller);

    widget.report_ready("False", 1);
    watch = scene.edit("db", json!({"runID": "2"}));
    nothing_passes();
    let _controller = scene.cluster.start_controller(&[]);
    watch.waits_as("Progressing");
    assert!(!watch.history.iter().any(|report| report.is("Done")));
}

#[test]
fn kubectl_get_shows_the_target_reason_progress_age_and_message() {
    let scene = Scene::shared();
    let db = scene.stateful_set(3, json!({}));
    let verdict = scene.store("release", json!({"target": db.reference(), "baseline": "None"})).ends("RolledOut");

    let table = succeed(&mut scene.kubectl(&["get", "rw"]));

    let (header, row) = table.trim_end().split_once('\n').unwrap();
    assert!(header.contains("AGE"), "{table}");
    let cells = row.strip_suffix(verdict.message()).unwrap_or_else(|| panic!("the message is not last:\n{table}"));
    for fact in ["release", "db", "RolledOut", " 3"] {
        assert!(cells.contains(fact), "{fact:?} is missing:\n{table}");
    }
}

#[test]
fn a_stored_watch_shows_its_defaults_and_holds_no_finalizer_or_contents_of_the_target() {
    let scene = Scene::shared();
    let env = json!([{"name": "app", "image": "db:1", "env": [{"name": "PASSWORD", "value": "swordfish"}]}]);
    let db = scene.stateful_set(1, json!({"template": {"spec": {"containers": env}}}));
    let mut watch = scene.store("db", json!({"target": db.reference()}));
    watch.until_armed();

    let stored = watch.object.get();

    let defaults = ["baseline", "timeout", "failureGracePeriod", "ifUnchanged", "ifUnverified"];
    assert_eq!(defaults.map(|field| &stored["spec"][field]), ["WhenStable", "30m", "60s", "Fail", "Wait"]);
    assert!(items(&stored["metadata"]["finalizers"]).is_empty());
    assert!(!stored.to_string().contains("swordfish"));
}
