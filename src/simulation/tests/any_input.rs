//! No object, expression or duration causes a panic, a hang, or a status of unbounded size.

use std::{collections::BTreeSet, sync::LazyLock};

use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use super::script::Script;
use crate::{
    api::{GoDuration, RolloutWatchStatus},
    rules::{
        self,
        testing::{self, seeded},
    },
    run::{self, HintStyle, Plan},
    text,
};

/// The apiserver vouches for these.
const VOUCHED_FOR: [&str; 2] = ["metadata.name", "metadata.namespace"];
const MAX_TEXT: usize = 1000;

/// The quoted texts in the rules' source, and the words of the catalog: the paths and values that rules react to.
static VOCABULARY: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut words = BTreeSet::new();
    for directory in ["", "/kinds", "/conventions", "/catalog"] {
        let files = std::fs::read_dir(format!("{}/src/rules{directory}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for path in files.map(|file| file.unwrap().path()).filter(|path| path.is_file()) {
            let pattern = if path.extension().is_some_and(|extension| extension == "rs") {
                r#""([\w./-]+)""#
            } else {
                r"([\w./-]+)"
            };
            let (pattern, source) = (
                regex::Regex::new(pattern).unwrap(),
                std::fs::read_to_string(path).unwrap(),
            );
            words.extend(pattern.captures_iter(&source).map(|found| found[1].to_owned()));
        }
    }
    words.into_iter().collect()
});

fn words() -> impl Strategy<Value = String> {
    select(&VOCABULARY[..])
}

fn values() -> impl Strategy<Value = Value> {
    let odd = json!([
        null,
        true,
        false,
        0,
        1,
        2,
        -1,
        i64::MAX,
        i64::MIN,
        u64::MAX,
        1e300,
        0.5,
        "",
        "1",
        "True",
        "False",
        [],
        {},
        "9999-12-30T22:00:00Z",
        "0000-01-01T00:00:00Z",
        "2029-12-31T23:59:59Z",
        "a-9223372036854775807",
        "\u{1b}[2J\u{0}\n",
    ]);
    let leaf = prop_oneof![
        12 => select(odd.as_array().unwrap().clone()),
        4 => words().prop_map(Value::from),
        1 => any::<String>().prop_map(Value::from),
        1 => Just("😀 ".repeat(600).into()),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        let types = select(&["Ready", "Available", "Progressing", "Degraded", "Failed", "Complete", "Stalled"][..]);
        let condition = (types, any::<bool>(), prop::array::uniform4(inner.clone())).prop_map(|(type_, holds, [a, b, c, d])| {
            let status = if holds { "True" } else { "False" };
            json!({"type": type_, "status": status, "reason": a, "message": b, "lastTransitionTime": c, "observedGeneration": d})
        });
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(condition, 1..4).prop_map(Value::from),
            prop::collection::vec((words(), inner), 0..4).prop_map(placed),
        ]
    })
}

fn placed(fields: Vec<(String, Value)>) -> Value {
    let nested = |(path, value): (String, Value)| path.rsplit('.').fold(value, |inner, key| json!({key: inner}));
    fields.into_iter().map(nested).fold(json!({}), testing::merged)
}

/// Random values at the places that rules read.
fn bodies() -> impl Strategy<Value = Value> {
    let is_path =
        |word: &&String| word.starts_with("spec.") || word.starts_with("status.") || word.starts_with("metadata.");
    let paths: Vec<String> = VOCABULARY
        .iter()
        .filter(is_path)
        .filter(|path| !VOUCHED_FOR.contains(&path.as_str()))
        .cloned()
        .collect();
    let path = prop_oneof![8 => select(paths), 1 => Just("status.conditions".into()), 1 => words().prop_map(|word| format!("status.{word}"))];
    prop::collection::vec((path, values()), 0..40).prop_map(placed)
}

fn assert_bounded(part: &Value) {
    match part {
        Value::String(string) => {
            assert!(
                string.chars().count() <= MAX_TEXT && !string.contains(text::is_unsafe),
                "{string:?}"
            )
        }
        Value::Array(items) => {
            assert!(items.len() <= 50);
            items.iter().for_each(assert_bounded);
        }
        Value::Object(fields) => fields.values().for_each(assert_bounded),
        _ => {}
    }
}

fn play(spec: Value, states: &[Vec<Value>]) {
    let Ok(_compiled) = Plan::new(&serde_json::from_value(spec.clone()).unwrap(), HintStyle::Fields) else {
        return;
    };
    let mut script = Script::new(spec);
    for objects in states {
        script.apply(objects);
        let status = script.status();
        assert_bounded(&json!(RolloutWatchStatus {
            conditions: run::conditions(status),
            ..status.clone()
        }));
        script.pass(61);
    }
}

