//! Each stated limit, just below and just above, with the program's memory and processor time capped.

use std::path::Path;
use std::process::{Command, Output};

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};

use crate::support::cluster::run_with_input;
use crate::support::config_maps::CONFIG_MAP;
use crate::support::controller::Controller;
use crate::support::merged;
use crate::support::test_env::TestEnv;

/// The chart's limit.
const MEMORY: u64 = 512 << 20;
/// It only turns a runaway into a failure, so it is generous.
const PROCESSOR_SECONDS: u64 = 60;

fn capped(arguments: &[&str], input: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let caps = format!(
        r#"ulimit -d {} && ulimit -t {PROCESSOR_SECONDS} && exec "$@""#,
        MEMORY >> 10
    );
    let mut command = Command::new("sh");
    command
        .args(["-c", &caps, "sh", env!("CARGO_BIN_EXE_rolloutwatch")])
        .args(arguments)
        .arg("-f")
        .arg(file.path());
    command.env("KUBECONFIG", Path::new("/no/cluster")).output().unwrap()
}

#[track_caller]
fn assert_limit(within: &Output, beyond: &Output, words: &str) {
    assert_eq!(
        within.status.code(),
        Some(0),
        "{words}: {}",
        String::from_utf8_lossy(&within.stderr)
    );
    let said = String::from_utf8_lossy(&beyond.stderr);
    assert!(
        beyond.status.code() == Some(2) && said.contains(words),
        "{words}: {}: {said}",
        beyond.status
    );
}

type OfSize<'a> = &'a dyn Fn(usize) -> String;

const OBJECT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

