//! Finds the cluster and the namespace of a release, and makes sure that the command goes to the same ones.

use crate::cli::{
    args::{ClusterArgs, ReleaseArgs},
    connect::Connection,
    error::CliError,
    release_error::ReleaseError,
    tool::{Destination, Tool, ToolCommand},
};

pub struct ReleasePlace {
    pub connection: Connection,
    pub namespace: String,
    /// A pod's own service account has no context.
    pub context: Option<String>,
    /// This is set if the command names no namespace, and its context has another one than our `-n`.
    command_namespace: Option<String>,
}

impl ReleasePlace {
    pub async fn find(ours: ClusterArgs, args: &ReleaseArgs, command: Option<&ToolCommand>) -> Result<Self, CliError> {
        let uses_helm = command.map_or(args.helm_release.is_some(), |command| command.tool == Tool::Helm);
        let destination = Destination::of(command, uses_helm);
        let Destination {
            args: theirs,
            own_server,
        } = &destination;
        let vouches_for_cluster = args.names_members() && (ours.context.is_some() || ours.kubeconfig.is_some());
        if let Some((cause, _)) = own_server.clone().filter(|_| !vouches_for_cluster) {
            return Err(ReleaseError::OwnServer(cause).into());
        }

        let merged = ClusterArgs {
            namespace: agreed("-n", ours.namespace, &theirs.namespace)?,
            context: agreed("--context", ours.context, &theirs.context)?,
            kubeconfig: ours
                .kubeconfig
                .filter(|path| !path.is_empty())
                .or(theirs.kubeconfig.clone()),
            ..ours
        };
        let has_own_context = merged.context != theirs.context;
        let connection = Connection::new(merged, args.timeout.as_ref());
        let context = connection.context().await?;
        let mut command_namespace = None;
        if command.is_some() && own_server.is_none() {
            let their_context = destination.context().await?;
            if their_context.server != context.server {
                return Err(match (has_own_context, context.name, their_context.name) {
                    (true, Some(ours), Some(theirs)) if ours != theirs => ReleaseError::NotPassedOn {
                        flag: "--context",
                        ours,
                        theirs,
                    },
                    _ => ReleaseError::OtherCluster {
                        ours: context.server.unwrap_or_else(|| "no server".into()),
                        theirs: their_context.server.unwrap_or_else(|| "no server".into()),
                    },
                }
                .into());
            }
            command_namespace = their_context.namespace;
        }
        let namespace = match (connection.given_namespace(), &command_namespace) {
            (Some(given), _) => given.into(),
            (None, Some(of_command)) => of_command.clone(),
            (None, None) => connection.namespace().await?,
        };
        Ok(Self {
            command_namespace: command_namespace.filter(|theirs| *theirs != namespace),
            connection,
            namespace,
            context: context.name,
        })
    }

    pub fn command_has_other_namespace(&self) -> bool {
        self.command_namespace.is_some()
    }

    /// Refuses a command that puts objects into its context's namespace, if we would look for them in another.
    pub fn check_command_namespace(&self) -> Result<(), ReleaseError> {
        match &self.command_namespace {
            None => Ok(()),
            Some(theirs) => Err(ReleaseError::NotPassedOn {
                flag: "-n",
                ours: self.namespace.clone(),
                theirs: theirs.clone(),
            }),
        }
    }
}

fn agreed(flag: &'static str, ours: Option<String>, theirs: &Option<String>) -> Result<Option<String>, ReleaseError> {
    match (ours.filter(|value| !value.is_empty()), theirs.clone()) {
        (Some(ours), Some(theirs)) if ours != theirs => Err(ReleaseError::Conflict { flag, ours, theirs }),
        (ours, theirs) => Ok(ours.or(theirs)),
    }
}
