//! How the target and `requires` stand at one moment, taken together.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{Plan, Sighting};
use crate::{
    api::{IfUnverified, MemberMemory, Progress, Reason, Reference, RunMemory},
    hash,
    rules::{FailurePolicy, Finding, Member},
    stages::View,
    text,
};

const SELECTOR_STABLE_FOR: SignedDuration = SignedDuration::from_secs(10);

/// How one reference stands.
#[derive(Default)]
pub struct Standing {
    pub label: String,
    pub stable: bool,
    /// Whether it has no members, but needs some.
    pub missing: bool,
    pub summary: String,
    pub progress: Option<Progress>,
    pub findings: Vec<Finding>,
    /// Stable only because `ifUnverified` says so.
    pub unverified: bool,
}

/// One for each reference that is in sight.
pub fn standings(plan: &Plan, run: &RunMemory, sightings: &[Sighting], started: bool) -> Vec<Standing> {
    let references = plan.references.iter().zip(sightings).enumerate();
    let standing = |(index, ((reference, _), sighting)): (usize, (&(Reference, _), &Sighting))| match &sighting.view {
        Some(view) => {
            let known: Vec<_> = run.members.iter().filter(|known| usize::from(known.reference) == index).collect();
            let at_baseline = run.counts.get(index).copied().unwrap_or(0);
            let it = Judged { plan, reference, view, known, followed: started && index == 0 };
            if reference.absent { it.absent() } else { it.present(at_baseline) }
        }
        None => Standing { label: reference.label(), summary: "it is out of sight".into(), ..Standing::default() },
    };
    references.map(standing).collect()
}

struct Judged<'a> {
    plan: &'a Plan,
    reference: &'a Reference,
    view: &'a View,
    /// Sorted by name.
    known: Vec<&'a MemberMemory>,
    /// Whether this is the target of a run that has started.
    followed: bool,
}

