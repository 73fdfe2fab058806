//! What each command's help and completions offer, and what it accepts all the same.

use std::path::Path;

use serde_json::json;

use super::invocation::{Invocation, Shell};
use crate::support::config_maps::CONFIG_MAP;
use crate::support::test_env::TestEnv;

/// Each command, with flags that it offers and flags that it does not.
const OFFERS: [(&str, &str, &str); 10] = [
    (
        "run",
        "--baseline --if-unchanged --junit --context",
        "--run-id --ttl-seconds-after-finished",
    ),
    (
        "status",
        "--start-timeout --quiet --context",
        "--baseline --if-unchanged --run-id",
    ),
    (
        "create",
        "--run-id --ttl-seconds-after-finished --baseline",
        "--junit --quiet",
    ),
    ("release", "--junit --summary --quiet", "--baseline"),
    ("wait", "--for --summary --namespace", "--rules"),
    ("check", "--all-namespaces --junit", "--timeout"),
    ("history", "--since", "--junit"),
    ("controller", "--kubeconfig", "--junit"),
    ("crd", "--all", "--namespace --context --kubeconfig --as"),
    ("completions", "--help", "--namespace --context --kubeconfig --as"),
];

#[test]
fn help_and_completions_offer_only_the_flags_that_do_something() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    let script = r#"source <(rolloutwatch completions bash)
        COMP_WORDS=(rolloutwatch "$1" --) COMP_CWORD=2
        _rolloutwatch rolloutwatch -- "$1"
        echo "${COMPREPLY[@]}""#;
    shell.write("complete.sh", script);
    for (command, offered, left_out) in OFFERS {
        let help = shell.exits(0, &format!("{command} --help")).stdout;
        assert!(help.lines().all(|line| line.chars().count() <= 80), "{help}");
        let mut bash = shell.program(Path::new("bash"), &format!("complete.sh {command}"));
        for text in [help, Invocation::start(&mut bash).exits(0).stdout] {
            let has = |flag| text.split_whitespace().any(|word| word == flag);
            assert!(
                offered.split(' ').all(has) && !left_out.split(' ').any(has),
                "{command}: {text}"
            );
        }
    }
    let help = shell.exits(0, "--help").stdout;
    assert!(help.lines().all(|line| line.chars().count() <= 80), "{help}");
}

#[test]
fn a_flag_that_is_not_offered_is_still_accepted() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let shell = Shell::new(&env);
    for line in [
        "status cm/flag --baseline None --if-unchanged Fail --run-id a --ttl-seconds-after-finished 5",
        "run cm/flag --run-id a --ttl-seconds-after-finished 5 --start-timeout 1s --if-unchanged Succeed -- true",
        "--context test status cm/flag",
        "crd -n shop --context any --kubeconfig any --as me --as-group us",
        "-n shop --context any crd",
        "--kubeconfig any completions bash -n shop",
    ] {
        shell.exits(0, line);
    }
}
