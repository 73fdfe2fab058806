//! One look at a reference, with no run.

use std::time::{Duration, Instant};

use kube::Client;

use super::{Options, sight::Sight};
use crate::{
    api::{Reason, Reference},
    observe::{Observer, now},
    rules::{Criteria, View},
    stages::{Gap, Sighting},
};

/// Tries for `patience` while it is disconnected.
pub async fn glance(
    client: Client,
    options: Options,
    namespace: &str,
    reference: &(Reference, Criteria),
    patience: Duration,
) -> Result<View, Gap> {
    let (mut observer, mut messages) = Observer::new(client);
    let began = Instant::now();
    loop {
        let Sighting { view, gap } = Sight::new(&mut observer, options, namespace, now(), None).of(0, reference);
        match gap {
            None => return view.ok_or(Gap::Pending),
            Some(Gap::Pending) => {}
            Some(Gap::Held(Reason::Disconnected, _)) if began.elapsed() < patience => {}
            Some(gap) => return Err(gap),
        }
        observer.apply(messages.recv().await.ok_or(Gap::Pending)?, now());
    }
}
