//! `run` and `status`: one run of the engine, on the user's own credentials.

use std::{ffi::OsString, time::Duration};

use k8s_openapi::jiff::Timestamp;
use kube::Client;
use rustix::process::Signal;
use tokio::time::timeout;

use super::{
    Error, Exit,
    args::{Output, WatchArgs},
    child::{Child, Signals},
    connect::Connection,
    details,
    display::Display,
    spec,
};
use crate::{
    api::{Baseline, Outcome, Reason, Reference, RolloutWatchStatus},
    engine::{Access, Beginning, Breadth, Engine, Options, RunId, sleep_until},
    observe::now,
    stages::{self, Change, Dialect, Plan},
};

pub const OPTIONS: Options = Options { breadth: Breadth::Run, access: Access::Own };
/// How long a cluster that has never answered is tried.
pub const FIRST_CONTACT: Duration = Duration::from_secs(5);
/// How long a command that has run out of time gets to clean up.
const TERMINATION: Duration = Duration::from_secs(10);
const SIGNAL_LAG: Duration = Duration::from_millis(50);
const RUN: RunId = 0;

pub async fn run(
    connection: &Connection,
    args: &WatchArgs,
    output: Output,
    command: Option<Vec<OsString>>,
) -> Result<Exit, Error> {
    let mut watch = spec::describe(connection, args).await?;
    if command.is_some() {
        watch.spec.start_timeout.get_or_insert("5m".parse()?);
    } else if args.run.baseline.is_some_and(|baseline| baseline != Baseline::None) {
        return Err("status has no baseline: it follows a change that is made already; to make one, use run"
            .to_owned()
            .into());
    } else {
        watch.spec.baseline = Baseline::None;
        if args.run.if_unchanged.is_none() {
            watch.spec.if_unchanged = Default::default();
        }
    }
    let plan = Plan::new(&watch.spec, Dialect::Flags)?;
    let (client, namespace) = (connection.client().await?, spec::namespace(connection, &watch).await?);
    let mut engine = Engine::new(client.clone(), OPTIONS);
    let change = if command.is_some() { Change::UnderWay } else { Change::Unknown };
    let status = RolloutWatchStatus::default();
    engine.insert(RUN, Beginning { namespace: &namespace, plan, status, since: now(), change });
    let follower = Follower {
        client,
        namespace,
        target: watch.spec.target,
        engine,
        display: Display::new(output),
        signals: Signals::listen()?,
        output,
        command,
        child: None,
        in_contact: false,
        under_way: false,
        give_up_at: None,
        hint: None,
    };
    follower.follow().await
}

struct Follower {
    client: Client,
    namespace: String,
    target: Reference,
    engine: Engine,
    display: Display,
    signals: Signals,
    output: Output,
    /// Until it is started.
    command: Option<Vec<OsString>>,
    /// While it runs.
    child: Option<Child>,
    in_contact: bool,
    /// It is armed, and is allowed to watch what it needs.
    under_way: bool,
    give_up_at: Option<Timestamp>,
    /// The nearest name to that of a target that does not exist, once looked for.
    hint: Option<String>,
}

impl Follower {
    async fn follow(mut self) -> Result<Exit, Error> {
        loop {
            if !self.engine.take_updates().is_empty()
                && let Some(exit) = self.take_in().await?
            {
                return Ok(exit);
            }
            self.get_under_way()?;
            tokio::select! {
                () = self.engine.turn() => {}
                () = self.display.keep_alive() => {}
                outcome = finished(&mut self.child) => {
                    // Ctrl-C reaches the command too, which may die of it first.
                    if outcome.is_err() && let Ok(signal) = timeout(SIGNAL_LAG, self.signals.next()).await {
                        return Err(interrupted(signal));
                    }
                    outcome?;
                    self.child = None;
                    self.display.resume();
                    self.engine.change_made(RUN);
                }
                signal = self.signals.next() => {
                    if let Some(child) = &mut self.child {
                        child.stop(signal, &mut self.signals).await;
                    }
                    return Err(interrupted(signal));
                }
                () = sleep_until(self.give_up_at) => return Err(no_access(&self.status().message)),
            }
        }
    }

    /// Starts the command, once its rollout can be followed.
    fn get_under_way(&mut self) -> Result<(), Error> {
        let armed = self.engine.status(RUN).is_some_and(|status| status.armed_at.is_some());
        self.under_way |= armed && self.engine.is_watching();
        if let Some(command) = self.command.take_if(|_| self.under_way) {
            self.display.pause();
            self.child = Some(Child::start(&command, self.output == Output::Json)?);
        }
        Ok(())
    }

    fn status(&self) -> RolloutWatchStatus {
        self.engine.status(RUN).cloned().unwrap_or_default()
    }

    /// Shows a new status and acts on it.
    async fn take_in(&mut self) -> Result<Option<Exit>, Error> {
        let mut status = self.status();
        match status.reason {
            // A run arms on its target alone, even if one of `requires` may not be read.
            Reason::Forbidden if !self.under_way => return Err(no_access(&status.message)),
            Reason::Disconnected if !self.in_contact => _ = self.give_up_at.get_or_insert(now() + FIRST_CONTACT),
            _ if stages::is_unread(&status) || status.reason.outcome() == Some(Outcome::OutOfTime) => {}
            _ => (self.in_contact, self.give_up_at) = (true, None),
        }
        if status.reason == Reason::TargetNotFound && self.hint.is_none() {
            self.hint = Some(details::nearest_name(&self.client, &self.namespace, &self.target).await);
        }
        if status.revision.is_empty() && status.started_at.is_none() {
            status.message += self.hint.as_deref().unwrap_or_default();
        }

        if status.done_at.is_some() {
            return self.conclude(&status).await.map(Some);
        }
        self.display.show(&status);
        self.engine.stored(RUN);
        Ok(None)
    }

    async fn conclude(&mut self, status: &RolloutWatchStatus) -> Result<Exit, Error> {
        let details = details::gather(&self.client, &self.namespace, &self.target, status).await;
        self.display.conclude(status, &details);
        let Some(child) = &mut self.child else {
            let exit = if self.give_up_at.is_some() { Exit::NoAccess } else { Exit::of(status.reason) };
            return if self.command.is_some() { Err(exit.because("the command was not run")) } else { Ok(exit) };
        };
        // A command that is cut short may leave a mess, so it runs on after a failure, until time is up.
        let deadline = match status.reason.outcome() {
            Some(Outcome::OutOfTime) => Some(now()),
            _ => status.deadline.as_ref().map(|deadline| deadline.0),
        };
        tokio::select! {
            _ = child.finished() => {}
            signal = self.signals.next() => child.stop(signal, &mut self.signals).await,
            () = sleep_until(deadline) => {
                if timeout(TERMINATION, child.stop(Signal::TERM, &mut self.signals)).await.is_err() {
                    child.kill().await;
                }
            }
        }
        Ok(Exit::of(status.reason))
    }
}

async fn finished(child: &mut Option<Child>) -> Result<(), Error> {
    match child {
        Some(child) => child.finished().await,
        None => std::future::pending().await,
    }
}

fn interrupted(signal: Signal) -> Error {
    Exit::Signal(signal.as_raw()).because("interrupted; the rollout itself goes on")
}

pub fn no_access(cause: &str) -> Error {
    Exit::NoAccess.because(format!("no access to the cluster. {}", cause.trim_end_matches("; trying again")))
}
