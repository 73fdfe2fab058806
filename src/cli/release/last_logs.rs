//! Reads the log of a Job's or a hook's pod as soon as it is in trouble, because Helm or a TTL may delete it before the
//! verdict.

use std::collections::{BTreeMap, HashSet};

use kube::Client;
use tokio::task::JoinSet;

use crate::{
    api::{Blocker, MemberChange, MemberOutcome, ReleaseMember},
    cli::details::{self, Details, Log},
    library::Report,
};

/// A Job that is tried again and again does not make us read for ever.
const MAX_READS: usize = 100;

pub struct LastLogs {
    client: Client,
    /// Each pod is read once for each thing that is wrong with it.
    asked: HashSet<[String; 3]>,
    reads: JoinSet<(usize, [String; 2], Vec<Log>)>,
}

impl LastLogs {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            asked: HashSet::new(),
            reads: JoinSet::new(),
        }
    }

    pub fn note(&mut self, report: &Report) {
        for pod in report.blockers.iter().filter(|blocker| blocker.kind == "Pod") {
            let owner = report.members.iter().filter(|member| runs_once_in(member, pod));
            let Some(owner) = owner.max_by_key(|member| member.name.len()) else {
                continue;
            };
            let is_starting = ["ContainerCreating", "PodInitializing", "Pending"].contains(&pod.reason.as_str());
            let trouble = [
                pod.namespace.clone(),
                pod.name.clone(),
                format!("{} {}", pod.reason, pod.message),
            ];
            if !is_starting && self.asked.len() < MAX_READS && self.asked.insert(trouble) {
                let (client, pod, order) = (self.client.clone(), pod.clone(), self.asked.len());
                let owner = [owner.namespace.clone(), owner.name.clone()];
                self.reads
                    .spawn(async move { (order, owner, details::logs_of(&client, &pod).await) });
            }
        }
    }

    /// Adds the latest log of each member that is in trouble, unless its pod could still be read.
    pub async fn add_to(&mut self, details: &mut Details, report: &Report) {
        let mut reads = std::mem::take(&mut self.reads).join_all().await;
        reads.retain(|(_, _, logs)| !logs.is_empty());
        reads.sort_by_key(|(order, ..)| *order);
        let mut latest: BTreeMap<_, _> = reads.into_iter().map(|(_, owner, logs)| (owner, logs)).collect();
        for member in report
            .members
            .iter()
            .filter(|member| member.result <= MemberOutcome::Blocked)
        {
            let logs = latest.remove(&[member.namespace.clone(), member.name.clone()]);
            for log in logs.into_iter().flatten() {
                if !details
                    .logs
                    .iter()
                    .any(|known| (&known.pod, &known.container) == (&log.pod, &log.container))
                {
                    details.logs.push(log);
                }
            }
        }
    }
}

/// A blocker does not name its owner, but the name of a Job's pod begins with the Job's.
fn runs_once_in(member: &ReleaseMember, pod: &Blocker) -> bool {
    let stem: String = member.name.chars().take(50).collect();
    matches!(member.kind.as_str(), "Job" | "Pod")
        && member.change != MemberChange::Unchanged
        && member.namespace == pod.namespace
        && pod.name.starts_with(&stem)
}
