//! The user's own rules.

use std::{fmt, sync::Arc};

use super::error::Error;
use crate::{
    api::RolloutRule,
    engine::Options,
    rules::{RuleList, RuleSource},
};

/// RolloutRules that have been checked and compiled. They go before the cluster's rules and the catalog.
///
/// Give them to [`RolloutBuilder::rules`](crate::RolloutBuilder::rules), or try them with [`Rules::assess`].
///
/// ```
/// use rolloutwatch::{Rules, Verdict};
/// use serde_json::json;
///
/// let rule = serde_json::from_value(json!({
///     "apiVersion": "rolloutwatch.io/v1alpha1",
///     "kind": "RolloutRule",
///     "metadata": {"name": "webapps"},
///     "spec": {"kinds": ["WebApp.example.com"], "stable": [{"field": "status.stage", "values": ["Live"]}]},
/// }))?;
/// let rules = Rules::new([rule])?;
///
/// let shop = json!({"apiVersion": "example.com/v1", "kind": "WebApp", "status": {"stage": "Live"}});
/// assert_eq!(rules.assess(&shop).verdict, Verdict::Stable);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Rules(pub(crate) Arc<RuleList>);

impl Rules {
    /// Checks and compiles the rules.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] names the first rule that is invalid, or is for the same kind as an earlier one, and its
    /// field.
    pub fn new(rules: impl IntoIterator<Item = RolloutRule>) -> Result<Self, Error> {
        let mut list = RuleList::default();
        for rule in rules {
            let name = rule.metadata.name.unwrap_or_default();
            if let Err(cause) = list.add(RuleSource::Local, &name, rule.spec) {
                let message = format!("RolloutRule {name}: {cause}");
                return Err(Error::InvalidSpec { message });
            }
        }
        Ok(Self(Arc::new(list)))
    }

    /// Returns the options of an engine that judges by these rules, on the user's own credentials.
    pub(crate) fn engine_options(&self) -> Options {
        Options {
            local_rules: self.0.clone(),
            ..Options::for_user()
        }
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.names()).finish()
    }
}
