//! This module interprets the English words in a condition's type or reason, a phase or a field's name.

/// This is the meaning of a phase, of a reason, or of a condition while it is True.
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
    established programmed deployed applied compliant rolledout";
const STEPS: &str = "accepted admitted bound complete completed configured installed provisioned valid uptodate";
/// These words count only as conditions. As phases they are often followed by others.
const EARLY_STEPS: &str = "created initialized resolved updated validated";
/// These words count only as phases. As conditions they show too little: an idle scaler is not Active, and a finished
/// task is not Running.
const SETTLED_PHASES: &str = "running active exists online green ok stable done finished";
/// These words say that an operation has ended well.
const ENDINGS: &str = "complete completed succeeded successful success done finished";
/// These operations change the whole object, so it is settled when one ends.
const OPERATIONS: &str = "create creation install installation deploy deployment provision provisioning update \
    upgrade rollout release apply reconcile reconciliation sync scale scaling failover";
/// These words stand for the whole object, or add nothing to the word beside them.
const WHOLE: &str = "all fully is in state status phase cluster resource resources spec replicas pods";
const FAILURES: &str = "failed failure failures fail error errors errored err stalled invalid rejected aborted fatal \
    terminal exceeded";
const WORK: &str = "pending progressing progress inprogress reconciling creating provisioning initializing \
    installing deploying starting restarting updating upgrading migrating issuing scaling rolling waiting awaiting \
    retrying deleting terminating stopping pausing";
const UNHEALTHY: &str = "partial partially blocked stuck degraded failing unreachable missing timeout backoff \
    outofsync outdated";
/// A part may be in one of these states on purpose.
const HALTED: &str = "stopped paused suspended hibernated ignored";
const UNSETTLED_PHASES: &str = "unknown warning warn yellow red offline inactive disabled queued terminated \
    cancelled canceled lost out needs";
/// These activities go on for as long as the object is well.
const STEADY: &str = "running serving listening watching monitoring logging replicating streaming";
const REMOVALS: &str = "delete deleted deletion destroy destroyed removed uninstall";
const NEGATIONS: &str = "no not non without";
const NEGATING_PREFIXES: [&str; 6] = ["un", "not", "non", "in", "de", "mis"];
/// Each of these phrases is read as one word, because its words mean something else alone.
const PHRASES: [(&str, &str); 9] = [
    (" rolled out ", " rolledout "),
    (" rolled back ", " rollback "),
    (" roll back ", " rollback "),
    (" failed over ", " failover "),
    (" fail over ", " failover "),
    (" up to date ", " uptodate "),
    (" out of sync ", " outofsync "),
    (" timed out ", " timeout "),
    (" back off ", " backoff "),
];

