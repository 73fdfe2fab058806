//! A kind that has no rule and no catalog entry is judged by what most controllers write.
//!
//! The strongest signal of readiness gives the verdict, and any signal to the contrary vetoes it.

mod conditions;
mod fields;
mod words;

use super::{
    assessment::{Assessment, Verdict},
    subject::Subject,
};

pub fn assess(subject: &Subject<'_>) -> Assessment {
    let phases = fields::phases(subject);
    let counts = fields::by_counts(subject.json);
    let summary = conditions::summary(subject);
    let is_summarised = summary.is_some();
    let condition = summary.or_else(|| conditions::weakest_part(subject));
    // An unrecognised phase could mean anything, so weaker signals cannot make the object stable beside it.
    let is_unrecognised = phases.iter().any(fields::StatusPhase::is_unrecognised);
    let by_weaker_signals = || {
        condition
            .map(conditions::assess)
            .or_else(|| fields::by_phase(&phases))
            .or(counts.clone())
    };
    let strongest = summary
        .map(conditions::assess)
        .or_else(|| fields::by_flag(subject.json))
        .or_else(|| by_weaker_signals().filter(|signal| !(is_unrecognised && signal.is_stable())));

    let mut vetoes = conditions::vetoes(subject, is_summarised);
    vetoes.extend(fields::vetoes(subject, &phases, is_summarised));
    let mut assessment = strongest.unwrap_or_else(|| match vetoes.first() {
        Some(veto) => Assessment::new(false, format!("it reports {}", veto.blocker.reason)),
        None => Assessment::with(
            Verdict::Unknown,
            "nothing in its status says whether it is ready; say what stable means with condition or expressions",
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
