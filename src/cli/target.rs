//! From TARGET and its flags to a reference.

use clap::Parser;

use super::{Error, args::TargetArgs, connect::Connection, types};
use crate::{
    api::{ConditionTest, Operator, Reference, Requirement, Scope, Selector},
    observe::ApiResource,
};

pub async fn reference(connection: &Connection, args: &TargetArgs) -> Result<Reference, Error> {
    let (type_, name) = split(&args.target)?;
    let selector = args.selector.clone().or(args.all.then(Selector::default)).map(Box::new);
    match (name, &selector) {
        (None, None) => return Err(format!("which {type_}? Write {type_}/NAME, or add -l SELECTOR or --all").into()),
        (Some(_), Some(_)) => return Err("give a name, or else -l or --all, but not both".to_owned().into()),
        _ => {}
    }
    let mut reference =
        Reference { name: name.map(Into::into), selector, ..of_type(&types::resolve(connection, type_).await?) };
    apply_flags(&mut reference, args);
    Ok(reference)
}

/// The reference that one `--requires` describes.
pub async fn required(connection: &Connection, text: &str) -> Result<Reference, Error> {
    #[derive(Parser)]
    #[command(no_binary_name = true, disable_help_flag = true)]
    struct Required {
        #[command(flatten)]
        target: TargetArgs,
        #[arg(short, long)]
        namespace: Option<String>,
    }
    let words = shlex::split(text).ok_or_else(|| format!("--requires {text}: a quote is not closed"))?;
    let Required { target, namespace } = Required::try_parse_from(words).map_err(|error| {
        let error = error.to_string();
        format!("--requires {text}: {}", error.split("Usage:").next().unwrap_or_default().trim_start_matches("error: "))
    })?;
    let reference = reference(connection, &target).await?;
    Ok(Reference { namespace: namespace.filter(|_| reference.checked_scope() == Scope::Namespaced), ..reference })
}

/// Spelled so that the admission policy, which has no discovery, reads it rightly.
fn of_type(found: &ApiResource) -> Reference {
    let mut it =
        Reference { api_version: found.api_version.clone(), kind: Some(found.kind.clone()), ..Reference::default() };
    if it.checked_resource() != found.plural {
        (it.kind, it.resource) = (None, Some(found.plural.clone()));
    }
    if !found.namespaced && it.checked_scope() != Scope::Cluster {
        it.scope = Some(Scope::Cluster);
    }
    it
}

pub fn apply_flags(reference: &mut Reference, args: &TargetArgs) {
    reference.min_count = args.min_count.or(reference.min_count);
    reference.exclude.extend(args.exclude.iter().cloned());
    reference.absent |= args.absent;
    reference.node_selector = args.node_selector.clone().map(Box::new).or(reference.node_selector.take());
    if let Some(condition) = &args.condition {
        let (type_, status) = condition.split_once('=').unwrap_or((condition, "True"));
        reference.condition = Some(Box::new(ConditionTest { type_: type_.into(), status: status.into() }));
    }
    if args.in_progress.is_some() || args.failed.is_some() || args.current.is_some() {
        let expressions = reference.expressions.get_or_insert_default();
        expressions.in_progress = args.in_progress.clone().or(expressions.in_progress.take());
        expressions.failed = args.failed.clone().or(expressions.failed.take());
        expressions.current = args.current.clone().or(expressions.current.take());
    }
}

/// The type, and the name if there is one.
fn split(words: &[String]) -> Result<(&str, Option<&str>), String> {
    let (type_, name) = match words {
        [] => return Err("name a TARGET such as deploy/web, or a file with -f".into()),
        [one] => one.split_once('/').map_or((&**one, None), |(type_, name)| (type_, Some(name))),
        [type_, name] if !type_.contains('/') && !name.contains('/') => (&**type_, Some(&**name)),
        _ => return Err(format!("{} is more than one TARGET; use -l for several, or --requires", words.join(" "))),
    };
    if type_.is_empty() || type_.contains(',') || name.is_some_and(|name| name.is_empty() || name.contains('/')) {
        return Err(format!("{:?} is no TARGET; write one TYPE/NAME, such as deploy/web", words.join(" ")));
    }
    Ok((type_, name))
}

