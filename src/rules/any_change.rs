//! A kind that does not show its rollouts in a revision starts one on any sign of change, unless its rule says which.

use super::{
    assessment::Assessment,
    criteria::Criteria,
    custom,
    revision::content,
    rule_set::KindRules,
    signal::{SignalState, StartSignal},
    subject::Subject,
};

const TRANSITION: &str = "its condition's transition time moved";
const UNSTABLE: &str = "it left its stable state";

/// The assessment must be of the object's own status, because a pod that dies is no rollout.
pub fn add_start_signals(assessment: &mut Assessment, subject: &Subject<'_>, kind: &KindRules, criteria: &Criteria) {
    let rule = kind.custom.as_deref();
    if let Some(signals) = rule.and_then(|rule| custom::start_signals(rule, subject.json)) {
        assessment.start_signals = signals;
        return;
    }
    let spec_change = if subject.object.generation_is_noisy {
        StartSignal::at(0, "its spec changed", content(subject.json))
    } else {
        StartSignal::at(0, "its generation rose", subject.object.generation)
    };
    assessment.start_signals.push(spec_change.weak());
    let transition = assessment.judged.as_ref().map(|judged| &*judged.transition);
    if !kind.built_in.is_generic() || criteria.condition.is_some() {
        let transition = StartSignal::at(1, TRANSITION, transition);
        assessment.start_signals.push(transition.weak());
        assessment.busy = (!assessment.is_stable()).then_some(UNSTABLE);
        return;
    }
    // Another rule may judge another condition, and find the same object unstable, so these are named after the rule.
    // The conventions judge the condition that they did in release 0.1.0, so its transition keeps its place.
    let version = kind.version();
    let unstable = SignalState::holding(!assessment.is_stable());
    let transition = match rule {
        Some(_) => StartSignal::named(
            format!("{version}.transition"),
            TRANSITION,
            SignalState::of(&transition.into()),
        ),
        None => StartSignal::at(1, TRANSITION, transition),
    };
    let unstable = StartSignal::named(format!("{version}.unstable"), UNSTABLE, unstable);
    assessment.start_signals.extend([transition.weak(), unstable.weak()]);
}