/// A name is split into words: "HTTPRouteNotReady" and "http_route not-ready" both give "http", "route", "not",
/// "ready".
pub struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let letters: Vec<char> = text.chars().take(200).collect();
        let mut spaced = String::from(" ");
        for (index, letter) in letters.iter().enumerate() {
            let lower_at = |place: usize| letters.get(place).is_some_and(char::is_ascii_lowercase);
            let begins_word = letter.is_ascii_uppercase() && (lower_at(index.wrapping_sub(1)) || lower_at(index + 1));
            if (begins_word || !letter.is_ascii_alphabetic()) && !spaced.ends_with(' ') {
                spaced.push(' ');
            }
            if letter.is_ascii_alphabetic() {
                spaced.push(letter.to_ascii_lowercase());
            }
        }
        spaced.push(' ');
        for (phrase, word) in PHRASES {
            spaced = spaced.replace(phrase, word);
        }
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    /// Leaves out the name of the kind, which says nothing of its state. On an ErrorPage, "ErrorPageReady" is "ready".
    pub fn about(kind: &str, text: &str) -> Self {
        let kind = Self::of(kind);
        let mut words = Self::of(text).0;
        let last = words.pop();
        words.retain(|word| !kind.0.contains(word));
        words.extend(last);
        Self(words)
    }

    /// Returns whether any word is in the space-separated `list`.
    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(word, list))
    }

    pub fn ends_in(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| is_among(word, list))
    }

    /// Returns whether there are words, and all are in `list`.
    pub fn is_only(&self, list: &str) -> bool {
        !self.0.is_empty() && self.0.iter().all(|word| is_among(word, list))
    }

    pub fn is_one_word(&self) -> bool {
        self.0.len() == 1
    }

    pub fn without(&self, list: &str) -> Self {
        Self(self.0.iter().filter(|word| !is_among(word, list)).cloned().collect())
    }

    pub fn joined(&self) -> String {
        self.0.join(" ")
    }

    /// Returns whether the last word is said of the whole object. It is in "ClusterReady" and "UpdateComplete", but
    /// "NetworkReady" is said of a part and "InstallReady" of a step.
    pub fn is_about_whole(&self) -> bool {
        let words = self.without(WHOLE);
        words.is_one_word() || words.without(ENDINGS).is_only(OPERATIONS) && words.is_ending()
    }

    /// Returns whether a reason says that a part is not in use, as "BackupDisabled" and "NotRequired" do.
    pub fn is_unused(&self) -> bool {
        let is_unwanted = self.has(NEGATIONS) && self.has("required needed requested enabled configured applicable");
        is_unwanted || self.has("disabled skipped unmanaged") || self.is_only("removed")
    }

    pub fn is_ending(&self) -> bool {
        self.ends_in(ENDINGS)
    }

    pub fn is_halted(&self) -> bool {
        self.has(HALTED) && !self.has(NEGATIONS)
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
        let is_offer = self.ends_in("ready available") && self.has("install update updates upgrade rollback");
        // Only a lone word is trusted to name work, because ContinuousArchiving and the like never end.
        let is_ongoing = self.is_one_word() && self.is_ongoing();
        if is_offer || self.ends_in("active enabled allowed limited supported") {
            // Conditions such as UpgradeAvailable and ErrorReportingEnabled describe a feature, not a state.
            Meaning::Unclear
        } else if self.is_undone() || self.has("partial partially") && self.is_good() {
            Meaning::Unsettled
        } else if self.ends_in(SETTLED) && !self.is_goal() {
            Meaning::Settled
        } else if (self.ends_in(STEPS) || self.ends_in(EARLY_STEPS)) && !self.is_goal() {
            Meaning::Step
        } else if self.has(FAILURES) {
            Meaning::Failure
        } else if self.is_troubled() || self.has(HALTED) || is_ongoing {
            Meaning::Unsettled
        } else {
            Meaning::Unclear
        }
    }

    pub fn as_phase(&self) -> Meaning {
        let words = self.without(WHOLE);
        if words.has(NEGATIONS) {
            return if words.is_good() && !words.has(FAILURES) {
                Meaning::Unsettled
            } else {
                Meaning::Unclear
            };
        }
        if words.has(FAILURES) {
            Meaning::Failure
        } else if words.is_good() && words.is_about_whole() {
            Meaning::Settled
        } else if words.is_undone() || words.is_troubled() || words.has(HALTED) || words.has(UNSETTLED_PHASES) {
            Meaning::Unsettled
        } else if words.is_good() {
            Meaning::Step
        } else if words.is_ongoing() || words.is_only("install update upgrade scale") {
            Meaning::Unsettled
        } else {
            Meaning::Unclear
        }
    }

    /// Reasons are freer than types and phases, so one is `Unclear` unless it plainly names trouble or work.
    pub fn as_reason(&self) -> Meaning {
        let is_over = self.is_good() || self.has("cleared resolved recovered ignored enabled disabled");
        if self.has("not") && self.ends_in(SETTLED) {
            Meaning::Unsettled
        } else if self.has(NEGATIONS) {
            Meaning::Unclear
        } else if self.has(FAILURES) && !is_over {
            Meaning::Failure
        } else if self.is_undone() || self.has("partial partially") || self.is_troubled() && !is_over {
            Meaning::Unsettled
        } else {
            Meaning::Unclear
        }
    }

    fn is_good(&self) -> bool {
        self.0.last().is_some_and(|word| is_good(word)) && !self.is_goal()
    }

    /// Returns whether the last word is only hoped for, as in "WaitingForPodsReady" and "FailedToBecomeReady".
    fn is_goal(&self) -> bool {
        self.has("to for until") && (self.has(WORK) || self.has(FAILURES))
    }

    fn is_ongoing(&self) -> bool {
        let is_activity = |word: &String| word.ends_with("ing") && !is_among(word, STEADY) && word != "warning";
        self.0.iter().any(is_activity)
    }

    fn is_troubled(&self) -> bool {
        self.has(WORK) || self.has(UNHEALTHY) || self.0.iter().any(|word| is_opposite_of_good(word))
    }

    /// Returns whether the change was taken back, however well that went. "OldPodsDeleted" is only housekeeping.
    pub fn is_undone(&self) -> bool {
        let operation = self.without(ENDINGS);
        operation.ends_in("rollback revert reverted") || operation.without("resource cluster").is_only(REMOVALS)
    }
}

fn is_good(word: &str) -> bool {
    [SETTLED, STEPS, SETTLED_PHASES].iter().any(|list| is_among(word, list))
}

/// Returns true for words such as "unhealthy", "incomplete" and "misconfigured". Being inactive is no fault.
fn is_opposite_of_good(word: &str) -> bool {
    let mut stems = NEGATING_PREFIXES.iter().filter_map(|prefix| word.strip_prefix(prefix));
    word != "inactive" && stems.any(is_good)
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}
