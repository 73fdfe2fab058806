//! `history`: the rollouts that the stored watches have recorded.

use std::cmp::Reverse;

use console::{Alignment, measure_text_width, pad_str};
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use serde_json::value::RawValue;

use super::{
    args::{HistoryArgs, Output},
    connect::Connection,
    display::shortened,
    error::{CliError, Exit, InputError},
    output::{print, print_json, print_remark},
    target, types,
};
use crate::{
    api_error::ApiError,
    cache::ServedResource,
    history::{HistoryEntry, HistoryTotals, in_words},
    runtime::{
        now,
        pager::{Content, Pager},
        stored_watch::{RawWatch, StoredWatch, WatchKind, WatchSpec},
    },
    text,
    time::after,
};

const PAGE_SIZE: u32 = 250;
const HEADINGS: [&str; 8] = [
    "NAMESPACE",
    "STARTED",
    "TARGET",
    "IMAGES",
    "BY",
    "TOOK",
    "RESULT",
    "CAUSE",
];
const MAX_CELL: usize = 100;
/// The last column needs no padding, so it has more room.
const MAX_CAUSE: usize = 200;

struct HistoryRow {
    /// When the rollout started, or else when the run began. A watch that no controller has seen has neither.
    at: Option<Timestamp>,
    entry: HistoryEntry,
}

/// The watches that TARGET asks for.
struct TargetFilter<'a> {
    /// A type that the cluster does not serve may have been uninstalled, and is then compared as it is spelled.
    type_: Result<ServedResource, &'a str>,
    name: Option<&'a str>,
}

pub async fn run(connection: &Connection, args: &HistoryArgs) -> Result<Exit, CliError> {
    let since = args.since.as_ref().map(|since| since.parse()).transpose();
    let earliest = since.map_err(InputError::from)?.map(|length| after(now(), -length));
    let mut filter = None;
    let mut unknown_type = None;
    if !args.target.is_empty() {
        let (spelling, name) = target::split(&args.target).map_err(|error| match error {
            // Its advice names flags that this command lacks.
            InputError::SeveralTargets(words) => InputError::MalformedTarget(words),
            other => other,
        })?;
        let type_ = match types::resolve(connection, spelling).await {
            Err(CliError::Input(error @ InputError::UnknownType { .. })) => {
                if !is_release(spelling) {
                    unknown_type = Some(error);
                }
                Err(spelling)
            }
            served => Ok(served?),
        };
        filter = Some(TargetFilter { type_, name });
    }
    let client = connection.client().await?;
    let namespace = if args.all_namespaces {
        String::new()
    } else {
        connection.namespace().await?
    };

    let mut rows = read_rows(&client, &namespace, filter.as_ref()).await?;
    if let Some(error) = unknown_type
        && rows.is_empty()
    {
        return Err(error.into());
    }
    rows.retain(|row| row.at.is_none() || row.at >= earliest);
    rows.sort_by_key(|row| Reverse(row.at.unwrap_or(Timestamp::MAX)));
    match args.output {
        Output::Json => rows.iter().try_for_each(|row| print_json(&row.entry))?,
        Output::Text => table(&rows, args.all_namespaces).iter().try_for_each(print)?,
    }
    Ok(Exit::Success)
}

async fn read_rows(
    client: &Client,
    namespace: &str,
    filter: Option<&TargetFilter<'_>>,
) -> Result<Vec<HistoryRow>, CliError> {
    let mut rows = Vec::new();
    for kind in [WatchKind::RolloutWatch, WatchKind::ReleaseWatch] {
        let outcome = list(client, kind, namespace, |watch| {
            if filter.is_none_or(|filter| filter.matches(&watch)) {
                let status = &watch.status.overall;
                rows.push(HistoryRow {
                    at: status.started_at.as_ref().or(status.began_at.as_ref()).map(|at| at.0),
                    entry: HistoryEntry::new(watch.facts(), &watch.status),
                });
            }
        });
        match (outcome.await, kind) {
            (Err(error), WatchKind::RolloutWatch) if error.is_not_found() => {
                return Err(InputError::NotInstalled(kind).into());
            }
            (Err(error), WatchKind::ReleaseWatch) if error.is_not_found() => {}
            (Err(error), WatchKind::ReleaseWatch) if error.is_forbidden() => {
                print_remark("rolloutwatch: you may not list ReleaseWatches, so they are left out");
            }
            (outcome, _) => outcome?,
        }
    }
    Ok(rows)
}

