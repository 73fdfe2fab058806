//! Reads the file that `controller --sinks` names. A URL may stand anywhere in a bad file, so no message quotes one.

use std::path::Path;

use serde_json::Value;

use super::documents::{self, DocumentError, SettingsItem};
use crate::{
    api,
    controller::{Sink, SinkFormat, SinkUrl, parse_url},
    text,
};

const FIELDS: [&str; 6] = ["name", "type", "url", "urlFile", "signingKeyFile", "namespaces"];

#[derive(Debug, thiserror::Error)]
pub enum SinksFileError {
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error("{file}: line {line}: {cause}")]
    Invalid {
        file: String,
        line: u64,
        cause: SinkProblem,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum SinkProblem {
    #[error("a sink has only the fields {}{suggestion}", FIELDS.join(", "))]
    UnknownField { suggestion: String },
    #[error("{0} is given twice")]
    RepeatedField(&'static str),
    #[error("the sink has no {0}")]
    Missing(&'static str),
    #[error("{0} must be text; put it in quotes")]
    NotText(&'static str),
    #[error("a name has at most 63 letters and digits, with '-', '_' or '.' between them")]
    InvalidName,
    #[error("an earlier sink is named {0} too")]
    RepeatedName(String),
    #[error("type must be CloudEvents or Slack")]
    UnknownType,
    #[error("give exactly one of url and urlFile")]
    NotOneUrl,
    #[error("url must be one http or https URL")]
    InvalidUrl,
    #[error("{0} must be the path of a file, not the secret itself")]
    NotAPath(&'static str),
    #[error("only a CloudEvents sink can have a signingKeyFile")]
    KeyForSlack,
    #[error("namespaces must list one or more names in lower case, such as [shop]; leave it out to allow all")]
    InvalidNamespaces,
}

/// A problem, and the line that has it.
type ProblemAt = (u64, SinkProblem);

pub fn read(path: &Path) -> Result<Vec<Sink>, SinksFileError> {
    let mut sinks = Vec::new();
    for item in documents::read_settings(path)? {
        let sink = SinkFields::new(&item).and_then(|fields| fields.sink(&sinks));
        sinks.push(sink.map_err(|(line, cause)| SinksFileError::Invalid {
            file: documents::name(path),
            line,
            cause,
        })?);
    }
    Ok(sinks)
}

/// The fields of one sink, under their proper spelling and with their lines.
struct SinkFields<'a> {
    line: u64,
    fields: Vec<(&'static str, u64, &'a Value)>,
}

impl<'a> SinkFields<'a> {
    fn new(item: &'a SettingsItem) -> Result<Self, ProblemAt> {
        let mut fields: Vec<(&'static str, u64, &Value)> = Vec::new();
        for (key, value) in &item.value {
            let line = value.referenced.line();
            let Some(field) = FIELDS.into_iter().find(|field| field.eq_ignore_ascii_case(key)) else {
                let suggestion = text::suggestion(key, FIELDS);
                return Err((line, SinkProblem::UnknownField { suggestion }));
            };
            if fields.iter().any(|(known, ..)| *known == field) {
                return Err((line, SinkProblem::RepeatedField(field)));
            }
            fields.push((field, line, &value.value));
        }
        Ok(Self {
            line: item.referenced.line(),
            fields,
        })
    }

    fn sink(&self, earlier: &[Sink]) -> Result<Sink, ProblemAt> {
        let name = self.required("name")?;
        if !api::is_sink_name(name) {
            return Err(self.problem("name", SinkProblem::InvalidName));
        }
        if earlier.iter().any(|sink| sink.name == name) {
            return Err(self.problem("name", SinkProblem::RepeatedName(name.into())));
        }
        let format = match &*self.required("type")?.to_ascii_lowercase() {
            "cloudevents" => SinkFormat::CloudEvents,
            "slack" => SinkFormat::Slack,
            _ => return Err(self.problem("type", SinkProblem::UnknownType)),
        };
        let url = match (self.text("url")?, self.path("urlFile")?) {
            (Some(url), None) => SinkUrl::Given(parse_url(url).ok_or(self.problem("url", SinkProblem::InvalidUrl))?),
            (None, Some(path)) => SinkUrl::File(path.into()),
            _ => return Err(self.problem("urlFile", SinkProblem::NotOneUrl)),
        };
        let signing_key_file = self.path("signingKeyFile")?;
        if signing_key_file.is_some() && format == SinkFormat::Slack {
            return Err(self.problem("signingKeyFile", SinkProblem::KeyForSlack));
        }
        Ok(Sink {
            name: name.into(),
            format,
            url,
            signing_key_file: signing_key_file.map(Into::into),
            namespaces: self.namespaces()?,
        })
    }

    /// An empty list could mean all namespaces or none, so it is refused.
    fn namespaces(&self) -> Result<Option<Vec<String>>, ProblemAt> {
        let Some((line, value)) = self.get("namespaces") else {
            return Ok(None);
        };
        let is_namespace = |name: &String| api::validate_namespace(name).is_ok();
        match serde_json::from_value::<Vec<String>>(value.clone()) {
            Ok(names) if !names.is_empty() && names.iter().all(is_namespace) => Ok(Some(names)),
            _ => Err((line, SinkProblem::InvalidNamespaces)),
        }
    }

    fn path(&self, field: &'static str) -> Result<Option<&'a str>, ProblemAt> {
        match self.text(field)? {
            Some(text) if text.contains("://") || text.starts_with("whsec_") => {
                Err(self.problem(field, SinkProblem::NotAPath(field)))
            }
            path => Ok(path),
        }
    }

    fn required(&self, field: &'static str) -> Result<&'a str, ProblemAt> {
        self.text(field)?
            .ok_or(self.problem(field, SinkProblem::Missing(field)))
    }

    fn text(&self, field: &'static str) -> Result<Option<&'a str>, ProblemAt> {
        match self.get(field) {
            None | Some((_, Value::Null)) => Ok(None),
            Some((_, Value::String(text))) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
            Some((line, _)) => Err((line, SinkProblem::NotText(field))),
        }
    }

    fn get(&self, field: &str) -> Option<(u64, &'a Value)> {
        let found = self.fields.iter().find(|(name, ..)| *name == field);
        found.map(|(_, line, value)| (*line, *value))
    }

    /// A problem with a field that is missing is on the sink's first line.
    fn problem(&self, field: &str, problem: SinkProblem) -> ProblemAt {
        (self.get(field).map_or(self.line, |(line, _)| line), problem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SINKS: &str = "\
- {name: audit, type: CloudEvents, url: \"https://example.com/hush\", signingKeyFile: /secrets/audit/key}
- name: team-chat
  type: Slack
  urlFile: /secrets/chat/url
  namespaces: [shop]
";

    fn described(text: &str) -> Result<Vec<String>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let describe = |sink: Sink| {
            let url = match sink.url {
                SinkUrl::Given(url) => url.to_string(),
                SinkUrl::File(path) => path.display().to_string(),
            };
            let (key, namespaces) = (sink.signing_key_file, sink.namespaces);
            format!("{} {:?} {url} {key:?} {namespaces:?}", sink.name, sink.format)
        };
        let sinks = read(file.path()).map_err(|error| error.to_string())?;
        Ok(sinks.into_iter().map(describe).collect())
    }

    #[test]
    fn every_way_of_saving_reads_the_same() {
        for text in [
            SINKS.into(),
            format!("\u{feff}{}", SINKS.replace('\n', "\r\n")),
            format!("---\n{SINKS}---\n"),
            SINKS.replace("Slack", "slack").replace("urlFile", "URLFile"),
        ] {
            assert_eq!(
                described(&text).unwrap(),
                [
                    r#"audit CloudEvents https://example.com/hush Some("/secrets/audit/key") None"#,
                    r#"team-chat Slack /secrets/chat/url None Some(["shop"])"#
                ],
                "{text}"
            );
        }
        for empty in ["", "[]", "# none yet\n", "null\n", "---\n"] {
            assert_eq!(described(empty), Ok(Vec::new()), "{empty}");
        }
    }

    #[test]
    fn an_error_names_the_line_and_quotes_no_url() {
        let url = "https://example.com/hush";
        for (old, new, expected) in [
            ("team-chat", url, "line 2: a name has"),
            ("team-chat", "audit", "line 2: an earlier sink"),
            ("team-chat", "7", "line 2: name must be text"),
            ("Slack", url, "line 3: type must be"),
            ("  type: Slack\n", "", "line 2: the sink has no type"),
            ("urlFile", "urlFiel", "line 4: a sink has only the fields"),
            ("urlFile", url, "line 4: a sink has only the fields"),
            ("/secrets/chat/url", url, "line 4: urlFile must be the path"),
            ("/secrets/chat/url", "", "give exactly one"),
            (
                "/secrets/audit/key",
                "whsec_hush",
                "line 1: signingKeyFile must be the path",
            ),
            ("https:", "ftp:", "line 1: url must be"),
            ("CloudEvents", "Slack", "line 1: only a CloudEvents sink"),
            ("[shop]", "[]", "line 5: namespaces must"),
            ("[shop]", "", "namespaces must"),
            ("[shop]", "[Shop]", "line 5: namespaces must"),
            ("[shop]", "shop", "line 5: namespaces must"),
            ("namespaces: [shop]", "Type: Slack", "type is given twice"),
            ("namespaces: [shop]", "hush: 1\n  hush: 2", "line 6: a key is repeated"),
            ("Slack", "*hush", "line 3, column"),
            (
                "[shop]\n",
                &format!("[shop]\n- {url}"),
                "line 6: the file must be a list",
            ),
            (SINKS, &format!("url: {url}"), "line 1: the file must be a list"),
        ] {
            let error = described(&SINKS.replace(old, new)).unwrap_err();
            assert!(error.contains(expected) && !error.contains("hush"), "{new}: {error}");
        }
    }
}
