//! The first line, the warning about a command that goes elsewhere, and commands that can be pasted.

use std::path::Path;

use serde_json::json;

use super::invocation::{Invocation, Shell};
use crate::support::config_maps::CONFIG_MAP;
use crate::support::test_env::TestEnv;

fn add_context(shell: &mut Shell, name: &str) {
    let mut context = shell.kubeconfig["contexts"][0].clone();
    context["name"] = name.into();
    shell.kubeconfig["contexts"].as_array_mut().unwrap().push(context);
}

#[track_caller]
fn assert_begins(output: &str, start: &str) {
    assert!(output.starts_with(start), "expected {start:?} first in {output}");
}

#[test]
fn the_first_line_names_the_target_the_namespace_and_the_context() {
    let env = TestEnv::shared();
    let knob = env.widget("knob");
    let shell = Shell::new(&env);
    let place = format!("in namespace {} (context test): ", env.namespace);
    let title = format!("Widget/knob {place}");
    assert_begins(&shell.exits(0, "status widget/knob").stdout, &title);
    assert_begins(&shell.exits(4, "run widget/knob -- false").stdout, &title);
    assert_begins(&shell.exits(0, "create widget/knob").stderr, &title);
    env.store("first", json!({"target": knob.reference(), "baseline": "None"}));
    assert_begins(
        &shell.exits(0, "wait first").stdout,
        &format!("RolloutWatch first {place}following Widget/knob\n"),
    );
    assert_begins(
        &shell.exits(2, "wait missing").stdout,
        &format!("Watch missing {place}"),
    );

    // The manifest does not say that the kind is cluster-scoped.
    let target = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "name": "cluster-admin"});
    let watch = json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "spec": {"target": target}});
    shell.write("watch.json", watch);
    for target in ["clusterrole/cluster-admin", "-f watch.json"] {
        let line = format!("status {target} --current true --if-unverified Succeed");
        assert_begins(
            &shell.exits(0, &line).stdout,
            "ClusterRole/cluster-admin (context test): ",
        );
        assert!(shell.exits(0, &format!("{line} -o json")).verdict()["namespace"].is_null());
    }
}

#[test]
fn run_warns_before_a_command_that_goes_elsewhere_and_still_runs_it() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let home = &env.namespace;
    let mut shell = Shell::new(&env);
    add_context(&mut shell, "other");
    let mut elsewhere = shell.kubeconfig.clone();
    elsewhere["clusters"][0]["cluster"]["server"] = "https://elsewhere.invalid".into();
    shell.write("elsewhere", elsewhere);
    shell.kubeconfig["contexts"][0]["context"]["namespace"] = "usual".into();
    // These only have the names of the tools, so nothing is sent anywhere.
    for program in ["kubectl", "oc", "helm", "script"] {
        std::os::unix::fs::symlink("/bin/false", shell.directory.join(program)).unwrap();
    }

    for (ours, command, variable, warning) in [
        ("", format!("kubectl apply -f a -n {home}"), None, None),
        ("", format!("kubectl -n {home} --context test apply -f a"), None, None),
        ("", "script -n wrong".into(), None, None),
        ("", "helm upgrade a b".into(), Some(("HELM_NAMESPACE", &**home)), None),
        (
            "",
            format!("kubectl -n {home} scale"),
            Some(("HELM_KUBECONTEXT", "other")),
            None,
        ),
        ("", "oc apply -f a -n wrong".into(), None, Some("namespace wrong")),
        ("", "kubectl set image a b".into(), None, Some("namespace usual")),
        (
            "",
            "kubectl apply -f a".into(),
            None,
            Some("namespace usual unless its manifests"),
        ),
        (
            "",
            "helm upgrade a b".into(),
            Some(("HELM_NAMESPACE", "wrong")),
            Some("namespace wrong"),
        ),
        (
            "",
            "helm upgrade a b".into(),
            Some(("HELM_KUBECONTEXT", "other")),
            Some("context other"),
        ),
        (
            "",
            "helm upgrade a b --kube-context other".into(),
            None,
            Some("context other"),
        ),
        (
            "",
            format!("kubectl scale -n {home} --context unknown"),
            None,
            Some("context unknown"),
        ),
        (
            "--context other",
            format!("kubectl scale -n {home}"),
            None,
            Some("context test"),
        ),
        (
            "",
            "kubectl scale --kubeconfig elsewhere".into(),
            None,
            Some("elsewhere.invalid"),
        ),
        (
            "",
            format!("kubectl scale -n {home} -s https://elsewhere.invalid"),
            None,
            Some("--server"),
        ),
    ] {
        let mut run = shell.command(&format!("run cm/flag -q -n {home} {ours} -- ./{command}"));
        let stderr = Invocation::start(run.envs(variable)).exits(4).stderr;
        let lines: Vec<&str> = stderr.lines().collect();
        assert!(
            lines.last().unwrap().contains("exited with code 1"),
            "{command}: {stderr}"
        );
        assert_eq!(lines.len(), 1 + usize::from(warning.is_some()), "{command}: {stderr}");
        if let Some(warning) = warning {
            assert!(
                lines[0].contains("warning: ") && lines[0].contains(warning),
                "{command}: {stderr}"
            );
        }
    }
}

#[test]
fn a_kubeconfig_in_a_pipe_is_read_once() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let shell = Shell::new(&env);
    // This kubectl is a shell, whose script `apply` fails if the pipe has been emptied.
    std::os::unix::fs::symlink("/bin/sh", shell.directory.join("kubectl")).unwrap();
    shell.write("apply", r#"grep -c clusters "$2""#);
    let script = r#"rolloutwatch run cm/flag --start-timeout 1s --if-unchanged Succeed --kubeconfig <(cat "$KUBECONFIG") \
        -- ./kubectl apply --kubeconfig <(cat "$KUBECONFIG")"#;
    shell.write("script.sh", script);
    Invocation::start(&mut shell.program(Path::new("bash"), "script.sh"))
        .exits(0)
        .says(&["(context test)"]);
}

#[test]
fn a_command_in_a_message_gets_the_context_and_the_kubeconfig_of_the_flags() {
    let env = TestEnv::shared();
    let knob = env.widget("knob");
    knob.report(&[json!({"type": "Stalled", "status": "True", "message": "Look: kubectl get widgets"})]);
    let settings = "--failure-grace-period 0s";
    env.store(
        "stalled",
        json!({"target": knob.reference(), "baseline": "None", "failureGracePeriod": "0s"}),
    );
    let mut shell = Shell::new(&env);
    add_context(&mut shell, "my prod");
    shell.write("own", &shell.kubeconfig);

    let pasted = ": kubectl --kubeconfig own --context 'my prod' describe -n ";
    for line in [
        format!("status widget/knob {settings}"),
        format!("release widget/knob {settings}"),
        "wait stalled".into(),
    ] {
        shell.exits(1, &line).says(&[": kubectl describe -n "]);
        let line = format!("{line} --context 'my prod' --kubeconfig own");
        shell.exits(1, &line).says(&[pasted, "Look: kubectl get widgets"]);
        shell.exits(1, &format!("{line} -o json")).says(&[pasted]);
    }
    let command = "kubectl --context 'my prod' --kubeconfig own get widgets";
    shell
        .exits(1, &format!("release widget/knob {settings} -- {command}"))
        .says(&[pasted]);
}
