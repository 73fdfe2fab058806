//! Names the members of a release.

use kube::Resource;
use serde::Serialize;

use super::error::Error;
use crate::{
    api::{MemberKind, Selector},
    run::{Chosen, NamedObject, ReleaseScope},
};

/// The objects that one change rolls out together. [`Rollout::of_release`](crate::Rollout::of_release) follows them.
///
/// ```
/// use k8s_openapi::api::{apps::v1::Deployment, batch::v1::Job};
/// use rolloutwatch::Release;
///
/// let shop = Release::labelled([("app.kubernetes.io/part-of", "shop")]).exclude("Deployment", "canary");
/// let chart = Release::helm("shop").kind::<Deployment>().kind::<Job>();
///
/// let web = serde_json::json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}});
/// let manifests = Release::objects([web])?;
/// # Ok::<(), rolloutwatch::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Release(pub(crate) ReleaseScope);

impl Release {
    /// The objects of these manifests, in any namespaces. Each may be a k8s-openapi type, a `DynamicObject` or JSON.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSpec`] names the first that lacks its `apiVersion`, its `kind` or its name.
    pub fn objects(manifests: impl IntoIterator<Item = impl Serialize>) -> Result<Self, Error> {
        let mut scope = ReleaseScope::default();
        for (index, manifest) in manifests.into_iter().enumerate() {
            let invalid = |cause: &dyn std::error::Error| Error::InvalidSpec {
                message: format!("object {}: {cause}", index + 1),
            };
            let json = serde_json::to_value(manifest).map_err(|cause| invalid(&cause))?;
            scope
                .objects
                .extend(NamedObject::of(&json).map_err(|cause| invalid(&cause))?);
        }
        Ok(Self(scope))
    }

    /// The workloads that have all of these labels.
    pub fn labelled<'a>(labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let labels = labels.into_iter().map(|(key, value)| (key.into(), value.into()));
        Self::selected(Selector {
            match_labels: labels.collect(),
            ..Selector::default()
        })
    }

    /// The workloads that match this selector.
    pub fn selected(selector: Selector) -> Self {
        Self::of(String::new(), Chosen::Labels(selector))
    }

    /// The workloads that Helm has marked as this release's. Its hooks have no such marks, and so are no members.
    pub fn helm(name: impl Into<String>) -> Self {
        let name = name.into();
        Self::of(name.clone(), Chosen::HelmMarks(name))
    }

    /// Every workload of the namespace. Only those that change have a say, and it is a failure if none does.
    pub fn open() -> Self {
        Self::of(String::new(), Chosen::Everything)
    }

    /// Adds a type to those that are looked through, which replace the four workloads. Manifests need none.
    pub fn kind<K: Resource<DynamicType = ()>>(self) -> Self {
        self.kind_named(&K::api_version(&()), &K::kind(&()))
    }

    /// As [`kind`](Self::kind), for a kind that has no Rust type.
    pub fn kind_named(mut self, api_version: &str, kind: &str) -> Self {
        self.0.kinds.push(MemberKind::new(api_version, kind));
        self
    }

    /// Leaves out the object of this kind and name.
    pub fn exclude(mut self, kind: impl Into<String>, name: impl Into<String>) -> Self {
        self.0.excluded.push((kind.into(), name.into()));
        self
    }

    fn of(name: String, chosen: Chosen) -> Self {
        Self(ReleaseScope {
            name,
            chosen,
            ..ReleaseScope::default()
        })
    }
}
