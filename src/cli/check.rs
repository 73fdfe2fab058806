//! `check`: one verdict for each object, now.

use std::path::Path;

use console::style;
use serde::Serialize;

use super::{
    args::{Output, TargetArgs},
    connect::Connection,
    details, documents,
    error::{CliError, Exit, InputError},
    output::{print, print_json},
    target,
};
use crate::{
    api::{self, Baseline, Reference, RolloutWatchSpec},
    json::Json,
    library::{FIRST_CONTACT_TIMEOUT, Judgement, Rules, assess_json},
    rules::Verdict,
    run::{InvalidSpec, PlannedReference},
    runtime, text,
    tracker::Role,
};

#[derive(Serialize)]
struct Line {
    kind: String,
    name: String,
    verdict: Verdict,
    message: String,
    /// This is empty on a line that is about no object's state.
    #[serde(skip_serializing_if = "String::is_empty")]
    rule: String,
}

impl Line {
    fn new(kind: &str, name: &str, verdict: Verdict, message: &str) -> Self {
        Self {
            kind: text::sanitize(kind, 63),
            name: text::sanitize(name, 253),
            verdict,
            message: text::sanitize(message, 1000),
            rule: String::new(),
        }
    }

    fn of(kind: &str, name: &str, judgement: Judgement, note: &str) -> Self {
        Self {
            rule: judgement.rule,
            ..Self::new(kind, name, judgement.verdict, &(judgement.message + note))
        }
    }

    /// The rule is worth naming only where another might have judged.
    fn rule_remark(&self) -> String {
        match self.rule.as_str() {
            "" | "built-in" | "own-test" => String::new(),
            rule => format!("  [{rule}]"),
        }
    }
}

pub async fn run(
    connection: &Connection,
    args: &TargetArgs,
    file: Option<&Path>,
    rules: &Rules,
    output: Output,
) -> Result<Exit, CliError> {
    let lines = match file {
        Some(file) => in_file(file, args, rules)?,
        None => live(connection, args, rules).await?,
    };
    let width = lines
        .iter()
        .map(|line| line.kind.len() + line.name.len())
        .max()
        .unwrap_or(0)
        .min(60)
        + 1;
    for line in &lines {
        let verdict = match line.verdict {
            Verdict::Stable => style(line.verdict).green(),
            Verdict::Failing | Verdict::Failed => style(line.verdict).red(),
            Verdict::Progressing | Verdict::Unknown => style(line.verdict).yellow(),
        };
        match output {
            Output::Json => print_json(line)?,
            Output::Text => print(format!(
                "{verdict:11}  {:width$}  {}{}",
                format!("{}/{}", line.kind, line.name),
                line.message,
                line.rule_remark()
            ))?,
        }
    }
    Ok(if lines.iter().all(|line| line.verdict == Verdict::Stable) {
        Exit::Success
    } else {
        Exit::Failure
    })
}

fn plan(target: Reference) -> Result<PlannedReference, InvalidSpec> {
    let spec = RolloutWatchSpec {
        baseline: Baseline::None,
        ..RolloutWatchSpec::new(target)
    };
    api::validate(&spec)?;
    PlannedReference::new(Role::Target, &spec.target, None)
}

fn in_file(file: &Path, args: &TargetArgs, rules: &Rules) -> Result<Vec<Line>, CliError> {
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
        let [kind, name] = ["kind", "metadata.name"].map(|path| json.text(path).to_owned());
        lines.push(Line::of(&kind, &name, assess_json(json, &criteria, rules), ""));
    })?;
    Ok(lines)
}

async fn live(connection: &Connection, args: &TargetArgs, rules: &Rules) -> Result<Vec<Line>, CliError> {
    let planned = plan(target::reference(connection, args).await?)?;
    let client = connection.client().await?;
    let namespace = connection.namespace().await?;
    let options = rules.engine_options();
    let assessed = runtime::assess_once(client.clone(), &namespace, &planned, options, FIRST_CONTACT_TIMEOUT).await?;

    let target = &planned.reference;
    let name = target
        .name
        .clone()
        .or(target.selector.as_ref().map(ToString::to_string))
        .unwrap_or_default();
    let line = |name: &str, verdict, message: &str| Line::new(&assessed.kind, name, verdict, message);
    if target.absent && assessed.members.is_empty() {
        return Ok(vec![line(&name, Verdict::Stable, "absent")]);
    }
    let mut lines = Vec::new();
    for member in &assessed.members {
        lines.push(if target.absent {
            line(&member.name, Verdict::Progressing, "it still exists")
        } else {
            let judgement = Judgement::of(&assessed.kind, member, assessed.rule.clone());
            Line::of(&assessed.kind, &member.name, judgement, &assessed.note)
        });
    }
    let count = lines.len();
    let needed = target.min_count.unwrap_or(1);
    if target.name.is_some() && count == 0 {
        let suggestion = details::nearest_name(&client, &namespace, target).await;
        lines.push(line(&name, Verdict::Unknown, &format!("it does not exist{suggestion}")));
    } else if (count as i32) < needed {
        lines.push(line(
            &name,
            Verdict::Unknown,
            &format!("{count} objects match, but {needed} must"),
        ));
    }
    let strays = assessed.findings.iter().map(|finding| &finding.blocker);
    lines.extend(strays.map(|stray| Line::new(&stray.kind, &stray.name, Verdict::Progressing, &stray.message)));
    Ok(lines)
}
