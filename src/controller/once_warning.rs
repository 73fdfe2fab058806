//! An install from before a kind was added lacks its CRD and RBAC for good, which is worth one line of the log.

use crate::api_error::ApiError;

pub struct OnceWarning(Option<&'static str>);

impl OnceWarning {
    pub fn new(message: &'static str) -> Self {
        Self(Some(message))
    }

    pub fn note(&mut self, cause: &ApiError) {
        if cause.is_refusal()
            && let Some(message) = self.0.take()
        {
            tracing::warn!(%cause, "{message}");
        }
    }
}
