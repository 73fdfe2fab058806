//! `check`: one verdict for each object, now.

use std::path::Path;

use console::{measure_text_width, style};

use super::{
    args::{CheckArgs, Output, TargetArgs},
    blocking::{read_rules, unblocked},
    connect::Connection,
    details, documents,
    ending::{CheckedObject, Transcript},
    error::{CliError, InputError},
    output::{print, print_json},
    signals::Signals,
    target,
};
use crate::{
    api::{self, Baseline, Reference, RolloutWatchSpec},
    engine::{AssessedReference, StreamScope},
    json::Json,
    library::{FIRST_CONTACT_TIMEOUT, Judgement, Rules, assess_json},
    rules::Verdict,
    run::{InvalidSpec, PlannedReference},
    runtime, text,
    tracker::Role,
};

pub async fn run(
    connection: &Connection,
    args: &CheckArgs,
    signals: &mut Signals,
    transcript: &mut Transcript,
) -> Result<(), CliError> {
    transcript.objects = signals.unless_interrupted(judge(connection, args, transcript)).await?;
    // These lines are the command's result, as those of `kubectl get` are, so losing them is an error.
    match args.output.output {
        _ if args.output.quiet => Ok(()),
        Output::Json => transcript.objects.iter().try_for_each(print_json),
        Output::Text => table(&transcript.objects, args.all_namespaces)
            .iter()
            .try_for_each(print),
    }
}

async fn judge(
    connection: &Connection,
    args: &CheckArgs,
    transcript: &mut Transcript,
) -> Result<Vec<CheckedObject>, CliError> {
    let rules = read_rules(&args.rules.rules).await?;
    match args.filename.clone() {
        Some(_) if args.all_namespaces => Err(InputError::FileInAllNamespaces.into()),
        Some(file) => {
            let target = args.target.clone();
            unblocked(move || in_file(&file, &target, &rules)).await
        }
        None => {
            transcript.locate(connection).await;
            if args.all_namespaces {
                transcript.namespace = None;
            }
            live(connection, args, &rules).await
        }
    }
}

fn table(objects: &[CheckedObject], with_namespace: bool) -> Vec<String> {
    let names = objects.iter().map(|object| measure_text_width(&object.kind_and_name()));
    let name_width = names.max().unwrap_or(0).min(61);
    let namespaces = objects.iter().filter_map(|object| object.namespace.as_ref());
    let namespace_width = namespaces.map(String::len).max().filter(|_| with_namespace);
    let line = |object: &CheckedObject| {
        let verdict = match object.verdict {
            Verdict::Stable => style(object.verdict).green(),
            Verdict::Failing | Verdict::Failed => style(object.verdict).red(),
            Verdict::Progressing | Verdict::Unknown => style(object.verdict).yellow(),
        };
        let namespace = match namespace_width {
            Some(width) => format!("{:width$}  ", object.namespace.as_deref().unwrap_or("-")),
            None => String::new(),
        };
        // The rule is worth naming only where another might have judged.
        let rule = match object.rule.as_str() {
            "" | "built-in" | "own-test" => String::new(),
            rule => format!("  [{rule}]"),
        };
        format!(
            "{verdict:11}  {namespace}{:name_width$}  {}{rule}",
            object.kind_and_name(),
            object.message
        )
    };
    objects.iter().map(line).collect()
}

fn checked([kind, namespace, name]: [&str; 3], verdict: Verdict, message: &str) -> CheckedObject {
    CheckedObject {
        kind: text::sanitize(kind, 63),
        namespace: (!namespace.is_empty()).then(|| text::sanitize(namespace, 63)),
        name: text::sanitize(name, 253),
        verdict,
        message: text::sanitize(message, 1000),
        rule: String::new(),
    }
}

fn judged(object: [&str; 3], judgement: Judgement, note: &str) -> CheckedObject {
    CheckedObject {
        rule: judgement.rule,
        ..checked(object, judgement.verdict, &(judgement.message + note))
    }
}

