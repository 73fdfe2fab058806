//! Makes the kubectl command at the end of a message reach the cluster that was watched.

use std::sync::Arc;

use super::args::ClusterArgs;
use crate::{library::Report, text};

/// The engine introduces each command so.
pub const COMMAND_START: &str = ": kubectl ";
const VERBS: [&str; 6] = ["delete", "describe", "get", "logs", "rollout", "uncordon"];

/// This is empty, or is like `--context prod `.
#[derive(Clone, Default)]
pub struct KubectlFlags(String);

impl KubectlFlags {
    pub fn of(args: &ClusterArgs) -> Self {
        let kubeconfig = args.kubeconfig.as_ref().map(|path| path.to_string_lossy());
        let mut flags = String::new();
        for (flag, value) in [
            ("--kubeconfig", kubeconfig.as_deref()),
            ("--context", args.context.as_deref()),
        ] {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                flags += &format!("{flag} {} ", quoted(value));
            }
        }
        Self(flags)
    }

    /// The flags go first, so that a command that is cut short never lacks only them.
    pub fn add_to(&self, message: &mut String) {
        let Some((before, command)) = message.rsplit_once(COMMAND_START) else {
            return;
        };
        // The message may only quote the cluster's text, or its command may have the flags already.
        let is_plain = command.split([' ', '/']).all(|word| text::word(word).is_some());
        if is_plain && VERBS.contains(&command.split(' ').next().unwrap_or_default()) {
            message.insert_str(before.len() + COMMAND_START.len(), &self.0);
        }
    }

    pub fn add_to_report(&self, report: &mut Report) {
        if self.0.is_empty() {
            return;
        }
        self.add_to(&mut report.message);
        for condition in &mut report.conditions {
            self.add_to(&mut condition.message);
        }
        for member in &mut report.members {
            if member.message.contains(COMMAND_START) {
                self.add_to(&mut Arc::make_mut(member).message);
            }
        }
    }
}

fn quoted(value: &str) -> String {
    let value = value.replace(text::is_unsafe, "?");
    let quote = |part: &str| shlex::try_quote(part).unwrap_or_default().into_owned();
    // The display joins spaces that follow each other, unless quotes stand between them.
    if value.contains("  ") {
        return value.split_inclusive(' ').map(quote).collect();
    }
    quote(&value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_flags(context: &str, kubeconfig: &str, message: &str) -> String {
        let args = ClusterArgs {
            context: Some(context.into()),
            kubeconfig: Some(kubeconfig.into()),
            ..ClusterArgs::default()
        };
        let mut message = message.into();
        KubectlFlags::of(&args).add_to(&mut message);
        text::sanitize(&message, 1000)
    }

    #[test]
    fn only_the_last_command_gets_only_the_flags_that_were_given() {
        let message = "It says: kubectl broke. Read its log: kubectl logs api";
        assert_eq!(with_flags("", "", message), message);
        assert_eq!(with_flags("prod", "", "see kubectl logs"), "see kubectl logs");
        assert_eq!(
            with_flags("prod", "", message),
            "It says: kubectl broke. Read its log: kubectl --context prod logs api"
        );
    }

    #[test]
    fn a_shell_reads_back_the_same_values() {
        for value in [
            "a b",
            "a   b",
            "it's",
            "$(touch x);`y`",
            "arn:aws:eks:eu:1:cluster/é",
            "a: kubectl b",
        ] {
            let message = with_flags(value, value, "Read: kubectl logs api");
            let words = shlex::split(message.strip_prefix("Read: ").unwrap()).unwrap();
            assert_eq!(
                words,
                ["kubectl", "--kubeconfig", value, "--context", value, "logs", "api"]
            );
        }
    }

    #[test]
    fn text_from_the_cluster_neither_gets_the_flags_nor_keeps_them_from_the_command() {
        let flags = KubectlFlags("--context prod ".into());
        let mut message = "It says: kubectl --context prod get x. Delete it: kubectl delete pod/a".to_owned();
        flags.add_to(&mut message);
        assert!(
            message.ends_with("Delete it: kubectl --context prod delete pod/a"),
            "{message}"
        );
        let mut quotation = "It says error: kubectl apply failed.".to_owned();
        flags.add_to(&mut quotation);
        assert_eq!(quotation, "It says error: kubectl apply failed.");
    }
}
