//! This module reads the RolloutRules that `--rules` names.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use kube::CustomResourceExt;
use serde_json::Value;

use super::{
    documents::{self, DocumentError},
    schema::{self, SchemaError},
};
use crate::{
    api::RolloutRule,
    json::Json,
    library::Rules,
    rules::{RuleError, RuleList, RuleSource},
    text,
};

#[derive(Debug, thiserror::Error)]
pub enum RuleFileError {
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error(
        "{file}: it holds only {}. --rules takes manifests of kind RolloutRule",
        text::some_of(kinds)
    )]
    NoRule { file: String, kinds: Vec<String> },
    #[error("{file}: there is no kind {kind}; did you mean RolloutRule?")]
    MisspeltKind { file: String, kind: String },
    #[error("{file}: a RolloutRule lacks metadata.name")]
    NoName { file: String },
    #[error("{file}: RolloutRule {name}: {cause}")]
    Invalid {
        file: String,
        name: String,
        cause: Box<RuleProblem>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum RuleProblem {
    #[error(transparent)]
    Schema(#[from] SchemaError),
    #[error(transparent)]
    Rule(#[from] RuleError),
}

/// Other objects in the files are ignored, so that a rule can share a file with its CRD or its test cases.
pub fn read(paths: &[PathBuf]) -> Result<Rules, RuleFileError> {
    let mut list = RuleList::default();
    for path in paths {
        add_file(&mut list, path)?;
    }
    Ok(Rules(Arc::new(list)))
}

fn add_file(list: &mut RuleList, path: &Path) -> Result<(), RuleFileError> {
    let file = documents::name(path);
    let mut objects = Vec::new();
    documents::read(path, |object| objects.push(object))?;
    let is_rule = |object: &Value| object.text("kind").eq_ignore_ascii_case("RolloutRule");
    let (rules, others): (Vec<Value>, Vec<Value>) = objects.into_iter().partition(is_rule);
    let kinds = others.iter().map(|object| object.at("kind").as_str());
    let mut kinds: Vec<String> = kinds
        .map(|kind| kind.unwrap_or("an object with no kind").into())
        .collect();
    kinds.dedup();
    if let Some(kind) = kinds.iter().find(|kind| text::nearest(kind, ["RolloutRule"]).is_some()) {
        let kind = kind.clone();
        return Err(RuleFileError::MisspeltKind { file, kind });
    }
    if rules.is_empty() {
        return Err(RuleFileError::NoRule { file, kinds });
    }
    let crd = RolloutRule::crd();
    for rule in &rules {
        let name = rule.text("metadata.name");
        if name.is_empty() {
            return Err(RuleFileError::NoName { file });
        }
        let mut add = || Ok(list.add(RuleSource::Local, name, schema::decode_spec(rule, &crd)?)?);
        if let Err(cause) = add() {
            let (name, cause) = (name.into(), Box::new(cause));
            return Err(RuleFileError::Invalid { file, name, cause });
        }
    }
    Ok(())
}
