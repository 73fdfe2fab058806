//! Finds where the verdict was to go in a command line that clap has refused. clap itself stops at the first error.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
};

use clap::{Arg, Command, ValueEnum};

use super::{
    common::{ClusterArgs, Output, OutputArgs, VerdictCommand},
    help::accepted,
};

pub struct MisusedLine {
    pub command: VerdictCommand,
    pub output: OutputArgs,
    pub cluster: ClusterArgs,
}

impl MisusedLine {
    /// Returns `None` unless the arguments name a command that ends with a verdict.
    pub fn read(arguments: &[OsString]) -> Option<Self> {
        let mut root = accepted();
        root.build();
        let mut command = None;
        // Our flags may have been put before the command, where only those of the cluster belong.
        let mut known = root.find_subcommand("status")?;
        let mut output = OutputArgs::default();
        let mut cluster = ClusterArgs::default();
        let own = arguments.iter().take_while(|word| *word != "--");
        let mut words = own.map(|word| word.as_bytes()).peekable();
        while let Some(word) = words.next() {
            if command.is_none() && !word.starts_with(b"-") {
                let name = str::from_utf8(word).ok()?;
                command = Some(VerdictCommand::from_str(name, false).ok()?);
                known = root.find_subcommand(name)?;
            }
            let Some((flag, attached)) = flag_with_value(known, word) else {
                continue;
            };
            let Some(value) = attached.or_else(|| words.next_if(|next| !next.starts_with(b"-"))) else {
                continue;
            };
            let value = OsStr::from_bytes(value);
            let text = value.to_string_lossy();
            match flag.get_id().as_str() {
                "output" if text.eq_ignore_ascii_case("json") => output.output = Output::Json,
                "junit" => output.junit = Some(value.into()),
                "summary" => output.summary = Some(value.into()),
                "namespace" => cluster.namespace = Some(text.into()),
                "context" => cluster.context = Some(text.into()),
                _ => {}
            }
        }
        Some(Self {
            command: command?,
            output,
            cluster,
        })
    }
}

/// Reads words such as `--output`, `--output=json`, `-ojson` and `-qo`. Returns the value if the word holds it.
fn flag_with_value<'a, 'w>(command: &'a Command, word: &'w [u8]) -> Option<(&'a Arg, Option<&'w [u8]>)> {
    let takes_value = |flag: &Arg| flag.get_action().takes_values();
    if let Some(long) = word.strip_prefix(b"--") {
        let mut parts = long.splitn(2, |byte| *byte == b'=');
        let name = str::from_utf8(parts.next()?).ok()?;
        let flag = command.get_arguments().find(|flag| flag.get_long() == Some(name))?;
        return takes_value(flag).then_some((flag, parts.next()));
    }
    let mut letters = word.strip_prefix(b"-")?;
    loop {
        let (letter, rest) = letters.split_first()?;
        let short = Some(char::from(*letter));
        let flag = command.get_arguments().find(|flag| flag.get_short() == short)?;
        if takes_value(flag) {
            let value = rest.strip_prefix(b"=").unwrap_or(rest);
            return Some((flag, (!rest.is_empty()).then_some(value)));
        }
        letters = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<OutputArgs> {
        let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
        MisusedLine::read(&words).map(|line| line.output)
    }

    #[test]
    fn every_spelling_is_found_after_the_mistake() {
        for flags in [
            "-o json",
            "-ojson",
            "-o=JSON",
            "-qo json",
            "--output json",
            "--output=json",
        ] {
            let found = read(&format!("-n run status --bad --timeout {flags} --junit=a --summary b"));
            let expected = OutputArgs {
                output: Output::Json,
                quiet: false,
                junit: Some("a".into()),
                summary: Some("b".into()),
            };
            assert_eq!(found, Some(expected), "{flags}");
        }
    }

    #[test]
    fn a_flag_before_the_command_is_found() {
        assert_eq!(read("-o json wait web").map(|found| found.output), Some(Output::Json));
    }

    #[test]
    fn the_flags_of_other_commands_are_not_ours() {
        let nothing = Some(OutputArgs::default());
        assert_eq!(read("run --bad -- kubectl get -o json --junit a"), nothing);
        assert_eq!(read("run --junit --quiet"), nothing);
        assert_eq!(read("history run -o json"), None);
    }
}
