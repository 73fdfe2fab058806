//! A kind that has no rule and no catalog entry is judged by what most controllers write.
//!
//! The strongest signal of readiness gives the verdict, and any signal to the contrary vetoes it.

mod conditions;
mod fields;
mod lag;
mod parts;
mod phases;
mod words;

use super::{
    assessment::{Assessment, Verdict},
    subject::Subject,
};

pub fn assess(subject: &Subject<'_>) -> Assessment {
    let parts = parts::all(subject.json);
    let phases = phases::all(subject, &parts);
    let counts = fields::by_counts(subject.json);
    let summary = conditions::summary(subject);
    let is_summarised = summary.is_some();
    let condition = summary.or_else(|| conditions::weakest_part(subject));
    // A phase that is unrecognised, or names only a step, keeps weaker signals from making the object stable.
    let is_inconclusive = phases.iter().any(phases::StatusPhase::is_inconclusive);
    let by_weaker_signals = || {
        condition
            .map(conditions::assess)
            .or_else(|| phases::assess(&phases))
            .or(counts.clone())
    };
    let strongest = summary
        .map(conditions::assess)
        .or_else(|| fields::by_flag(subject.json))
        .or_else(|| by_weaker_signals().filter(|signal| !(is_inconclusive && signal.is_stable())));

    let mut vetoes = conditions::vetoes(subject);
    vetoes.extend(phases::vetoes(
        subject,
        &phases,
        fields::message(subject.json),
        is_summarised,
    ));
    vetoes.extend(fields::vetoes(subject));
    vetoes.extend(conditions::vetoes_of_parts(subject, &parts, is_summarised));
    vetoes.extend(lag::vetoes(subject, &parts));
    let mut assessment = strongest.unwrap_or_else(|| match vetoes.first() {
        Some(veto) => Assessment::new(false, format!("it reports {}", veto.blocker.reason)),
        None => Assessment::with(
            Verdict::Unknown,
            "nothing in its status says whether it is ready; say what stable means with a RolloutRule, or with condition or expressions",
        ),
    });
    if let Some(counts) = counts {
        assessment.require(counts.is_stable(), || counts.summary);
        assessment.progress = counts.progress;
    }
    // The assessment quotes the condition that it rests on, and the controller may have named the veto there already.
    let quoted = match condition {
        Some(condition) if assessment.judged.is_some() => condition.explanation(),
        _ => String::new(),
    };
    for veto in vetoes {
        if !quoted.contains(&veto.blocker.reason) {
            assessment.require(false, || veto.blocker.reason.clone());
        }
        assessment.block(veto.conventional());
    }
    assessment
}

#[cfg(test)]
mod tests;
