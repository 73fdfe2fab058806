//! Bad input is refused before the command is run.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use crate::cli::invocation::Shell;
use crate::support::cluster::succeed;
use crate::support::helm::{HELM_3, HELM_4};
use crate::support::releases::{deployment, manifest, stream};
use crate::support::test_env::TestEnv;
use crate::support::{items, merged};

/// `./kubectl` and `./helm` leave a file behind if they are run.
fn with_decoys(env: &TestEnv) -> Shell<'_> {
    let shell = Shell::new(env);
    for name in ["kubectl", "helm"] {
        let decoy = shell.write(name, "#!/bin/sh\ntouch ran\n");
        std::fs::set_permissions(decoy, PermissionsExt::from_mode(0o755)).unwrap();
    }
    shell.write("web.yaml", stream(&[deployment("web:1")]));
    shell
}

#[track_caller]
fn assert_refused(shell: &Shell, cases: &[(&str, &str)]) {
    for (line, cause) in cases {
        shell.exits(2, &format!("release {line}")).says(&[cause]);
        assert!(!shell.has("ran"), "{line} was run");
    }
}

#[test]
fn a_command_that_cannot_be_read_with_certainty_is_not_run() {
    let env = TestEnv::bare();
    let shell = with_decoys(&env);
    succeed(&mut shell.program(Path::new("mkfifo"), "pipe"));
    assert_refused(
        &shell,
        &[
            (
                "-- ./kubectl apply --new-flag x -f web.yaml",
                "--new-flag is not known here (our own flags go before --); name the members",
            ),
            ("-- ./kubectl apply -f https://localhost/web.yaml", "is a URL"),
            ("-- ./kubectl apply -f pipe", "is a pipe"),
            ("-- ./kubectl apply -f web.yaml --dry-run=server", "changes nothing"),
            (
                "-- ./kubectl apply -f web.yaml --server https://localhost:1",
                "--server",
            ),
            ("-- ./helm install ./chart --generate-name", "--helm-release"),
            ("-- ./helm upgrade Shop! ./chart", "Shop!"),
            ("web -- ./kubectl apply -f web.yaml", "TYPE/NAME"),
            ("./kubectl apply -f web.yaml", "a command goes after --"),
            ("helm upgrade shop ./chart", "a command goes after --"),
            ("deplyo/web -- ./kubectl apply -f web.yaml", "did you mean deploy?"),
            ("--kinds deploy -- ./kubectl apply -f web.yaml", "--kinds"),
            ("--kinds secrets -- touch ran", "Secrets"),
            ("--timeout soon -- touch ran", "soon"),
            ("--start-timeout 1m", "needs a command"),
        ],
    );
    shell.exits(3, "release -l a=b -- ./kubectl apply --new-flag x -f web.yaml");
    assert!(shell.has("ran"), "a command need not be read if the members are named");
}

#[test]
fn a_broken_manifest_is_named_with_its_line_and_an_empty_set_is_refused() {
    let env = TestEnv::bare();
    let shell = with_decoys(&env);
    let good = stream(&[deployment("web:1")]);
    shell.write("syntax.yaml", format!("{good}---\nkind: [\nspec: 1\n"));
    shell.write(
        "nameless.yaml",
        format!("{good}---\n# nothing\n---\napiVersion: v1\nkind: ConfigMap\n"),
    );
    shell.write("kindless.json", json!({"apiVersion": "v1", "metadata": {"name": "a"}}));
    shell.write("number.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: 42}\n");
    shell.write("empty.yaml", "---\n");
    shell.write("kustomization.yaml", "resources: [web.yaml]\n");
    let many: Vec<_> = (0..1001)
        .map(|index| manifest("v1", "ConfigMap", &format!("c{index}"), json!({})))
        .collect();
    shell.write("many.yaml", stream(&many));
    assert_refused(
        &shell,
        &[
            ("-- ./kubectl apply -f syntax.yaml", "syntax.yaml: "),
            ("-- ./kubectl apply -f syntax.yaml", "line "),
            (
                "-- ./kubectl apply -f nameless.yaml",
                "nameless.yaml: line 6: the object has no metadata.name",
            ),
            (
                "-- ./kubectl apply -f kindless.json",
                "kindless.json: line 1: the object has no kind",
            ),
            ("-f number.yaml -- touch ran", "metadata.name must be text"),
            ("-- ./kubectl apply -f kustomization.yaml", "give its directory with -k"),
            ("-f missing.yaml -- touch ran", "missing.yaml"),
            ("-k missing -- touch ran", "kubectl kustomize missing failed"),
            ("-f many.yaml -- touch ran", "1001 members, and the limit is 1000"),
            ("-- ./kubectl apply -f empty.yaml", "no members"),
            ("-- ./kubectl apply -f web.yaml -l a=b", "no object that matches a=b"),
            ("--exclude deploy/web -- ./kubectl apply -f web.yaml", "no members"),
            ("-l a=b", "no members"),
            ("--helm-release shop", "no Helm release shop"),
        ],
    );
}

