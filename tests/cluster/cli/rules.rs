//! `--rules`, and `crd --all`.

use serde_json::json;

use super::invocation::Shell;
use crate::support::in_repository;
use crate::support::test_env::TestEnv;

const RULE: &str = "\
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutRule
metadata: {name: widgets}
spec:
  kinds: [Widget.example.com]
  stable:
    - {field: status.stage, values: [Live]}
";

#[test]
fn a_rule_from_a_file_judges_a_run_and_a_check() {
    let env = TestEnv::bare();
    let widget = env.widget("shop");
    let shell = Shell::new(&env);
    shell.write("rule.yaml", format!("\u{feff}---\n{RULE}---\n").replace('\n', "\r\n"));

    shell.exits(0, "check widget/shop").says(&["[conventions]"]);
    let check = shell.exits(1, "check widget/shop --rules rule.yaml -o json");
    assert_eq!(check.json()[0]["rule"], "local/widgets");
    let own = shell.exits(0, "check widget/shop --rules rule.yaml --condition Ready -o json");
    assert_eq!(own.json()[0]["rule"], "own-test");

    let mut status = shell.start("status widget/shop --rules rule.yaml");
    status.until("status.stage");
    widget.patch_status(json!({"stage": "Live"}));
    status.exits(0);
}

#[test]
fn the_example_rule_is_tested_with_no_cluster() {
    let env = TestEnv::bare();
    let mut shell = Shell::new(&env);
    shell.kubeconfig = json!("no cluster is needed");
    for name in ["rule.yaml", "samples.yaml"] {
        let example = in_repository(&format!("examples/webapp/{name}"));
        shell.write(name, std::fs::read_to_string(example).unwrap());
    }
    assert_eq!(
        shell
            .exits(1, "check -f samples.yaml --rules rule.yaml -o json")
            .verdicts(),
        [
            "WebApp/live stable",
            "WebApp/upgrading progressing",
            "WebApp/refused failing"
        ]
    );
}

#[test]
fn a_bad_rule_is_refused_by_its_file_and_field_before_the_command_runs() {
    let env = TestEnv::bare();
    env.widget("shop");
    let shell = Shell::new(&env);
    for (contents, cause) in [
        (RULE.replace("stable:", "stabel:"), "spec.stabel; did you mean stable?"),
        (RULE.replace("[Live]", "[true]"), "spec.stable[0].values[0]"),
        (
            RULE.replace("field: status.stage, values: [Live]", "cel: 'a =='"),
            "spec.stable[0].cel",
        ),
        (RULE.replace("Widget.example.com", "Secret"), "spec.kinds: Secrets"),
        (RULE.replace("v1alpha1", "v1"), "apiVersion"),
        (
            format!("{RULE}---\n{}", RULE.replace("widgets", "again")),
            "the earlier rule widgets",
        ),
        (
            format!("{RULE}---\n{}", RULE.replace("RolloutRule", "RolloutRules")),
            "did you mean RolloutRule?",
        ),
        ("apiVersion: v1\nkind: ConfigMap".into(), "it holds only ConfigMap"),
    ] {
        shell.write("rule.yaml", contents);
        shell
            .exits(2, "run widget/shop --rules rule.yaml -- touch ran")
            .says(&["rule.yaml", cause]);
    }
    assert!(!shell.has("ran"));
}

#[test]
fn crd_prints_the_rules_definition_only_with_all() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    let has_rules = |line| {
        let printed = String::from_utf8(shell.command(line).output().unwrap().stdout).unwrap();
        assert!(printed.contains("name: rolloutwatches.rolloutwatch.io"));
        printed.contains("name: rolloutrules.rolloutwatch.io")
    };
    assert!(!has_rules("crd"));
    assert!(has_rules("crd --all"));
}