#[test]
fn any_object_of_any_kind() {
    let listed = testing::catalog_kinds();
    let built_in = rules::RULES
        .iter()
        .map(|rule| (rule.group.to_owned(), rule.kind.to_owned()))
        .collect::<Vec<_>>();
    let kinds = prop_oneof![3 => select(built_in), 2 => select(listed), 1 => Just(("example.com".to_owned(), "Widget".to_owned()))];
    let settings = select(vec![
        json!({"baseline": "None"}),
        json!({"baseline": "Immediate"}),
        json!({"expect": {"image": "*a*", "generation": 1}}),
        json!({"baseline": "None", "target": {"condition": {"type": "Ready"}}}),
        json!({"baseline": "None", "target": {"name": null, "selector": {}}}),
    ]);
    seeded(
        400,
        (kinds, settings, prop::array::uniform4(bodies())),
        |((group, kind), settings, bodies)| {
            let version = |group: &str| format!("{group}/v1").trim_start_matches('/').to_owned();
            let state = |first: usize| {
                let target = testing::object(&version(&group), &kind, "a", "", bodies[first].clone());
                let related = rules::rule_for(&group, &kind).related.iter().flat_map(|related| {
                    let object = |(name, owner), body: &Value| {
                        testing::object(&version(related.group), related.kind, name, owner, body.clone())
                    };
                    [
                        object(("a-0", "a"), &bodies[2]),
                        object(("a-1", "a-0"), &bodies[3 - first]),
                    ]
                });
                [target].into_iter().chain(related).collect()
            };
            let target = json!({"target": {"apiVersion": version(&group), "kind": kind, "name": "a"}});
            play(testing::merged(target, settings), &[state(0), state(1), state(1)]);
        },
    );
}

#[test]
fn any_objects_that_a_custom_resource_owns() {
    let kinds = || {
        select(
            rules::OWNED_KINDS
                .iter()
                .map(|kind| (kind.api_version, kind.name.kind))
                .collect::<Vec<_>>(),
        )
    };
    let children = prop::collection::vec((kinds(), 0..4_usize, bodies()), 1..5);
    seeded(400, children, |children| {
        let mut objects = vec![testing::object("example.com/v1", "Widget", "0", "1", json!({}))];
        for ((api_version, kind), owner, body) in children {
            let name = objects.len().to_string();
            objects.push(testing::object(api_version, kind, &name, &owner.to_string(), body));
        }
        for finding in testing::FakeCache::new(&objects).assess_without_free_text().findings {
            assert_eq!(*finding.blocker.message, *finding.facts);
            assert_bounded(&json!(finding.blocker));
        }
    });
}

fn expressions() -> impl Strategy<Value = String> {
    let atoms = "self status spec.items spec.text metadata.name x true null 0 1 -1 2u 0.5 1e308 9223372036854775807 \
                 (-9223372036854775807-1) 18446744073709551615u '' 'é' '%s' '%.99f' '(' b'a' [] {} optional.none() \
                 duration('2562047h') timestamp('9999-12-31T23:59:59Z') timestamp('0001-01-01T00:00:00Z')";
    let forms = "A+B A-B A*B A/B A%B -A !A A==B A<B A&&B A||B A?B:C A[B] A[?B] [A,B] {A:B} (A)in(B) A.b A.?b has(A.b) size(A) \
                 int(A) uint(A) double(A) string(A) bytes(A) type(A) duration(A) timestamp(A) A.all(x,B) A.map(x,B) \
                 A.filter(x,B) A.exists_one(x,B) A.optMap(x,B) A.orValue(B) A.matches(B) A.split(B) A.split(B,C) A.join(B) \
                 A.replace(B,C) A.substring(B) A.substring(B,C) A.charAt(B) A.indexOf(B,C) A.lastIndexOf(B,C) A.format([B]) \
                 A.getHours(B) A.getFullYear() A.trim() sets.contains(A,B) base64.decode(A) nothing(A)";
    let [atoms, forms] = [atoms, forms].map(|words| words.split_whitespace().collect::<Vec<_>>());
    let grammatical = select(atoms)
        .prop_map(String::from)
        .prop_recursive(4, 24, 3, move |inner| {
            (select(forms.clone()), prop::array::uniform3(inner)).prop_map(|(form, parts)| {
                let hole = |at: usize, c: char| "ABC".find(c).filter(|_| !form[..at].ends_with(char::is_lowercase));
                form.char_indices()
                    .map(|(at, c)| hole(at, c).map_or(c.into(), |hole| format!("({})", parts[hole])))
                    .collect()
            })
        });
    prop_oneof![6 => grammatical, 1 => r#"[-a-c0-9 ()\[\]{}.,:?!'"\\&|<=é\n]{0,30}"#, 1 => any::<String>()]
}

#[test]
fn any_expression() {
    let spec = json!({"spec": {"items": [1, "a", [2.5], {"b": null}], "text": "aé😀"}, "status": {"b": 1}});
    let object = [vec![testing::object("example.com/v1", "Widget", "a", "", spec)]];
    seeded(1000, expressions(), |source| {
        let target =
            json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "a", "expressions": {"current": source}});
        play(json!({"target": target, "baseline": "None"}), &object);
    });
}

#[test]
fn any_duration() {
    let object = [vec![testing::object(
        "example.com/v1",
        "Widget",
        "a",
        "",
        testing::conditions(&["Ready=True"]),
    )]];
    let texts = prop_oneof![
        r"([0-9]{0,22}\.?[0-9]{0,3}(ns|us|µs|ms|s|m|h)){1,3}",
        "[-+0-9.einfNahms ]{0,8}",
        any::<String>()
    ];
    seeded(1000, texts, |text| {
        if let Ok(duration) = text.parse::<GoDuration>() {
            assert!((0..=87_600).contains(&duration.length().unwrap().as_hours()));
        }
        let target = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "a"});
        let times = ["timeout", "startTimeout", "stableFor", "failureGracePeriod"].map(|field| (field, text.as_str()));
        play(
            testing::merged(
                json!({"target": target, "baseline": "None"}),
                times.into_iter().collect(),
            ),
            &object,
        );
    });
}
