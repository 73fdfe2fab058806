//! `run`: when the command starts, what reaches it, and the exit codes.

use rustix::process::Signal;
use serde_json::json;

use super::invocation::Shell;
use crate::support::objects::DEPLOYMENT;
use crate::support::test_env::TestEnv;

/// Shell code that goes on until the test creates the file `go`.
const HOLD: &str = "until test -e go; do sleep 0.1; done";

#[test]
fn follows_the_change_that_kubectl_makes_in_plain_lines() {
    let env = TestEnv::shared();
    env.deployment(2, json!({}));
    let shell = Shell::new(&env);
    let mut run = shell.start("run deploy/web -- kubectl set image deploy/web app=web:2.held");
    run.until("Progressing");
    env.pod_with("web:2.held").steer("ready");
    env.pod_with("web:2.held").steer("ready");
    let stdout = run.exits(0).stdout;
    let places = ["Armed", "deployment.apps/web image updated", "RolledOut"].map(|text| stdout.find(text).expect(text));
    assert!(places.is_sorted(), "{stdout}");
}

#[test]
fn the_commands_output_stays_out_of_the_json() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let printed = Shell::new(&env).exits(0, "run deploy/web -o json -- kubectl set image deploy/web app=web:2");
    assert!(printed.stderr.contains("image updated"), "{printed:?}");
    let events = printed.json();
    assert_eq!(events[0]["reason"], "Armed");
    let last = events.last().unwrap();
    assert_eq!([&last["event"], &last["reason"]], ["verdict", "RolledOut"]);
}

#[test]
fn a_second_bad_change_by_the_command_is_a_failure() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let script = "kubectl set image deploy/web app=web:2 && kubectl rollout status deploy/web && \
                  kubectl set image deploy/web app=Web:3";
    let printed = Shell::new(&env).exits(1, &format!("run deploy/web -- sh -c '{script}'"));
    printed.says(&["successfully rolled out", "PodFailed", "Web:3"]);
    assert!(!printed.mentions("RolledOut"), "{printed:?}");
}

#[test]
fn a_command_that_fails_is_exit_4_even_after_a_good_rollout() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    shell
        .exits(4, "run deploy/web -- kubectl set image deploy/web nobody=web:2")
        .says(&["exited with code 1"]);
    shell
        .exits(4, "run deploy/web -- ./missing")
        .says(&["cannot run ./missing"]);
    let script = "kubectl set image deploy/web app=web:2 && kubectl rollout status deploy/web && exit 7";
    shell
        .exits(4, &format!("run deploy/web -- sh -c '{script}'"))
        .says(&["exited with code 7"]);
}

#[test]
fn running_out_of_time_is_exit_3() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    shell
        .exits(3, "run deploy/web --start-timeout 1s -- true")
        .says(&["NeverStarted"]);
    shell
        .exits(0, "run deploy/web --start-timeout 1s --if-unchanged Succeed -- true")
        .says(&["Unchanged"]);
    env.object(DEPLOYMENT, "web").set_image("web:2.held");
    shell.exits(3, "status deploy/web --timeout 5s").says(&["TimedOut"]);
}

#[test]
fn the_start_timeout_counts_from_the_commands_exit() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let line = "run deploy/web --start-timeout 2s -- sh -c 'sleep 4; kubectl set image deploy/web app=web:2'";
    Shell::new(&env).exits(0, line).says(&["RolledOut"]);
}

#[test]
fn an_unstable_target_holds_the_command_back_and_names_the_way_out() {
    let env = TestEnv::shared();
    env.object(DEPLOYMENT, "web").create_workload("web:1.held", json!({}));
    let shell = Shell::new(&env);
    shell
        .start("run deploy/web -- touch ran")
        .until("--baseline Immediate")
        .signal(Signal::TERM)
        .exits(143);
    shell
        .exits(3, "run deploy/web --timeout 5s -- touch ran")
        .says(&["NeverStable", "was not run"]);
    assert!(!shell.has("ran"));
    shell.exits(
        0,
        "run deploy/web --baseline Immediate -- kubectl set image deploy/web app=web:2",
    );
}

#[test]
fn a_bad_spec_is_exit_2_and_the_command_never_starts() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    let watch = |spec| json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "spec": spec});
    let target = env.object(DEPLOYMENT, "web").reference();
    shell.write("field.json", watch(json!({"target": target, "stabelFor": "1s"})));
    shell.write("broken.yaml", "kind: RolloutWatch\nspec: {}\nspec: {}\n");
    for (arguments, cause) in [
        ("deploy/web --current 'status.replicas =='", "current: syntax error"),
        ("deploy/web --timeout soon", "--timeout"),
        ("deploy/web --min-count 2", "minCount"),
        ("deploy/web --stabel-for 1s", "--stable-for"),
        ("deploy/web --baseline Imediate", "Immediate"),
        ("deploymnet/web", "did you mean deployment"),
        ("deploy/web --requires servcie/web", "did you mean service"),
        ("deploy/web --context tset", "did you mean test"),
        ("deploy", "deploy/NAME"),
        ("-f field.json", "did you mean stableFor"),
        ("-f broken.yaml", "line 3"),
        ("-f missing.yaml", "missing.yaml"),
    ] {
        shell.exits(2, &format!("run {arguments} -- touch ran")).says(&[cause]);
        assert!(!shell.has("ran"), "{arguments}");
    }
}

#[test]
fn signals_reach_the_command_which_gets_to_clean_up() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    for (signal, name, code) in [(Signal::INT, "INT", 130), (Signal::TERM, "TERM", 143)] {
        let shell = Shell::new(&env);
        shell.write(
            "command.sh",
            format!("trap 'echo got {name}' {name}; echo listening; {HOLD}; touch cleaned"),
        );
        let mut run = shell.start("run deploy/web -- sh command.sh");
        run.until("listening").signal(signal).until(&format!("got {name}"));
        shell.write("go", "");
        run.exits(code);
        assert!(shell.has("cleaned"));
    }
}

#[test]
fn an_interrupt_is_exit_130_though_the_command_dies_of_it_first() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    // rolloutwatch is stopped meanwhile, so that it wakes to both its own signal and the command's exit.
    shell.write(
        "command.sh",
        "kill -STOP $PPID; kill -INT $PPID; (sleep 0.1; kill -CONT $PPID) & kill -INT $$",
    );
    (0..8).for_each(|_| drop(shell.exits(130, "run deploy/web -- sh command.sh")));
}

#[test]
fn a_command_that_is_interrupted_after_a_failure_gets_all_the_time_it_needs() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    // Longer than a command that has run out of time gets.
    let trap = "trap 'sleep 12; touch cleaned go' TERM";
    shell.write(
        "command.sh",
        format!("{trap}; kubectl set image deploy/web app=Web:2; {HOLD}"),
    );

    shell
        .start("run deploy/web -- sh command.sh")
        .until("PodFailed")
        .signal(Signal::TERM)
        .exits(1);

    assert!(shell.has("cleaned"));
}
