//! This module interprets the English words in a condition's type, a phase or a field's name.

/// This is the meaning of a phase, or of a condition while it is True.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The object has reached its desired state.
    Settled,
    /// A step is done, and more may follow.
    Step,
    /// The object is at work, held up or unhealthy.
    Unsettled,
    Failure,
    Unclear,
}

const SETTLED: &str = "ready available healthy succeeded successful success synced synchronized reconciled \
    established programmed deployed applied compliant";
const STEPS: &str = "accepted admitted bound complete completed configured installed provisioned valid";
/// These words count only as phases. As conditions they show too little: an idle scaler is not Active, and a finished
/// task is not Running.
const SETTLED_PHASES: &str = "running active exists online green ok stable done finished";
const FAILURES: &str = "failed failure failures fail error errors errored err stalled invalid rejected aborted fatal \
    terminal exceeded";
const UNSETTLED: &str = "pending progressing progress inprogress reconciling creating provisioning initializing \
    installing deploying starting restarting updating upgrading migrating issuing scaling rolling waiting deleting \
    terminating stopping stopped pausing paused suspended hibernated ignored blocked degraded failing unhealthy \
    unavailable unready unreachable notready noncompliant missing";
const UNSETTLED_PHASES: &str = "unknown warning warn yellow red partial partially offline inactive disabled queued \
    terminated cancelled canceled lost out";
const NEGATIONS: &str = "no not non";

/// A name is split into words: "HTTPRouteNotReady" and "http_route not-ready" both give "http", "route", "not",
/// "ready".
pub struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let letters: Vec<char> = text.chars().take(200).collect();
        let mut spaced = String::new();
        for (index, letter) in letters.iter().enumerate() {
            let lower_at = |place: usize| letters.get(place).is_some_and(char::is_ascii_lowercase);
            if letter.is_ascii_uppercase() && (lower_at(index.wrapping_sub(1)) || lower_at(index + 1)) {
                spaced.push(' ');
            }
            spaced.push(if letter.is_ascii_alphabetic() {
                letter.to_ascii_lowercase()
            } else {
                ' '
            });
        }
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    /// Returns whether any word is in the space-separated `list`.
    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(word, list))
    }

    pub fn ends_in(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| is_among(word, list))
    }

    pub fn as_condition(&self) -> Meaning {
        let meaning = self.as_condition_ignoring_negation();
        if !self.has(NEGATIONS) {
            return meaning;
        }
        match meaning {
            Meaning::Settled | Meaning::Step => Meaning::Unsettled,
            _ => Meaning::Unclear,
        }
    }

    fn as_condition_ignoring_negation(&self) -> Meaning {
        if self.ends_in(SETTLED) {
            Meaning::Settled
        } else if self.ends_in(STEPS) {
            Meaning::Step
        } else if self.ends_in("active enabled allowed limited supported") {
            // Conditions such as ScalingActive and ErrorReportingEnabled describe a feature, not a state.
            Meaning::Unclear
        } else if self.has(FAILURES) {
            Meaning::Failure
        } else if self.has(UNSETTLED) {
            Meaning::Unsettled
        } else {
            Meaning::Unclear
        }
    }

    pub fn as_phase(&self) -> Meaning {
        let is_good = [SETTLED, STEPS, SETTLED_PHASES].iter().any(|list| self.ends_in(list));
        let is_ongoing = self.0.iter().any(|word| word.ends_with("ing") && word != "running");
        if self.has(NEGATIONS) {
            return if is_good && !self.has(FAILURES) {
                Meaning::Unsettled
            } else {
                Meaning::Unclear
            };
        }
        if self.has(FAILURES) {
            Meaning::Failure
        } else if self.has(UNSETTLED) || self.has(UNSETTLED_PHASES) {
            Meaning::Unsettled
        } else if is_good {
            Meaning::Settled
        } else if is_ongoing {
            Meaning::Unsettled
        } else {
            Meaning::Unclear
        }
    }
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}
