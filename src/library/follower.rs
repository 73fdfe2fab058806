//! The task that drives one run, and writes its journal.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::sync::watch;

use super::{
    error::Error,
    journal::{Access, Journal},
    report::{Report, Update},
};
use crate::{
    api::Reason,
    engine::{Input, RunId},
    run::{Run, Unavailable},
    runtime::{Driver, now, request::patience_with, sleep_until},
};

/// How long a cluster that has only ever failed is tried. A wrong address should not take the whole timeout to show.
pub const FIRST_CONTACT_TIMEOUT: Duration = Duration::from_secs(5);
/// Each run of the library has an engine of its own.
pub const RUN: RunId = RunId(0);

enum Contact {
    Awaited,
    Failing { since: Timestamp, cause: Box<Unavailable> },
    Made,
}

/// Returns when the run is over, which drops the driver and so closes its streams.
pub async fn follow(mut driver: Driver, journal: watch::Sender<Journal>) {
    let mut contact = Contact::Awaited;
    let denial = loop {
        let transitions = tokio::select! {
            transitions = driver.next_event() => transitions,
            cause = contact.given_up() => break cause,
        };
        let Some(run) = driver.engine().run(RUN) else { continue };
        let is_proven = matches!(journal.borrow().access, Access::Proven);
        // A run arms on its target alone, even if something that it requires may not be read.
        if let Some(cause) = run
            .unavailable()
            .filter(|cause| !is_proven && !run.is_done() && cause.reason() == Reason::Forbidden)
        {
            break cause.clone();
        }
        contact.update(run);

        for transition in transitions.into_iter().filter_map(|(_, transition)| transition) {
            journal.send_modify(|journal| {
                journal.push(Update {
                    transition,
                    report: Report::of(run.brief_status(), run.members().to_vec()),
                })
            });
        }
        if run.is_done() {
            return;
        }
        // A change must not be made if its rollout can only be listed and never watched, or if time is up.
        if !is_proven
            && run.is_armed()
            && !run.is_past_deadline(now())
            && driver
                .engine()
                .streams()
                .all(|stream| stream.was_watched || stream.is_refused())
        {
            driver.send(Input::ChangeBegun(RUN));
            journal.send_modify(|journal| journal.access = Access::Proven);
        }
        if run.awaits_storage() {
            driver.send(Input::StatusStored(RUN));
        }
    };
    let error = Error::NoAccess {
        reason: denial.reason(),
        message: denial.to_string(),
    };
    journal.send_modify(|journal| journal.access = Access::Denied(error));
}

impl Contact {
    fn update(&mut self, run: &Run) {
        *self = match (&*self, run.unavailable()) {
            (Self::Made, _) => return,
            (_, Some(cause)) if cause.is_syncing() => return,
            // An apiserver that throttles another request than before has answered the earlier one.
            (Self::Failing { cause: earlier, .. }, Some(cause)) if cause.is_throttled() && **earlier != *cause => {
                Self::Failing {
                    since: now(),
                    cause: Box::new(cause.clone()),
                }
            }
            (Self::Failing { since, .. }, Some(cause)) if cause.is_transient() => Self::Failing {
                since: *since,
                cause: Box::new(cause.clone()),
            },
            (_, Some(cause)) if cause.is_transient() => Self::Failing {
                since: now(),
                cause: Box::new(cause.clone()),
            },
            _ => Self::Made,
        };
    }

    async fn given_up(&self) -> Unavailable {
        let Self::Failing { since, cause } = self else {
            return std::future::pending().await;
        };
        sleep_until(Some(*since + patience_with(cause, FIRST_CONTACT_TIMEOUT))).await;
        Unavailable::clone(cause)
    }
}
