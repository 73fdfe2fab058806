use serde_json::json;

use super::*;

fn answer(source: &str, object: &Value) -> Answer {
    let expression = Expression::compile(source).unwrap_or_else(|error| panic!("{source}: {error}"));
    expression.test(Variables { object, pods: None }, &Budget::for_members(1))
}

fn sample() -> Value {
    json!({
        "metadata": {"name": "web-1", "generation": 2, "labels": {"app": "web"}},
        "spec": {"backends": ["a", "b"], "ratio": 0.5},
        "status": {"active": 2, "conditions": [
            {"type": "Issuing", "status": "False"},
            {"type": "Ready", "status": "True", "observedGeneration": 2},
        ]},
    })
}

#[test]
fn accepts_the_expressions_that_flux_accepts() {
    for source in [
        "status.conditions.filter(e, e.type == 'Ready').all(e, e.observedGeneration == metadata.generation && e.status == 'True')",
        "status.conditions.exists_one(e, e.type == 'Ready') && self.status.active == size(spec.backends)",
        "status.active + 1 == 3 && spec.ratio < 1 && status.active == 2.0",
        "status.?obsolete.orValue(0) == 0 && !has(status.obsolete)",
        "status.?active.optMap(n, n > 1).orValue(false)",
        "metadata.name.split('-')[0].upperAscii() == 'WEB' && spec.backends.join(',') == 'a,b'",
        "sets.contains(spec.backends, ['a']) && sets.equivalent([1, 2], [2, 1]) && !sets.intersects([1], [2])",
        "metadata.name.matches('^web-\\\\d$') && matches(metadata.name, 'web')",
        "base64.encode(b'a') == 'YQ==' && '%d of %s'.format([1, 'x']) == '1 of x'",
        "metadata.labels.all(key, metadata.labels[key] == 'web') && 'app' in metadata.labels",
        "timestamp('2026-01-01T00:00:00Z') + duration('1h') > timestamp('2026-01-01T00:00:00Z')",
    ] {
        assert_eq!(answer(source, &sample()), Answer::Is(true), "{source}");
    }
}

#[test]
fn names_the_missing_field() {
    assert_eq!(
        answer("status.obsolete == 0", &sample()),
        Answer::Missing("status.obsolete".into())
    );
    assert_eq!(
        answer("status.phase == 'Up'", &json!({})),
        Answer::Missing("status.phase".into())
    );
    assert_eq!(
        answer("pods.all(p, p.ready)", &sample()),
        Answer::Missing("pods".into())
    );
}

#[test]
fn distinguishes_errors_from_false() {
    assert!(matches!(answer("status.active", &sample()), Answer::Error(_)));
    assert!(matches!(answer("status.active > 'x'", &sample()), Answer::Error(_)));
    assert_eq!(
        answer("frobnicate(status)", &sample()),
        Answer::Refused("there is no function frobnicate".into())
    );
    let error = Expression::compile("status.a ==\n  == 1").err().unwrap();
    assert!(error.to_string().contains("line 2, column 3"), "{error}");
}

#[test]
fn refuses_just_above_each_limit_of_size() {
    let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    let long = |length: usize| format!("true{}", " ".repeat(length - 4));
    let operators = |count: usize| format!("'{}' in []", "+".repeat(count - 1));
    let chain = |depth: usize| format!("1{}", "+1".repeat(depth - 1));
    let limits: [(&dyn Fn(usize) -> String, usize); 4] = [
        (&nested, MAX_BRACKETS),
        (&long, MAX_EXPRESSION_LENGTH),
        (&operators, MAX_OPERATORS),
        (&chain, MAX_DEPTH),
    ];
    for (source, limit) in limits {
        assert!(Expression::compile(&source(limit)).is_ok(), "{limit}");
        assert!(
            Expression::compile(&source(limit + 1))
                .err()
                .unwrap()
                .to_string()
                .contains(&limit.to_string())
        );
    }
    assert!(Expression::compile(&chain(MAX_OPERATORS)).is_err());
}

#[test]
fn refuses_runaway_work_without_doing_it() {
    let object = json!({"items": (0..1000).collect::<Vec<_>>(), "text": "a".repeat(20_000)});
    let doubling = format!("['ab']{}.size() > 0", ".map(x, x + x)".repeat(28));
    for source in [
        "items.all(a, items.all(b, items.all(c, a + b + c >= 0)))",
        "items.map(a, items).size() > 0",
        "text.replace('a', text).size() > 0",
        "text.split('').all(a, text.split('').all(b, a == b))",
        "items.all(a, text.matches('a*b'))",
        "'%.999999999f'.format([1.0]) == ''",
        "items.all(a, sets.contains(items, items))",
        &doubling,
    ] {
        assert!(matches!(answer(source, &object), Answer::Refused(_)), "{source}");
    }
    assert!(matches!(
        answer("'a'.matches('((a{999}){999}){999}')", &object),
        Answer::Error(_)
    ));
}

#[test]
fn affords_a_loop_over_the_pods_of_a_large_cluster() {
    let pod = json!({"name": "agent-abcde", "ordinal": -1, "node": "worker-0001.example", "phase": "Running",
                     "ready": true, "updated": true, "terminating": false, "restarts": 0});
    let pods = Value::Array(vec![pod; 2000]);
    let expression = Expression::compile("pods.filter(p, p.ready && p.updated).size() >= size(pods) - 2").unwrap();
    let variables = Variables {
        object: &Value::Null,
        pods: Some(&pods),
    };
    assert_eq!(expression.test(variables, &Budget::for_members(1)), Answer::Is(true));
}
