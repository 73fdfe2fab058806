//! The body of a request to a sink, and its signature.

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::Resource;
use ring::hmac;
use serde_json::{Value, json};

use super::sink::SinkFormat;
use crate::{
    api::RolloutWatch,
    history::{HistoryEntry, HistoryOutcome, in_words},
    text,
};

/// Slack's limit is 3,000 characters. Counting bytes keeps within it, however a character is counted.
const MAX_SLACK_BYTES: usize = 2990;
/// The facts around the message are cut to this many characters each, so that they leave room for each other.
const MAX_SLACK_FACT: usize = 300;

pub fn content_type(format: SinkFormat) -> &'static str {
    match format {
        SinkFormat::CloudEvents => "application/cloudevents+json",
        SinkFormat::Slack => "application/json",
    }
}

pub fn body(format: SinkFormat, id: &str, entry: &HistoryEntry) -> String {
    let body = match format {
        SinkFormat::CloudEvents => cloud_event(id, entry),
        SinkFormat::Slack => json!({"text": slack_text(entry), "mrkdwn": false, "unfurl_links": false}),
    };
    body.to_string()
}

/// Returns the header `webhook-signature` of Standard Webhooks.
pub fn signature(key: &hmac::Key, id: &str, timestamp: i64, body: &str) -> String {
    let tag = hmac::sign(key, format!("{id}.{timestamp}.{body}").as_bytes());
    format!("v1,{}", STANDARD.encode(tag))
}

fn cloud_event(id: &str, entry: &HistoryEntry) -> Value {
    let type_ = match entry.outcome {
        Some(HistoryOutcome::Success) => "io.rolloutwatch.succeeded",
        Some(HistoryOutcome::Superseded) => "io.rolloutwatch.superseded",
        _ => "io.rolloutwatch.failed",
    };
    let source = format!(
        "/apis/{}/namespaces/{}/{}es/{}",
        RolloutWatch::api_version(&()),
        entry.namespace,
        entry.kind.to_lowercase(),
        entry.name
    );
    json!({
        "specversion": "1.0",
        "id": id,
        "source": source,
        "type": type_,
        "subject": entry.target,
        "time": entry.done_at,
        "datacontenttype": "application/json",
        "data": entry,
    })
}

fn slack_text(entry: &HistoryEntry) -> String {
    let ending = match entry.outcome {
        Some(HistoryOutcome::Success) => "succeeded",
        Some(HistoryOutcome::Superseded) => "was superseded",
        Some(HistoryOutcome::Timeout) => "ran out of time",
        Some(HistoryOutcome::Failure) | None => "failed",
    };
    let mut headline = format!("{} in {} {ending}", entry.target, entry.namespace);
    if let Some(seconds) = entry.seconds {
        headline += &format!(" after {}", in_words(seconds));
    }
    let message = text::sanitize(&entry.message, MAX_SLACK_BYTES);
    let mut lines = vec![
        text::sanitize(&headline, MAX_SLACK_FACT),
        format!("{}: {message}", entry.reason),
    ];
    for (label, fact) in [
        ("Images", entry.image_change(|image| image)),
        ("By", entry.manager.clone().unwrap_or_default()),
        ("Change cause", entry.change_cause.clone().unwrap_or_default()),
        (&entry.kind, entry.name.clone()),
    ] {
        if !fact.is_empty() {
            lines.push(format!("{label}: {}", text::sanitize(&fact, MAX_SLACK_FACT)));
        }
    }
    escape_for_slack(&lines.join("\n"))
}

/// Mentions and links are written in angle brackets, so escaped text has none. The cut never splits an escape.
fn escape_for_slack(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        let length_before = escaped.len();
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            _ => escaped.push(c),
        }
        if escaped.len() > MAX_SLACK_BYTES {
            escaped.truncate(length_before);
            escaped.push('…');
            break;
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Reason;

    fn failure(message: &str) -> HistoryEntry {
        HistoryEntry {
            namespace: "shop".into(),
            name: "web-1".into(),
            kind: "RolloutWatch".into(),
            target: "Deployment/web".into(),
            reason: Reason::PodFailed,
            outcome: Some(HistoryOutcome::Failure),
            images: vec!["web:2".into()],
            previous_images: vec!["web:1".into()],
            manager: Some("helm".into()),
            change_cause: Some("ask <@U1>\n& wait".into()),
            seconds: Some(65),
            message: message.into(),
            ..HistoryEntry::default()
        }
    }

    #[test]
    fn slack_is_told_what_failed_and_why_in_text_that_mentions_nobody() {
        assert_eq!(
            slack_text(&failure("it says <!channel>")),
            "Deployment/web in shop failed after 1m05s
PodFailed: it says &lt;!channel&gt;
Images: web:1 -&gt; web:2
By: helm
Change cause: ask &lt;@U1&gt; &amp; wait
RolloutWatch: web-1"
        );
    }

    #[test]
    fn text_that_grows_when_it_is_escaped_is_cut_between_two_escapes() {
        for padding in 0..5 {
            let text = slack_text(&failure(&("x".repeat(padding) + &"&".repeat(1000))));
            assert!(text.len() < 3000 && text.ends_with("&amp;…"), "{text}");
        }
    }

    #[test]
    fn the_type_of_a_cloud_event_follows_the_outcome() {
        for (outcome, type_) in [
            (HistoryOutcome::Success, "io.rolloutwatch.succeeded"),
            (HistoryOutcome::Superseded, "io.rolloutwatch.superseded"),
            (HistoryOutcome::Failure, "io.rolloutwatch.failed"),
            (HistoryOutcome::Timeout, "io.rolloutwatch.failed"),
        ] {
            let entry = HistoryEntry {
                outcome: Some(outcome),
                ..failure("")
            };
            assert_eq!(cloud_event("1", &entry)["type"], type_);
        }
    }
}
