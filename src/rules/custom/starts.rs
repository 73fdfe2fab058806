//! A custom rule may say what starts a rollout, and where the revision is.

use serde_json::Value;

use super::{check::field_text, compile::CustomRule, status::with_conditions};
use crate::{
    hash,
    json::{Json, without},
    rules::{
        revision::Revision,
        signal::{SignalState, StartSignal},
    },
    text,
};

/// A longer value is shown as its hash.
const MAX_PLAIN_REVISION: usize = 40;

/// Returns `None` if the rule leaves the start to the default. Each signal is named after all that its fingerprint
/// depends on, so that a change of rule starts nothing.
pub fn start_signals(rule: &CustomRule, json: &Value) -> Option<Vec<StartSignal>> {
    let starts = rule.spec.starts.as_ref()?;
    let (name, spec) = if starts.ignore_scaling {
        ("unscaled", without(json.at("spec"), &["replicas"]))
    } else {
        ("spec", json.at("spec").clone())
    };
    let mut signals = vec![StartSignal::named(name, "its spec changed", SignalState::of(&spec)).weak()];
    for path in &starts.fields {
        let state = match field_text(json.at(path)) {
            Some(_) => SignalState::of(json.at(path)),
            None => SignalState::Unset,
        };
        signals.push(StartSignal::named(
            hash::of_text(path),
            format!("{path} changed"),
            state,
        ));
    }
    with_conditions(rule, json, |checked| {
        for (index, check) in rule.starts_when.iter().enumerate() {
            let (meaning, state) = match check.run(checked) {
                Ok(result) => (result.state, SignalState::holding(result.holds)),
                Err(_) => (String::new(), SignalState::Unreadable),
            };
            let meaning = check.message.clone().unwrap_or(meaning);
            signals.push(StartSignal::named(format!("{}.{index}", rule.hash), meaning, state));
        }
    });
    Some(signals)
}

/// Says what an armed watch waits for, unless that is any change.
pub fn awaited_start(rule: &CustomRule) -> Option<String> {
    let starts = rule.spec.starts.as_ref()?;
    let fields = starts.fields.iter().map(|path| format!(" or {path}"));
    let others = if starts.when.is_empty() {
        String::new()
    } else {
        format!(", or another start that the rule {rule} names")
    };
    Some(format!("its spec{} to change{others}", fields.collect::<String>()))
}

/// Returns `None` if the object has the default revision.
pub fn revision(rule: &CustomRule, json: &Value) -> Option<Revision> {
    let path = &rule.spec.revision.as_ref()?.field;
    let applies = with_conditions(rule, json, |checked| {
        let check = rule.revision_when.as_ref();
        check.is_none_or(|check| check.run(checked).is_ok_and(|result| result.holds))
    });
    if !applies {
        return None;
    }
    let value = json.at(path);
    let text = field_text(value)?;
    let is_plain = !value.is_array() && !value.is_object() && text.len() <= MAX_PLAIN_REVISION;
    Some(match text::word(&text) {
        Some(word) if is_plain => Revision::at(path, word),
        _ => Revision::at(path, &hash::of_json(value)),
    })
}
