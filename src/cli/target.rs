//! From TARGET and its flags to a reference.

use clap::Parser;
use kube::Client;

use super::{
    args::{TargetArgs, WatchArgs},
    connect::Connection,
    details::briefly,
    error::{CliError, InputError},
    types,
};
use crate::{
    api::{ConditionTest, Reference, Scope, Selector},
    cache::ServedResource,
    runtime::served_resources,
};

pub async fn reference(connection: &Connection, args: &TargetArgs) -> Result<Reference, CliError> {
    let (type_, name) = split(&args.target)?;
    let selector = args.selector.clone().or(args.all.then(Selector::default)).map(Box::new);
    match (name, &selector) {
        (None, None) => return Err(InputError::NoName { type_: type_.into() }.into()),
        (Some(_), Some(_)) => return Err(InputError::NameAndSelector.into()),
        _ => {}
    }
    let mut reference = Reference {
        name: name.map(Into::into),
        selector,
        ..of_type(&types::resolve(connection, type_).await?)
    };
    apply_flags(&mut reference, args);
    Ok(reference)
}

/// The reference that one `--requires` describes.
pub async fn required(connection: &Connection, text: &str) -> Result<Reference, CliError> {
    #[derive(Parser)]
    #[command(no_binary_name = true, disable_help_flag = true)]
    struct Required {
        #[command(flatten)]
        target: TargetArgs,
        #[arg(short, long)]
        namespace: Option<String>,
    }
    let words = shlex::split(text).ok_or_else(|| InputError::UnclosedQuote { text: text.into() })?;
    let Required { target, namespace } = Required::try_parse_from(words).map_err(|error| {
        let error = error.to_string();
        let cause = error
            .split("Usage:")
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        InputError::Requires {
            text: text.into(),
            cause: cause.into(),
        }
    })?;
    let mut reference = reference(connection, &target).await?;
    if reference.checked_scope() == Scope::Namespaced {
        reference.namespace = namespace;
    }
    Ok(reference)
}

/// Returns the namespace in which the target is looked for, unless it is cluster-scoped.
pub async fn namespace_of(client: &Client, target: &Reference, home: &str, args: &WatchArgs) -> Option<String> {
    let mut is_namespaced = target.checked_scope() == Scope::Namespaced;
    // A manifest may leave the scope to the cluster. If that does not answer, the run will say so.
    if is_namespaced && args.filename.is_some() && target.scope.is_none() && !types::is_built_in(target) {
        let served = briefly(async { served_resources(client, &target.api_version).await.ok() }).await;
        let is_target = |name: &str| name.eq_ignore_ascii_case(target.type_name());
        let own = served
            .iter()
            .find(|served| is_target(&served.kind) || is_target(&served.plural));
        is_namespaced = own.is_none_or(|served| served.namespaced);
    }
    is_namespaced.then(|| target.namespace.as_deref().unwrap_or(home).into())
}

/// The reference is spelled so that the admission policy, which has no discovery, reads it rightly.
fn of_type(found: &ServedResource) -> Reference {
    let mut reference = Reference {
        api_version: found.api_version.clone(),
        kind: Some(found.kind.clone()),
        ..Reference::default()
    };
    if reference.checked_resource() != found.plural {
        reference.kind = None;
        reference.resource = Some(found.plural.clone());
    }
    if !found.namespaced && reference.checked_scope() != Scope::Cluster {
        reference.scope = Some(Scope::Cluster);
    }
    reference
}

pub fn apply_flags(reference: &mut Reference, args: &TargetArgs) {
    reference.min_count = args.min_count.or(reference.min_count);
    reference.exclude.extend(args.exclude.iter().cloned());
    reference.absent |= args.absent;
    reference.node_selector = args
        .node_selector
        .clone()
        .map(Box::new)
        .or(reference.node_selector.take());
    if let Some(condition) = &args.condition {
        let (type_, status) = condition.split_once('=').unwrap_or((condition, "True"));
        reference.condition = Some(Box::new(ConditionTest {
            type_: type_.into(),
            status: status.into(),
        }));
    }
    if args.in_progress.is_some() || args.failed.is_some() || args.current.is_some() {
        let expressions = reference.expressions.get_or_insert_default();
        expressions.in_progress = args.in_progress.clone().or(expressions.in_progress.take());
        expressions.failed = args.failed.clone().or(expressions.failed.take());
        expressions.current = args.current.clone().or(expressions.current.take());
    }
}

/// The type, and the name if there is one.
pub fn split(words: &[String]) -> Result<(&str, Option<&str>), InputError> {
    let (type_, name) = match words {
        [] => return Err(InputError::NoTarget),
        [one] => one
            .split_once('/')
            .map_or((&**one, None), |(type_, name)| (type_, Some(name))),
        [type_, name] if !type_.contains('/') && !name.contains('/') => (&**type_, Some(&**name)),
        _ => return Err(InputError::SeveralTargets(words.join(" "))),
    };
    if type_.is_empty() || type_.contains(',') || name.is_some_and(|name| name.is_empty() || name.contains('/')) {
        return Err(InputError::MalformedTarget(words.join(" ")));
    }
    Ok((type_, name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::selector;

    #[test]
    fn no_text_breaks_the_readers_or_escapes_from_a_selector() {
        let texts = proptest::prop_oneof!["([a-c]{1,2}|[,=!()/. é%&]| in | notin ){0,8}", ".*"];
        crate::rules::testing::seeded(3000, texts, |text| {
            let words: Vec<String> = text.split(' ').map(Into::into).collect();
            if let Ok((type_, name)) = split(&words) {
                assert!(!type_.is_empty() && name.is_none_or(|name| !name.is_empty() && !name.contains('/')));
            }
            if let Some(read) = selector::parse(&text)
                .ok()
                .filter(|read| crate::api::validate_selector(read, "").is_ok())
            {
                assert_eq!(selector::parse(&read.to_string()), Ok(read));
            }
        });
    }

    #[test]
    fn splits_targets() {
        let split =
            |text: &str| split(&text.split(' ').map(Into::into).collect::<Vec<_>>()).map(|parts| format!("{parts:?}"));
        assert_eq!(split("sts/db"), split("sts db"));
        assert_eq!(split("deploy.apps").unwrap(), r#"("deploy.apps", None)"#);
        for bad in ["sts/", "/db", "a/b/c", "sts/a sts/b", "sts,deploy"] {
            assert!(split(bad).is_err(), "{bad}");
        }
    }
}
