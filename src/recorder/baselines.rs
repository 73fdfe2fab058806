//! The baseline of every workload of a monitor, as `status.baselines` stores it.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    api::KindMemory,
    hash::Uid,
    monitor::{KnownWorkloads, Unlisted, WorkloadBaseline},
};

/// etcd refuses an object of 1.5 MiB.
pub const MAX_BASELINES_BYTES: usize = 1_200_000;

#[derive(Clone, Default)]
pub struct BaselineTable(BTreeMap<Arc<str>, KindBaselines>);

#[derive(Clone, Default)]
struct KindBaselines {
    entries: BTreeMap<Uid, BaselineEntry>,
    /// Only then is a workload without an entry known to be new.
    is_complete: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BaselineEntry {
    /// The baseline is from after the start of the rollout with this number.
    pub sequence: u64,
    pub baseline: WorkloadBaseline,
    /// This is not stored, because the first observation tells it.
    pub is_selected: bool,
}

impl BaselineTable {
    pub fn load(stored: &[KindMemory]) -> Self {
        let kinds = stored.iter().map(|kind| {
            let baselines = KindBaselines {
                entries: kind.workloads.iter().filter_map(|line| load_line(line)).collect(),
                is_complete: true,
            };
            (kind.resource.as_str().into(), baselines)
        });
        Self(kinds.collect())
    }

    /// Returns `None` if it is too large, even without the images.
    pub fn store(mut self) -> Option<Vec<KindMemory>> {
        let stored = self.lines();
        if bytes_of(&stored) <= MAX_BASELINES_BYTES {
            return Some(stored);
        }
        let entries = self.0.values_mut().flat_map(|kind| kind.entries.values_mut());
        for entry in entries {
            entry.baseline.images = "".into();
        }
        Some(self.lines()).filter(|stored| bytes_of(stored) <= MAX_BASELINES_BYTES)
    }

    pub fn is_complete(&self, resource: &str) -> bool {
        self.0.get(resource).is_some_and(|kind| kind.is_complete)
    }

    pub fn note_complete(&mut self, resource: &Arc<str>) {
        self.0.entry(resource.clone()).or_default().is_complete = true;
    }

    pub fn retain_kinds(&mut self, keeps: impl Fn(&str) -> bool) {
        self.0.retain(|resource, _| keeps(resource));
    }

    pub fn get(&self, resource: &str, workload: Uid) -> Option<&BaselineEntry> {
        self.0.get(resource)?.entries.get(&workload)
    }

    pub fn get_mut(&mut self, resource: &str, workload: Uid) -> Option<&mut BaselineEntry> {
        self.0.get_mut(resource)?.entries.get_mut(&workload)
    }

    /// Returns the entry that it had.
    pub fn set(&mut self, resource: &Arc<str>, workload: Uid, entry: Option<BaselineEntry>) -> Option<BaselineEntry> {
        let entries = &mut self.0.entry(resource.clone()).or_default().entries;
        match entry {
            Some(entry) => entries.insert(workload, entry),
            None => entries.remove(&workload),
        }
    }

    /// `unlisted` applies unless the kind is complete.
    pub fn known(&self, resource: &str, unlisted: Unlisted) -> KnownWorkloads {
        let entries = self.0.get(resource).into_iter().flat_map(|kind| &kind.entries);
        KnownWorkloads {
            baselines: entries.map(|(uid, entry)| (*uid, entry.baseline.clone())).collect(),
            unlisted: if self.is_complete(resource) {
                Unlisted::AllNew
            } else {
                unlisted
            },
        }
    }

    pub fn count_all(&self) -> usize {
        self.0.values().map(|kind| kind.entries.len()).sum()
    }

    pub fn count_selected(&self) -> usize {
        let entries = self.0.values().flat_map(|kind| kind.entries.values());
        entries.filter(|entry| entry.is_selected).count()
    }

    fn lines(&self) -> Vec<KindMemory> {
        let complete = self.0.iter().filter(|(_, kind)| kind.is_complete);
        let store = |(resource, kind): (&Arc<str>, &KindBaselines)| KindMemory {
            resource: resource.to_string(),
            workloads: kind.entries.values().map(store_line).collect(),
        };
        complete.map(store).collect()
    }
}

/// A line is the number of the last rollout, a space, and the baseline.
fn store_line(entry: &BaselineEntry) -> String {
    format!("{} {}", entry.sequence, entry.baseline)
}

fn load_line(line: &str) -> Option<(Uid, BaselineEntry)> {
    let (sequence, baseline) = line.split_once(' ')?;
    let entry = BaselineEntry {
        sequence: sequence.parse().ok()?,
        baseline: baseline.parse().ok()?,
        is_selected: false,
    };
    Some((entry.baseline.uid, entry))
}

pub fn bytes_of(stored: &[KindMemory]) -> usize {
    serde_json::to_vec(stored).map_or(usize::MAX, |json| json.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deployments(workloads: Vec<String>) -> Vec<KindMemory> {
        vec![KindMemory {
            resource: "deployments.apps".into(),
            workloads,
        }]
    }

    #[test]
    fn stored_lines_are_read_back_whole() {
        let stored = deployments(vec![
            "0 0000000000000001\t0123456789abcdef".into(),
            "3 0000000000000002\tabcdef0123456789\tweb:1 proxy:2\t4".into(),
            "1 0000000000000003\tspec.version=1.2\t\t\t0\t00ff\towned=-".into(),
        ]);
        let baselines = BaselineTable::load(&stored);
        assert_eq!(baselines.count_all(), 3);
        assert_eq!(baselines.store(), Some(stored));
    }

    #[test]
    fn a_large_table_gives_up_its_images_before_it_gives_up() {
        let with = |count: usize| {
            let line = |uid| format!("12 {uid:016x}\tabcdef0123456789\tregistry.example.com/shop/web:1.2.3\t12");
            let stored = BaselineTable::load(&deployments((0..count).map(line).collect())).store()?;
            Some(stored[0].workloads[0].contains("web"))
        };
        assert_eq!(with(10_000), Some(true));
        assert_eq!(with(20_000), Some(false));
        assert_eq!(with(30_000), None);
    }
}