#[test]
fn of_input_files() {
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#;
    let sized = |bytes: usize| format!("{json}{}", " ".repeat(bytes - json.len()));
    let nested = |depth: usize| format!("{OBJECT}data: {}{}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    let aliases = |count: usize| format!("{OBJECT}one: &a 1\nmany: [{}]", "*a,".repeat(count));
    // A list counts as two values more than it holds.
    let repeated = |values: usize| {
        let (list, copies, single) = (
            "1,".repeat(998),
            "*a,".repeat(values / 1000),
            "*b,".repeat(values % 1000),
        );
        format!("{OBJECT}list: &a [{list}]\none: &b 1\nmany: [{copies}{single}]")
    };
    let in_two_documents = |values: usize| format!("{}\n---\n{}", repeated(250_000), repeated(values - 250_000));
    let repeated_text = |bytes: usize| {
        let (long, copies, single) = (
            "x".repeat(1 << 20),
            "*a,".repeat(bytes >> 20),
            "*b,".repeat(bytes % (1 << 20)),
        );
        format!("{OBJECT}long: &a {long}\none: &b x\nmany: [{copies}{single}]")
    };
    let anchors = |count: usize| format!("{OBJECT}many: [{}]", "&a 1,".repeat(count));
    let merges = |count: usize| format!("{OBJECT}many: [{}]", "{<<: {}},".repeat(count));
    let limits: [(OfSize<'_>, usize, &str); 8] = [
        (&sized, 64 << 20, "64 MiB"),
        (&nested, 100, "100 levels"),
        (&aliases, 10_000, "10000"),
        (&repeated, 500_000, "500000"),
        (&in_two_documents, 500_000, "500000"),
        (&repeated_text, 16 << 20, "16 MiB"),
        (&anchors, 50_000, "50000 YAML anchors"),
        (&merges, 10_000, "10000 YAML merge keys"),
    ];
    for (file, limit, words) in limits {
        assert_limit(
            &capped(&["check"], &file(limit)),
            &capped(&["check"], &file(limit + 1)),
            words,
        );
    }
}

/// Each of these would take several times the cap if a level, or an item, copied what it holds.
#[test]
fn no_shape_multiplies_the_memory_that_a_file_takes() {
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": vec![0; 500_000]});
    let nested = |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(90), close.repeat(90));
    let long_type = json!({"apiVersion": "v".repeat(1 << 20), "kind": "List", "items": vec![json!({}); 2000]});
    let merges = nested("{<<: ", &format!("{{a: [{}]}}", "0,".repeat(200_000)), "}");
    for (file, code) in [
        (nested("[", &object.to_string(), "]"), 0),
        (long_type.to_string(), 2),
        (format!("{OBJECT}data: {merges}"), 2),
    ] {
        let output = capped(&["check"], &file);
        assert_eq!(
            output.status.code(),
            Some(code),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
fn of_expressions() {
    let object = |items: usize| format!("{OBJECT}items: [{}]", "1,".repeat(items));
    let check = |source: &str, items| capped(&["check", "--current", source], &object(items));
    let long = |length: usize| format!("true{}", " ".repeat(length - 4));
    let operators = |count: usize| format!("'{}' in ['', ''] || true", "+".repeat(count - 1));
    let brackets = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    let operations = |depth: usize| format!("1{} > 0", "+1".repeat(depth - 2));
    let limits: [(OfSize<'_>, usize); 4] = [(&long, 4096), (&operators, 400), (&brackets, 24), (&operations, 64)];
    for (source, limit) in limits {
        assert_limit(
            &check(&source(limit), 0),
            &check(&source(limit + 1), 0),
            &format!("limit of {limit}"),
        );
    }

    // Work and the size of a pattern are estimates, so the edge is searched for.
    let last_accepted = |attempt: &dyn Fn(usize) -> Output, (mut within, mut beyond): (usize, usize)| {
        assert!(attempt(within).status.success());
        while beyond - within > 1 {
            let middle = within.midpoint(beyond);
            *if attempt(middle).status.success() {
                &mut within
            } else {
                &mut beyond
            } = middle;
        }
        attempt(beyond)
    };
    let refusal = last_accepted(&|items| check("items.all(a, items.all(b, a == b))", items), (10, 1000));
    assert!(
        refusal.status.code().is_some() && format!("{refusal:?}").contains("steps"),
        "{refusal:?}"
    );
    let refusal = last_accepted(
        &|count| check(&format!("!''.matches('a{{{count}}}')"), 0),
        (100, 100_000),
    );
    assert!(
        refusal.status.code() == Some(1) && format!("{refusal:?}").contains("131072"),
        "{refusal:?}"
    );
}

#[test]
fn of_the_spec_in_the_apiserver_and_on_the_command_line() {
    let text = |length: usize| "a".repeat(length);
    let names = |count: usize| (0..count).map(|n| format!("n{n}"));
    let labels = |count| names(count).map(|name| (name, "v")).collect::<Value>();
    let web = || json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let several = |rest| json!({"target": merged(json!({"selector": {}}), rest)});
    let terms = |terms: Vec<Value>| several(json!({"selector": {"matchExpressions": terms}}));
    type Edit<'a> = &'a dyn Fn(usize) -> Value;
    let limits: &[(&str, usize, Edit<'_>)] = &[
        ("requires", 8, &|n| json!({"requires": vec![web(); n]})),
        ("runID", 1024, &|n| json!({"runID": "é".repeat(n)})),
        ("timeout", 87_600, &|n| json!({"timeout": format!("{n}h")})),
        ("stableFor", 87_600, &|n| json!({"stableFor": format!("{n}h")})),
        ("image", 1024, &|n| json!({"expect": {"image": text(n)}})),
        ("annotations", 32, &|n| json!({"expect": {"annotations": labels(n)}})),
        (
            "annotations",
            1024,
            &|n| json!({"expect": {"annotations": {"a": text(n)}}}),
        ),
        ("expression", 4096, &|n| json!({"expect": {"expression": text(n)}})),
        ("name", 253, &|n| json!({"target": {"name": text(n)}})),
        ("type", 316, &|n| json!({"target": {"condition": {"type": text(n)}}})),
        ("minCount", 1000, &|n| several(json!({"minCount": n}))),
        ("exclude", 100, &|n| {
            several(json!({"exclude": names(n).collect::<Value>()}))
        }),
        ("matchLabels", 32, &|n| {
            several(json!({"selector": {"matchLabels": labels(n)}}))
        }),
        ("matchExpressions", 32, &|n| {
            terms(vec![json!({"key": "a", "operator": "Exists"}); n])
        }),
        ("values", 100, &|n| {
            terms(vec![
                json!({"key": "a", "operator": "In", "values": names(n).collect::<Value>()}),
            ])
        }),
    ];
    let env = TestEnv::shared();
    for (field, limit, edit) in limits {
        let [within, beyond] = [*limit, limit + 1].map(|size| {
            let mut spec = merged(json!({"target": web()}), edit(size));
            if spec["target"]["selector"].is_object() {
                spec = merged(spec, json!({"target": {"name": null}}));
            }
            json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "metadata": {"name": "a"}, "spec": spec})
                .to_string()
        });
        let dry_run = ["create", "--dry-run", "-n", "default"];
        assert_limit(&capped(&dry_run, &within), &capped(&dry_run, &beyond), field);
        let apply = |manifest| run_with_input(&mut env.kubectl(&["create", "--dry-run=server", "-f", "-"]), manifest);
        let [accepted, refused] = [apply(&within), apply(&beyond)];
        assert!(accepted.status.success(), "{field}: {accepted:?}");
        assert!(
            String::from_utf8_lossy(&refused.stderr).contains(field),
            "{field}: {refused:?}"
        );
    }
}

/// A shared apiserver splits its share of the processors among all its tests, and sends large answers very slowly.
fn env_for_megabytes() -> TestEnv {
    TestEnv::unshared()
}

fn capped_controller(env: &TestEnv) -> Controller {
    let controller = env.cluster.start_controller(&["--watch-namespaces", &env.namespace]);
    let pid = Pid::from_raw(controller.process.id().cast_signed());
    for (resource, cap) in [(Resource::Data, MEMORY), (Resource::Cpu, PROCESSOR_SECONDS)] {
        prlimit(
            pid,
            resource,
            Rlimit {
                current: Some(cap),
                maximum: Some(cap),
            },
        )
        .unwrap();
    }
    controller
}

#[test]
fn of_members_and_of_their_record() {
    let env = env_for_megabytes();
    let _controller = capped_controller(&env);
    let longest_name = |n: usize| format!("{n:a>253}");
    env.create_config_maps((0..1001).map(longest_name), &json!({}));
    let all = CONFIG_MAP.selector(json!({"set": "big"}));
    let thousand = merged(all.clone(), json!({"exclude": [longest_name(0)]}));
    let of =
        |references: usize| json!({"target": thousand, "requires": vec![&thousand; references - 1], "stableFor": "0s"});

    env.watch(json!({"target": all}))
        .waits_as("TooManyMembers")
        .assert_mentions(&["1000"]);
    env.watch(of(4))
        .waits_as("TooManyMembers")
        .assert_mentions(&["1000000"]);
    let mut fits = env.arm(of(3));
    env.object(CONFIG_MAP, &longest_name(1))
        .patch(json!({"data": {"changed": "yes"}}));

    fits.ends("RolledOut");
}

#[test]
fn an_object_that_nests_too_deeply_holds_up_only_its_own_watch() {
    let env = TestEnv::unserved();
    let [within, beyond] = [127, 128].map(|depth| {
        let widget = env.widget(&format!("depth-{depth}"));
        // The object and its status are two levels. Our own client could not read the answer.
        let patch = format!(
            r#"{{"status": {{"deep": {}{}}}}}"#,
            "[".repeat(depth - 2),
            "]".repeat(depth - 2)
        );
        let patched = env
            .kubectl(&[
                "patch",
                "widget",
                &widget.name,
                "--subresource=status",
                "--type=merge",
                "-p",
                &patch,
            ])
            .output();
        assert!(patched.as_ref().unwrap().status.success(), "{patched:?}");
        json!({"target": widget.reference(), "baseline": "None"})
    });
    let _controller = capped_controller(&env);

    env.watch(beyond).waits_naming(&["127 levels"]);
    env.watch(within).ends("RolledOut");
}

#[test]
fn a_kind_whose_page_is_too_large_is_listed_in_smaller_ones() {
    let env = env_for_megabytes();
    env.create_config_maps(
        (0..20).map(|n| format!("huge-{n}")),
        &json!({"text": "a".repeat(1_000_000)}),
    );
    let _controller = capped_controller(&env);

    let all = merged(CONFIG_MAP.selector(json!({"set": "big"})), json!({"minCount": 20}));

    env.watch(json!({"target": all, "baseline": "None", "stableFor": "0s"}))
        .ends("RolledOut");
}
