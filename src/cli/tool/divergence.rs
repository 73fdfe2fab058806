//! Tells whether the command of `run` goes elsewhere than the run looks. `release` refuses such a command instead.

use std::ffi::OsString;

use super::{
    command::{Tool, ToolCommand},
    destination::Destination,
};
use crate::cli::connect::ContextFacts;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Divergence {
    #[error("the command may go to another cluster than the one that is watched, because of its {0}")]
    OwnServer(String),
    #[error("the command uses context {theirs}, but context {ours} is watched; give both the same context")]
    Context { ours: String, theirs: String },
    #[error("the command goes to {theirs}, but {ours} is watched; give both the same --kubeconfig")]
    Cluster { ours: String, theirs: String },
    #[error("the command uses namespace {theirs}, but namespace {ours} is watched; give both the same -n")]
    Namespace { ours: String, theirs: String },
    #[error(
        "the command uses namespace {theirs} unless its manifests name one, but namespace {ours} is watched; give \
         both the same -n"
    )]
    DefaultNamespace { ours: String, theirs: String },
}

/// The namespace of `watched` is that of the target, so a cluster-scoped target has none. `default_namespace` is
/// that of our own connection.
pub async fn divergences(command: &[OsString], watched: &ContextFacts, default_namespace: &str) -> Vec<Divergence> {
    let Some(command) = ToolCommand::parse(command) else {
        return Vec::new();
    };
    let destination = Destination::of(Some(&command), command.tool == Tool::Helm);
    let mut context = None;
    if destination.connection().can_be_read_again() {
        context = destination.context().await.ok();
    }
    // The command itself reports a kubeconfig that it cannot use, so its flags are then all that is compared.
    let mut context = context.unwrap_or_else(|| ContextFacts {
        name: destination.args.context.clone(),
        namespace: destination.args.namespace.clone(),
        server: watched.server.clone(),
    });
    // With no context, both use the service account of the pod, and so its namespace.
    if watched.name.is_none() && context.name.is_none() {
        context.namespace.get_or_insert_with(|| default_namespace.into());
    }
    compare(watched, &context, &destination, command.has_manifests())
}

fn compare(
    ours: &ContextFacts,
    theirs: &ContextFacts,
    destination: &Destination,
    has_manifests: bool,
) -> Vec<Divergence> {
    let mut found = Vec::new();
    if let Some((cause, server)) = &destination.own_server {
        if ours.server.as_ref() != Some(server) {
            found.push(Divergence::OwnServer(cause.clone()));
        }
    } else if let Some((ours, theirs)) = differing(&ours.name, &theirs.name) {
        found.push(Divergence::Context { ours, theirs });
    } else if theirs.server != ours.server {
        let server = |facts: &ContextFacts| facts.server.clone().unwrap_or_else(|| "the default server".into());
        found.push(Divergence::Cluster {
            ours: server(ours),
            theirs: server(theirs),
        });
    }
    if let Some((ours, theirs)) = differing(&ours.namespace, &theirs.namespace) {
        found.push(if has_manifests && destination.args.namespace.is_none() {
            Divergence::DefaultNamespace { ours, theirs }
        } else {
            Divergence::Namespace { ours, theirs }
        });
    }
    found
}

fn differing(ours: &Option<String>, theirs: &Option<String>) -> Option<(String, String)> {
    ours.clone().zip(theirs.clone()).filter(|(ours, theirs)| ours != theirs)
}
