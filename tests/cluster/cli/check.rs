//! `check`, live and from files.

use std::fs::File;

use serde_json::json;

use super::invocation::{Invocation, Shell};
use crate::support::cluster::succeed;
use crate::support::objects::DEPLOYMENT;
use crate::support::test_env::TestEnv;

#[test]
fn live_objects_and_kubectls_dumps_of_them_get_the_same_verdicts() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    env.object(DEPLOYMENT, "api").create_workload("api:1.held", json!({}));
    let mut shell = Shell::new(&env);
    let expected = ["Deployment/api progressing", "Deployment/web stable"];
    let live = shell.exits(1, "check deploy --all -o json");
    assert_eq!(live.verdicts(), expected);
    for line in live.json() {
        assert_eq!(line.as_object().unwrap().len(), 6, "{line}");
        assert_eq!(line["namespace"], *env.namespace);
        assert!(!line["message"].as_str().unwrap().is_empty(), "{line}");
    }
    shell
        .exits(0, "check deploy --all --exclude api")
        .says(&["stable", "Deployment/web"]);

    shell.kubeconfig = json!("no cluster is needed");
    for format in ["yaml", "json"] {
        let dump = shell.write(
            "dump",
            succeed(&mut env.kubectl(&["get", "deploy", "web", "api", "-o", format])),
        );
        let in_the_files_order = [expected[1], expected[0]];
        assert_eq!(shell.exits(1, "check -f dump -o json").verdicts(), in_the_files_order);
        let mut from_stdin = Invocation::start(shell.command("check -f - -o json").stdin(File::open(dump).unwrap()));
        assert_eq!(from_stdin.exits(1).verdicts(), in_the_files_order);
    }
    shell.write(
        "dump",
        succeed(&mut env.kubectl(&["get", "deploy", "web", "-o", "yaml"])),
    );
    shell.exits(0, "check -f dump");
    shell.exits(1, "check -f dump --current 'status.replicas > 1'");
}

#[test]
fn a_cron_jobs_failed_last_job_is_reported() {
    let env = TestEnv::shared();
    let shell = Shell::new(&env);
    let write = |last_success: &str| {
        let status = json!({"lastScheduleTime": "2024-03-02T00:00:00Z", "lastSuccessfulTime": last_success});
        let metadata = json!({"name": "report"});
        let cron_job = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": metadata, "status": status});
        shell.write("dump", cron_job.to_string());
    };

    write("2024-03-01T00:00:09Z");
    shell.exits(1, "check -f dump").says(&["its last Job did not succeed"]);

    write("2024-03-02T00:00:09Z");
    shell.exits(0, "check -f dump");
}

#[test]
fn finding_nothing_is_no_success_unless_that_is_asked_for() {
    let env = TestEnv::shared();
    let shell = Shell::new(&env);
    shell.exits(1, "check deploy/web").says(&["does not exist"]);
    shell
        .exits(1, "check deploy -l app=web")
        .says(&["it matches 0 objects"]);
    shell.exits(0, "check deploy/web --absent");
    shell.exits(1, "check sa/default --absent");
    shell.write("none", succeed(&mut env.kubectl(&["get", "deploy", "-o", "yaml"])));
    shell.exits(2, "check -f none").says(&["no objects"]);
    shell.exits(2, "check -f -").says(&["standard input"]);
}
