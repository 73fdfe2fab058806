//! Runs an exec credential plugin.

use std::{
    io::{IsTerminal, stdin},
    process::Stdio,
};

use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

use super::error::{CredentialError, PluginProblem};
use crate::cli::descendants::Unrelated;

#[derive(Deserialize)]
struct ExecCredential {
    status: Option<ExecCredentialStatus>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExecCredentialStatus {
    pub token: Option<String>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<String>,
    /// This is text, because "never" is often written as a date that a `Timestamp` cannot hold.
    pub expiration_timestamp: Option<String>,
}

pub async fn run(exec: &ExecConfig) -> Result<ExecCredentialStatus, CredentialError> {
    let program = exec.command.as_ref().ok_or(CredentialError::NoPluginCommand)?;
    let status = output(program, exec).await.and_then(|output| parse(&output));
    status.map_err(|problem| CredentialError::Plugin {
        program: program.clone(),
        problem,
    })
}

async fn output(program: &str, exec: &ExecConfig) -> Result<Vec<u8>, PluginProblem> {
    let interactive = is_interactive(exec)?;
    let mut info =
        json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &exec.cluster {
        info["spec"]["cluster"] = json!(cluster);
    }
    let mut command = Command::new(program);
    for variable in exec.env.iter().flatten() {
        if let Some(name) = variable.get("name") {
            command.env(name, variable.get("value").map_or("", String::as_str));
        }
    }
    command
        .args(exec.args.iter().flatten())
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        // Piped input is meant for `-f -` or for the user's command, so a plugin must not consume it.
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true);

    let not_started = |cause| PluginProblem::NotStarted {
        cause,
        install_hint: exec.install_hint.clone().unwrap_or_default(),
    };
    let plugin = command.spawn().map_err(not_started)?;
    let _unrelated = plugin.id().map(Unrelated::mark);
    let output = plugin.wait_with_output().await.map_err(not_started)?;
    if !output.status.success() {
        return Err(PluginProblem::Failed(output.status));
    }
    Ok(output.stdout)
}

fn is_interactive(exec: &ExecConfig) -> Result<bool, PluginProblem> {
    let has_terminal = stdin().is_terminal();
    match exec.interactive_mode {
        Some(ExecInteractiveMode::Never) => Ok(false),
        Some(ExecInteractiveMode::Always) if !has_terminal => Err(PluginProblem::NoTerminal),
        _ => Ok(has_terminal),
    }
}

/// kubectl takes YAML from a plugin, as well as JSON.
fn parse(output: &[u8]) -> Result<ExecCredentialStatus, PluginProblem> {
    let credential: ExecCredential = serde_saphyr::from_slice(output).map_err(|_| PluginProblem::InvalidOutput)?;
    let mut status = credential.status.unwrap_or_default();
    for field in [
        &mut status.token,
        &mut status.client_certificate_data,
        &mut status.client_key_data,
    ] {
        field.take_if(|text| text.is_empty());
    }
    if status.token.is_none() && status.client_certificate_data.is_none() {
        return Err(PluginProblem::NoCredential);
    }
    Ok(status)
}
