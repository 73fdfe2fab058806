//! Names what a run follows.

use kube::Resource;

use crate::api::{ConditionTest, Reference, Selector};

/// One object, or the objects that have some labels, and what makes them stable.
///
/// This builds a [`Reference`], and a `Reference` converts into it for anything that these methods cannot say.
///
/// ```
/// use k8s_openapi::api::{apps::v1::Deployment, core::v1::Pod};
/// use rolloutwatch::Target;
///
/// let web = Target::named::<Deployment>("web").in_namespace("shop");
/// let old_pods = Target::labelled::<Pod>([("app", "legacy")]).absent();
/// let certificate = Target::named_kind("cert-manager.io/v1", "Certificate", "web").condition("Ready", "True");
/// let all_operators = Target::labelled_kind("config.openshift.io/v1", "ClusterOperator", []);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Target(Reference);

impl Target {
    /// The object of this type and name.
    pub fn named<K: Resource<DynamicType = ()>>(name: impl Into<String>) -> Self {
        Self::named_kind(&K::api_version(&()), &K::kind(&()), name)
    }

    /// The objects of this type that have all of these labels. With no labels, that is all of them.
    pub fn labelled<'a, K: Resource<DynamicType = ()>>(labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self::labelled_kind(&K::api_version(&()), &K::kind(&()), labels)
    }

    /// As [`named`](Self::named), for a kind that has no Rust type.
    pub fn named_kind(api_version: &str, kind: &str, name: impl Into<String>) -> Self {
        Self(Reference {
            name: Some(name.into()),
            ..of_kind(api_version, kind)
        })
    }

    /// As [`labelled`](Self::labelled), for a kind that has no Rust type.
    pub fn labelled_kind<'a>(
        api_version: &str,
        kind: &str,
        labels: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let match_labels = labels
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        let selector = Selector {
            match_labels,
            ..Selector::default()
        };
        Self(Reference {
            selector: Some(Box::new(selector)),
            ..of_kind(api_version, kind)
        })
    }

    /// Looks in this namespace instead of the run's own.
    pub fn in_namespace(mut self, namespace: impl Into<String>) -> Self {
        self.0.namespace = Some(namespace.into());
        self
    }

    /// With labels: fewer members than this is not stable. The default is as many as at the baseline, and at least 1.
    pub fn min_count(mut self, count: u16) -> Self {
        self.0.min_count = Some(count.into());
        self
    }

    /// With labels: leaves out the object of this name.
    pub fn exclude(mut self, name: impl Into<String>) -> Self {
        self.0.exclude.push(name.into());
        self
    }

    /// Replaces the kind's test for stable: the target is stable while this condition has this status, and is fresh.
    pub fn condition(mut self, type_: impl Into<String>, status: impl Into<String>) -> Self {
        self.0.condition = Some(Box::new(ConditionTest {
            type_: type_.into(),
            status: status.into(),
        }));
        self
    }

    /// Replaces the kind's test for stable: the target is stable while this CEL expression is true.
    pub fn current(mut self, expression: impl Into<String>) -> Self {
        self.0.expressions.get_or_insert_default().current = Some(expression.into());
        self
    }

    /// The target is progressing while this CEL expression is true.
    pub fn in_progress(mut self, expression: impl Into<String>) -> Self {
        self.0.expressions.get_or_insert_default().in_progress = Some(expression.into());
        self
    }

    /// The target is failing while this CEL expression is true, which ends the run after the grace period.
    pub fn failed(mut self, expression: impl Into<String>) -> Self {
        self.0.expressions.get_or_insert_default().failed = Some(expression.into());
        self
    }

    /// The target is stable when nothing matches. This needs [`Baseline::None`](crate::api::Baseline::None), unless the
    /// target is only required.
    pub fn absent(mut self) -> Self {
        self.0.absent = true;
        self
    }
}

impl From<Reference> for Target {
    fn from(reference: Reference) -> Self {
        Self(reference)
    }
}

impl From<Target> for Reference {
    fn from(target: Target) -> Self {
        target.0
    }
}

fn of_kind(api_version: &str, kind: &str) -> Reference {
    Reference {
        api_version: api_version.into(),
        kind: Some(kind.into()),
        ..Reference::default()
    }
}
