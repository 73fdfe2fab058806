//! Asks Helm which objects a release has. Helm reads its own storage, whichever driver that uses, and only the names
//! of the objects are kept.

use std::{collections::HashSet, ffi::OsString};

use serde::Deserialize;

use super::{manifests, place::ReleasePlace, program};
use crate::{
    api::Selector,
    cli::{error::CliError, release_error::ReleaseError},
    run::{Hooks, NamedObject, Presence, ReleaseScope},
};

pub struct Helm {
    program: OsString,
    release: String,
    namespace: String,
    cluster_flags: Vec<OsString>,
    /// This is the last revision from before the command.
    earlier: Option<HelmRevision>,
}

#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default)]
struct HelmRevision {
    revision: u64,
    status: String,
    updated: String,
    /// This is never printed, because it may quote the release's values.
    description: String,
}

impl Helm {
    pub fn new(program: OsString, release: &str, place: &ReleasePlace) -> Self {
        let args = place.connection.args();
        let mut flags = vec![("namespace", OsString::from(&place.namespace))];
        flags.extend(args.kubeconfig.clone().map(|path| ("kubeconfig", path)));
        flags.extend(args.context.clone().map(|name| ("kube-context", name.into())));
        flags.extend(args.as_user.clone().map(|user| ("kube-as-user", user.into())));
        flags.extend(args.as_group.iter().map(|group| ("kube-as-group", group.into())));
        let spell = |(name, value): (&str, OsString)| [format!("--{name}=").into(), value].into_iter().collect();
        Self {
            program,
            release: release.into(),
            namespace: place.namespace.clone(),
            cluster_flags: flags.into_iter().map(spell).collect(),
            earlier: None,
        }
    }

    /// Returns the objects that the next revision deletes unless it has them too.
    ///
    /// An upgrade compares with the last revision that was deployed, and a rollback with the last one of all. An object
    /// that only one of those has may be left behind, and its removal would be awaited for ever.
    pub async fn objects_before(&mut self) -> Result<Vec<NamedObject>, CliError> {
        let history = self.history().await?;
        self.earlier = history.last().cloned();
        let mut objects = self.objects_of(history.last()).await?;
        let deployed = history.iter().rfind(|revision| revision.status == "deployed");
        if deployed.is_some_and(|deployed| history.last().is_some_and(|last| last.revision != deployed.revision)) {
            let of_deployed = self.objects_of(deployed).await?;
            let of_deployed: HashSet<_> = of_deployed
                .iter()
                .map(|object| object.identity(&self.namespace))
                .collect();
            objects.retain(|object| of_deployed.contains(&object.identity(&self.namespace)));
        }
        for object in &mut objects {
            object.presence = Presence::Undecided;
        }
        Ok(objects)
    }

    /// Also returns what is wrong with the last revision, if anything is.
    pub async fn objects_now(&self) -> Result<(Vec<NamedObject>, Option<String>), CliError> {
        let history = self.history().await?;
        let undeployed = history.last().filter(|last| last.status != "deployed");
        let remark = undeployed.map(|last| format!("revision {} is {}", last.revision, last.status));
        Ok((self.objects_of(history.last()).await?, remark))
    }

    /// Brings the scope up to date after the command has succeeded. Returns Helm's failure if a script has hidden one.
    pub async fn complete(&self, scope: &mut ReleaseScope) -> Result<Option<String>, CliError> {
        let (history, hooks) = futures::try_join!(self.history(), self.hooks())?;
        let last = history.last();
        // The revision may be still to come, as under GitOps.
        if last == self.earlier.as_ref() || last.is_some_and(|last| last.status.starts_with("pending")) {
            return Ok(None);
        }
        if let Some(failed) = self.failed_revision(&history) {
            scope.hooks = Some(hooks);
            let (revision, release) = (failed.revision, &self.release);
            return Ok(Some(format!(
                "the command succeeded, but revision {revision} of Helm release {release} failed"
            )));
        }
        let objects = self.objects_of(last).await?;
        for earlier in &mut scope.objects {
            earlier.presence = Presence::MustGo;
        }
        scope.objects.extend(objects);
        scope.hooks = Some(hooks);
        Ok(None)
    }

    /// Returns the command's last revision if that failed, even if it was then rolled back.
    fn failed_revision<'a>(&self, history: &'a [HelmRevision]) -> Option<&'a HelmRevision> {
        let before = self.earlier.as_ref().map_or(0, |earlier| earlier.revision);
        let attempt = match history {
            [.., attempt, last] if attempt.revision > before && last.description.starts_with("Rollback to") => attempt,
            _ => history.last()?,
        };
        Some(attempt).filter(|attempt| attempt.status == "failed")
    }

    pub async fn hooks(&self) -> Result<Hooks, CliError> {
        let hooks = self.get(&["get", "hooks"]).await?;
        if hooks.iter().any(|hook| hook.is_generated) {
            return Ok(Hooks::Any);
        }
        let labels = hooks.iter().map(|hook| format!("{}/{}", hook.kind, hook.name));
        Ok(Hooks::Named(labels.collect()))
    }

    /// The oldest revision comes first.
    async fn history(&self) -> Result<Vec<HelmRevision>, CliError> {
        let Some(json) = self.ask(&["history", "--output=json"]).await? else {
            return Ok(Vec::new());
        };
        let mut history: Vec<HelmRevision> = serde_json::from_slice(&json).map_err(|cause| ReleaseError::Helm {
            command: "helm history".into(),
            message: cause.to_string(),
        })?;
        history.sort_by_key(|revision| revision.revision);
        Ok(history)
    }

    async fn objects_of(&self, revision: Option<&HelmRevision>) -> Result<Vec<NamedObject>, CliError> {
        match revision.filter(|revision| revision.status != "uninstalled") {
            Some(HelmRevision { revision, .. }) => {
                self.get(&["get", "manifest", &format!("--revision={revision}")]).await
            }
            None => Ok(Vec::new()),
        }
    }

    async fn get(&self, question: &[&str]) -> Result<Vec<NamedObject>, CliError> {
        let manifest = self.ask(question).await?.unwrap_or_default();
        let name = format!("helm {}", question.join(" "));
        manifests::parse(&name, &manifest, &Selector::default())
    }

    /// Returns `None` if there is no such release.
    async fn ask(&self, question: &[&str]) -> Result<Option<Vec<u8>>, ReleaseError> {
        let mut arguments: Vec<OsString> = question.iter().map(OsString::from).collect();
        arguments.extend(self.cluster_flags.iter().cloned());
        arguments.extend(["--".into(), OsString::from(&self.release)]);
        match program::ask(&self.program, &arguments).await? {
            Ok(answer) => Ok(Some(answer)),
            Err(message) if message.contains("release: not found") => Ok(None),
            Err(message) => Err(ReleaseError::Helm {
                command: format!("helm {}", question.join(" ")),
                message,
            }),
        }
    }
}
