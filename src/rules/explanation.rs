//! A message has its cause first, in one sentence. The evidence follows, each fact once, then the advice, and last a
//! command that can be pasted.

use super::finding::{Finding, NextStep, Severity};
use crate::text;

/// A status holds a message of this many characters.
pub const MAX_MESSAGE: usize = 1000;
/// Where a long text has been cut, only this many words of it are compared.
const COMPARED_WORDS: usize = 12;
const REFUSALS: [&str; 3] = ["FailedCreate", "FailedUpdate", "FailedDelete"];

#[derive(Clone, Debug, Default)]
pub struct Explanation {
    facts: String,
    advice: Vec<String>,
    /// The advice that introduces the command is the last sentence.
    command: Option<(String, String)>,
}

/// A finding, with the object that it holds up, such as `Deployment/web`.
#[derive(Clone, Copy)]
pub struct Obstacle<'a> {
    pub owner: &'a str,
    /// This is the owner's API group, which only a command needs.
    pub group: &'a str,
    pub finding: &'a Finding,
}

impl Explanation {
    pub fn new(cause: impl AsRef<str>) -> Self {
        Self {
            facts: sentence(cause.as_ref()),
            ..Self::default()
        }
    }

    /// Describes an object by the worst thing in its way if that is worth attention, and otherwise by its summary.
    pub fn of_state(label: &str, summary: &str, worst: Option<Obstacle<'_>>) -> Self {
        match worst {
            Some(worst) if worst.leads(summary) => worst.explain(worst.cause()).and_summary(summary),
            Some(worst) => Self::new(format!("{label}: {summary}")).and_mention(worst.finding, label),
            None => Self::new(format!("{label}: {summary}")),
        }
    }

    /// Adds a sentence, unless it says nothing new.
    pub fn and(mut self, fact: impl AsRef<str>) -> Self {
        if !says(&self.facts, fact.as_ref()) {
            self.facts += " ";
            self.facts += &sentence(fact.as_ref());
        }
        self
    }

    /// Adds those clauses of an assessment's summary that are new.
    pub fn and_summary(self, summary: &str) -> Self {
        let rest = unsaid(&self.facts, summary);
        self.and(rest)
    }

    /// Adds a finding as evidence, with its advice. `subject` is what the message has been about.
    pub fn and_mention(self, finding: &Finding, subject: &str) -> Self {
        let is_own = is_label_of(subject, finding);
        let explanation = if is_own && self.quotes(finding) && says(&self.facts, &finding.blocker.reason) {
            self
        } else if is_own {
            self.and(format!("It {}", finding.predicate()))
        } else {
            self.and(finding.statement())
        };
        if finding.advice.is_empty() {
            explanation
        } else {
            explanation.with_advice_of(finding, "")
        }
    }

    /// Adds the facts of another explanation, and takes over its advice.
    pub fn followed_by(self, other: Self) -> Self {
        Self {
            facts: self.and(&other.facts).facts,
            ..other
        }
    }

    pub fn quotes(&self, finding: &Finding) -> bool {
        says(&self.facts, &finding.blocker.message)
    }

    pub fn advising(mut self, advice: impl AsRef<str>) -> Self {
        let advice = sentence(advice.as_ref());
        if !advice.is_empty() && !self.advice.contains(&advice) {
            self.advice.push(advice);
        }
        self
    }

    /// Ends the message with a command, unless it has one.
    pub fn or_running(mut self, purpose: &str, command: Option<String>) -> Self {
        if self.command.is_none() {
            self.command = command.map(|command| (text::capitalized(purpose), command));
        }
        self
    }

    /// `group` is that of the finding's object, if it is known.
    fn with_advice_of(self, finding: &Finding, group: &str) -> Self {
        match (finding.command(group), &finding.next_step) {
            // This command does not do what the advice says, but only shows more.
            (command, NextStep::Describe) => self.advising(finding.advice).or_running("see more", command),
            (Some(command), _) if self.command.is_none() => self.or_running(finding.advice, Some(command)),
            _ => self.advising(finding.advice),
        }
    }

