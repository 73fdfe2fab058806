//! `create`: stores a RolloutWatch, and waits until it is armed.

use kube::Resource;
use serde_json::json;

use super::waiter::{Waiter, WatchPlace};
use crate::{
    api::RolloutWatch,
    api_error::ApiError,
    cli::{
        args::{AwaitedStage, WatchArgs},
        connect::Connection,
        display::{Display, title},
        error::{CliError, Exit, InputError},
        kubectl_flags::KubectlFlags,
        output::{print, print_yaml},
        signals::Signals,
        spec, target,
    },
    json::Json,
    run::{HintStyle, Plan},
    runtime::{request, stored_watch::WatchKind},
};

const DEFAULT_TTL: i32 = 86_400;

pub async fn create(connection: &Connection, args: &WatchArgs, dry_run: bool) -> Result<Exit, CliError> {
    let mut watch = spec::describe(connection, args).await?;
    watch.spec.ttl_seconds_after_finished.get_or_insert(DEFAULT_TTL);
    Plan::new(&watch.spec, HintStyle::Fields)?;
    let target = &watch.spec.target;
    let name = fresh_name(
        watch
            .metadata
            .at("name")
            .as_str()
            .or(target.name.as_deref())
            .unwrap_or(target.type_name()),
    );
    let mut metadata = json!({"name": name, "namespace": spec::given_namespace(connection, &watch)?,
                              "labels": watch.metadata.at("labels"), "annotations": watch.metadata.at("annotations")});
    if let Some(fields) = metadata.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let manifest = json!({"apiVersion": RolloutWatch::api_version(&()), "kind": "RolloutWatch", "metadata": metadata, "spec": watch.spec});
    if dry_run {
        return print_yaml(&manifest).map(|()| Exit::Success);
    }

    let client = connection.client().await?;
    let namespace = spec::namespace(connection, &watch).await?;
    let place = WatchPlace {
        client: client.clone(),
        namespace: namespace.clone(),
        context: connection.context().await?.name,
        kubectl: KubectlFlags::of(connection.args()),
    };
    let mut display = Display::beside_stdout();
    let targets_namespace = target::namespace_of(&client, target, &namespace, args).await;
    let title = title(&target.label(), targets_namespace.as_slice(), place.context.as_deref());
    display.introduce(&format!("{title}: creating RolloutWatch {name}"));
    // The labels and annotations go as they were written, so that the apiserver can say what is wrong with them.
    let builder = request::builder(&WatchKind::RolloutWatch.collection(&namespace));
    let post = builder
        .create(&request::write_params(), manifest.to_string().into_bytes())
        .map_err(ApiError::from)?;
    match request::despite_throttling(|| request::open(&client, post.clone())).await {
        Err(ApiError::Status {
            code: 404, resource, ..
        }) if resource != "namespaces" => {
            return Err(InputError::NotInstalled(WatchKind::RolloutWatch).into());
        }
        answer => drop(answer?),
    }
    let waiter = Waiter::new(&place, WatchKind::RolloutWatch, &name, None);
    let mut signals = Signals::listen()?;
    let report = tokio::select! {
        first = signals.next() => return Err(CliError::Interrupted { signal: first.signal.as_raw(), what: name.clone() }),
        awaited = waiter.wait(&mut display, AwaitedStage::Armed) => awaited?.report,
    };
    if report.armed_at.is_none() {
        return Err(CliError::EndedUnarmed {
            watch: name,
            reason: report.reason,
            message: report.message,
        });
    }
    print(name)?;
    Ok(Exit::Success)
}

fn fresh_name(stem: &str) -> String {
    let stem: String = stem
        .chars()
        .take(50)
        .map(|c| {
            if c.is_ascii_alphanumeric() {
                c.to_ascii_lowercase()
            } else {
                '-'
            }
        })
        .collect();
    let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect();
    format!("{}-{suffix}", stem.trim_matches('-'))
        .trim_start_matches('-')
        .into()
}
