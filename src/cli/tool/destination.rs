//! Where a command's own flags and Helm's variables send it.

use super::command::ToolCommand;
use crate::cli::{
    args::ClusterArgs,
    connect::{Connection, ContextFacts},
    error::CliError,
};

pub struct Destination {
    pub args: ClusterArgs,
    /// This names the flag or the variable that sends the command to another server than its context's, with its value.
    pub own_server: Option<(String, String)>,
}

impl Destination {
    /// Without a command, Helm may still be asked for a release.
    pub fn of(command: Option<&ToolCommand>, uses_helm: bool) -> Self {
        let of_helm = |name: &str| std::env::var(name).ok().filter(|value| uses_helm && !value.is_empty());
        let flag = |name: &str| command.and_then(|command| command.value(name)).map(String::from);
        let helms_server = of_helm("HELM_KUBEAPISERVER").map(|server| ("HELM_KUBEAPISERVER".into(), server));
        Self {
            args: ClusterArgs {
                namespace: flag("namespace").or(of_helm("HELM_NAMESPACE")),
                context: flag("context").or(flag("kube-context")).or(of_helm("HELM_KUBECONTEXT")),
                kubeconfig: flag("kubeconfig").map(Into::into),
                ..ClusterArgs::default()
            },
            own_server: command.and_then(ToolCommand::own_server).or(helms_server),
        }
    }

    /// Returns the command's context, with the namespace that the command uses.
    pub async fn context(&self) -> Result<ContextFacts, CliError> {
        let mut context = self.connection().context().await?;
        context.namespace = self.args.namespace.clone().or(context.namespace);
        Ok(context)
    }

    pub fn connection(&self) -> Connection {
        Connection::new(self.args.clone(), None)
    }
}
