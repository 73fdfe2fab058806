//! A sink as the administrator defines it, and the secrets that its files hold.

use std::{
    io,
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::Url;
use ring::hmac;

/// This has no `Debug`, so that its URL cannot reach a log.
pub struct Sink {
    pub name: String,
    pub format: SinkFormat,
    pub url: SinkUrl,
    pub signing_key_file: Option<PathBuf>,
    /// Without a list, every namespace may use the sink.
    pub namespaces: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SinkFormat {
    CloudEvents,
    Slack,
}

pub enum SinkUrl {
    Given(Url),
    File(PathBuf),
}

/// What one request needs of the sink's files.
pub struct SinkSecrets {
    pub url: Url,
    pub key: Option<hmac::Key>,
}

/// Tenants read these in Events, so they name neither the file nor what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SecretError {
    #[error("its {field} cannot be read: {cause}")]
    Unreadable { field: &'static str, cause: io::ErrorKind },
    #[error("its urlFile holds no http or https URL")]
    NoUrl,
    #[error("its signingKeyFile holds no key of the form whsec_BASE64")]
    NoKey,
}

impl Sink {
    /// Whether a tenant of this namespace gets this sink by that name.
    pub fn answers_to(&self, name: &str, namespace: &str) -> bool {
        let listed = self.namespaces.as_ref();
        self.name == name && listed.is_none_or(|listed| listed.iter().any(|allowed| allowed == namespace))
    }

    /// The kubelet replaces a mounted file when its Secret changes, so this is called for each request.
    pub fn read_secrets(&self) -> Result<SinkSecrets, SecretError> {
        let url = match &self.url {
            SinkUrl::Given(url) => url.clone(),
            SinkUrl::File(path) => parse_url(&read(path, "urlFile")?).ok_or(SecretError::NoUrl)?,
        };
        let key = match &self.signing_key_file {
            Some(path) => Some(parse_key(&read(path, "signingKeyFile")?).ok_or(SecretError::NoKey)?),
            None => None,
        };
        Ok(SinkSecrets { url, key })
    }
}

fn read(path: &Path, field: &'static str) -> Result<String, SecretError> {
    let bytes = std::fs::read(path).map_err(|error| SecretError::Unreadable {
        field,
        cause: error.kind(),
    })?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn parse_url(text: &str) -> Option<Url> {
    let text = text.trim();
    // The parser would drop a line break, and so make one URL of two.
    if text.contains(char::is_whitespace) {
        return None;
    }
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

fn parse_key(text: &str) -> Option<hmac::Key> {
    // The `base64` program wraps a long key over several lines.
    let text: String = text.split_whitespace().collect();
    let bytes = STANDARD.decode(text.strip_prefix("whsec_").unwrap_or(&text)).ok()?;
    (!bytes.is_empty()).then(|| hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_file_may_have_a_byte_order_mark_and_a_line_break() {
        let directory = tempfile::tempdir().unwrap();
        let [url_file, key_file] = ["url", "key"].map(|name| directory.path().join(name));
        let sink = Sink {
            name: "audit".into(),
            format: SinkFormat::CloudEvents,
            url: SinkUrl::File(url_file.clone()),
            signing_key_file: Some(key_file.clone()),
            namespaces: None,
        };
        let read = |url: &str, key: &str| {
            std::fs::write(&url_file, url).unwrap();
            std::fs::write(&key_file, key).unwrap();
            sink.read_secrets().map(|secrets| secrets.url.to_string())
        };
        let url = "http://127.0.0.1/a";

        assert!(matches!(sink.read_secrets(), Err(SecretError::Unreadable { .. })));
        assert_eq!(read(&format!("\u{feff}{url}\r\n"), "whsec_a2V5\r\n").unwrap(), url);
        for bad in ["", "127.0.0.1/a", "file:///a", &format!("{url}\n{url}")] {
            assert_eq!(read(bad, "whsec_a2V5"), Err(SecretError::NoUrl), "{bad}");
        }
        for bad in ["", "whsec_", "whsec_?"] {
            assert_eq!(read(url, bad), Err(SecretError::NoKey), "{bad}");
        }
    }
}
