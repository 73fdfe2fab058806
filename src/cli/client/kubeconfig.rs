//! Reads a kubeconfig as kubectl does, and only then hands it to kube's types.

use std::path::Path;

use kube::config::Kubeconfig;
use serde_json::{Map, Value};

use crate::cli::documents::{self, DocumentError};

const BASE64_FIELDS: [&str; 3] = [
    "certificate-authority-data",
    "client-certificate-data",
    "client-key-data",
];
const INTERACTIVE_MODES: [&str; 3] = ["Never", "IfAvailable", "Always"];
const PATH_FIELDS: [&str; 4] = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

#[derive(Debug, thiserror::Error)]
pub enum KubeconfigFileError {
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error("{file}: it is not a mapping")]
    NotAMapping { file: String },
    /// The parser's own message would quote the value, which may be a secret.
    #[error("{file}: {field} has a value of the wrong kind")]
    InvalidField { file: String, field: String },
}

/// Adds a file to those that were read before it. The first to set a value wins.
pub fn merge_file(mut merged: Kubeconfig, path: &Path) -> Result<Kubeconfig, KubeconfigFileError> {
    for document in documents::read_kubeconfig(path)? {
        let next = decode(document, path)?;
        // A lookup by name finds the first entry.
        merged.clusters.extend(next.clusters);
        merged.auth_infos.extend(next.auth_infos);
        merged.contexts.extend(next.contexts);
        merged.current_context = merged.current_context.or(next.current_context);
    }
    Ok(merged)
}

fn decode(mut document: Value, path: &Path) -> Result<Kubeconfig, KubeconfigFileError> {
    let file = path.display().to_string();
    if !document.is_object() {
        return Err(KubeconfigFileError::NotAMapping { file });
    }
    normalize("", &mut document, path.parent().unwrap_or(path));
    serde_path_to_error::deserialize(document).map_err(|error| KubeconfigFileError::InvalidField {
        file,
        field: error.path().to_string(),
    })
}

/// `field` names the value, or the list that holds it. Relative paths start from `directory`.
fn normalize(field: &str, value: &mut Value, directory: &Path) {
    match value {
        // This is free-form data for a plugin, in which an empty value may mean something.
        _ if field == "extension" => {}
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null() && *value != "");
            // kubectl checks this only for the user in use, whereas kube would refuse the whole file.
            fields
                .retain(|name, value| name != "interactiveMode" || INTERACTIVE_MODES.iter().any(|mode| value == mode));
            for (name, value) in fields.iter_mut() {
                normalize(name, value, directory);
            }
            add_required_fields(field, fields);
        }
        Value::Array(items) => {
            items.retain(|item| !item.is_null() || field == "args");
            for item in items {
                normalize(field, item, directory);
            }
        }
        Value::Null if field == "args" => *value = "".into(),
        Value::String(text) if BASE64_FIELDS.contains(&field) => text.retain(|c| !c.is_ascii_whitespace()),
        // A command without a slash is looked for on the PATH.
        Value::String(text) if PATH_FIELDS.contains(&field) || (field == "command" && text.contains('/')) => {
            *text = directory.join(&text).to_string_lossy().into_owned();
        }
        _ => {}
    }
}

/// kube's types require these fields, whereas kubectl takes a missing one for empty.
fn add_required_fields(field: &str, fields: &mut Map<String, Value>) {
    let required: &[&str] = match field {
        "clusters" | "users" | "contexts" | "auth-provider" => &["name"],
        "context" => &["cluster", "user"],
        "extensions" => &["name", "extension"],
        _ => &[],
    };
    for name in required {
        fields.entry(*name).or_insert("".into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_plugin_keeps_its_empty_arguments_and_its_data() {
        let version = "client.authentication.k8s.io/v1";
        let exec = json!({"apiVersion": version, "command": "bin/login", "args": ["", null, "a/b"], "env": null,
                          "interactiveMode": "", "provideClusterInfo": null});
        let data = json!({"kind": "", "tokenFile": "token", "audience": null});
        let document = json!({
            "users": [{"name": "u", "user": {"exec": exec}}],
            "clusters": [{"name": "c", "cluster": {"extensions": [{"name": "e", "extension": data}]}}],
        });
        let decoded = serde_json::to_value(decode(document, Path::new("/home/config")).unwrap()).unwrap();
        assert_eq!(
            decoded["users"][0]["user"]["exec"],
            json!({"apiVersion": version, "command": "/home/bin/login", "args": ["", "", "a/b"], "provideClusterInfo": false})
        );
        assert_eq!(decoded["clusters"][0]["cluster"]["extensions"][0]["extension"], data);
    }

    #[test]
    fn an_error_names_the_field_and_not_its_value() {
        let document = json!({"users": [{"name": "u", "user": "secret"}]});
        assert_eq!(
            decode(document, Path::new("config")).unwrap_err().to_string(),
            "config: users[0].user has a value of the wrong kind"
        );
    }
}
