use serde_json::{Value, json};

use super::{RuleError, RuleSource};
use crate::rules::{
    Criteria, Detail, KindName, Member, Object, Rule, RuleCompiler, RuleList, RuleSet,
    Verdict::{self, Failing, Progressing, Stable, Unknown},
    testing::{FakeCache, NOW, ago, all_text, local_rules, merged, object},
};

fn rule(rest: Value) -> Value {
    merged(json!({"kinds": ["WebApp.example.com"]}), rest)
}

fn judge(spec: &Value, rest: Value) -> Member {
    let cache = FakeCache::new(&[object("example.com/v1", "WebApp", "shop", "", rest)]);
    cache.judge(&local_rules(&[rule(spec.clone())]), &Criteria::default(), NOW)
}

#[track_caller]
fn assert_judged(spec: Value, cases: &[(Value, Verdict, &str)]) {
    for (rest, verdict, words) in cases {
        let assessment = judge(&spec, rest.clone()).assessment;
        let text = all_text(&assessment);
        assert_eq!(assessment.verdict, *verdict, "{rest}: {text}");
        assert!(text.contains(words), "{rest}: {words:?} is not in {text:?}");
    }
}

fn with_condition(type_: &str, status: &str, reason: &str) -> Value {
    json!({"status": {"conditions": [{"type": type_, "status": status, "reason": reason, "observedGeneration": 1}]}})
}

#[test]
fn checks_read_fields_conditions_and_expressions() {
    let spec = json!({
        "stable": [{"field": "status.stage", "values": ["Live"]}, {"condition": "Synced", "optional": true}],
        "waiting": [{"cel": "status.version != spec.version", "message": "it runs another version"}],
        "failing": [{"condition": "Ready", "status": "False", "reasons": ["InvalidSpec"]}],
    });
    let live = |rest| merged(json!({"status": {"stage": "live"}}), rest);
    let at_generation_2 = |rest| merged(rest, json!({"metadata": {"generation": 2}}));
    assert_judged(
        spec,
        &[
            (json!({}), Progressing, "it has no status.stage yet"),
            (
                json!({"status": {"stage": "Draft"}}),
                Progressing,
                "stage=Draft, not Live",
            ),
            (live(json!({})), Stable, "stage=live"),
            (
                live(with_condition("Synced", "False", "Slow")),
                Progressing,
                "Synced=False",
            ),
            (
                live(json!({"spec": {"version": 2}, "status": {"version": 1}})),
                Progressing,
                "another version",
            ),
            (live(with_condition("Ready", "False", "Other")), Stable, ""),
            (
                live(with_condition("Ready", "False", "InvalidSpec")),
                Failing,
                "InvalidSpec",
            ),
            (
                at_generation_2(live(with_condition("Ready", "False", "InvalidSpec"))),
                Stable,
                "",
            ),
            (
                at_generation_2(live(with_condition("Synced", "True", ""))),
                Progressing,
                "generation 1",
            ),
        ],
    );
}

#[test]
fn equality_ignores_the_empty_values_that_a_controller_omits() {
    let copied = |spec: Value, status: Value| json!({"spec": {"source": spec}, "status": {"source": status}});
    assert_judged(
        json!({"stable": [{"field": "status.source", "equals": "spec.source"}]}),
        &[
            (
                copied(
                    json!({"a": [{"b": 1, "c": false}], "d": {"e": ""}}),
                    json!({"a": [{"b": 1}]}),
                ),
                Stable,
                "",
            ),
            (
                copied(json!({"a": false}), json!({"a": true})),
                Progressing,
                "differs from spec.source",
            ),
            (copied(json!("v2"), json!("v1")), Progressing, "source=v1, not v2"),
            (copied(json!("v2"), Value::Null), Progressing, "no status.source yet"),
            (copied(json!(0), Value::Null), Stable, ""),
            (copied(Value::Null, Value::Null), Progressing, "no status.source yet"),
        ],
    );
}

#[test]
fn a_flag_that_is_false_does_not_hold_and_a_misspelt_field_is_named() {
    let ok = |ok| json!({"status": {"ok": ok}});
    assert_judged(
        json!({"stable": [{"field": "status.ok"}]}),
        &[(ok(true), Stable, ""), (ok(false), Progressing, "ok=false")],
    );
    assert_judged(
        json!({"stable": [{"cel": "stauts.ok"}]}),
        &[(ok(true), Progressing, "stauts.ok is missing")],
    );
}

