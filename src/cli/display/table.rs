//! The members of a release as a table, worst first.

use std::sync::Arc;

use console::{Style, measure_text_width, truncate_str};

use crate::{
    api::{MemberChange, MemberOutcome, ReleaseMember},
    text,
};

/// A longer label or list of images does not widen its column for the other rows.
const WIDEST_COLUMN: usize = 44;
/// The message of a member that waits moves to a line of its own rather than be cut to less than this.
const NARROWEST_MESSAGE: usize = 24;
const RESULT_WIDTH: usize = "unverified".len();

/// The room on a terminal.
#[derive(Clone, Copy)]
pub struct Room {
    pub columns: usize,
    pub rows: usize,
}

impl Room {
    pub const UNLIMITED: Self = Self {
        columns: usize::MAX,
        rows: usize::MAX,
    };
}

pub fn lines(members: &[Arc<ReleaseMember>], room: Room) -> Vec<String> {
    let with_namespace = spans_namespaces(members);
    let (folded, shown): (Vec<_>, Vec<_>) = members.iter().partition(|member| member.is_uneventful());
    let cells: Vec<[String; 2]> = shown
        .iter()
        .map(|member| [label(member, with_namespace), images(member)])
        .collect();
    let width = |column: usize| {
        let widths = cells.iter().map(|row| measure_text_width(&row[column]));
        widths.filter(|width| *width <= WIDEST_COLUMN).max().unwrap_or_default()
    };
    let (label_width, images_width) = (width(0), width(1));

    let mut lines = Vec::new();
    let summary = summarize(&folded, with_namespace);
    for (index, (member, [label, images])) in shown.iter().zip(&cells).enumerate() {
        if lines.len() + summary.len() + 3 > room.rows {
            lines.push(format!("  … and {} more", shown.len() - index));
            break;
        }
        let (word, style) = result_of(member);
        let result = style.apply_to(format!("{word:RESULT_WIDTH$}"));
        let change = member.change.to_string().to_lowercase();
        let change = if member.change == MemberChange::Unchanged {
            ""
        } else {
            &change
        };
        let mut line = format!("  {result} {label:label_width$}  {change:7}  ");
        if images_width > 0 || !images.is_empty() {
            line += &format!("{images:images_width$}  ");
        }
        let message = message(member);
        let left = room.columns.saturating_sub(measure_text_width(&line));
        let may_be_cut = match member.result {
            MemberOutcome::Failed | MemberOutcome::Blocked | MemberOutcome::Unverified => false,
            MemberOutcome::Waiting => left >= NARROWEST_MESSAGE,
            MemberOutcome::Ok | MemberOutcome::Listed => true,
        };
        if measure_text_width(&message) <= left || may_be_cut {
            lines.push(line + &message);
        } else {
            lines.push(line.trim_end().into());
            lines.push(format!("{:indent$}{message}", "", indent = RESULT_WIDTH + 5));
        }
    }
    lines.extend(summary);
    if room.columns == usize::MAX {
        return lines;
    }
    lines
        .iter()
        .map(|line| truncate_str(line, room.columns, "…").into_owned())
        .collect()
}

pub fn spans_namespaces(members: &[Arc<ReleaseMember>]) -> bool {
    let mut namespaces = members
        .iter()
        .map(|member| &member.namespace)
        .filter(|name| !name.is_empty());
    namespaces
        .next()
        .is_some_and(|first| namespaces.any(|other| other != first))
}

pub fn label(member: &ReleaseMember, with_namespace: bool) -> String {
    let ReleaseMember {
        kind, namespace, name, ..
    } = member;
    let label = if with_namespace && !namespace.is_empty() {
        format!("{kind}/{name} in {namespace}")
    } else {
        format!("{kind}/{name}")
    };
    text::sanitize(&label, 400)
}

/// Returns text like `api:41 -> api:42`, for the images that have changed.
pub fn images(member: &ReleaseMember) -> String {
    let only_in = |own: &[String], other: &[String]| {
        let changed = own.iter().filter(|image| !other.contains(image));
        changed.map(|image| shortened(image)).collect::<Vec<_>>().join(",")
    };
    let before = only_in(&member.previous_images, &member.images);
    let after = only_in(&member.images, &member.previous_images);
    if before.is_empty() || after.is_empty() {
        return String::new();
    }
    text::sanitize(&format!("{before} -> {after}"), 200)
}