/// Reads the spelling of `kubectl -l`. Keys and values are checked later, with the rest of the spec.
pub fn selector(text: &str) -> Result<Selector, String> {
    if text.trim().is_empty() {
        return Err("an empty selector would match everything; if you mean that, use --all".into());
    }
    let mut in_brackets = false;
    let terms = text.split(|c| {
        in_brackets = c == '(' || (in_brackets && c != ')');
        c == ',' && !in_brackets
    });
    let mut selector = Selector::default();
    for term in terms {
        match requirement(term.trim())
            .ok_or_else(|| format!("{term:?} is not like key=value, key!=value, key in (a,b), key or !key"))?
        {
            Requirement { key, operator: Operator::In, mut values }
                if values.len() == 1 && !selector.match_labels.contains_key(&key) =>
            {
                selector.match_labels.insert(key, values.remove(0));
            }
            other => selector.match_expressions.push(other),
        }
    }
    Ok(selector)
}

fn requirement(term: &str) -> Option<Requirement> {
    let (key, operator, values) = if let Some((head, list)) = term.split_once('(') {
        let (key, word) = head.trim_end().rsplit_once(' ')?;
        let operator = [("in", Operator::In), ("notin", Operator::NotIn)].into_iter().find(|it| it.0 == word)?.1;
        (key, operator, list.strip_suffix(')')?.split(',').collect())
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, Operator::NotIn, vec![value])
    } else if let Some((key, value)) = term.split_once("==").or(term.split_once('=')) {
        (key, Operator::In, vec![value])
    } else {
        term.strip_prefix('!')
            .map_or((term, Operator::Exists, Vec::new()), |key| (key, Operator::DoesNotExist, Vec::new()))
    };
    let key = Some(key.trim()).filter(|key| !key.is_empty() && !key.contains(' '))?;
    Some(Requirement {
        key: key.into(),
        operator,
        values: values.into_iter().map(|value| value.trim().into()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_selectors_as_kubectl_does() {
        for (given, expected) in [
            ("app=web", "app=web"),
            (" a == 1 , b!=2,c, !d", "a=1,b notin (2),c,!d"),
            ("env in (x, y),tier notin(z)", "env in (x,y),tier notin (z)"),
            ("a=1,a=2", "a=1,a in (2)"),
            ("role=", "role="),
        ] {
            assert_eq!(selector(given).unwrap().to_string(), expected);
        }
        for bad in ["", "a,,b", "=1", "a in (1", "a within (1)", "a b"] {
            assert!(selector(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn no_text_breaks_the_readers_or_escapes_from_a_selector() {
        let texts = proptest::prop_oneof!["([a-c]{1,2}|[,=!()/. é%&]| in | notin ){0,8}", ".*"];
        crate::rules::testing::seeded(3000, texts, |text| {
            let words: Vec<String> = text.split(' ').map(Into::into).collect();
            if let Ok((type_, name)) = split(&words) {
                assert!(!type_.is_empty() && name.is_none_or(|name| !name.is_empty() && !name.contains('/')));
            }
            if let Some(read) = selector(&text).ok().filter(|it| crate::api::validate_selector(it, "").is_ok()) {
                assert_eq!(selector(&read.to_string()), Ok(read));
            }
        });
    }

    #[test]
    fn splits_targets() {
        let split =
            |text: &str| split(&text.split(' ').map(Into::into).collect::<Vec<_>>()).map(|it| format!("{it:?}"));
        assert_eq!(split("sts/db"), split("sts db"));
        assert_eq!(split("deploy.apps").unwrap(), r#"("deploy.apps", None)"#);
        for bad in ["sts/", "/db", "a/b/c", "sts/a sts/b", "sts,deploy"] {
            assert!(split(bad).is_err(), "{bad}");
        }
    }
}
