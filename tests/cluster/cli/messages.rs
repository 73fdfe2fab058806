//! What a reader is told while a rollout fails. The wording itself is in the gallery, in `src/simulation/tests`.

use rustix::process::Signal;
use serde_json::json;

use super::invocation::Shell;
use crate::support::{cluster::succeed, test_env::TestEnv};

#[test]
fn a_crash_loop_gets_one_line_with_the_time_left_and_a_command() {
    let env = TestEnv::bare();
    env.stateful_set(1, json!({}));
    let shell = Shell::new(&env);
    let mut run = shell.start("run sts/db --failure-grace-period 1h -- kubectl set image sts/db app=db:2.exits-3");
    run.until("is crashing");
    env.pod("db-0").until("restart twice", |pod| {
        pod["status"]["containerStatuses"][0]["restartCount"].as_i64() >= Some(2)
    });

    let printed = run.signal(Signal::TERM).exits(143);
    let is_news = |line: &&str| line.contains("is crashing") && !line.contains("still Progressing");
    let lines: Vec<&str> = printed.stdout.lines().filter(is_news).collect();
    // The end of an outage is news too.
    let outages = printed.stdout.matches("  Disconnected: ").count();
    assert!(lines.len() <= 1 + outages, "{printed:?}");
    let line = printed
        .stdout
        .lines()
        .find(|line| line.contains("is crashing"))
        .unwrap();
    let command = format!("kubectl logs -n {} db-0 -c app --previous", env.namespace);
    assert!(line.contains(" left. ") && line.ends_with(&command), "{line}");
}

#[test]
fn progress_counts_no_old_pod_in_the_column_or_in_json() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    let name = shell.exits(0, "create deploy/web --failure-grace-period 1s").stdout;
    web.set_image("web:2.unpullable");

    let verdict = shell.exits(1, &format!("wait {} -o json", name.trim())).verdict();
    assert_eq!(verdict["newReady"], 0, "{verdict}");
    assert_eq!(verdict["progress"]["ready"], 1, "{verdict}");
    let table = succeed(&mut env.kubectl(&["get", "rw"]));
    assert!(table.contains(" 0/1 updated and ready "), "{table}");
}
