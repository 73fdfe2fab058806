//! The watch that the flags, and perhaps a manifest, describe.

use super::{
    args::{RunArgs, WatchArgs},
    blocking::unblocked,
    connect::Connection,
    error::{CliError, InputError},
    manifest::{self, Manifest},
    target,
};
use crate::{api::RolloutWatchSpec, json::Json};

pub async fn describe(connection: &Connection, args: &WatchArgs) -> Result<Manifest, CliError> {
    let mut watch = match &args.filename {
        Some(path) => {
            let path = path.clone();
            let mut watch = unblocked(move || manifest::read(&path)).await?;
            target::apply_flags(&mut watch.spec.target, &args.target);
            watch
        }
        None => {
            let spec = RolloutWatchSpec::new(target::reference(connection, &args.target).await?);
            Manifest {
                metadata: serde_json::Value::Null,
                spec,
            }
        }
    };
    for required in &args.requires {
        watch.spec.requires.push(target::required(connection, required).await?);
    }
    apply_flags(&mut watch.spec, &args.run);
    Ok(watch)
}

/// The namespace that `-n` or the manifest gives.
pub fn given_namespace<'a>(connection: &'a Connection, watch: &'a Manifest) -> Result<Option<&'a str>, InputError> {
    match (
        connection.given_namespace(),
        Some(watch.metadata.text("namespace")).filter(|namespace| !namespace.is_empty()),
    ) {
        (Some(flag), Some(own)) if flag != own => Err(InputError::NamespaceConflict {
            manifest: own.into(),
            flag: flag.into(),
        }),
        (flag, own) => Ok(flag.or(own)),
    }
}

pub async fn namespace(connection: &Connection, watch: &Manifest) -> Result<String, CliError> {
    match given_namespace(connection, watch)? {
        Some(given) => Ok(given.into()),
        None => connection.namespace().await,
    }
}

fn apply_flags(spec: &mut RolloutWatchSpec, args: &RunArgs) {
    fn set<T: Clone>(field: &mut T, flag: &Option<T>) {
        if let Some(value) = flag {
            field.clone_from(value);
        }
    }
    fn give<T: Clone>(field: &mut Option<T>, flag: &Option<T>) {
        *field = flag.clone().or(field.take());
    }
    set(&mut spec.baseline, &args.baseline);
    set(&mut spec.timeout, &args.timeout);
    set(&mut spec.failure_grace_period, &args.failure_grace_period);
    set(&mut spec.if_unchanged, &args.if_unchanged);
    set(&mut spec.if_superseded, &args.if_superseded);
    set(&mut spec.if_unverified, &args.if_unverified);
    give(&mut spec.start_timeout, &args.start_timeout);
    give(&mut spec.stable_for, &args.stable_for);
    give(&mut spec.run_id, &args.run_id);
    give(&mut spec.ttl_seconds_after_finished, &args.ttl_seconds_after_finished);

    let mut expect = spec.expect.clone().unwrap_or_default();
    give(&mut expect.image, &args.expect_image);
    give(&mut expect.generation, &args.expect_generation);
    give(&mut expect.expression, &args.expect_expression);
    expect.annotations.extend(args.expect_annotation.iter().cloned());
    if expect != Box::default() {
        spec.expect = Some(expect);
    }
}