fn plan(target: Reference) -> Result<PlannedReference, InvalidSpec> {
    let spec = RolloutWatchSpec {
        baseline: Baseline::None,
        ..RolloutWatchSpec::new(target)
    };
    api::validate(&spec)?;
    PlannedReference::new(Role::Target, &spec.target, None)
}

fn in_file(file: &Path, args: &TargetArgs, rules: &Rules) -> Result<Vec<CheckedObject>, CliError> {
    if args.absent || args.min_count.is_some() || args.node_selector.is_some() || !args.exclude.is_empty() {
        return Err(InputError::LiveFlagsWithFile.into());
    }
    // The flags are checked as those of a reference, for which any name will do.
    let mut any = Reference {
        api_version: "v1".into(),
        kind: Some("Any".into()),
        name: Some("any".into()),
        ..Reference::default()
    };
    target::apply_flags(&mut any, args);
    let criteria = plan(any)?.criteria;
    let mut lines = Vec::new();
    documents::read(file, |json| {
        let [kind, namespace, name] =
            ["kind", "metadata.namespace", "metadata.name"].map(|path| json.text(path).to_owned());
        lines.push(judged(
            [&kind, &namespace, &name],
            assess_json(json, &criteria, rules),
            "",
        ));
    })?;
    Ok(lines)
}

async fn live(connection: &Connection, args: &CheckArgs, rules: &Rules) -> Result<Vec<CheckedObject>, CliError> {
    let mut target_args = args.target.clone();
    let mut options = rules.engine_options();
    if args.all_namespaces {
        if let (type_, Some(name)) = target::split(&target_args.target)? {
            return Err(InputError::NameInAllNamespaces(format!("{type_}/{name}")).into());
        }
        // As with `kubectl get -A`, a type alone stands for all its objects.
        target_args.all = true;
        options.scope = StreamScope::RunInAllNamespaces;
    }
    let planned = plan(target::reference(connection, &target_args).await?)?;
    let client = connection.client().await?;
    let mut home = String::new();
    if !args.all_namespaces {
        home = connection.namespace().await?;
    }
    let assessed = runtime::assess_once(client.clone(), &home, &planned, options, FIRST_CONTACT_TIMEOUT).await?;

    let target = &planned.reference;
    let mut lines: Vec<CheckedObject> = assessed.iter().flat_map(|part| members(part, target)).collect();
    let (kind, namespace) = assessed
        .first()
        .map_or(("", ""), |first| (&first.kind, &first.namespace));
    let name = target
        .name
        .clone()
        .or(target.selector.as_ref().map(ToString::to_string))
        .unwrap_or_default();
    let about_all = |verdict, message: &str| checked([kind, namespace, &name], verdict, message);
    let count = lines.len();
    if target.absent && count == 0 {
        return Ok(vec![about_all(Verdict::Stable, "absent")]);
    }
    let needed = target.min_count.unwrap_or(1);
    if target.name.is_some() && count == 0 {
        let suggestion = details::nearest_name(&client, &home, target).await;
        lines.push(about_all(Verdict::Unknown, &format!("it does not exist{suggestion}")));
    } else if (count as i32) < needed {
        let found = text::counted(count as i64, "object");
        let place = if namespace.is_empty() {
            String::new()
        } else {
            format!(" in namespace {namespace}")
        };
        lines.push(about_all(
            Verdict::Unknown,
            &format!("it matches {found}{place}, but needs {needed}"),
        ));
    }
    for finding in assessed.iter().flat_map(|part| &part.findings) {
        let stray = &finding.blocker;
        lines.push(checked(
            [&stray.kind, &stray.namespace, &stray.name],
            Verdict::Progressing,
            &stray.message,
        ));
    }
    Ok(lines)
}

fn members(assessed: &AssessedReference, target: &Reference) -> Vec<CheckedObject> {
    let mut lines = Vec::new();
    for member in &assessed.members {
        let object = [&*assessed.kind, &assessed.namespace, &member.name];
        lines.push(if target.absent {
            checked(object, Verdict::Progressing, "it still exists")
        } else {
            judged(
                object,
                Judgement::of(&assessed.kind, member, assessed.rule.clone()),
                &assessed.note,
            )
        });
    }
    lines
}
