//! Reads a kubectl or Helm command as those programs do. This is pure, so that nothing is run on a guess.

use std::{ffi::OsString, path::Path};

use super::flags::{Flags, HELM, KUBECTL, is_listed};
use crate::{
    api::Selector,
    cli::{
        release_error::{ReleaseError, Uncertainty},
        selector,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Kubectl,
    Helm,
}

pub struct ToolCommand {
    pub tool: Tool,
    pub program: OsString,
    /// Each flag has its long name, and its value if it was given one.
    flags: Vec<(String, Option<String>)>,
    /// These are the arguments that are no flags, beginning with the verb.
    words: Vec<String>,
    /// This is the first thing that could not be read. What follows it may have been misread.
    uncertainty: Option<Uncertainty>,
}

/// What a command's own arguments say that it releases.
#[derive(Debug, PartialEq)]
pub enum Released {
    Manifests(ManifestSources),
    HelmRelease(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct ManifestSources {
    pub paths: Vec<OsString>,
    pub is_recursive: bool,
    pub kustomization: Option<OsString>,
    pub filter: Selector,
}

impl Tool {
    fn flags(self) -> &'static Flags {
        match self {
            Self::Kubectl => &KUBECTL,
            Self::Helm => &HELM,
        }
    }
}

impl ToolCommand {
    /// Returns `None` for any other program.
    pub fn parse(command: &[OsString]) -> Option<Self> {
        let (program, arguments) = command.split_first()?;
        let tool = match Path::new(program).file_name()?.to_str()? {
            "kubectl" | "oc" => Tool::Kubectl,
            "helm" | "helm3" | "helm4" => Tool::Helm,
            _ => return None,
        };
        let mut parsed = Self {
            tool,
            program: program.clone(),
            flags: Vec::new(),
            words: Vec::new(),
            uncertainty: None,
        };
        let mut arguments = arguments.iter().map(|argument| argument.to_string_lossy().into_owned());
        while let Some(argument) = arguments.next() {
            if argument == "--" {
                parsed.words.extend(&mut arguments);
            } else if let Some(flag) = argument.strip_prefix("--") {
                let (name, value) = flag
                    .split_once('=')
                    .map_or((flag, None), |(name, value)| (name, Some(value)));
                parsed.add_flag(name, value, &mut arguments);
            } else if let Some(letters) = argument.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                parsed.add_short_flags(letters, &mut arguments);
            } else {
                parsed.words.push(argument);
            }
        }
        Some(parsed)
    }

    /// Returns the flag's last value. An empty one counts as none.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last().filter(|value| !value.is_empty())
    }

    pub fn verb(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn has_manifests(&self) -> bool {
        self.tool == Tool::Kubectl && (self.value("filename").is_some() || self.value("kustomize").is_some())
    }

    /// Returns a flag that sends the command to another server than its context's, and its value.
    pub fn own_server(&self) -> Option<(String, String)> {
        let mut names = self.tool.flags().of_server.split(' ');
        names.find_map(|name| Some((format!("--{name}"), self.value(name)?.into())))
    }

    /// Refuses a command that would pass for a release in which nothing changed.
    pub fn check_is_real(&self) -> Result<(), ReleaseError> {
        match ["dry-run", "help"].into_iter().find(|name| self.is_on(name)) {
            Some(name) => Err(ReleaseError::DryRun(format!("--{name}"))),
            None => Ok(()),
        }
    }

    /// Returns `None` if the command is not one of those that say what they release.
    pub fn released(&self) -> Result<Option<Released>, Uncertainty> {
        let flags = self.tool.flags();
        let is_verb = |word: &String| flags.verbs.contains(&word.as_str());
        // The value of a flag that is not known may have been taken for the verb.
        if let Some(uncertainty) = &self.uncertainty
            && self.words.iter().any(is_verb)
        {
            return Err(uncertainty.clone());
        }
        let Some((_, arguments)) = self.words.split_first().filter(|(verb, _)| is_verb(verb)) else {
            return Ok(None);
        };
        if let Some(name) = flags.unsettling.split(' ').find(|name| self.is_on(name)) {
            return Err(Uncertainty::Flag(format!("--{name}")));
        }
        match (self.tool, arguments) {
            (Tool::Kubectl, []) => self.manifests().map(|sources| Some(Released::Manifests(sources))),
            (Tool::Helm, [name, _]) => Ok(Some(Released::HelmRelease(name.clone()))),
            (Tool::Helm, [name]) if self.verb() == "rollback" => Ok(Some(Released::HelmRelease(name.clone()))),
            (Tool::Helm, [] | [_]) => Err(Uncertainty::NoRelease),
            (Tool::Kubectl, [surplus, ..]) | (Tool::Helm, [_, _, surplus, ..]) => {
                Err(Uncertainty::Argument(surplus.clone()))
            }
        }
    }

    fn manifests(&self) -> Result<ManifestSources, Uncertainty> {
        if !self.has_manifests() {
            return Err(Uncertainty::NoManifest);
        }
        let mut paths = Vec::new();
        // kubectl reads each value as a line of CSV.
        for list in self.values("filename") {
            if list.contains(['"', char::REPLACEMENT_CHARACTER]) {
                return Err(Uncertainty::Argument(list.into()));
            }
            paths.extend(list.split(',').map(OsString::from));
        }
        let filter = match self.value("selector") {
            Some(text) => selector::parse(text).map_err(|_| Uncertainty::Argument(text.into()))?,
            None => Selector::default(),
        };
        Ok(ManifestSources {
            paths,
            is_recursive: self.is_on("recursive"),
            kustomization: self.value("kustomize").map(OsString::from),
            filter,
        })
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let given = self.flags.iter().filter(move |(known, _)| known == name);
        given.filter_map(|(_, value)| value.as_deref())
    }

    fn is_on(&self, name: &str) -> bool {
        let is_off = |value: &str| ["false", "f", "0", "none"].contains(&value.to_lowercase().as_str());
        let last = self.flags.iter().rfind(|(known, _)| known == name);
        last.is_some_and(|(_, value)| !value.as_deref().is_some_and(is_off))
    }

    fn takes_value(&self, name: &str) -> bool {
        // Helm 4 has this one as a switch for `install`, and with a value for its other verbs.
        is_listed(self.tool.flags().with_value, name) && !(name == "server-side" && self.verb() == "install")
    }

    fn add_flag(&mut self, name: &str, value: Option<&str>, rest: &mut impl Iterator<Item = String>) {
        let flags = self.tool.flags();
        let mut value = value.map(String::from);
        if self.takes_value(name) {
            value = value.or_else(|| rest.next());
            if value.is_none() {
                self.uncertainty
                    .get_or_insert(Uncertainty::NoValue(format!("--{name}")));
            }
        } else if !is_listed(flags.switches, name) && !is_listed(flags.with_value, name) {
            self.uncertainty
                .get_or_insert(Uncertainty::UnknownFlag(format!("--{name}")));
        }
        self.flags.push((name.into(), value));
    }

    /// Reads arguments such as `-n shop`, `-nshop`, `-n=shop` and `-Rf dir`.
    fn add_short_flags(&mut self, letters: &str, rest: &mut impl Iterator<Item = String>) {
        let mut letters = letters.chars();
        while let Some(letter) = letters.next() {
            let Some((_, name)) = self.tool.flags().short.iter().find(|(known, _)| *known == letter) else {
                self.uncertainty
                    .get_or_insert(Uncertainty::UnknownFlag(format!("-{letter}")));
                return;
            };
            let attached = letters.as_str();
            if let Some(value) = attached.strip_prefix('=') {
                return self.add_flag(name, Some(value), rest);
            } else if self.takes_value(name) && !attached.is_empty() {
                return self.add_flag(name, Some(attached), rest);
            }
            self.add_flag(name, None, rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> ToolCommand {
        let words: Vec<OsString> = shlex::split(line).unwrap().into_iter().map(Into::into).collect();
        ToolCommand::parse(&words).unwrap()
    }

    #[test]
    fn every_spelling_of_a_command_names_the_same_release() {
        for line in [
            "kubectl apply -R -f a -f b -n shop",
            "/usr/bin/kubectl -nshop apply -Rf a,b --prune --all",
            "oc --namespace=other replace -fa --filename=b --recursive=true -n=shop --force --validate=false",
            "kubectl create --field-manager apply -f=a --filename b -R --namespace shop --dry-run=none",
        ] {
            let command = parse(line);
            let sources = ManifestSources {
                paths: vec!["a".into(), "b".into()],
                is_recursive: true,
                ..ManifestSources::default()
            };
            assert_eq!(command.released(), Ok(Some(Released::Manifests(sources))), "{line}");
            assert_eq!(command.value("namespace"), Some("shop"), "{line}");
            assert!(command.check_is_real().is_ok(), "{line}");
        }
        for line in [
            "helm upgrade --install shop ./chart -n prod",
            "helm -n prod upgrade -if values.yaml --set a=b --wait shop chart --timeout 5m",
            "helm upgrade --description '-n other' --server-side true shop chart --namespace=prod --wait=watcher",
            "helm install --server-side shop chart -nprod",
            "helm rollback shop -n prod",
            "helm rollback -n prod -- shop 3",
        ] {
            let command = parse(line);
            assert_eq!(
                command.released(),
                Ok(Some(Released::HelmRelease("shop".into()))),
                "{line}"
            );
            assert_eq!(command.value("namespace"), Some("prod"), "{line}");
        }
    }

    #[test]
    fn a_doubt_is_never_resolved_by_a_guess() {
        for (line, cause) in [
            ("helm upgrade --new-flag x shop chart", "--new-flag"),
            ("helm --new-flag x upgrade shop chart", "--new-flag"),
            ("helm install chart --generate-name", "--generate-name"),
            ("helm install chart", "no Helm release"),
            ("helm upgrade shop chart --wait watcher", "watcher"),
            ("kubectl apply -Xf a", "-X"),
            ("kubectl apply -f", "lacks a value"),
            ("kubectl apply", "no manifest"),
            ("kubectl apply -f a b", "\"b\""),
            ("kubectl apply -f '\"a,b\"'", "a,b"),
            ("kubectl apply -f a -l 'a b'", "a b"),
            ("kubectl create deployment web", "deployment"),
            ("kubectl create -f a --edit", "--edit"),
        ] {
            let found = parse(line).released().unwrap_err().to_string();
            assert!(found.contains(cause), "{line}: {found}");
        }
    }

    #[test]
    fn other_verbs_name_no_members_but_do_name_their_namespace() {
        for line in [
            "kubectl set image deploy/web app=web:2 -n shop",
            "kubectl patch deploy web --type merge -p '{}' -n shop",
            "kubectl -n shop exec web -- sh -n script",
            "helm uninstall old -n shop",
        ] {
            assert_eq!(parse(line).released(), Ok(None), "{line}");
            assert_eq!(parse(line).value("namespace"), Some("shop"), "{line}");
        }
    }

    #[test]
    fn no_arguments_break_the_reader() {
        let words = proptest::collection::vec("(-|--|[nfRl=,é]|apply|upgrade|namespace){0,4}", 0..6);
        crate::rules::testing::seeded(3000, words, |words| {
            for program in ["kubectl", "helm"] {
                let command: Vec<OsString> = [program.into()]
                    .into_iter()
                    .chain(words.iter().map(Into::into))
                    .collect();
                let parsed = ToolCommand::parse(&command).unwrap();
                assert!(!matches!(parsed.released(), Ok(Some(_))) || parsed.uncertainty.is_none());
            }
        });
    }
}
