//! The watch that the flags, and perhaps a manifest, describe.

use super::{
    Error,
    args::{RunArgs, WatchArgs},
    connect::Connection,
    manifest::{self, Manifest},
    target,
};
use crate::{api::RolloutWatchSpec, json::Json};

pub async fn describe(connection: &Connection, args: &WatchArgs) -> Result<Manifest, Error> {
    let mut watch = match &args.filename {
        Some(path) => {
            let mut watch = manifest::read(path).map_err(|error| error.to_string())?;
            target::apply_flags(&mut watch.spec.target, &args.target);
            watch
        }
        None => {
            let spec = RolloutWatchSpec::new(target::reference(connection, &args.target).await?);
            Manifest { metadata: serde_json::Value::Null, spec }
        }
    };
    for required in &args.requires {
        watch.spec.requires.push(target::required(connection, required).await?);
    }
    apply_flags(&mut watch.spec, &args.run);
    Ok(watch)
}

/// The namespace that `-n` or the manifest gives.
pub fn given_namespace<'a>(connection: &'a Connection, watch: &'a Manifest) -> Result<Option<&'a str>, String> {
    match (connection.given_namespace(), Some(watch.metadata.text("namespace")).filter(|it| !it.is_empty())) {
        (Some(flag), Some(own)) if flag != own => Err(format!("the manifest's namespace is {own}, but -n says {flag}")),
        (flag, own) => Ok(flag.or(own)),
    }
}

pub async fn namespace(connection: &Connection, watch: &Manifest) -> Result<String, Error> {
    match given_namespace(connection, watch)? {
        Some(given) => Ok(given.into()),
        None => connection.namespace().await,
    }
}

fn apply_flags(spec: &mut RolloutWatchSpec, args: &RunArgs) {
    fn set<T: Clone>(field: &mut T, flag: &Option<T>) {
        flag.iter().for_each(|value| field.clone_from(value));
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
