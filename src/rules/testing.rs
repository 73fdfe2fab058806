//! These helpers build objects from JSON, for table and property tests.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use proptest::{
    strategy::Strategy,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use super::{
    assessment::{Assessment, Verdict},
    catalog,
    cel::cost::Budget,
    criteria::Criteria,
    custom::RuleSource,
    digest::Detail,
    judge::{Judge, Member},
    kind_name::KindName,
    kinds::rule_for,
    object::{Object, Tie},
    owned::OWNED_KINDS,
    pods::{FailingPods, Pod, PodSampler},
    rule_list::RuleList,
    rule_set::RuleSet,
    subject::{FreeText, Related, RelatedObjects, Subject},
};
use crate::{api::Selector, hash::Uid, json::Json};

/// The tests run at 2030-01-01T00:00:00Z.
pub const NOW: Timestamp = Timestamp::constant(1_893_456_000, 0);

/// Objects of the same kind as the first one are targets, and the rest are related to them.
pub struct FakeCache {
    /// Each has its group and its kind.
    objects: Vec<(String, String, Object)>,
    /// With these, rules are given samples of pods.
    pub samplers: Option<RefCell<Samplers>>,
}

/// These may be moved from one cache to the next. Each owner's sampler has the versions that it has seen.
pub struct Samplers(FailingPods, HashMap<Uid, (PodSampler, BTreeMap<Arc<str>, u64>)>);

impl Samplers {
    pub fn new(failing: FailingPods) -> Self {
        Self(failing, HashMap::new())
    }

    fn sample<'a>(&mut self, owner: Uid, pods: &[Pod<'a>], subject: &Subject<'_>) -> Vec<Pod<'a>> {
        let (sampler, seen) = self.1.entry(owner).or_default();
        let find = |name: &str| pods.iter().find(|pod| *pod.object.name == *name);
        let versions: BTreeMap<_, _> = pods
            .iter()
            .map(|pod| (pod.object.name.clone(), pod.object.version))
            .collect();
        let changed = seen
            .keys()
            .chain(versions.keys())
            .filter(|name| seen.get(*name) != versions.get(*name));
        for name in changed.cloned().chain(sampler.outdated(subject.now)) {
            sampler.update(&name, find(&name).map(|pod| pod.object), subject, None);
        }
        *seen = versions;
        let sample = sampler.sample(self.0).into_iter();
        sample
            .map(|(name, peers)| Pod {
                peers,
                ..*find(name).unwrap()
            })
            .collect()
    }
}

impl FakeCache {
    pub fn new(objects: &[Value]) -> Self {
        let digest = |json: &Value| {
            let group = json.text("apiVersion").rsplit_once('/').map_or("", |(group, _)| group);
            let kind = json.text("kind");
            let owned = OWNED_KINDS.iter().find(|owned| owned.name.kind == kind);
            let detail = if json["kind"] == objects[0]["kind"] {
                Detail::Target
            } else {
                owned.map_or(Detail::Related, |owned| owned.detail)
            };
            (
                group.into(),
                kind.into(),
                Object::digest(json.clone(), rule_for(group, kind), detail),
            )
        };
        Self {
            objects: objects.iter().map(digest).collect(),
            samplers: None,
        }
    }

    /// Judges the first object.
    pub fn judge(&self, rules: &RuleSet, criteria: &Criteria, now: Timestamp) -> Member {
        self.judge_with(rules, criteria, now, FreeText::Shown)
    }

    /// Assesses the first object as the controller does.
    pub fn assess_without_free_text(&self) -> Assessment {
        let member = self.judge_with(&RuleSet::default(), &Criteria::default(), NOW, FreeText::Withheld);
        member.assessment
    }

    fn judge_with(&self, rules: &RuleSet, criteria: &Criteria, now: Timestamp, free_text: FreeText) -> Member {
        let (group, kind, object) = &self.objects[0];
        let judge = Judge {
            kind_name: kind,
            kind: &rules.kind(KindName::new(group, kind)),
            rules,
            criteria,
            related: self,
            now,
            free_text,
        };
        judge.member(object, &Budget::for_members(1)).unwrap()
    }

    pub fn assess(&self) -> Assessment {
        self.judge(&RuleSet::default(), &Criteria::default(), NOW).assessment
    }

    fn tied(&self, kind: &str, tie: Tie, owner: Uid) -> impl Iterator<Item = &Object> {
        self.of_kind(kind)
            .filter(move |object| object.ties().any(|known| known == (tie, owner)))
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Object> {
        let kind = kind.to_owned();
        self.objects
            .iter()
            .filter(move |(_, known, _)| *known == kind)
            .map(|(.., object)| object)
    }
}

impl RelatedObjects for FakeCache {
    fn owned(&self, kind: &Related, owner: &Object) -> Option<Vec<&Object>> {
        Some(
            self.of_kind(kind.kind)
                .filter(|object| object.owner == Some(owner.uid))
                .collect(),
        )
    }

    fn dependents(&self, kind: KindName<'_>, tie: Tie, owner: &Object) -> Option<Vec<&Object>> {
        Some(self.tied(kind.kind, tie, owner.uid).collect())
    }

