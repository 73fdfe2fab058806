//! What became of the pods of an object's current revision. A pod that is deleted takes its cause with it, so the run
//! must remember that.

use crate::{
    rules::{Member, NewPods},
    text,
};

const MAX_CAUSE: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodHistory {
    /// No pod has been wanted or seen.
    NoPod,
    Ran,
    /// A pod was seen failing for this cause, while no pod was settled, and none has settled since.
    Failed(Box<str>),
}

impl PodHistory {
    pub fn update(&mut self, member: &Member) {
        if let Some(pods) = &member.assessment.new_pods {
            self.note(pods, member.assessment.wants_no_pods());
        }
    }

    pub fn note(&mut self, pods: &NewPods, wants_no_pods: bool) {
        let wants_pods = !wants_no_pods;
        match &pods.failure {
            _ if pods.any_settled => *self = Self::Ran,
            Some(cause) if wants_pods => *self = Self::Failed(text::sanitize(cause, MAX_CAUSE).into()),
            _ if *self == Self::NoPod && (wants_pods || pods.any_live) => *self = Self::Ran,
            _ => {}
        }
    }

    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::Failed(cause) => Some(cause),
            Self::NoPod | Self::Ran => None,
        }
    }
}
