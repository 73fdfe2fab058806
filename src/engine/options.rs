//! How an engine reads the cluster.

use crate::{
    rules::{FreeText, RuleSet},
    run::Credentials,
};

#[derive(Clone)]
pub struct Options {
    pub scope: StreamScope,
    pub credentials: Credentials,
    pub rules: RuleSet,
}

/// How much each stream covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamScope {
    /// A kind in all namespaces, so that streams do not grow with watches. Where that is forbidden, one namespace.
    Cluster,
    /// A kind in one namespace.
    Namespace,
    /// Only the objects that one run needs.
    Run,
}

impl Options {
    /// The options for one run on the user's own credentials.
    pub fn for_user() -> Self {
        Self {
            scope: StreamScope::Run,
            credentials: Credentials::User,
            rules: RuleSet::default(),
        }
    }

    pub fn free_text(&self) -> FreeText {
        match self.credentials {
            Credentials::User => FreeText::Shown,
            Credentials::Controller { .. } => FreeText::Withheld,
        }
    }
}