    fn pods(&self, subject: &Subject<'_>, tie: Tie, owner: Uid) -> Option<Vec<Pod<'_>>> {
        let mut pods: Vec<Pod<'_>> = self.tied("Pod", tie, owner).filter_map(Pod::new).collect();
        pods.sort_by_key(|pod| &pod.object.name);
        Some(match &self.samplers {
            Some(samplers) => samplers.borrow_mut().sample(owner, &pods, subject),
            None => pods,
        })
    }

    fn named(&self, kind: &Related, _: &str, name: &str) -> Option<Option<&Object>> {
        Some(self.of_kind(kind.kind).find(|object| &*object.name == name))
    }

    fn selected(&self, kind: &Related, _: &str, selector: &Selector) -> Option<Vec<&Object>> {
        Some(
            self.of_kind(kind.kind)
                .filter(|object| selector.matches(|key| object.label(key)))
                .collect(),
        )
    }
}

/// Returns a rule set in which the user has given rules of these specs, named `rule0` and so on.
pub fn local_rules(specs: &[Value]) -> RuleSet {
    let mut list = RuleList::default();
    for (index, spec) in specs.iter().enumerate() {
        let spec = serde_json::from_value(spec.clone()).unwrap();
        list.add(RuleSource::Local, &format!("rule{index}"), spec).unwrap();
    }
    RuleSet {
        local: list.into(),
        ..RuleSet::default()
    }
}

/// Returns the group and the kind of all that the catalog lists.
pub fn catalog_kinds() -> Vec<(String, String)> {
    let kinds = catalog::kinds().map(KindName::parse);
    kinds.map(|name| (name.group.into(), name.kind.into())).collect()
}

/// Returns all that a message may quote: the summary, and each finding with its advice.
pub fn all_text(assessment: &Assessment) -> String {
    let mut text = assessment.summary.clone();
    for finding in &assessment.findings {
        let origin = finding.origin();
        text += &format!("; {}; {}", finding.blocker, finding.advice);
        text += &format!("; {}; {}", origin.headline, origin.blocker);
    }
    text
}

/// Returns an object at generation 1 whose UID is its name, with `rest` merged in.
pub fn object(api_version: &str, kind: &str, name: &str, owner: &str, rest: Value) -> Value {
    let metadata =
        json!({"name": name, "uid": name, "generation": 1, "ownerReferences": [{"uid": owner, "controller": true}]});
    merged(
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}),
        rest,
    )
}

pub fn merged(mut base: Value, patch: Value) -> Value {
    match patch {
        Value::Object(patch) if base.is_object() => {
            for (key, value) in patch {
                base[&key] = merged(base[&key].take(), value);
            }
            base
        }
        other => other,
    }
}

/// Returns a status with these conditions, each given as `Type=Status`.
pub fn conditions(states: &[&str]) -> Value {
    let states = states.iter().filter_map(|state| state.split_once('='));
    json!({"status": {"conditions": states.map(|(type_, status)| json!({"type": type_, "status": status})).collect::<Vec<_>>()}})
}

/// Returns a pod that has been ready for an hour, with `rest` merged in.
pub fn pod(name: &str, owner: &str, rest: Value) -> Value {
    let since = "2029-12-31T23:00:00Z";
    let status = json!({
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": since}],
        "containerStatuses": [{"name": "app", "ready": true, "state": {"running": {"startedAt": since}}}],
    });
    let spec = json!({"nodeName": "node-a", "containers": [{"name": "app"}]});
    merged(
        object("v1", "Pod", name, owner, json!({"spec": spec, "status": status})),
        rest,
    )
}

/// Returns the status of a pod whose container waits for that reason.
pub fn waiting(reason: &str) -> Value {
    let container =
        json!({"name": "app", "state": {"waiting": {"reason": reason}}, "lastState": {"terminated": {"exitCode": 3}}});
    merged(
        conditions(&["Ready=False"]),
        json!({"status": {"containerStatuses": [container]}}),
    )
}

/// Returns the time that many seconds before [`NOW`].
pub fn ago(seconds: i64) -> String {
    (NOW - SignedDuration::from_secs(seconds)).to_string()
}

/// Returns a warning Event of that age in seconds, about the object with the UID `about`, or its container `app`.
pub fn warning(about: &str, reason: &str, message: &str, age: i64) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": reason, "uid": reason},
        "type": "Warning", "reason": reason, "message": message, "firstTimestamp": ago(age), "lastTimestamp": ago(age),
        "involvedObject": {"uid": about, "fieldPath": "spec.containers{app}"},
    })
}

/// Each case has the cached objects, the first one's verdict, and text that its summary or a blocker must contain.
#[track_caller]
pub fn assert_verdicts(cases: &[(Vec<Value>, Verdict, &str)]) {
    for (index, (objects, verdict, words)) in cases.iter().enumerate() {
        let assessment = FakeCache::new(objects).assess();
        let output = all_text(&assessment);
        assert_eq!(assessment.verdict, *verdict, "case {index}: {output}");
        assert!(output.contains(words), "case {index}: {words:?} is not in {output:?}");
    }
}

/// Tries the same cases every time, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` asks for others.
#[track_caller]
pub fn seeded<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(proptest::test_runner::contextualize_config(config)).run(&strategy, |case| {
        test(case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{:.4000}", failure.to_string()));
}