#[test]
fn reconciling_excuses_only_what_it_causes() {
    let spec = json!({
        "stable": [{"condition": "Ready"}, {"field": "status.phase", "values": ["Live"]}],
        "reconciling": [{"field": "status.phase", "values": ["Sweeping"]}],
        "starts": {},
    });
    for (ready, expected) in [("True", true), ("Unknown", true), ("False", false)] {
        let sweeping = merged(
            with_condition("Ready", ready, ""),
            json!({"status": {"phase": "Sweeping"}}),
        );
        let assessment = judge(&spec, sweeping).assessment;
        assert_eq!((assessment.verdict, assessment.reconciling), (Progressing, expected));
    }
}

#[test]
fn a_rule_with_no_test_for_stable_adds_to_the_conventions() {
    assert_judged(
        json!({"failing": [{"condition": "Broken", "status": "*", "exceptReasons": ["Mended"]}]}),
        &[
            (json!({}), Unknown, "nothing in its status"),
            (with_condition("Ready", "True", ""), Stable, "Ready=True"),
            (with_condition("Broken", "False", "Mended"), Unknown, ""),
            (with_condition("Broken", "False", "Cracked"), Failing, "Cracked"),
        ],
    );
}

#[test]
fn the_observed_generation_may_be_anywhere_and_may_begin_a_text() {
    let synced = |value: Value| json!({"metadata": {"generation": 12}, "status": {"ok": true, "synced": value}});
    assert_judged(
        json!({"stable": [{"field": "status.ok", "values": ["true"]}], "observedGeneration": "status.synced"}),
        &[
            (synced(json!(12)), Stable, ""),
            (synced(json!("12-ab")), Stable, ""),
            (synced(json!("2-99")), Progressing, "from generation 2"),
            (synced(Value::Null), Progressing, "no status.synced yet"),
        ],
    );
}

#[test]
fn items_are_checked_by_their_own_fields() {
    let shards = |states: &[&str]| {
        let shards: Vec<Value> = states.iter().map(|state| json!({"id": "a", "state": state})).collect();
        json!({"status": {"shards": shards}})
    };
    assert_judged(
        json!({"each": {"of": "status.shards", "name": "id", "stable": [{"field": "state", "values": ["Up"]}]}}),
        &[
            (shards(&["Up", "Up"]), Stable, ""),
            (shards(&["Up", "Down"]), Progressing, "a: state=Down, not Up"),
            (shards(&[]), Progressing, "0 of 1"),
        ],
    );
}

#[test]
fn an_expression_that_cannot_be_run_names_its_field_and_is_never_stable() {
    let many: Vec<i64> = (0..2000).collect();
    let status = json!({"status": {"size": 1, "many": many, "conditions": [{"type": "Ready", "status": "True"}]}});
    for (spec, field) in [
        (json!({"waiting": [{"cel": "status.size"}]}), "spec.waiting[0].cel"),
        (
            json!({"starts": {"when": [{"cel": "nope(status)"}]}}),
            "spec.starts.when[0].cel",
        ),
        (
            json!({"stable": [{"cel": "status.many.all(a, status.many.all(b, a >= 0))"}]}),
            "limit",
        ),
    ] {
        assert_judged(spec, &[(status.clone(), Unknown, field)]);
    }
}

#[test]
fn a_revision_comes_from_the_field_only_where_the_rule_says() {
    let spec = json!({"revision": {"field": "status.hash", "when": {"field": "spec.ref"}}});
    let revision = |rest| judge(&spec, rest).revision;
    let with_hash = |hash: &str| revision(json!({"spec": {"ref": "web"}, "status": {"hash": hash}}));
    assert_eq!(with_hash("abc").to_string(), "status.hash=abc");
    assert_ne!(with_hash(&format!("{:0200}", 1)), with_hash(&format!("{:0200}", 2)));
    assert_eq!(with_hash("a~b").scale, None);
    assert_eq!(revision(json!({"status": {"hash": "abc"}})).field(), None);
    assert_eq!(revision(json!({"spec": {"ref": "web"}})).field(), None);
}