#[test]
fn a_command_that_goes_elsewhere_than_our_flags_say_is_not_run() {
    let env = TestEnv::bare();
    let mut shell = with_decoys(&env);
    let elsewhere = json!({"name": "far", "cluster": {"server": "https://localhost:1"}});
    let far = merged(
        shell.kubeconfig["contexts"][0].clone(),
        json!({"name": "far", "context": {"cluster": "far"}}),
    );
    for (list, entry) in [("clusters", elsewhere), ("contexts", far)] {
        shell.kubeconfig[list] = [items(&shell.kubeconfig[list]), &[entry]].concat().into();
    }
    shell.write(
        "far.json",
        merged(shell.kubeconfig.clone(), json!({"current-context": "far"})),
    );
    assert_refused(
        &shell,
        &[
            (
                "-n a -- ./kubectl apply -f web.yaml -n b",
                "our -n says a, but the command says b",
            ),
            (
                "-n a -l x=y -- ./helm upgrade shop ./chart --namespace=b",
                "our -n says a",
            ),
            ("-n a -- ./kubectl apply -f web.yaml", "the command names none"),
            ("-n a -l x=y -- ./kubectl apply -f web.yaml", "the command names none"),
            ("-n a deploy/web -- ./kubectl apply -f -", "the command names none"),
            (
                "-n a deploy/web -- ./kubectl rollout restart deploy/web",
                "the command names none",
            ),
            (
                "--context far -- ./helm upgrade shop ./chart --kube-context near",
                "our --context says far",
            ),
            ("--context far -- ./kubectl apply -f web.yaml", "our --context says far"),
            (
                "--kubeconfig far.json -- ./kubectl apply -f web.yaml",
                "https://localhost:1",
            ),
        ],
    );

    let other = TestEnv::bare();
    shell.write(
        "placed.json",
        merged(deployment("web:1"), json!({"metadata": {"namespace": other.namespace}})),
    );
    for members in ["", "-l part-of=shop"] {
        shell.exits(
            0,
            &format!(
                "release -n {} {members} -- kubectl apply -f placed.json",
                other.namespace
            ),
        );
    }
}

#[test]
fn a_key_may_be_repeated_as_kubectl_allows() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    shell.write(
        "twice.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: first\n  name: last\n",
    );
    shell
        .exits(0, "release -- kubectl apply -f twice.yaml")
        .says(&["ConfigMap/last", "1 added"]);
}

/// A flag that takes a value must not leave that to be read as an argument, and a switch must not take one.
#[test]
fn every_flag_in_the_help_of_kubectl_and_helm_is_read_rightly() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    let kubectl = env.cluster.tools_directory().join("kubectl");
    let has_own_meaning = "help dry-run edit raw server cluster kubeconfig context namespace filename kustomize \
                           selector generate-name name-template kube-apiserver kube-context";
    let flag = regex::Regex::new(r"(?m)^ +(?:-\w, )?--([a-z-]+)(=\S*:| \w+(?:\[=\S+\])?)?(?: {2}|$)").unwrap();
    for (program, verbs, end, expected) in [
        (
            &kubectl,
            ["apply", "create", "replace"],
            "-f absent.yaml",
            "absent.yaml: No such file",
        ),
        (
            &*HELM_3,
            ["install", "upgrade", "rollback"],
            "Bad! 1",
            "\"Bad!\" does not match",
        ),
        (
            &*HELM_4,
            ["install", "upgrade", "rollback"],
            "Bad! 1",
            "\"Bad!\" does not match",
        ),
    ] {
        for verb in verbs {
            let mut help = succeed(&mut shell.program(program, &format!("{verb} --help")));
            if *program == kubectl {
                help += &succeed(&mut shell.program(program, "options"));
            }
            let mut arguments = Vec::new();
            for found in flag
                .captures_iter(&help)
                .filter(|found| !has_own_meaning.split_whitespace().any(|name| name == &found[1]))
            {
                let default = found.get(2).map_or("=false:", |default| default.as_str());
                let is_optional = default.contains("[=") || ["validate", "cascade"].contains(&&found[1]);
                let is_switch = is_optional || ["=false:", "=true:"].contains(&default);
                arguments.push(format!("--{}{}", &found[1], if is_switch { "" } else { " value" }));
            }
            assert!(arguments.len() > 15, "{help}");
            let line = format!("release -- {} {verb} {} {end}", program.display(), arguments.join(" "));
            shell.exits(2, &line).says(&[expected]);
        }
    }
}