pub fn message(member: &ReleaseMember) -> String {
    let message = text::sanitize(&member.message, 1000);
    let is_rolled_out = member.reason == "RolledOut" && (message.ends_with(" ready") || message == "completed");
    match member.seconds {
        Some(seconds) if seconds > 0 && is_rolled_out => {
            format!("{message} in {}", clock(seconds.unsigned_abs()))
        }
        _ => message,
    }
}

pub fn result_of(member: &ReleaseMember) -> (&'static str, Style) {
    match member.result {
        MemberOutcome::Failed => ("FAILED", Style::new().red().bold()),
        MemberOutcome::Blocked => ("blocked", Style::new().yellow().bold()),
        MemberOutcome::Waiting => ("waiting", Style::new().cyan()),
        MemberOutcome::Unverified => ("unverified", Style::new().yellow()),
        MemberOutcome::Ok => ("ok", Style::new().green()),
        MemberOutcome::Listed => ("listed", Style::new().dim()),
    }
}

pub fn clock(seconds: u64) -> String {
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

/// Drops the registry and the path, and most of a digest.
pub fn shortened(image: &str) -> &str {
    let name = image.rsplit('/').next().unwrap_or(image);
    match name.find("@sha256:") {
        Some(at) => name.get(..at + "@sha256:".len() + 7).unwrap_or(name),
        None => name,
    }
}

fn summarize(folded: &[&Arc<ReleaseMember>], with_namespace: bool) -> Vec<String> {
    let (stable, listed): (Vec<&Arc<_>>, Vec<&Arc<_>>) =
        folded.iter().partition(|member| member.result == MemberOutcome::Ok);
    let (not_judged, not_read): (Vec<&Arc<_>>, Vec<&Arc<_>>) =
        listed.iter().partition(|member| member.reason == "Unchanged");
    let names = |members: &[&Arc<ReleaseMember>]| {
        let labels: Vec<String> = members.iter().map(|member| label(member, with_namespace)).collect();
        text::some_of(&labels)
    };
    let mut lines = Vec::new();
    match stable.len() {
        0 => {}
        1 => lines.push("  1 unchanged, and stable".into()),
        count => lines.push(format!("  {count} unchanged, all stable")),
    }
    if !not_judged.is_empty() {
        lines.push(format!(
            "  {} unchanged, not judged: {}",
            not_judged.len(),
            names(&not_judged)
        ));
    }
    if !not_read.is_empty() {
        lines.push(format!("  {} not read: {}", not_read.len(), names(&not_read)));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(name: &str, change: MemberChange, result: MemberOutcome, message: &str) -> Arc<ReleaseMember> {
        Arc::new(ReleaseMember {
            kind: "Deployment".into(),
            name: name.into(),
            change,
            result,
            reason: "RolledOut".into(),
            message: message.into(),
            images: vec![format!("example.com/shop/{name}:2"), "proxy:1".into()],
            previous_images: vec![format!("example.com/shop/{name}:1"), "proxy:1".into()],
            seconds: Some(72),
            ..ReleaseMember::default()
        })
    }

    #[test]
    fn the_table_fits_its_room_and_keeps_the_cause_of_a_failure() {
        let cause = "container app exits with code 3 \x1b[2J again and again";
        let mut members = vec![
            member("api", MemberChange::Changed, MemberOutcome::Failed, cause),
            member("web", MemberChange::Changed, MemberOutcome::Ok, "3/3 ready"),
        ];
        members.extend(vec![member("old", MemberChange::Unchanged, MemberOutcome::Ok, ""); 14]);
        let plain = |room| console::strip_ansi_codes(&lines(&members, room).join("\n")).into_owned();
        assert_eq!(
            plain(Room { columns: 80, rows: 24 }),
            "  FAILED     Deployment/api  changed  api:1 -> api:2
               container app exits with code 3 [2J again and again
  ok         Deployment/web  changed  web:1 -> web:2  3/3 ready in 1:12
  14 unchanged, all stable"
        );
        assert!(plain(Room { columns: 80, rows: 4 }).contains("… and 1 more"));
        for columns in 1..100 {
            let table = plain(Room { columns, rows: 24 });
            assert!(table.lines().all(|line| measure_text_width(line) <= columns), "{table}");
        }
    }
}
