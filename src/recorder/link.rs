//! The name of a monitor's watch, which says whose rollout it is and how many came before.

use std::sync::Arc;

use crate::{
    api::Reference,
    hash::{self, Uid},
    monitor::resource_of,
};

/// With the hash and a number of up to ten digits, the name still fits into a label.
const MAX_PREFIX: usize = 40;
const HASH_DIGITS: usize = 10;

/// A workload that is deleted and created again keeps its key, and so its history.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkloadKey {
    pub resource: Arc<str>,
    pub name: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchLink {
    pub monitor: Uid,
    pub workload: WorkloadKey,
    /// This is the kind as the watch spells it.
    pub kind: Arc<str>,
    pub sequence: u64,
}

impl WatchLink {
    /// Returns `None` for a watch that the monitor has not made, such as a copy of one under another name.
    pub fn of(monitor: Uid, watch_name: &str, target: &Reference) -> Option<Self> {
        let sequence = watch_name.rsplit_once('-')?.1.parse().ok()?;
        let link = Self {
            monitor,
            workload: WorkloadKey {
                resource: resource_of(target).into(),
                name: target.name.as_deref()?.into(),
            },
            kind: target.type_name().into(),
            sequence,
        };
        (name_of_watch(monitor, &link.workload, link.sequence) == watch_name).then_some(link)
    }
}

/// This is a stored format. Some kinds allow names that a watch cannot have, so the prefix is only for the reader.
pub fn name_of_watch(monitor: Uid, workload: &WorkloadKey, sequence: u64) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    let prefix: String = workload.name.chars().map(plain).take(MAX_PREFIX).collect();
    let mut hash = hash::of_text(&format!("{monitor} {} {}", workload.resource, workload.name));
    hash.truncate(HASH_DIGITS);
    let name = format!("{}-{hash}-{sequence}", prefix.trim_end_matches('-'));
    name.trim_start_matches('-').into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn target(name: &str) -> Reference {
        serde_json::from_value(json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name})).unwrap()
    }

    fn watch_name(workload: &str) -> String {
        let key = WorkloadKey {
            resource: "deployments.apps".into(),
            name: workload.into(),
        };
        name_of_watch(Uid::of("monitor"), &key, 4_000_000_000)
    }

    #[test]
    fn any_workload_gives_a_valid_name_of_its_own_that_links_back() {
        let valid = regex::Regex::new("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$").unwrap();
        let long = "a".repeat(252);
        let workloads = [
            "web",
            "Web",
            "web.v2",
            "system:web",
            "::",
            "ü",
            &format!("{long}b"),
            &format!("{long}c"),
        ];
        let names: std::collections::BTreeSet<String> = workloads.iter().map(|name| watch_name(name)).collect();
        assert_eq!(names.len(), workloads.len());
        for workload in workloads {
            let name = watch_name(workload);
            assert!(valid.is_match(&name), "{name}");
            let link = WatchLink::of(Uid::of("monitor"), &name, &target(workload)).unwrap();
            assert_eq!((&*link.workload.name, link.sequence), (workload, 4_000_000_000));
        }
    }

    #[test]
    fn the_name_never_changes_and_links_nothing_else() {
        let name = watch_name("web");
        assert_eq!(name, "web-d2361dc325-4000000000");
        assert_eq!(WatchLink::of(Uid::of("another"), &name, &target("web")), None);
        assert_eq!(WatchLink::of(Uid::of("monitor"), &name, &target("db")), None);
        assert_eq!(WatchLink::of(Uid::of("monitor"), "copy-1", &target("web")), None);
    }
}