#[test]
fn a_broken_rule_is_refused_by_its_field() {
    for (spec, expected) in [
        (json!({"kinds": []}), "spec.kinds"),
        (json!({"kinds": ["*"]}), "spec.kinds[0]"),
        (json!({"kinds": ["Secret"]}), "spec.kinds: Secrets"),
        (json!({"owns": ["secrets"]}), "spec.owns: Secrets"),
        (json!({"owns": ["*.example.com"]}), "spec.owns[0]"),
        (json!({"kinds": ["webapps.example.com"]}), "not as a plural"),
        (
            json!({"kinds": ["WebApp"]}),
            "spec.kinds[0]: WebApp lacks its API group",
        ),
        (
            json!({"kinds": ["A.b", "Deployment.apps"]}),
            "spec.kinds[1]: Deployment.apps has built-in",
        ),
        (json!({"kinds": ["ConfigMap"]}), "built-in"),
        (json!({"stable": [{}]}), "spec.stable[0]: give exactly one"),
        (
            json!({"stable": [{"condition": "A", "values": ["B"]}]}),
            "spec.stable[0].values",
        ),
        (
            json!({"stable": [{"field": "a", "values": []}]}),
            "spec.stable[0].values",
        ),
        (json!({"stable": [{"field": ".status.a"}]}), "spec.stable[0].field"),
        (
            json!({"failing": [{"condition": "A", "status": "Yes"}]}),
            "spec.failing[0].status",
        ),
        (
            json!({"waiting": [{"condition": "A"}, {"cel": "a =="}]}),
            "spec.waiting[1].cel: syntax",
        ),
        (
            json!({"waiting": [{"cel": "(".repeat(30)}]}),
            "spec.waiting[0].cel: its brackets",
        ),
        (json!({"waiting": vec![json!({"condition": "A"}); 33]}), "spec.waiting"),
        (
            json!({"reconciling": [{"condition": "A"}]}),
            "spec.reconciling: needs starts",
        ),
        (
            json!({"stable": [{"field": "a.b", "equals": "Live"}]}),
            "for a fixed value, use values",
        ),
        (json!({"stableFor": "soon"}), "spec.stableFor"),
    ] {
        let spec = serde_json::from_value(rule(spec)).unwrap();
        let error = RuleList::default().add(RuleSource::Local, "a", spec).err().unwrap();
        assert!(error.to_string().contains(expected), "{expected:?} is not in {error}");
    }
}

fn stored(name: &str, age: i64, spec: Value) -> Object {
    let json = json!({"metadata": {"name": name, "creationTimestamp": ago(age)}, "spec": spec});
    Object::digest(json, &Rule::ANY, Detail::Target)
}

#[test]
fn the_oldest_valid_rule_of_a_cluster_wins_and_a_loser_is_not_used_at_all() {
    let objects = [
        stored("broken", 9, json!({"kinds": ["A.x"], "stable": [{"cel": "("}]})),
        stored("garbled", 8, json!({"kinds": ["A.x"], "stabel": []})),
        stored("a-young", 1, json!({"kinds": ["B.x", "A.x"]})),
        stored("z-old", 2, json!({"kinds": ["A.x"]})),
    ];
    let (list, outcomes) = RuleCompiler::default().review(objects.iter());
    let errors: Vec<Option<RuleError>> = outcomes.into_iter().map(|(_, error)| error).collect();
    assert!(matches!(
        errors[..],
        [
            Some(RuleError::Expression { .. }),
            Some(RuleError::Undecodable(_)),
            None,
            Some(RuleError::Conflict { index: 1, .. })
        ]
    ));
    assert_eq!(list.find(KindName::parse("A.x")).unwrap().name, "z-old");
    assert!(list.find(KindName::parse("B.x")).is_none());
    assert_eq!(list.refused_for(KindName::parse("A.x")), None);
    assert_eq!(list.refused_for(KindName::parse("B.x")), Some("a-young"));
}

#[test]
fn rules_go_in_the_order_of_their_sources_and_then_the_exact_kind_first() {
    let cluster = [
        stored("group", 2, json!({"kinds": ["*.x", "*.y", "*.apps", "*.keda.sh"]})),
        stored("exact", 1, json!({"kinds": ["A.x", "A.y"]})),
    ];
    let rules = RuleSet {
        cluster: RuleCompiler::default().review(cluster.iter()).0.into(),
        ..local_rules(&[json!({"kinds": ["*.y"]})])
    };
    for (kind, expected) in [
        ("A.x", "cluster/exact"),
        ("B.x", "cluster/group"),
        ("A.y", "local/rule0"),
        ("ScaledObject.keda.sh", "cluster/group"),
        ("Rollout.argoproj.io", "catalog/argo-rollout"),
        ("Deployment.apps", "built-in"),
        ("A.sub.x", "conventions"),
    ] {
        assert_eq!(rules.kind(KindName::parse(kind)).label(&Criteria::default()), expected);
    }
}
