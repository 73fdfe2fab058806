//! `check`: one verdict for each object, now.

use std::path::Path;

use console::style;
use serde::Serialize;
use serde_json::Value;

use super::{
    Error, Exit,
    args::{Output, TargetArgs},
    connect::Connection,
    details, documents,
    follow::{FIRST_CONTACT, OPTIONS, no_access},
    print, target,
};
use crate::{
    api::{Baseline, Reason, Reference, RolloutWatchSpec},
    engine,
    json::Json,
    observe::now,
    rules::{self, Assessment, Criteria, Detail, Judge, NoRelatedObjects, Object, RuleSet, Verdict},
    stages::View,
    stages::{Dialect, Gap, Plan},
    text,
};

#[derive(Serialize)]
struct Line {
    kind: String,
    name: String,
    verdict: Verdict,
    message: String,
}

impl Line {
    fn new(kind: &str, name: &str, verdict: Verdict, message: &str) -> Self {
        Self {
            kind: text::sanitize(kind, 63),
            name: text::sanitize(name, 253),
            verdict,
            message: text::sanitize(message, 1000),
        }
    }

    fn of(kind: &str, name: &str, it: &Assessment, note: &str) -> Self {
        let worst = it.findings.first().filter(|_| !it.is_stable());
        let worst = worst.map_or_else(String::new, |worst| worst.cite(&format!("{kind}/{name}"), &it.summary));
        Self::new(kind, name, it.verdict, &format!("{}{worst}{note}", it.summary))
    }
}

pub async fn run(
    connection: &Connection,
    args: &TargetArgs,
    file: Option<&Path>,
    output: Output,
) -> Result<Exit, Error> {
    let lines = match file {
        Some(file) => in_file(file, args)?,
        None => live(connection, args).await?,
    };
    let width = lines.iter().map(|line| line.kind.len() + line.name.len()).max().unwrap_or(0).min(60) + 1;
    for line in &lines {
        let verdict = match line.verdict {
            Verdict::Stable => style(line.verdict).green(),
            Verdict::Failing | Verdict::Failed => style(line.verdict).red(),
            Verdict::Progressing | Verdict::Unknown => style(line.verdict).yellow(),
        };
        match output {
            Output::Json => print(serde_json::to_string(line).unwrap_or_default()),
            Output::Text => {
                print(format!("{verdict:11}  {:width$}  {}", format!("{}/{}", line.kind, line.name), line.message))
            }
        }
    }
    Ok(if lines.iter().all(|line| line.verdict == Verdict::Stable) { Exit::Success } else { Exit::Failure })
}

fn plan(target: Reference) -> Result<Plan, String> {
    Plan::new(&RolloutWatchSpec { baseline: Baseline::None, ..RolloutWatchSpec::new(target) }, Dialect::Flags)
}

fn in_file(file: &Path, args: &TargetArgs) -> Result<Vec<Line>, Error> {
    if args.absent || args.min_count.is_some() || args.node_selector.is_some() || !args.exclude.is_empty() {
        return Err("--absent, --min-count, --exclude and --node-selector need a live TARGET, not a file"
            .to_owned()
            .into());
    }
    let mut any = Reference {
        api_version: "v1".into(),
        kind: Some("Any".into()),
        name: Some("any".into()),
        ..Reference::default()
    };
    target::apply_flags(&mut any, args);
    let plan = plan(any)?;
    let (reference, criteria) = &plan.references[0];
    let objects = documents::read(file).map_err(|error| error.to_string())?;
    Ok(objects.into_iter().map(|json| alone(json, reference, criteria)).collect())
}