impl Judged<'_> {
    fn label(&self) -> String {
        Reference { kind: Some(self.view.kind.clone()), ..self.reference.clone() }.label()
    }

    fn finding(&self, name: &str, reason: &str, message: &str) -> Finding {
        Finding::new(&self.view.kind, &self.view.namespace, name, reason, message)
    }

    fn absent(&self) -> Standing {
        let names: Vec<&str> = self.view.members.iter().map(|member| &*member.name).collect();
        let finding = |member: &Member| match member.terminating {
            true => self.finding(&member.name, "Terminating", "it is being deleted; finalizers may hold it"),
            false => self.finding(&member.name, "StillExists", ""),
        };
        Standing {
            label: self.label(),
            stable: names.is_empty(),
            summary: if names.is_empty() {
                "absent".into()
            } else {
                format!("not gone yet: {}", text::some_of(&names))
            },
            findings: self.view.members.iter().map(finding).collect(),
            ..Standing::default()
        }
    }

    fn present(&self, at_baseline: i32) -> Standing {
        let members: Vec<Standing> = self.view.members.iter().map(|member| self.member(member)).collect();
        let gone = || self.known.iter().filter(|known| known.gone);
        let finished = gone().filter(|known| known.finished).count();
        let mut whole = match &self.reference.name {
            Some(name) => members.into_iter().next().unwrap_or_else(|| self.gone(name, finished > 0)),
            None => {
                let least = self.reference.min_count.unwrap_or(at_baseline.max(1));
                let left = gone()
                    .filter(|known| !known.finished)
                    .map(|known| self.finding(&known.name, "Left", "it no longer matches"));
                self.sum(members, finished, least.max(0) as usize, left)
            }
        };
        whole.label = self.label();
        whole.stable &= self.view.findings.is_empty();
        whole.findings.extend(self.view.findings.iter().cloned());
        whole
    }

    fn gone(&self, name: &str, finished: bool) -> Standing {
        if finished {
            return Standing {
                stable: true,
                summary: "it succeeded, and has been removed".into(),
                ..Standing::default()
            };
        }
        let place = if self.view.namespace.is_empty() {
            String::new()
        } else {
            format!(" in namespace {}", self.view.namespace)
        };
        let (summary, finding) = match self.followed {
            true => ("it was deleted".into(), self.deleted(name, "Deleted")),
            false => (format!("it does not exist{place}"), self.finding(name, "NotFound", "")),
        };
        Standing { missing: true, summary, findings: vec![finding], ..Standing::default() }
    }

    fn deleted(&self, name: &str, reason: &str) -> Finding {
        self.finding(name, reason, "").failure(Reason::TargetDeleted, FailurePolicy::AfterGracePeriod, "deleted")
    }

    fn member(&self, member: &Member) -> Standing {
        let it = &member.assessment;
        let mut standing = Standing {
            label: member.name.to_string(),
            stable: it.is_stable(),
            summary: it.summary.clone(),
            progress: it.progress,
            findings: it.findings.clone(),
            ..Standing::default()
        };
        if standing.stable {
            // The user's own test may pass in spite of trouble, which then ends nothing.
            for trouble in standing.findings.iter_mut().filter_map(|finding| finding.failure.as_mut()) {
                trouble.policy = if trouble.policy == FailurePolicy::Ignore {
                    FailurePolicy::Ignore
                } else {
                    FailurePolicy::KeepTimer
                };
            }
        }
        let known = self
            .known
            .binary_search_by(|known| known.name.as_str().cmp(&member.name))
            .ok()
            .map(|found| self.known[found]);
        if known.is_some_and(|known| known.unverified) {
            standing.unverified = self.plan.if_unverified == IfUnverified::Succeed;
            if !standing.unverified {
                standing.stable = false;
                standing.summary += &format!(
                    ", but it has no observedGeneration, and nothing shows that this is from after the change; to accept it, use {}",
                    self.plan.setting("ifUnverified", "Succeed")
                );
            }
        }
        if let Some(mismatch) = member.mismatch.as_ref().filter(|_| self.followed) {
            (standing.stable, standing.summary) = (false, mismatch.clone());
            standing.findings.clear();
        }
        if member.terminating && !it.finished && self.followed && self.reference.name.is_some() {
            standing.findings.push(self.deleted(&member.name, "Terminating"));
        }
        standing
    }

    fn sum(
        &self,
        members: Vec<Standing>,
        finished: usize,
        least: usize,
        left: impl Iterator<Item = Finding>,
    ) -> Standing {
        let count = members.len() + finished;
        let stable = members.iter().filter(|member| member.stable).count() + finished;
        let mut whole = Standing {
            stable: stable == count && count >= least,
            missing: count == 0 && least > 0,
            unverified: members.iter().any(|member| member.unverified),
            summary: format!("{stable} of {} stable", text::counted(count as i64, "member")),
            ..Standing::default()
        };
        if whole.missing {
            whole.summary = "nothing matches the selector".into();
        } else if count < least {
            let setting = self.plan.setting("minCount", "");
            whole.summary += &format!(", but {least} are needed; add the rest, or lower {setting}");
        }
        if count < least {
            whole.findings.extend(left);
        }
        let mut total = Progress { desired: least.saturating_sub(count) as i64, updated: 0, ready: 0 };
        for member in members {
            let one = i64::from(member.stable);
            let progress = member.progress.unwrap_or(Progress { desired: 1, updated: one, ready: one });
            total.desired += progress.desired;
            total.updated += progress.updated;
            total.ready += progress.ready;
            let told =
                member.findings.iter().any(|it| it.blocker.kind == self.view.kind && it.blocker.name == member.label);
            if !member.stable && !told {
                whole.findings.push(self.finding(&member.label, "NotStable", &member.summary).routine());
            }
            whole.findings.extend(member.findings);
        }
        whole.progress = Some(total);
        whole
    }
}

/// What the automatic `stableFor` rests on.
pub struct Settling {
    pub fixed: SignedDuration,
    /// When the last new pod will have been up long enough.
    pub pods_at: Option<Timestamp>,
    /// Changes with whatever restarts the clock without showing as a relapse.
    pub steady: String,
}

pub fn settling(plan: &Plan, sightings: &[Sighting]) -> Settling {
    let views =
        || plan.references.iter().zip(sightings).filter_map(|((it, _), sighting)| Some((it, sighting.view.as_ref()?)));
    let present = || views().filter(|(reference, _)| !reference.absent);
    let automatic = present().map(|(reference, view)| match reference.selector {
        Some(_) => view.rule.stable_for.max(SELECTOR_STABLE_FOR),
        None => view.rule.stable_for,
    });
    let members = || present().flat_map(|(_, view)| &view.members);
    let marks = members().map(|member| {
        let it = &member.assessment;
        let cues: String = it.start_signals.iter().map(|cue| cue.fingerprint.as_str()).collect();
        format!("{} {} {} {cues};", member.uid, member.revision, it.restarts)
    });
    Settling {
        fixed: plan.stable_for.or_else(|| automatic.max()).unwrap_or_default(),
        pods_at: members().filter_map(|it| it.assessment.settled_at).max().filter(|_| plan.stable_for.is_none()),
        steady: hash::of_text(&marks.collect::<String>()),
    }
}
