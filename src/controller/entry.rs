//! What the ledger knows of one watch: what is stored, and what is on its way there.

use k8s_openapi::jiff::Timestamp;

use super::{
    stored::{self, Identity},
    writes::Slot,
};
use crate::{
    api::{Reason, RolloutWatchStatus},
    observe::Backoff,
};

pub struct Entry {
    pub identity: Identity,
    pub version: u64,
    pub generation: i64,
    pub run_hash: String,
    /// The target's kind, as metrics label it.
    pub kind: &'static str,
    pub ttl: Option<i32>,
    /// The status of a run that is over without the engine, until it is stored.
    pub finished: Option<Box<RolloutWatchStatus>>,
    /// The fingerprint of the stored status.
    pub stored: u64,
    /// `None` until a status has been seen.
    pub stored_reason: Option<Reason>,
    pub stored_stage: u8,
    pub stored_began: Option<Timestamp>,
    pub done_at: Option<Timestamp>,
    /// The fingerprints of statuses sent since, any of which may have landed.
    pub sent: Vec<u64>,
    pub writing: bool,
    pub slot: Option<Slot>,
    pub written_at: Timestamp,
    pub not_before: Timestamp,
    pub backoff: Backoff,
}

impl Entry {
    pub fn new(identity: Identity) -> Self {
        Self {
            identity,
            version: 0,
            generation: 0,
            run_hash: String::new(),
            ttl: None,
            finished: None,
            stored: 0,
            stored_reason: None,
            kind: "",
            stored_stage: 0,
            stored_began: None,
            done_at: None,
            sent: Vec::new(),
            writing: false,
            slot: None,
            written_at: Timestamp::UNIX_EPOCH,
            not_before: Timestamp::UNIX_EPOCH,
            backoff: Backoff::default(),
        }
    }

    /// The stored stage of the run that `status` belongs to.
    pub fn stage_before(&self, status: &RolloutWatchStatus) -> u8 {
        if self.stored_began == status.began_at.as_ref().map(|at| at.0) { self.stored_stage } else { 0 }
    }

    pub fn note_stored(&mut self, version: u64, fingerprint: u64, status: &RolloutWatchStatus) {
        // Every write sent so far named an older version, so none of them can land any more.
        (self.version, self.stored, self.sent) = (version, fingerprint, Vec::new());
        self.not_before = Timestamp::UNIX_EPOCH;
        self.stored_reason = Some(status.reason);
        self.stored_stage = stored::stage(status);
        self.stored_began = status.began_at.as_ref().map(|at| at.0);
        self.done_at = status.done_at.as_ref().map(|at| at.0);
    }
}