    /// Returns one line. If it is too long, the evidence is cut, because half a command would be of no use.
    pub fn into_message(self) -> String {
        let mut ending = self.advice;
        if let Some((purpose, command)) = self.command {
            ending.retain(|advice| *advice != sentence(&purpose));
            ending.push(format!("{purpose}: {command}"));
        }
        let ending = text::sanitize(&ending.join(" "), MAX_MESSAGE * 3 / 4);
        if ending.is_empty() {
            return text::sanitize(&self.facts, MAX_MESSAGE);
        }
        let room = MAX_MESSAGE - ending.chars().count() - 1;
        format!("{} {ending}", text::sanitize(&self.facts, room))
    }
}

impl Obstacle<'_> {
    /// Returns whether the finding says more about the wait than the summary of its owner does.
    pub fn leads(self, summary: &str) -> bool {
        let finding = self.finding;
        if finding.blocker.kind == "Pod" && !self.is_owner(finding) {
            return finding.is_problem();
        }
        let name = if self.is_owner(finding) {
            finding.blocker.reason.clone()
        } else {
            finding.label()
        };
        finding.severity > Severity::Routine || says(summary, &name)
    }

    /// Returns a sentence like "Deployment/api is crashing: container app exits with code 3".
    pub fn cause(self) -> String {
        self.cause_with(|predicate| predicate)
    }

    /// Returns a sentence like "nothing changed, and Deployment/api is still crashing: container app exits with code 3".
    pub fn unchanged_cause(self) -> String {
        let cause = self.cause_with(|predicate| match predicate.strip_prefix("is ") {
            Some(state) => format!("is still {state}"),
            None if predicate.starts_with("cannot ") || predicate.starts_with("reports ") => {
                format!("still {predicate}")
            }
            None => predicate,
        });
        format!("nothing changed, and {cause}")
    }

    /// Follows `cause` with the finding's evidence and its advice.
    pub fn explain(self, cause: String) -> Explanation {
        let origin = self.finding.origin();
        let mut explanation = Explanation::new(cause);
        if self.is_told_of_owner() && !origin.is_headline_enough() {
            let witness = if self.is_owner(origin) {
                "It".into()
            } else {
                origin.located_label()
            };
            explanation = explanation.and(format!("{witness} reports {}", origin.blocker.reason));
        }
        if self.finding.root_cause.is_some() {
            explanation = explanation.and(self.finding.statement());
        }
        if origin.severity == Severity::Routine && origin.advice.is_empty() {
            return explanation;
        }
        self.add_advice(explanation)
    }

    /// Words the finding for a row that already names its owner. The cause comes first, as a terminal cuts a row short.
    pub fn in_brief(self) -> String {
        let origin = self.finding.origin();
        let predicate = origin.predicate();
        let predicate = predicate.strip_prefix("is ").unwrap_or(&predicate);
        let reason = &origin.blocker.reason;
        let mut brief = if !self.is_told_of_owner() {
            origin.statement()
        } else if origin.is_headline_enough() || (origin.headline.is_empty() && self.is_owner(origin)) {
            predicate.trim_start_matches("reports ").into()
        } else if self.is_owner(origin) && says(predicate, reason) {
            predicate.into()
        } else if self.is_owner(origin) {
            format!("{predicate} ({reason})")
        } else {
            format!("{predicate} ({reason} in {})", origin.located_label())
        };
        if self.finding.root_cause.is_some() {
            brief += &format!("; {}", self.finding.blocker.reason);
        }
        brief
    }

    /// Does as [`Self::in_brief`], and adds what to do.
    pub fn in_brief_with_advice(self) -> String {
        let explanation = Explanation {
            facts: sentence_end(self.in_brief()),
            ..Explanation::default()
        };
        self.add_advice(explanation).into_message()
    }

    fn add_advice(self, explanation: Explanation) -> Explanation {
        let origin = self.finding.origin();
        explanation.with_advice_of(origin, self.group_of(origin))
    }

    /// Two groups have a kind Machine, and a Machine is in that of its owner.
    fn group_of(&self, finding: &Finding) -> &str {
        let is_machine = finding.blocker.kind.starts_with("Machine") && self.owner.starts_with("Machine");
        if is_machine || self.is_owner(finding) {
            self.group
        } else {
            ""
        }
    }

    fn cause_with(self, inflect: fn(String) -> String) -> String {
        let origin = self.finding.origin();
        let predicate = inflect(origin.predicate());
        if self.is_told_of_owner() {
            format!("{} {predicate}", self.owner)
        } else {
            format!("{}: {} {predicate}", self.owner, origin.located_label())
        }
    }

    fn is_owner(self, finding: &Finding) -> bool {
        is_label_of(self.owner, finding)
    }

    /// A reader knows the workload, and not the names of its pods.
    fn is_told_of_owner(self) -> bool {
        let origin = self.finding.origin();
        self.is_owner(origin) || (origin.blocker.kind == "Pod" && !origin.headline.is_empty() && !origin.is_outdated)
    }
}

