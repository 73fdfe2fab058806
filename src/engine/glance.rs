//! One look at a reference, with no run.

use std::time::{Duration, Instant};

use kube::Client;

use super::{Options, sight::Sight};
use crate::{
    api::{Reason, Reference},
    observe::{Message, Observer, StreamState, now},
    rules::Criteria,
    stages::View,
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
        match messages.recv().await.ok_or(Gap::Pending)? {
            // A list is enough, so the watch that follows it may be refused.
            Message::Stream(id, _) if observer.stream(id).is_some_and(|it| it.state == StreamState::Live) => {}
            message => _ = observer.apply(message, now()),
        }
    }
}
