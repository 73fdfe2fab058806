//! In a pipe, a member gets a line when it starts, is blocked or ends.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::table;
use crate::{
    api::{MemberChange, MemberOutcome, ReleaseMember},
    text,
};

#[derive(Default)]
pub struct MemberNews {
    /// These are the members of the last report, which keeps their addresses from being used again.
    latest: Vec<Arc<ReleaseMember>>,
    told: HashMap<[String; 3], Told>,
}

#[derive(Default)]
struct Told {
    state: Option<(MemberChange, MemberOutcome)>,
    /// These are causes, without the pod and its reason: that goes back and forth, as from `ErrImagePull` to
    /// `ImagePullBackOff`.
    obstacles: HashSet<String>,
}

impl MemberNews {
    /// Returns the members that are worth a line now.
    pub fn take(&mut self, members: &[Arc<ReleaseMember>]) -> Vec<Arc<ReleaseMember>> {
        let known: HashSet<*const ReleaseMember> = self.latest.iter().map(Arc::as_ptr).collect();
        let mut news = Vec::new();
        for member in members.iter().filter(|member| !known.contains(&Arc::as_ptr(member))) {
            let key = [member.kind.clone(), member.namespace.clone(), member.name.clone()];
            if self.told.entry(key).or_default().note(member) {
                news.push(member.clone());
            }
        }
        self.latest = members.to_vec();
        news
    }
}

impl Told {
    fn note(&mut self, member: &ReleaseMember) -> bool {
        let is_new = match (self.state, member.result) {
            (_, MemberOutcome::Blocked) => {
                let cause = text::first_sentence(&member.message).split(" (").next();
                self.obstacles.insert(cause.unwrap_or_default().into())
            }
            // Between two crashes, a member is waiting for a moment.
            (Some((change, MemberOutcome::Blocked)), MemberOutcome::Waiting) => change != member.change,
            // What has not changed, and has never been blocked, is no news.
            (None, result) => member.change != MemberChange::Unchanged || result < MemberOutcome::Waiting,
            (Some(state), result) => state != (member.change, result),
        };
        if is_new {
            self.state = Some((member.change, member.result));
        }
        is_new
    }
}

/// Returns text like `waiting  Deployment/web changed (web:1 -> web:2): 0/3 updated`.
pub fn line(member: &ReleaseMember, with_namespace: bool) -> String {
    let (word, style) = table::result_of(member);
    let change = member.change.to_string().to_lowercase();
    let images = match table::images(member) {
        images if images.is_empty() => images,
        images => format!(", {images}"),
    };
    format!(
        "{} {} ({change}{images}): {}",
        style.apply_to(format!("{word:7}")),
        table::label(member, with_namespace),
        table::message(member)
    )
}
