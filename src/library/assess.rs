//! Judges one object with no cluster.

use serde::Serialize;
use serde_json::Value;

use super::rules::Rules;
use crate::{
    api::{Blocker, Progress},
    json::Json,
    rules::{
        self, Budget, Criteria, Detail, FreeText, Judge, KindName, MAX_MESSAGE, Member, NoRelatedObjects, Object,
        Obstacle, RuleSet, Verdict,
    },
    runtime::now,
    text,
};

/// What [`assess`] says of one object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    /// The object's state in one word.
    pub verdict: Verdict,
    /// Its state in a sentence, with the worst thing that is in the way.
    pub message: String,
    /// How many of its pods or machines are updated and ready, for a kind that counts them.
    pub progress: Option<Progress>,
    /// What is in the way, worst first.
    pub blockers: Vec<Blocker>,
    /// What judged it: `built-in`, `conventions`, or a RolloutRule such as `catalog/argo-rollout` or `local/webapps`.
    /// This is empty if it could not be judged at all.
    pub rule: String,
}

/// Judges an object by its own spec and status, as `rolloutwatch check -f` does.
///
/// The object may be a k8s-openapi type, a `DynamicObject` or plain JSON, and must have its `apiVersion` and `kind`. Its
/// pods are not seen, and nothing shows whether the status is from after your change; for that, use a
/// [`Rollout`](crate::Rollout).
///
/// ```
/// use rolloutwatch::{Verdict, assess};
///
/// let deployment = serde_json::json!({
///     "apiVersion": "apps/v1",
///     "kind": "Deployment",
///     "metadata": {"name": "web", "generation": 2},
///     "spec": {"replicas": 3},
///     "status": {"observedGeneration": 2, "replicas": 3, "updatedReplicas": 1, "readyReplicas": 3},
/// });
/// let judgement = assess(&deployment);
/// assert_eq!(judgement.verdict, Verdict::Progressing);
/// assert_eq!(judgement.message, "1/3 updated; 2 old pods remain");
/// ```
pub fn assess(object: &impl Serialize) -> Judgement {
    Rules::default().assess(object)
}

impl Rules {
    /// Judges an object as [`assess`] does, with these rules before the catalog.
    pub fn assess(&self, object: &impl Serialize) -> Judgement {
        match serde_json::to_value(object) {
            Ok(json) => assess_json(json, &Criteria::default(), self),
            Err(error) => Judgement::unknown(&format!("it cannot be written as JSON: {error}")),
        }
    }
}

pub fn assess_json(json: Value, criteria: &Criteria, local: &Rules) -> Judgement {
    let [api_version, kind] = ["apiVersion", "kind"].map(|path| json.text(path).to_owned());
    let group = api_version
        .rsplit_once('/')
        .map_or(String::new(), |(group, _)| group.to_lowercase());
    if let Some(mistake) = misspelling(&api_version, &group, &kind) {
        return Judgement::unknown(&mistake);
    }
    let rules = RuleSet {
        local: local.0.clone(),
        ..RuleSet::default()
    };
    let kind_rules = rules.kind(KindName::new(&group, &kind));
    let object = Object::digest(json, kind_rules.built_in, Detail::Whole);
    let judge = Judge {
        kind_name: &kind,
        kind: &kind_rules,
        rules: &rules,
        criteria,
        related: &NoRelatedObjects,
        now: now(),
        free_text: FreeText::Shown,
    };
    match judge.member(&object, &Budget::for_members(1)) {
        Ok(member) => Judgement::of(&kind, &member, kind_rules.label(criteria)),
        Err(error) => Judgement::unknown(&error.to_string()),
    }
}

impl Judgement {
    pub(crate) fn of(kind: &str, member: &Member, rule: String) -> Self {
        let assessment = &member.assessment;
        if let Some(remark) = assessment.remark
            && assessment.is_stable()
        {
            return Self {
                verdict: Verdict::Progressing,
                rule,
                ..Self::unknown(remark)
            };
        }
        let findings = if assessment.is_stable() {
            &[]
        } else {
            &assessment.findings[..]
        };
        let owner = &format!("{kind}/{}", member.name);
        let worst = findings.first().map(|finding| Obstacle {
            owner,
            group: "",
            finding,
        });
        Self {
            verdict: assessment.verdict,
            message: text::sanitize(&rules::state_in_brief(&assessment.summary, worst), MAX_MESSAGE),
            progress: assessment.progress,
            blockers: findings.iter().map(|finding| finding.blocker.clone()).collect(),
            rule: text::sanitize(&rule, MAX_MESSAGE),
        }
    }

    fn unknown(cause: &str) -> Self {
        Self {
            verdict: Verdict::Unknown,
            message: text::sanitize(cause, MAX_MESSAGE),
            progress: None,
            blockers: Vec::new(),
            rule: String::new(),
        }
    }
}

/// A mistyped workload would be judged by the conventions, under which Available is enough to be stable.
fn misspelling(api_version: &str, group: &str, kind: &str) -> Option<String> {
    let is_plain = |text: &str, punctuation: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    };
    if kind.is_empty() || api_version.is_empty() {
        return Some("it has no apiVersion or no kind; the items of a list may lack them".into());
    }
    if !is_plain(kind, "-") || !is_plain(api_version, "-./") {
        return Some(format!(
            "kind {kind:?} of apiVersion {api_version:?} cannot be a Kubernetes type"
        ));
    }
    let has_rule = |group| !rules::rule_for(group, kind).kind.is_empty();
    let meant_for_apps = group == "apps" || (!group.contains('.') && has_rule("apps"));
    (meant_for_apps && !has_rule(group)).then(|| format!("{api_version} has no kind {kind}; workloads are in apps/v1"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mistyped_workload_is_not_stable_by_being_available() {
        let status = json!({"observedGeneration": 1.0, "conditions": [{"type": "Available", "status": "True"}]});
        for (api_version, kind, expected) in [
            ("apps/v1", "deployment", Verdict::Progressing),
            ("apps/v1", "Deployment ", Verdict::Unknown),
            ("apps/v1", "Deploymnet", Verdict::Unknown),
            ("v1", "Deployment", Verdict::Unknown),
            ("", "Deployment", Verdict::Unknown),
        ] {
            let object = json!({"apiVersion": api_version, "kind": kind, "status": status});
            assert_eq!(assess(&object).verdict, expected, "{kind}");
        }
    }
}