fn alone(json: Value, reference: &Reference, criteria: &Criteria) -> Line {
    let [api_version, kind, name] = ["apiVersion", "kind", "metadata.name"].map(|path| json.text(path).to_owned());
    let group = api_version.rsplit_once('/').map_or(String::new(), |(group, _)| group.to_lowercase());
    if let Some(fault) = misspelling(&api_version, &group, &kind) {
        return Line::new(&kind, &name, Verdict::Unknown, &fault);
    }
    let rule = rules::rule_for(&group, &kind);
    let object = Object::digest(json, rule, Detail::Whole);
    let judge =
        Judge { kind: &RuleSet::default().kind(&group, &kind), criteria, related: &NoRelatedObjects, now: now() };
    match View::of(&judge, reference, "", &[&object]).as_ref().map(|view| view.members.first()) {
        Ok(Some(member)) => Line::of(&kind, &name, &member.assessment, ""),
        Ok(None) => Line::new(&kind, &name, Verdict::Unknown, ""),
        Err(cause) => Line::new(&kind, &name, Verdict::Unknown, cause),
    }
}

/// A mistyped workload would be judged by the conventions, under which Available is enough.
fn misspelling(api_version: &str, group: &str, kind: &str) -> Option<String> {
    let plain = |text: &str, marks: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    if !plain(kind, "-") || !plain(api_version, "-./") {
        return Some(format!("kind {kind:?} of apiVersion {api_version:?} cannot be a Kubernetes type"));
    }
    let has_rule = |group| !rules::rule_for(group, kind).kind.is_empty();
    let meant_for_apps = group == "apps" || (!group.contains('.') && has_rule("apps"));
    (meant_for_apps && !has_rule(group)).then(|| format!("{api_version} has no kind {kind}; workloads are in apps/v1"))
}

async fn live(connection: &Connection, args: &TargetArgs) -> Result<Vec<Line>, Error> {
    let plan = plan(target::reference(connection, args).await?)?;
    let (client, namespace, target) = (connection.client().await?, connection.namespace().await?, plan.target());
    let view = engine::glance(client.clone(), OPTIONS, &namespace, &plan.references[0], FIRST_CONTACT).await;
    let view = view.map_err(|gap| match gap {
        Gap::Held(Reason::Forbidden | Reason::Disconnected, cause) => no_access(&cause),
        Gap::Held(_, cause) | Gap::Invalid(cause) => cause.into(),
        Gap::Pending => no_access("It gave no answer"),
    })?;

    let name = target.name.clone().or(target.selector.as_ref().map(ToString::to_string)).unwrap_or_default();
    let line = |name: &str, verdict, message: &str| Line::new(&view.kind, name, verdict, message);
    if target.absent {
        let present = view.members.iter().map(|member| line(&member.name, Verdict::Progressing, "it still exists"));
        return Ok(present.chain(view.members.is_empty().then(|| line(&name, Verdict::Stable, "absent"))).collect());
    }
    let mut lines: Vec<Line> =
        view.members.iter().map(|it| Line::of(&view.kind, &it.name, &it.assessment, &view.note)).collect();
    let (count, least) = (lines.len(), target.min_count.unwrap_or(1));
    if target.name.is_some() && count == 0 {
        let hint = details::nearest_name(&client, &namespace, target).await;
        lines.push(line(&name, Verdict::Unknown, &format!("it does not exist{hint}")));
    } else if (count as i32) < least {
        lines.push(line(&name, Verdict::Unknown, &format!("{count} objects match, but {least} must")));
    }
    let strays = view.findings.iter().map(|finding| &finding.blocker);
    lines.extend(strays.map(|it| Line::new(&it.kind, &it.name, Verdict::Progressing, &it.message)));
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mistyped_workload_is_not_stable_by_being_available() {
        let status = json!({"observedGeneration": 1.0, "conditions": [{"type": "Available", "status": "True"}]});
        for (api_version, kind, expected) in [
            ("apps/v1", "deployment", Verdict::Progressing),
            ("apps/v1", "Deployment ", Verdict::Unknown),
            ("apps/v1", "Deploymnet", Verdict::Unknown),
            ("v1", "Deployment", Verdict::Unknown),
            ("", "Deployment", Verdict::Unknown),
        ] {
            let object = json!({"apiVersion": api_version, "kind": kind, "status": status});
            assert_eq!(alone(object, &Reference::default(), &Criteria::default()).verdict, expected, "{kind}");
        }
    }
}
