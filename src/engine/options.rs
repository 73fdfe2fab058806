//! How an engine reads the cluster.

use std::sync::Arc;

use crate::{
    rules::{FreeText, RuleList},
    run::Credentials,
};

#[derive(Clone)]
pub struct Options {
    pub scope: StreamScope,
    pub credentials: Credentials,
    /// These go before the cluster's rules.
    pub local_rules: Arc<RuleList>,
    /// Whether to read what the admission policy cannot check: what custom resources own, and a pool's Nodes.
    pub reads_unchecked: bool,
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
    /// Only the objects that one reference needs, but those of all namespaces in one stream.
    RunInAllNamespaces,
}

impl StreamScope {
    pub fn is_for_one_run(self) -> bool {
        matches!(self, Self::Run | Self::RunInAllNamespaces)
    }
}

impl Options {
    /// The options for one run on the user's own credentials.
    pub fn for_user() -> Self {
        Self {
            scope: StreamScope::Run,
            credentials: Credentials::User,
            local_rules: Arc::default(),
            reads_unchecked: true,
        }
    }

    pub fn free_text(&self) -> FreeText {
        match self.credentials {
            Credentials::User => FreeText::Shown,
            Credentials::Controller { .. } => FreeText::Withheld,
        }
    }
}
