//! Each way of naming the members.

use std::fs::{self, File};

use serde_json::json;

use super::ReleaseVerdict;
use crate::cli::invocation::{Invocation, Shell};
use crate::support::merged;
use crate::support::objects::DEPLOYMENT;
use crate::support::releases::{annotated, deployment, job, manifest, stream};
use crate::support::test_env::TestEnv;

#[track_caller]
fn rows(shell: &Shell, line: &str, reason: &str) -> Vec<String> {
    let mut rows = ReleaseVerdict::of(shell.exits(0, &format!("release -o json {line}")), reason).rows();
    rows.sort();
    rows
}

#[test]
fn files_and_directories_are_read_as_kubectl_reads_them() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    fs::create_dir_all(shell.directory.join("app/deep")).unwrap();
    shell.write("app/web.yaml", stream(&[deployment("web:1")]).replace('\n', "\r\n"));
    shell.write("app/empty.yml", "# nothing yet\n");
    shell.write("app/README.md", "no manifest: [");
    shell.write("app/deep/api.json", deployment("api:1"));
    let unlabelled = merged(
        deployment("other:1"),
        json!({"metadata": {"labels": {"part-of": "blog"}}}),
    );
    shell.write(
        "app/deep/other.yaml",
        json!({"apiVersion": "v1", "kind": "List", "items": [unlabelled]}),
    );

    assert_eq!(
        rows(&shell, "-- kubectl apply -f app", "RolledOut"),
        ["Deployment/web Added Ok"]
    );
    // To validate a List, kubectl fetches the whole OpenAPI v2 document, which a busy apiserver does not build in time.
    assert_eq!(
        rows(
            &shell,
            "-- kubectl apply --validate=false -Rf app -l part-of=shop",
            "RolledOut"
        ),
        ["Deployment/api Added Ok", "Deployment/web Unchanged Ok"]
    );
    assert_eq!(
        rows(
            &shell,
            "-R -f app --exclude deploy/web -- sh -c 'kubectl apply --validate=false -R -f app'",
            "RolledOut"
        ),
        ["Deployment/api Unchanged Ok", "Deployment/other Added Ok"]
    );
    assert_eq!(
        rows(&shell, "-- kubectl replace --force -f app/web.yaml", "RolledOut"),
        ["Deployment/web Changed Ok"]
    );
    assert_eq!(
        rows(&shell, "-f app -- kubectl delete -f app", "RolledOut"),
        ["Deployment/web Removed Ok"]
    );
}

#[test]
fn standard_input_is_passed_on_to_the_command() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    // This is more than a pipe holds.
    let large = manifest(
        "v1",
        "ConfigMap",
        "large",
        json!({"data": {"text": "x".repeat(100_000)}}),
    );
    for (image, line) in [
        ("web:1", "release -- kubectl apply -f -"),
        ("web:2", "release -f - -- sh -c 'kubectl apply -f -'"),
    ] {
        let input = File::open(shell.write("input", stream(&[large.clone(), deployment(image)]))).unwrap();
        Invocation::start(shell.command(line).stdin(input))
            .exits(0)
            .says(&["RolledOut: 2 members"]);
        let stored = env.object(DEPLOYMENT, "web").get();
        assert_eq!(stored["spec"]["template"]["spec"]["containers"][0]["image"], image);
    }
}

#[test]
fn a_job_with_a_generated_name_is_followed() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    for (image, code) in [("migrate:1.exits-3", 1), ("migrate:2", 0)] {
        shell.write(
            "job.json",
            merged(
                job(image),
                json!({"metadata": {"name": null, "generateName": "migrate-"}}),
            ),
        );
        shell
            .exits(code, "release -- kubectl create -f job.json")
            .says(&["Job/migrate-"]);
    }
}

#[test]
fn names_selectors_and_the_whole_namespace_choose_live_objects() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    let ignored = annotated(
        deployment("debug:1.unpullable"),
        json!({"rolloutwatch.io/ignore": "true"}),
    );
    let settings = manifest("v1", "ConfigMap", "settings", json!({}));
    shell.write(
        "all.yaml",
        stream(&[deployment("web:1"), deployment("api:1"), ignored, settings]),
    );
    assert_eq!(
        rows(
            &shell,
            "-l part-of=shop -- sh -c 'kubectl apply -f all.yaml'",
            "RolledOut"
        ),
        ["Deployment/api Added Ok", "Deployment/web Added Ok"]
    );
    assert_eq!(
        rows(&shell, "-l part-of=shop --kinds cm", "RolledOut"),
        ["ConfigMap/settings Unchanged Ok"]
    );
    assert_eq!(
        rows(
            &shell,
            "deploy/web cm/settings -- kubectl scale deploy/web --replicas 2",
            "RolledOut"
        ),
        ["ConfigMap/settings Unchanged Ok", "Deployment/web Changed Ok"]
    );
    assert_eq!(
        rows(&shell, "-- kubectl set image deploy/api app=api:2", "RolledOut"),
        ["Deployment/api Changed Ok", "Deployment/web Unchanged Listed"]
    );
    shell
        .exits(3, "release --start-timeout 1s -- kubectl scale deploy/web --replicas 1")
        .says(&["NeverStarted", "--if-unchanged Succeed"]);
    shell
        .exits(3, "release -l part-of=blog -- true")
        .says(&["the workloads that match part-of=blog, and found none"]);
    assert_eq!(
        rows(
            &shell,
            "-l part-of=shop --exclude deploy/web -- kubectl delete deploy/api",
            "RolledOut"
        ),
        ["Deployment/api Removed Ok"]
    );
}

#[test]
fn the_commands_namespace_context_and_kubeconfig_are_used() {
    let (env, other) = (TestEnv::bare(), TestEnv::bare());
    let mut shell = Shell::new(&env);
    let mut theirs = shell.kubeconfig.clone();
    theirs["contexts"][0]["name"] = "prod".into();
    shell.write("theirs.json", theirs);
    shell.kubeconfig = json!({});
    shell.write("web.json", deployment("web:1"));
    let command = format!(
        "kubectl --kubeconfig theirs.json --context prod apply -n {} -f web.json",
        other.namespace
    );
    let printed = shell.exits(0, &format!("release -- {command}"));
    let first_line = format!(
        "Release in namespace {} (context prod): following 1 object\n",
        other.namespace
    );
    assert!(printed.stdout.starts_with(&first_line), "{printed:?}");
}
