//! Which trouble counts, and since when.

use std::collections::HashSet;

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::{SignedDuration, Timestamp},
};

use super::after;
use crate::{
    api::{RunMemory, TroubleClock},
    rules::{FailurePolicy, Finding},
    stages::View,
};

const MAX_OLD_TROUBLE: usize = 5000;
const MAX_CLOCKS: usize = 50;

/// Remembers what is broken at the baseline.
pub fn note_old(run: &mut RunMemory, view: &View) {
    let findings = view.members.iter().flat_map(|member| &member.assessment.findings);
    let room = MAX_OLD_TROUBLE.saturating_sub(run.old_trouble.len());
    run.old_trouble.extend(findings.filter_map(|finding| Some(finding.failure.as_ref()?.key.clone())).take(room));
}

/// Old trouble that has passed is new if it comes back.
pub fn forget_passed(run: &mut RunMemory, findings: &[Finding]) {
    let present: HashSet<&str> = findings.iter().filter_map(|finding| Some(&*finding.failure.as_ref()?.key)).collect();
    run.old_trouble.retain(|key| present.contains(key.as_str()));
}

/// The findings whose trouble counts, with its policy.
fn counting<'a>(run: &RunMemory, findings: &'a [Finding]) -> Vec<(&'a Finding, &'a str, FailurePolicy)> {
    let old: HashSet<&str> = run.old_trouble.iter().map(String::as_str).collect();
    let troubles = findings.iter().filter_map(|finding| Some((finding, finding.failure.as_ref()?)));
    let counts =
        troubles.filter(|(_, trouble)| trouble.policy != FailurePolicy::Ignore && !old.contains(&*trouble.key));
    counts.map(|(finding, trouble)| (finding, &*trouble.key, trouble.policy)).collect()
}

pub fn find_final<'a>(run: &RunMemory, findings: &'a [Finding]) -> Option<&'a Finding> {
    counting(run, findings)
        .into_iter()
        .find(|(.., policy)| *policy == FailurePolicy::Immediate)
        .map(|(finding, ..)| finding)
}

/// Starts and stops the grace clocks. Gives the active trouble whose grace period ends first, and when.
pub fn keep_clocks<'a>(
    run: &mut RunMemory,
    findings: &'a [Finding],
    grace_period: SignedDuration,
    now: Timestamp,
) -> Option<(&'a Finding, Timestamp)> {
    let counting = counting(run, findings);
    // Trouble in a status that is stale for a moment keeps its clock, or an autoscaler would keep resetting it.
    let stale =
        |key: &str| findings.iter().filter_map(|it| it.failure.as_ref()).any(|it| it.from_status && it.key == key);
    run.trouble.retain(|clock| counting.iter().any(|(_, key, _)| *key == clock.key) || stale(&clock.key));
    for (_, key, _) in &counting {
        if run.trouble.len() < MAX_CLOCKS && !run.trouble.iter().any(|clock| clock.key == *key) {
            run.trouble.push(TroubleClock { key: (*key).into(), since: MicroTime(now) });
        }
    }
    let active = counting.into_iter().filter(|(.., policy)| *policy == FailurePolicy::AfterGracePeriod);
    let ends = active.filter_map(|(finding, key, _)| {
        let clock = run.trouble.iter().find(|clock| clock.key == key)?;
        Some((finding, after(clock.since.0, grace_period)))
    });
    ends.min_by_key(|(_, end)| *end)
}
