//! Exec credential plugins: when they run, and what they are told.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::invocation::{Invocation, Shell};
use super::terminal::Terminal;
use crate::support::config_maps::CONFIG_MAP;
use crate::support::merged;
use crate::support::test_env::TestEnv;

const VERSION: &str = "client.authentication.k8s.io/v1";

/// Notes what it was told, and prints the file that is named for the number of this call, or else `credential`.
const PLUGIN: &str = r#"
echo "$KUBERNETES_EXEC_INFO" >>calls
test -t 0 || cat >consumed
cat "credential-$(grep -c . calls)" 2>/dev/null || cat credential
"#;

fn shell_with_plugin<'a>(env: &'a TestEnv, mode: &str, status: Value) -> Shell<'a> {
    let mut shell = Shell::new(env);
    let user = &mut shell.kubeconfig["users"][0]["user"];
    let valid = json!({"token": user["token"]});
    *user = json!({"exec": {
        "apiVersion": VERSION, "interactiveMode": mode, "provideClusterInfo": true, "command": "sh", "args": ["plugin.sh"],
    }});
    shell.write("plugin.sh", PLUGIN);
    shell.write("credential", credential(&valid));
    shell.write("credential-1", credential(&merged(valid, status)));
    shell
}

fn credential(status: &Value) -> Value {
    json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": status})
}

fn calls(shell: &Shell) -> Vec<Value> {
    let calls = fs::read_to_string(shell.directory.join("calls")).unwrap_or_default();
    calls.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn it_runs_once_and_leaves_piped_input_alone() {
    let env = TestEnv::bare();
    env.deployment(1, json!({}));
    let never = json!({"expirationTimestamp": "9999-12-31T23:59:59Z"});
    let shell = shell_with_plugin(&env, "IfAvailable", never);
    let input = File::open(shell.write("input", "for the command")).unwrap();
    let mut run = shell.command("run deploy/web --start-timeout 1s --if-unchanged Succeed -- cat");
    Invocation::start(run.stdin(input)).exits(0).says(&["for the command"]);

    let [call] = &calls(&shell)[..] else {
        panic!("{:?}", calls(&shell))
    };
    assert_eq!(call["apiVersion"], VERSION);
    assert_eq!(call["spec"]["interactive"], false);
    assert_eq!(call["spec"]["cluster"]["server"], env.cluster.url());
}

#[test]
fn it_runs_once_more_for_a_credential_that_is_refused_or_has_expired() {
    let env = TestEnv::bare();
    env.deployment(1, json!({}));
    for first in [
        json!({"token": "revoked"}),
        json!({"expirationTimestamp": "2020-01-01T00:00:00Z"}),
    ] {
        let shell = shell_with_plugin(&env, "Never", first);
        // Looking up a type by a long name sends two requests at once.
        let printed = shell.exits(0, "status deployments.apps/web --requires ns/default");
        assert!(!printed.mentions("Unauthorized"), "{printed:?}");
        assert_eq!(calls(&shell).len(), 2);
    }
}

#[test]
fn on_a_terminal_it_is_interactive_unless_it_declines() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    for (mode, interactive) in [("Always", true), ("IfAvailable", true), ("Never", false)] {
        let shell = shell_with_plugin(&env, mode, json!({}));
        Terminal::start(&shell, "rolloutwatch check cm/flag").exits(0);
        assert_eq!(calls(&shell)[0]["spec"]["interactive"], interactive);
        assert_eq!(shell.has("consumed"), !interactive);
    }
}

#[test]
fn one_that_cannot_work_gets_a_plain_error() {
    let env = TestEnv::bare();
    let mut shell = shell_with_plugin(&env, "Always", json!({}));
    shell.exits(5, "check cm/flag").says(&["needs a terminal"]);
    assert!(calls(&shell).is_empty());

    for (script, cause) in [
        ("echo hunter2; echo log in first >&2; exit 3", "log in first"),
        ("echo hunter2", "no valid ExecCredential"),
        ("echo '{\"status\": {\"token\": \"\"}}'", "neither a token"),
        ("printf %s '{\"status\": {\"token\": \"hunter\\n2\"}}'", "line break"),
    ] {
        shell.kubeconfig["users"][0]["user"]["exec"]["interactiveMode"] = "Never".into();
        shell.write("plugin.sh", script);
        let printed = shell.exits(5, "check cm/flag");
        printed.says(&[cause]);
        assert!(!printed.mentions("hunter"), "{printed:?}");
    }

    shell.write("plugin.sh", "exec sleep 3600");
    shell
        .exits(5, "status cm/flag --timeout 1s")
        .says(&["did not finish in time"]);

    shell.kubeconfig["users"][0]["user"]["exec"] = json!({"command": "./missing", "installHint": "Ask Dana for it"});
    shell.exits(5, "check cm/flag").says(&["missing", "Ask Dana for it"]);
}
