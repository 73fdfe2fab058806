//! Judging a kind that has no rule, by what most controllers write.

use super::{Assessment, Subject, Verdict, condition::Condition};

pub fn assess(subject: &Subject<'_>) -> Assessment {
    match ["Ready", "Available"].into_iter().find(|type_| Condition::find(subject.json, type_).is_some()) {
        Some(type_) => Assessment::by_condition(subject.json, type_, "True"),
        None => Assessment::with(
            Verdict::Unknown,
            "nothing in its status says whether it is ready; say what stable means with condition or expressions",
        ),
    }
}
