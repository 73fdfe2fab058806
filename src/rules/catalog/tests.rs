use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{PROJECTS, parse};
use crate::{
    api::RolloutRule,
    json::{Json, without},
    rules::{
        KindName, RuleList, RuleSource, Verdict,
        testing::{FakeCache, merged, object},
    },
};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/rules/catalog");

fn rules_of(project: &str, yaml: &str) -> Vec<RolloutRule> {
    parse(yaml).unwrap_or_else(|error| panic!("{project}.yaml: {error}"))
}

fn rules() -> Vec<RolloutRule> {
    PROJECTS
        .iter()
        .flat_map(|(project, yaml)| rules_of(project, yaml))
        .collect()
}

fn never_reports(rule: &RolloutRule) -> bool {
    rule.spec
        .statusless
        .as_ref()
        .is_some_and(|statusless| statusless.when.is_none())
}

fn example(kind: &str, rest: Value) -> Value {
    let KindName { group, kind } = KindName::parse(kind);
    object(&format!("{group}/v1"), kind, "example", "", rest)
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

/// A case is merged over the first of its list, and `says` is part of the message. The object is at generation 1.
#[test]
fn every_kind_is_judged_as_its_cases_say() {
    for (project, yaml) in PROJECTS {
        let cases = std::fs::read_to_string(format!("{FOLDER}/cases/{project}.yaml")).unwrap();
        let mut cases: BTreeMap<String, Vec<Value>> = serde_saphyr::from_str(&cases).unwrap();
        for rule in rules_of(project, yaml) {
            let name = rule.metadata.name.clone().unwrap();
            let cases = cases.remove(&name).unwrap_or_default();
            let stable = cases.iter().filter(|case| case["is"] == "stable").count();
            assert!(stable > 0, "{name} needs a stable case");
            assert!(
                stable < cases.len() || never_reports(&rule),
                "{name} needs an unsettled case"
            );
            for kind in &rule.spec.kinds {
                for case in &cases {
                    let mut json = merged(without(&cases[0], &["is", "says"]), without(case, &["is", "says"]));
                    expand(&mut json);
                    let assessment = FakeCache::new(&[example(kind, json)]).assess();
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
        assert!(cases.is_empty(), "{project} has no rule {:?}", cases.keys());
    }
}

#[test]
fn nothing_is_stable_before_its_controller_reports() {
    for rule in rules().iter().filter(|rule| !never_reports(rule)) {
        for kind in &rule.spec.kinds {
            let assessment = FakeCache::new(&[example(kind, json!({"spec": {}}))]).assess();
            assert_eq!(
                assessment.verdict,
                Verdict::Progressing,
                "{kind}: {}",
                assessment.summary
            );
        }
    }
}

#[test]
fn every_rule_compiles_and_has_its_kinds_to_itself() {
    let mut list = RuleList::default();
    for rule in rules() {
        let name = rule.metadata.name.unwrap();
        assert!(list.names().all(|other| other != name), "{name} names two rules");
        assert_eq!(list.add(RuleSource::Catalog, &name, rule.spec).err(), None, "{name}");
    }
}

#[test]
fn every_file_is_in_the_list_of_projects() {
    let files = std::fs::read_dir(FOLDER).unwrap().map(|file| file.unwrap().file_name());
    let mut projects: Vec<String> = files
        .filter_map(|name| Some(name.to_str()?.strip_suffix(".yaml")?.to_owned()))
        .collect();
    projects.sort();
    assert_eq!(
        projects,
        PROJECTS.iter().map(|(project, _)| *project).collect::<Vec<_>>()
    );
}

#[test]
fn every_kind_has_a_row_in_the_manual() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/catalog.md")).unwrap();
    for name in rules().iter().flat_map(|rule| &rule.spec.kinds) {
        let KindName { group, kind } = KindName::parse(name);
        let mut rows = manual
            .lines()
            .filter_map(|line| line.strip_prefix(&format!("| `{group}` | "))?.split_once(" |"));
        assert!(
            rows.any(|(kinds, _)| kinds.split(", ").any(|listed| listed == kind)),
            "docs/reference/catalog.md lacks {name}"
        );
    }
}
