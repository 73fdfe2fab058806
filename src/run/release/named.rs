//! An object that a manifest or the user names as a member.

use serde_json::Value;

use crate::{
    api::{self, MemberKind},
    json::Json,
    rules::Marks,
    run::membership::Presence,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedObject {
    pub api_version: String,
    pub kind: String,
    /// The default is the release's.
    pub namespace: Option<String>,
    pub name: String,
    /// The apiserver completes the name, which is a `generateName`.
    pub is_generated: bool,
    pub presence: Presence,
}

/// The manifest of a member lacks this, or has it wrong.
#[derive(Debug, thiserror::Error)]
pub enum ObjectError {
    #[error("the object has no {0}")]
    Lacks(&'static str),
    #[error("this is a kustomization; give its directory with -k")]
    Kustomization,
    #[error("{0} must be text; put it in quotes")]
    NotText(&'static str),
    #[error("{}", .0.to_string().trim_start_matches('.'))]
    Invalid(#[from] api::SpecError),
}

impl NamedObject {
    /// Returns `None` for an object that asks to be ignored.
    pub fn of(manifest: &Value) -> Result<Option<Self>, ObjectError> {
        let api_version = manifest.text("apiVersion");
        if api_version.starts_with("kustomize.config.k8s.io/")
            || (api_version.is_empty() && manifest["resources"].is_array())
        {
            return Err(ObjectError::Kustomization);
        }
        let text = |path: &'static str| match manifest.at(path) {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
            _ => Err(ObjectError::NotText(path)),
        };
        let required = |path| text(path)?.ok_or(ObjectError::Lacks(path));
        let (api_version, kind) = (required("apiVersion")?, required("kind")?);
        let name = text("metadata.name")?;
        let object = Self {
            api_version,
            kind,
            namespace: text("metadata.namespace")?,
            is_generated: name.is_none(),
            name: name
                .or(text("metadata.generateName")?)
                .ok_or(ObjectError::Lacks("metadata.name"))?,
            presence: Presence::Required,
        };
        api::validate_member_kind(&MemberKind::new(&object.api_version, &object.kind), "")?;
        if let Some(namespace) = &object.namespace {
            api::validate_namespace(namespace)?;
        }
        Ok((!Marks::of(manifest).is_ignored).then_some(object))
    }

    /// Returns what tells the object from any other, in whichever version it is written.
    pub fn identity<'a>(&'a self, home: &'a str) -> [&'a str; 4] {
        let group = self.api_version.split_once('/').map_or("", |(group, _)| group);
        [group, &self.kind, self.namespace.as_deref().unwrap_or(home), &self.name]
    }
}
