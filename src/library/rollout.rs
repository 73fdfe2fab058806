//! The handle of a run.

use futures::Stream;
use tokio::sync::watch;

use super::{
    error::Error,
    follower::{self, RUN},
    journal::Journal,
    report::{Report, Update},
};
use crate::{
    engine::{Input, NewRun},
    run::Plan,
    runtime::{Driver, Inbox, Task},
};

/// A rollout that is being followed. [`Rollout::of`], [`Rollout::of_release`] and [`Rollout::from_spec`]
/// make one.
///
/// It runs by itself on a tokio task, so nothing is missed between two awaits, and each stage can be awaited at any
/// time and more than once. Dropping it stops that task and closes its watch streams.
#[must_use = "dropping a Rollout stops it"]
pub struct Rollout {
    journal: watch::Receiver<Journal>,
    inbox: Inbox,
    _task: Task,
}

impl Rollout {
    pub(super) fn spawn(driver: Driver, run: NewRun) -> Self {
        driver.send(Input::Start(RUN, Box::new(run)));
        let (writer, journal) = watch::channel(Journal::default());
        Self {
            journal,
            inbox: driver.inbox(),
            _task: Task::spawn(follower::follow(driver, writer)),
        }
    }

    /// Waits until the baseline is recorded and the change may be made. [`arm`](crate::RolloutBuilder::arm) has done
    /// this already.
    ///
    /// # Errors
    ///
    /// The run ended without a baseline, or the cluster cannot be read.
    pub async fn armed(&mut self) -> Result<Report, Error> {
        self.wait_for(Journal::armed).await
    }

    /// Waits until the rollout has begun, and returns the report of that moment.
    ///
    /// # Errors
    ///
    /// The run ended without a start. Set a [`start_timeout`](crate::RolloutBuilder::start_timeout) to learn that soon.
    pub async fn started(&mut self) -> Result<Report, Error> {
        self.wait_for(Journal::started).await
    }

    /// Waits for the verdict, and returns it if it is a success.
    ///
    /// # Errors
    ///
    /// The rollout failed or time ran out, which is [`Error::Failed`], or it could not be followed at all.
    pub async fn done(&mut self) -> Result<Report, Error> {
        self.wait_for(Journal::done).await
    }

    /// Says that the change is complete, after [`wait_for_change`](crate::RolloutBuilder::wait_for_change).
    pub fn change_made(&self) {
        self.inbox.send(Input::ChangeMade(RUN));
    }

    /// Ends a release whose command has failed, once its members are shown as the command left them.
    pub(crate) fn command_failed(&self, cause: String) {
        self.inbox.send(Input::CommandFailed(RUN, cause));
    }

    /// Gives a release the members that only its command could make known.
    pub(crate) fn replan(&self, plan: Plan) {
        self.inbox.send(Input::Replan(RUN, Box::new(plan)));
    }

    /// The run's transitions, from its beginning. The stream ends when the run does.
    ///
    /// A reader that falls 1,000 transitions behind loses the oldest ones, but never Armed, Started or Done. For
    /// a release, the limit is 100.
    ///
    /// ```no_run
    /// use futures::StreamExt;
    ///
    /// # async fn example(mut rollout: rolloutwatch::Rollout) -> Result<(), rolloutwatch::Error> {
    /// let mut transitions = rollout.transitions();
    /// while let Some(update) = transitions.next().await {
    ///     println!("{:?}: {}", update.transition, update.report);
    /// }
    /// rollout.done().await?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn transitions(&self) -> impl Stream<Item = Update> + Send + Unpin + use<> {
        Box::pin(futures::stream::unfold(
            (self.journal.clone(), 0),
            |(mut journal, last)| async move {
                let (number, update) = journal
                    .wait_for(|journal| journal.after(last).is_some())
                    .await
                    .ok()?
                    .after(last)?
                    .clone();
                Some((update, (journal, number)))
            },
        ))
    }

    async fn wait_for(&mut self, outcome: fn(&Journal) -> Option<Result<Report, Error>>) -> Result<Report, Error> {
        let journal = self.journal.wait_for(|journal| outcome(journal).is_some()).await;
        journal
            .ok()
            .and_then(|journal| outcome(&journal))
            .unwrap_or(Err(Error::Stopped))
    }
}

impl std::fmt::Debug for Rollout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rollout").finish_non_exhaustive()
    }
}
