//! An end-to-end test of an OpenShift change: a new audit profile must roll the kube-apiserver out, and leave it well.
//!
//! ```sh
//! cargo run --example cluster_operator_change
//! ```
//!
//! This changes the cluster of your current kubeconfig context, so run it only on a test cluster.

use std::{error::Error, time::Duration};

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
};
use rolloutwatch::{Rollout, Target};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    a_new_audit_profile_rolls_out(Client::try_default().await?).await
}

/// In a test suite, this would be a `#[tokio::test]`.
pub async fn a_new_audit_profile_rolls_out(client: Client) -> Result<(), Box<dyn Error + Send + Sync>> {
    // Arming waits until the operator is stable, and records how it is. From here on, nothing is missed.
    let operator = Target::named_kind("config.openshift.io/v1", "ClusterOperator", "kube-apiserver");
    let mut rollout = Rollout::of(client.clone(), operator)
        .start_timeout(Duration::from_secs(5 * 60))
        .timeout(Duration::from_secs(45 * 60))
        .arm()
        .await?;

    switch_audit_profile(client).await?;

    // If the operator never reacts, this fails with NeverStarted. The old, healthy state cannot pass for a success.
    println!("{}", rollout.started().await?);
    // Operators drop Progressing between two steps, so the operator must stay stable for 30s.
    println!("{}", rollout.done().await?);
    Ok(())
}

async fn switch_audit_profile(client: Client) -> Result<(), kube::Error> {
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("config.openshift.io", "v1", "APIServer"));
    let configs: Api<DynamicObject> = Api::all_with(client, &kind);
    let config = configs.get("cluster").await?;
    let profile = match config.data["spec"]["audit"]["profile"].as_str() {
        Some("WriteRequestBodies") => "Default",
        _ => "WriteRequestBodies",
    };
    let patch = Patch::Merge(json!({"spec": {"audit": {"profile": profile}}}));
    configs.patch("cluster", &PatchParams::default(), &patch).await?;
    Ok(())
}