async fn list(
    client: &Client,
    kind: WatchKind,
    namespace: &str,
    mut take: impl FnMut(StoredWatch),
) -> Result<(), ApiError> {
    let collection = kind.collection(namespace);
    // The first list of a custom resource is often throttled.
    let pager = Pager::new(client, &collection, Content::Whole, PAGE_SIZE).despite_throttling();
    pager
        .for_each(|raw: Box<RawValue>| take(StoredWatch::decode(kind, RawWatch::new(&raw))))
        .await?;
    Ok(())
}

impl TargetFilter<'_> {
    fn matches(&self, watch: &StoredWatch) -> bool {
        let (is_of_type, name) = match (&watch.spec, &self.type_) {
            (Ok(WatchSpec::Rollout(spec)), Ok(served)) => {
                let target = &spec.target;
                let is_named =
                    target.type_name().eq_ignore_ascii_case(&served.kind) || target.checked_resource() == served.plural;
                (is_named && target.group() == served.group(), &target.name)
            }
            (Ok(WatchSpec::Rollout(spec)), Err(spelling)) => {
                let target = &spec.target;
                let is_named = |name: &str| name.eq_ignore_ascii_case(spelling);
                (
                    is_named(target.type_name()) || is_named(&target.checked_resource()),
                    &target.name,
                )
            }
            (Ok(WatchSpec::Release(spec)), Ok(served)) => (is_release(&served.kind), &spec.members.helm_release),
            (Ok(WatchSpec::Release(spec)), Err(spelling)) => (is_release(spelling), &spec.members.helm_release),
            (Err(_), _) => return false,
        };
        is_of_type && (self.name.is_none() || self.name == name.as_deref())
    }
}

fn is_release(type_: &str) -> bool {
    type_.eq_ignore_ascii_case("release") || type_.eq_ignore_ascii_case("releases")
}

fn table(rows: &[HistoryRow], with_namespace: bool) -> Vec<String> {
    let mut totals = HistoryTotals::default();
    rows.iter().for_each(|row| totals.add(&row.entry));
    if rows.is_empty() {
        return vec![totals.to_string()];
    }
    let mut grid = vec![HEADINGS.map(String::from)];
    grid.extend(rows.iter().map(cells));
    let widths: [usize; HEADINGS.len()] = std::array::from_fn(|column| {
        grid.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
            .unwrap_or(0)
    });
    let mut lines = Vec::new();
    for row in &grid {
        let shown = row.iter().zip(widths).skip(usize::from(!with_namespace));
        let padded: Vec<_> = shown
            .map(|(cell, width)| pad_str(cell, width, Alignment::Left, None))
            .collect();
        lines.push(padded.join("  ").trim_end().into());
    }
    lines.extend([String::new(), totals.to_string()]);
    lines
}

fn cells(HistoryRow { at, entry }: &HistoryRow) -> [String; HEADINGS.len()] {
    let cell = |text: &str| match text::sanitize(text, MAX_CELL) {
        text if text.is_empty() => "-".into(),
        text => text,
    };
    // The cause is why the change was made and, if it failed, why that was.
    let mut causes = Vec::from_iter(entry.change_cause.as_deref());
    if entry.has_failed() {
        let cause = text::first_sentence(&entry.message);
        // The row names the target already.
        let without_target = cause
            .strip_prefix(&entry.target)
            .and_then(|rest| rest.strip_prefix([' ', ':']));
        causes.push(without_target.unwrap_or(cause));
    }
    [
        cell(&entry.namespace),
        cell(
            &at.map(|at| at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
                .unwrap_or_default(),
        ),
        cell(&entry.target),
        cell(&entry.image_change(shortened)),
        cell(entry.manager.as_deref().unwrap_or_default()),
        cell(&entry.seconds.map(in_words).unwrap_or_default()),
        entry.reason.to_string(),
        text::sanitize(&causes.join("; "), MAX_CAUSE),
    ]
}
