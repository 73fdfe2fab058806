//! Why a reference cannot be judged.

use std::fmt;

use k8s_openapi::jiff::Timestamp;

use super::plan::{InvalidSpec, MAX_MEMBERS};
use crate::{api::Reason, api_error::ApiError};

/// etcd refuses an object of 1.5 MiB, and a status that cannot be stored would be a silent wait.
pub const MAX_RECORD_BYTES: usize = 1_000_000;

/// Whose credentials the engine reads with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credentials {
    /// The user's own. The apiserver alone decides what may be read.
    User,
    /// The controller's, lent to a watch's author. The engine reads exactly what admission has checked.
    Controller { cross_namespace: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    /// A request is under way. `paged_at` is when a list last brought a page, unless it has had to begin again.
    #[error("Cannot read {what}: the apiserver has not answered")]
    Syncing { what: String, paged_at: Option<Timestamp> },
    #[error("Cannot read {what}: {cause}")]
    Disconnected { what: String, cause: ApiError },
    #[error("A watch stream has fallen behind the cluster")]
    StreamBehind,
    #[error("The cluster serves no {kind} in {api_version}{}", advice_on_kind(suggestion))]
    KindNotFound {
        kind: String,
        api_version: String,
        suggestion: String,
    },
    /// The reference's own kind is served, so its objects must not be taken for absent.
    #[error("The cluster serves no {kind} in {api_version}{}", advice_on_kind(""))]
    RelatedKindNotFound { kind: String, api_version: String },
    #[error(fmt = explain_forbidden)]
    Forbidden {
        credentials: Credentials,
        group: String,
        resource: String,
        namespace: String,
        cause: Box<ApiError>,
    },
    #[error(
        "{reference} reaches outside namespace {home}, which the controller serves only with --cross-namespace \
         (chart value crossNamespace, which needs admissionPolicy.enabled and no watchNamespaces)"
    )]
    OutsideNamespace { reference: String, home: String },
    #[error("{reference} matches more than the limit of {MAX_MEMBERS} objects; narrow the selector")]
    TooManyMembers { reference: String },
    #[error("The release has more than the limit of {MAX_MEMBERS} members; split it, or narrow the selector")]
    ReleaseTooLarge,
    #[error(
        "The record of {members} objects is larger than the limit of {MAX_RECORD_BYTES} bytes; narrow the selectors, or \
         use several watches"
    )]
    RecordTooLarge { members: usize },
    #[error(transparent)]
    Invalid(#[from] InvalidSpec),
}

impl Unavailable {
    pub fn unanswered(what: &str) -> Self {
        Self::Syncing {
            what: what.into(),
            paged_at: None,
        }
    }

    pub fn paged_at(&self) -> Option<Timestamp> {
        match self {
            Self::Syncing { paged_at, .. } => *paged_at,
            _ => None,
        }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::Syncing { .. }
            | Self::Disconnected { .. }
            | Self::StreamBehind
            | Self::RelatedKindNotFound { .. } => Reason::Disconnected,
            Self::KindNotFound { .. } => Reason::KindNotFound,
            Self::Forbidden { .. } | Self::OutsideNamespace { .. } => Reason::Forbidden,
            Self::TooManyMembers { .. } | Self::ReleaseTooLarge | Self::RecordTooLarge { .. } => Reason::TooManyMembers,
            Self::Invalid(_) => Reason::InvalidSpec,
        }
    }

    /// Whether it says nothing about the cluster, only about the connection to it.
    pub fn is_transient(&self) -> bool {
        self.reason() == Reason::Disconnected
    }

    pub fn is_throttled(&self) -> bool {
        matches!(self, Self::Disconnected { cause, .. } if cause.is_throttled())
    }

    pub fn is_syncing(&self) -> bool {
        matches!(self, Self::Syncing { .. })
    }

    pub fn is_kind_not_found(&self) -> bool {
        matches!(self, Self::KindNotFound { .. })
    }

    /// Of several causes, a status reports the one that ranks highest.
    pub fn rank(&self) -> u8 {
        match self.reason() {
            Reason::InvalidSpec => 4,
            Reason::Disconnected if self.is_syncing() => 2,
            Reason::Disconnected => 3,
            Reason::Forbidden => 1,
            _ => 0,
        }
    }
}

fn advice_on_kind(suggestion: &str) -> &str {
    if suggestion.is_empty() {
        "; check apiVersion and kind for a typo, or install its CRD"
    } else {
        suggestion
    }
}

fn explain_forbidden(
    credentials: &Credentials,
    group: &str,
    resource: &str,
    namespace: &str,
    cause: &ApiError,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let rule = format!(r#"{{apiGroups: ["{group}"], resources: ["{resource}"], verbs: [get, list, watch]}}"#);
    let place = if namespace.is_empty() {
        String::new()
    } else {
        format!(" in namespace {namespace}")
    };
    match credentials {
        Credentials::User => {
            write!(
                f,
                "You may not watch {resource}{place}: {}. Ask for the rule {rule}",
                cause.message()
            )
        }
        Credentials::Controller { .. } => write!(
            f,
            "The controller may not watch {resource}{place}. Grant it the rule {rule}, by the chart value \
             rbac.extraRules or in a ClusterRole labelled rolloutwatch.io/aggregate-to-controller=true"
        ),
    }
}
