use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{BUILT_IN, CatalogEntry, Check};
use crate::{
    json::{Json, without},
    rules::{
        Verdict,
        cel::Expression,
        rule_for,
        testing::{FakeCache, merged, object},
    },
};

fn entries() -> &'static [std::sync::Arc<CatalogEntry>] {
    assert!(!BUILT_IN.is_empty(), "entries.yaml does not parse");
    &BUILT_IN
}

/// Drops nulls, and spells out each `Type=Status/Reason@generation` in any list of conditions.
fn expand(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(expand),
        Value::Object(map) => {
            for short in map
                .get_mut("conditions")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
            {
                let (type_, rest) = short.as_str().unwrap().split_once('=').unwrap();
                let (rest, generation) = rest.split_once('@').unwrap_or((rest, "1"));
                let (status, reason) = rest.split_once('/').unwrap_or((rest, ""));
                *short = json!({"type": type_, "status": status, "reason": reason, "observedGeneration": generation});
            }
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(expand);
        }
        _ => {}
    }
}

#[test]
fn every_kind_is_judged_as_its_cases_say() {
    let mut cases: BTreeMap<String, Vec<Value>> = serde_saphyr::from_str(include_str!("cases.yaml")).unwrap();
    for entry in entries() {
        let cases = cases.remove(&entry.kinds[0]).unwrap_or_default();
        let stable = cases.iter().filter(|case| case["is"] == "stable").count();
        assert!(
            0 < stable && stable < cases.len(),
            "{} needs a stable and an unsettled case",
            entry.kinds[0]
        );
        for (kind, group) in entry.kinds.iter().map(|name| name.split_once('.').unwrap()) {
            for case in &cases {
                let mut json = merged(without(&cases[0], &["is", "says"]), without(case, &["is", "says"]));
                expand(&mut json);
                let assessment = FakeCache::new(&[object(&format!("{group}/v1"), kind, "example", "", json)]).assess();
                let output = assessment.findings.iter().fold(assessment.summary, |output, finding| {
                    format!("{output}; {}", finding.blocker)
                });
                assert_eq!(
                    assessment.verdict.to_string(),
                    case.text("is"),
                    "{kind} {case}: {output}"
                );
                assert!(output.contains(case.text("says")), "{kind} {case}: {output}");
            }
        }
    }
    assert!(cases.is_empty(), "no entry begins with {:?}", cases.keys());
}

#[test]
fn nothing_is_stable_before_its_controller_reports() {
    for (kind, group) in entries()
        .iter()
        .flat_map(|entry| &entry.kinds)
        .map(|name| name.split_once('.').unwrap())
    {
        let assessment =
            FakeCache::new(&[object(&format!("{group}/v1"), kind, "example", "", json!({"spec": {}}))]).assess();
        assert_eq!(
            assessment.verdict,
            Verdict::Progressing,
            "{kind}: {}",
            assessment.summary
        );
    }
}

#[test]
fn every_expression_compiles() {
    for entry in entries() {
        let nested = entry.each.iter().flat_map(|each| &each.stable);
        for check in entry
            .failing
            .iter()
            .chain(&entry.waiting)
            .chain(&entry.stable)
            .chain(&entry.statusless)
            .chain(nested)
        {
            if let Check::Cel { cel, .. } = check {
                assert_eq!(Expression::shared(cel).err(), None, "{cel}");
            }
        }
    }
}

#[test]
fn every_kind_has_one_entry_no_rule_and_a_row_in_the_manual() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/catalog.md")).unwrap();
    let names: Vec<&String> = entries().iter().flat_map(|entry| &entry.kinds).collect();
    for name in &names {
        let (kind, group) = name.split_once('.').unwrap();
        assert_eq!(
            names.iter().filter(|other| *other == name).count(),
            1,
            "{name} is listed twice"
        );
        assert!(!rule_for(group, kind).is(group, kind), "{name} has a rule");
        let mut rows = manual
            .lines()
            .filter_map(|line| line.strip_prefix(&format!("| `{group}` | "))?.split_once(" |"));
        assert!(
            rows.any(|(kinds, _)| kinds.split(", ").any(|listed| listed == kind)),
            "docs/catalog.md lacks {name}"
        );
    }
}