/// Describes an object for a row that already names it.
pub fn state_in_brief(summary: &str, worst: Option<Obstacle<'_>>) -> String {
    let Some(worst) = worst else { return summary.into() };
    let brief = worst.in_brief();
    let parts = if worst.leads(summary) {
        let rest = unsaid(&format!("{brief} {}", worst.finding.statement()), summary);
        [brief, rest]
    } else {
        [summary.into(), unsaid(summary, &brief)]
    };
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join("; ")
}

/// Returns `kubectl VERB -n NAMESPACE ARGUMENTS`. A name that a shell might interpret gives no command at all.
pub fn kubectl(verb: &str, namespace: &str, arguments: &[&str]) -> Option<String> {
    let is_plain = |word: &&str| word.split('/').all(|part| text::word(part).is_some());
    let place: &[&str] = if namespace.is_empty() { &[] } else { &["-n", namespace] };
    let words = [place, arguments].concat();
    let is_safe = words.iter().all(is_plain) && !arguments.first()?.starts_with('-');
    is_safe.then(|| format!("kubectl {verb} {}", words.join(" ")))
}

/// Two groups may have a kind of the same name. kubectl prefers the built-in ones, so only the others are spelled out.
pub fn kubectl_type(kind: &str, group: &str) -> String {
    let kind = kind.to_lowercase();
    if group.contains('.') {
        format!("{kind}.{group}")
    } else {
        kind
    }
}

impl Finding {
    /// Returns what is said of the object, such as "is paused" or "reports Ready=False: no quorum".
    fn predicate(&self) -> String {
        let reason = &self.blocker.reason;
        match self.blocker.message.as_str() {
            _ if !self.headline.is_empty() => self.headline.to_string(),
            "" => format!("reports {reason}"),
            message => format!("reports {reason}: {message}"),
        }
    }

    /// Words the finding for a later message, when its object may be gone.
    pub fn recollection(&self) -> String {
        if self.headline.is_empty() {
            return self.blocker.to_string();
        }
        format!("{} ({})", self.statement(), self.blocker.reason)
    }

    fn statement(&self) -> String {
        let age = if self.is_outdated && self.blocker.kind == "Pod" {
            "the old "
        } else {
            ""
        };
        format!("{age}{} {}", self.located_label(), self.predicate())
    }

    /// Returns the finding that this one follows from, or else this one.
    pub fn origin(&self) -> &Self {
        self.root_cause.as_deref().unwrap_or(self)
    }

    /// Only a pod's name or a refusal's reason is something to search for. Other headlines spell out our own reasons.
    fn is_headline_enough(&self) -> bool {
        let has_more = self.blocker.kind == "Pod" || REFUSALS.contains(&self.blocker.reason.as_str());
        self.headline.is_empty() || !has_more
    }

    fn located_label(&self) -> String {
        match self.blocker.node.as_str() {
            node if node.is_empty() || self.blocker.kind == "Node" => self.label(),
            node => format!("{} on {node}", self.label()),
        }
    }

    fn command(&self, group: &str) -> Option<String> {
        let (namespace, name) = (&self.blocker.namespace, self.blocker.name.as_str());
        let object = format!("{}/{name}", kubectl_type(&self.blocker.kind, group));
        match &self.next_step {
            NextStep::None => None,
            NextStep::Describe => kubectl("describe", namespace, &[&object]),
            NextStep::ReadLog(container) => kubectl("logs", namespace, &[name, "-c", container]),
            NextStep::ReadPreviousLog(container) => kubectl("logs", namespace, &[name, "-c", container, "--previous"]),
            NextStep::Delete => kubectl("delete", namespace, &[&object]),
            NextStep::Resume => kubectl("rollout resume", namespace, &[&object]),
            NextStep::Uncordon => kubectl("uncordon", "", &[name]),
        }
    }
}

