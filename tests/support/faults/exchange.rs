//! The fault proxy's record of one request.

use std::collections::BTreeMap;
use std::time::Instant;

use http::{Method, header, request};

/// One request, and what became of it.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub method: Method,
    pub path: String,
    /// The decoded query, without empty values. Clients differ in how they order and escape it.
    pub query: BTreeMap<String, String>,
    /// The status of the reply, or of an error inside a watch; 0 if the client got no reply.
    pub code: u16,
    /// Whether the proxy itself asked for a delay. The apiserver may ask for one too, of another length.
    pub is_throttled_by_proxy: bool,
    pub received_at: Instant,
    pub user_agent: String,
    accept: String,
}

impl Exchange {
    pub fn new(request: &request::Parts) -> Self {
        let pairs = request
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.split_once('='));
        let query = pairs
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| (decode(name), decode(value)));
        let header = |name| {
            request
                .headers
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
        };
        Self {
            method: request.method.clone(),
            path: request.uri.path().into(),
            query: query.collect(),
            code: 0,
            is_throttled_by_proxy: false,
            received_at: Instant::now(),
            user_agent: header(header::USER_AGENT).into(),
            accept: header(header::ACCEPT).into(),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn is_for(&self, path_ends: &[&str]) -> bool {
        path_ends.iter().any(|end| self.path.ends_with(end))
    }

    pub fn is_watch(&self) -> bool {
        matches!(self.parameter("watch"), Some("true" | "1"))
    }

    /// Whether this is a consistent read, which checks a cache and does not fill it.
    pub fn is_metadata_list(&self) -> bool {
        !self.is_watch() && self.accept.contains("as=PartialObjectMetadataList")
    }

    /// Whether this is a page of the list that fills a stream's cache.
    pub fn is_stream_list(&self) -> bool {
        self.parameter("limit").is_some() && !self.is_watch() && !self.is_metadata_list()
    }

    /// What a request has in common with its repeats.
    pub fn purpose(&self) -> String {
        // A watch has no limit, and the limit tells a consistent read from a look at the current version.
        format!(
            "{} {} {:?} {}",
            self.method,
            self.collection(),
            self.parameter("limit"),
            self.accept
        )
    }

    /// The path and the selectors, which a stream's list and its watch have in common.
    pub fn collection(&self) -> String {
        format!(
            "{} {:?} {:?}",
            self.path,
            self.parameter("fieldSelector"),
            self.parameter("labelSelector")
        )
    }
}

/// Decodes one name or value of a query, in which a space is either `+` or `%20`.
fn decode(text: &str) -> String {
    let text = text.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (digits, rest) = piece.split_at(2);
        bytes.push(u8::from_str_radix(digits, 16).unwrap());
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).unwrap()
}
