//! Finds the members of a release, from our own flags or else from the command's arguments.

use std::{collections::BTreeSet, ffi::OsString};

use super::{helm::Helm, manifests, place::ReleasePlace};
use crate::{
    api::{self, MemberKind, Reference},
    cli::{
        args::ReleaseArgs,
        error::{CliError, InputError},
        release_error::ReleaseError,
        tool::{ManifestSources, Released, Tool, ToolCommand},
        types,
    },
    run::{Chosen, Hooks, NamedObject, Presence, ReleaseScope},
    runtime::served_resources,
    text,
};

#[derive(Default)]
pub struct FoundMembers {
    pub scope: ReleaseScope,
    /// This is set if Helm must be asked again after the command.
    pub helm: Option<Helm>,
    /// This is the standard input that was read.
    pub input: Option<Vec<u8>>,
    pub namespaces: BTreeSet<String>,
    /// The first line adds this.
    pub remark: Option<String>,
}

pub struct MemberFinder<'a> {
    pub args: &'a ReleaseArgs,
    pub command: Option<&'a ToolCommand>,
    pub place: &'a ReleasePlace,
}

impl MemberFinder<'_> {
    pub async fn find(&self) -> Result<FoundMembers, CliError> {
        let released = self.released()?;
        if !self.args.kinds.is_empty() && (released.is_some() || !self.args.members.is_empty()) {
            return Err(ReleaseError::KindsOfNamedMembers.into());
        }
        let reads_manifests = matches!(released, Some(Released::Manifests(_)));
        if self.place.command_has_other_namespace() && !self.command_may_name_namespaces(reads_manifests).await? {
            self.place.check_command_namespace()?;
        }
        let mut found = FoundMembers::default();
        found.namespaces.insert(self.place.namespace.clone());
        match released {
            Some(Released::Manifests(sources)) => self.add_manifests(&sources, &mut found).await?,
            Some(Released::HelmRelease(name)) => self.add_helm_release(name, &mut found).await?,
            None if !self.args.members.is_empty() => self.add_named(&mut found.scope).await?,
            None => found.scope.chosen = self.args.selector.clone().map_or(Chosen::Everything, Chosen::Labels),
        }
        for spelling in &self.args.kinds {
            let served = types::resolve(&self.place.connection, spelling).await?;
            found
                .scope
                .kinds
                .push(MemberKind::new(&served.api_version, &served.kind));
        }
        for (type_, name) in &self.args.exclude {
            let kind = self.kind_to_exclude(type_, &found.scope).await?;
            found.scope.excluded.push((kind, name.into()));
        }
        Ok(found)
    }

    fn released(&self) -> Result<Option<Released>, ReleaseError> {
        let args = self.args;
        if let Some(name) = &args.helm_release {
            return Ok(Some(Released::HelmRelease(name.clone())));
        }
        if !args.filename.is_empty() || args.kustomize.is_some() {
            return Ok(Some(Released::Manifests(ManifestSources {
                paths: args.filename.iter().map(OsString::from).collect(),
                is_recursive: args.recursive,
                kustomization: args.kustomize.clone().map(OsString::from),
                filter: args.selector.clone().unwrap_or_default(),
            })));
        }
        let Some(command) = self.command.filter(|_| !args.names_members()) else {
            return Ok(None);
        };
        let released = command.released()?;
        if let Some(Released::Manifests(sources)) = &released {
            manifests::check_shareable(sources)?;
        }
        Ok(released)
    }

    /// Returns `false` if the command puts objects into the namespace of its context, or if nothing shows that it does
    /// not. Manifests that name the members are checked when they are read.
    async fn command_may_name_namespaces(&self, reads_manifests: bool) -> Result<bool, CliError> {
        let Some(command) = self.command.filter(|command| command.has_manifests()) else {
            return Ok(false);
        };
        if reads_manifests {
            return Ok(true);
        }
        let Ok(Some(Released::Manifests(sources))) = command.released() else {
            return Ok(false);
        };
        let needs_input = sources
            .paths
            .iter()
            .any(|path| manifests::is_standard_input(path.as_ref()));
        if needs_input || manifests::check_shareable(&sources).is_err() {
            return Ok(false);
        }
        let manifests = manifests::read(&sources, &command.program).await?;
        Ok(!self.some_use_home(&manifests.objects).await?)
    }

    /// Returns the command's own program if it is that tool, because `PATH` may have another version or none.
    fn program(&self, tool: Tool, default: &str) -> OsString {
        let own = self.command.filter(|command| command.tool == tool);
        own.map_or(default.into(), |command| command.program.clone())
    }

    async fn add_manifests(&self, sources: &ManifestSources, found: &mut FoundMembers) -> Result<(), CliError> {
        let mut manifests = manifests::read(sources, &self.program(Tool::Kubectl, "kubectl")).await?;
        if manifests.objects.is_empty() {
            let paths = sources.paths.iter().chain(&sources.kustomization);
            let paths: Vec<_> = paths.map(|path| path.to_string_lossy()).collect();
            let matching = match sources.filter.to_string() {
                filter if filter.is_empty() => filter,
                filter => format!(" that matches {filter}"),
            };
            let cause = format!("no object{matching} was found in {}", text::some_of(&paths));
            return Err(ReleaseError::Empty(cause).into());
        }
        if self.command.is_some_and(|command| command.verb() == "delete") {
            manifests
                .objects
                .iter_mut()
                .for_each(|object| object.presence = Presence::MayGo);
        }
        let named: BTreeSet<String> = manifests
            .objects
            .iter()
            .filter_map(|object| object.namespace.clone())
            .collect();
        let home_matters = !named.is_empty() || self.place.command_has_other_namespace();
        if home_matters && self.some_use_home(&manifests.objects).await? {
            self.place.check_command_namespace()?;
        } else if !named.is_empty() {
            found.namespaces.clear();
        }
        found.namespaces.extend(named);
        found.scope.objects = manifests.objects;
        found.input = manifests.input;
        Ok(())
    }

    /// Returns whether an object names no namespace, and is not known to be cluster-scoped.
    async fn some_use_home(&self, objects: &[NamedObject]) -> Result<bool, CliError> {
        let homeless = objects.iter().filter(|object| object.namespace.is_none());
        let types: BTreeSet<_> = homeless.map(|object| (&object.api_version, &object.kind)).collect();
        for (api_version, kind) in types {
            let served = served_resources(&self.place.connection.client().await?, api_version).await;
            if !served
                .iter()
                .flatten()
                .any(|served| served.kind == *kind && !served.namespaced)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn add_helm_release(&self, name: String, found: &mut FoundMembers) -> Result<(), CliError> {
        api::validate_helm_release(&name, "the name of the Helm release").map_err(InputError::from)?;
        let mut helm = Helm::new(self.program(Tool::Helm, "helm"), &name, self.place);
        let scope = &mut found.scope;
        if self.args.command.is_empty() {
            (scope.objects, found.remark) = helm.objects_now().await?;
            if scope.objects.is_empty() {
                let cause = format!("namespace {} has no Helm release {name}", self.place.namespace);
                return Err(ReleaseError::Empty(cause).into());
            }
        } else {
            scope.objects = helm.objects_before().await?;
            scope.chosen = Chosen::HelmManifest(name.clone());
            scope.hooks = Some(Hooks::Any);
            found.helm = Some(helm);
        }
        scope.name = name;
        found
            .namespaces
            .extend(scope.objects.iter().filter_map(|object| object.namespace.clone()));
        Ok(())
    }

    async fn add_named(&self, scope: &mut ReleaseScope) -> Result<(), CliError> {
        let presence = if self.args.command.is_empty() {
            Presence::Required
        } else {
            Presence::MayGo
        };
        for (type_, name) in &self.args.members {
            let served = types::resolve(&self.place.connection, type_).await?;
            scope.objects.push(NamedObject {
                api_version: served.api_version,
                kind: served.kind,
                namespace: None,
                name: name.into(),
                is_generated: false,
                presence,
            });
        }
        Ok(())
    }

    /// The manifests may have a kind that the cluster does not serve yet.
    async fn kind_to_exclude(&self, spelling: &str, scope: &ReleaseScope) -> Result<String, CliError> {
        let name = spelling.split('.').next().unwrap_or_default();
        let is_spelled = |object: &&NamedObject| {
            let reference = Reference {
                kind: Some(object.kind.clone()),
                ..Reference::default()
            };
            name.eq_ignore_ascii_case(&object.kind) || name.eq_ignore_ascii_case(&reference.checked_resource())
        };
        match scope.objects.iter().find(is_spelled) {
            Some(object) => Ok(object.kind.clone()),
            None => match types::resolve(&self.place.connection, spelling).await {
                // The chart may bring the kind.
                Err(CliError::Input(InputError::UnknownType { .. })) if scope.hooks.is_some() => Ok(name.into()),
                served => Ok(served?.kind),
            },
        }
    }
}