/// A label may go on to name the namespace.
fn is_label_of(label: &str, finding: &Finding) -> bool {
    let rest = label.strip_prefix(&finding.label());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(" in "))
}

fn sentence(text: &str) -> String {
    sentence_end(text::capitalized(text.trim()))
}

fn sentence_end(text: String) -> String {
    if text.is_empty() || text.ends_with(['.', '?', '!', '…']) {
        text
    } else {
        text + "."
    }
}

/// Returns the clauses of `summary` that `said` lacks.
fn unsaid(said: &str, summary: &str) -> String {
    let clauses = || summary.split("; ").flat_map(|part| part.split(", but "));
    let new = clauses().map(|clause| match clause.split_once(" (") {
        // Two conditions often have the same reason and message.
        Some((state, detail)) if state.contains('=') && says(said, detail) => state,
        _ => clause,
    });
    let new: Vec<String> = new
        .map(|clause| without_said_states(said, clause))
        .filter(|clause| !says(said, clause))
        .collect();
    if clauses().eq(&new) {
        summary.into()
    } else {
        new.join("; ")
    }
}

/// A clause may list conditions, as in "Available=True, Degraded=True".
fn without_said_states(said: &str, clause: &str) -> String {
    let states = || clause.split(", ");
    if !states().all(|state| state.contains('=') && !state.contains(' ')) {
        return clause.into();
    }
    states()
        .filter(|state| !says(said, state))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Returns whether `text` has the words of `fact` in a row, whatever the punctuation between them.
fn says(text: &str, fact: &str) -> bool {
    let words = |text| -> Vec<&str> {
        let words = str::split_whitespace(text).map(|word| word.trim_matches(['(', ')', ':', ';', ',', '.']));
        words.filter(|word| !word.is_empty()).collect()
    };
    let is_cut = text.contains('…') || fact.contains('…');
    let mut fact = words(fact.strip_prefix("it ").unwrap_or(fact));
    if is_cut {
        fact.truncate(COMPARED_WORDS);
    }
    let is_fact = |window: &[&str]| window.iter().zip(&fact).all(|(a, b)| a.eq_ignore_ascii_case(b));
    fact.is_empty() || words(text).windows(fact.len()).any(is_fact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_a_shell_would_interpret_gives_no_command() {
        assert_eq!(
            kubectl("logs", "shop", &["api-1", "-c", "app"]).unwrap(),
            "kubectl logs -n shop api-1 -c app"
        );
        for name in ["a b", "a;b", "$(id)", "`id`", "a'", "a\nb", "-o=x", "", "a*", "é"] {
            assert_eq!(kubectl("logs", "shop", &[name]), None, "{name}");
        }
        assert_eq!(kubectl("logs", "a|b", &["api"]), None);
    }

    #[test]
    fn a_long_message_loses_evidence_and_keeps_its_command() {
        let message = Explanation::new("web failed")
            .and("é".repeat(2000))
            .or_running("see more", kubectl("describe", "shop", &["pod/a"]))
            .into_message();
        assert_eq!(message.chars().count(), MAX_MESSAGE);
        assert!(message.starts_with("Web failed. é"), "{message}");
        assert!(message.ends_with("é… See more: kubectl describe -n shop pod/a"));
    }

    #[test]
    fn facts_that_begin_alike_are_both_said() {
        let [first, second] = ["a", "b"].map(|node| format!("{} on {node}", ["word"; 20].join(" ")));
        let message = Explanation::new(first).and(second).into_message();
        assert!(message.contains("on a. ") && message.ends_with("on b."), "{message}");
    }

    #[test]
    fn a_fact_is_said_once_however_it_is_punctuated() {
        let message = Explanation::new("Widget/w reports Ready=False: Broken: no quorum")
            .and_summary("Ready=False (Broken: no quorum), but 1/3 pods ready")
            .and("1/3 pods ready")
            .and_summary("Ready=False, Synced=True")
            .into_message();
        assert_eq!(
            message,
            "Widget/w reports Ready=False: Broken: no quorum. 1/3 pods ready. Synced=True."
        );
    }
}
