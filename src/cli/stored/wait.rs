//! `wait`: follows stored watches side by side, each to its own verdict.

use futures::future::try_join_all;
use k8s_openapi::jiff::SignedDuration;
use kube::{Client, api::ListParams};

use super::{
    stage,
    waiter::{WaitResult, Waiter, WatchPlace},
};
use crate::{
    cache::field_equals,
    cli::{
        args::{AwaitedStage, WaitArgs},
        connect::Connection,
        details::{self, Details},
        display::{Display, title},
        ending::{Followed, RunEnding, RunResult, Transcript},
        error::{CliError, Exit, InputError},
        signals::Signals,
    },
    runtime::{request, stored_watch::WatchKind},
};

pub async fn wait(
    connection: &Connection,
    args: &WaitArgs,
    signals: &mut Signals,
    transcript: &mut Transcript,
) -> Result<(), CliError> {
    let mut names: Vec<&str> = Vec::new();
    for name in &args.names {
        if !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    transcript.runs = names.iter().map(|typed| unfinished(typed, args.stage)).collect();
    let (place, timeout) = signals
        .unless_interrupted(prepare(connection, args, transcript))
        .await?;

    let is_one_of_several = names.len() > 1;
    let mut waits: Vec<WatchWait> = names
        .iter()
        .map(|typed| WatchWait {
            place: &place,
            typed,
            stage: args.stage,
            timeout,
            is_one_of_several,
            display: Display::new(&args.output, transcript.began).of_watch(typed, is_one_of_several),
            result: unfinished(typed, args.stage),
        })
        .collect();
    let outcome = tokio::select! {
        biased;
        first = signals.next() => Err(CliError::Interrupted {
            signal: first.signal.as_raw(),
            what: if is_one_of_several { "each watch".into() } else { names.concat() },
        }),
        outcome = try_join_all(waits.iter_mut().map(WatchWait::conclude)) => outcome.map(drop),
    };
    transcript.runs = waits.into_iter().map(|wait| wait.display.close(wait.result)).collect();
    outcome
}

async fn prepare(
    connection: &Connection,
    args: &WaitArgs,
    transcript: &mut Transcript,
) -> Result<(WatchPlace, Option<SignedDuration>), CliError> {
    transcript.locate(connection).await;
    // If there is nothing to follow, the mistake is reported even where there is no cluster.
    if let [only] = &args.names[..] {
        split(only)?;
    }
    let timeout = args.timeout.as_ref().map(|timeout| timeout.parse());
    let timeout = timeout.transpose().map_err(InputError::from)?;
    let place = WatchPlace {
        client: connection.client().await?,
        namespace: connection.namespace().await?,
        context: connection.context().await?.name,
        kubectl: transcript.kubectl.clone(),
    };
    transcript.namespace = Some(place.namespace.clone());
    transcript.context.clone_from(&place.context);
    Ok((place, timeout))
}

fn unfinished(typed: &str, stage: AwaitedStage) -> RunResult {
    let (kind, name) = split(typed).unwrap_or((None, typed));
    let followed = Followed::Watch {
        kind,
        name: name.into(),
        stage,
        was_already_done: false,
    };
    RunResult::new(typed, followed)
}

/// The wait for one of the names.
struct WatchWait<'a> {
    place: &'a WatchPlace,
    typed: &'a str,
    stage: AwaitedStage,
    timeout: Option<SignedDuration>,
    is_one_of_several: bool,
    display: Display,
    result: RunResult,
}

impl WatchWait<'_> {
    /// The error of one of several watches is only that watch's ending, so that the others go on.
    async fn conclude(&mut self) -> Result<(), CliError> {
        let place = self.place;
        match self.follow().await {
            Ok(WaitResult {
                report,
                target,
                was_already_done,
            }) => {
                let ending = stage::ending(self.stage, &report, self.display.seconds());
                let mut details = Details::default();
                if ending.exit != Exit::Success {
                    details = details::gather(&place.client, &place.namespace, &target, &report).await;
                }
                if let Followed::Watch {
                    was_already_done: noted,
                    ..
                } = &mut self.result.followed
                {
                    *noted = was_already_done;
                }
                self.result.end(ending, report, details);
                if let Some(remark) = self.result.age_remark() {
                    self.display.warn(remark);
                }
                self.display.conclude(&self.result, self.is_one_of_several);
            }
            Err(error) => {
                let title = title(
                    &format!("Watch {}", self.typed),
                    &[&place.namespace],
                    place.context.as_deref(),
                );
                self.display.introduce(&format!("{title}: it cannot be followed"));
                if !self.is_one_of_several {
                    return Err(error);
                }
                let ending = RunEnding::of_error(&error, &place.kubectl, self.display.seconds());
                self.display.conclude_with_error(&ending);
                self.result.ending = Some(ending);
            }
        }
        Ok(())
    }

    async fn follow(&mut self) -> Result<WaitResult, CliError> {
        let (kind, name) = split(self.typed)?;
        let outcome = self.follow_as(kind.unwrap_or(WatchKind::RolloutWatch), name).await;
        // A bare name is that of a RolloutWatch, unless only a ReleaseWatch has it.
        if kind.is_none()
            && matches!(
                outcome,
                Err(CliError::Input(InputError::UnknownWatch { .. }) | CliError::Access(_))
            )
        {
            self.note_kind(None);
            if exists(&self.place.client, WatchKind::ReleaseWatch, &self.place.namespace, name).await {
                return self.follow_as(WatchKind::ReleaseWatch, name).await;
            }
        }
        outcome
    }

    async fn follow_as(&mut self, kind: WatchKind, name: &str) -> Result<WaitResult, CliError> {
        self.note_kind(Some(kind));
        let waiter = Waiter::new(self.place, kind, name, self.timeout);
        waiter.wait(&mut self.display, self.stage).await
    }

    fn note_kind(&mut self, found: Option<WatchKind>) {
        if let Followed::Watch { kind, .. } = &mut self.result.followed {
            *kind = found;
        }
    }
}

/// Returns the kind, if one is given, and the name.
fn split(typed: &str) -> Result<(Option<WatchKind>, &str), InputError> {
    match typed.split_once('/') {
        Some((type_, name)) => Ok((Some(kind_of(type_).ok_or(InputError::NotAWatch(typed.into()))?), name)),
        None => Ok((None, typed)),
    }
}

fn kind_of(type_: &str) -> Option<WatchKind> {
    match type_.to_lowercase().as_str() {
        "rw" => Some(WatchKind::RolloutWatch),
        "relw" => Some(WatchKind::ReleaseWatch),
        type_ if type_.starts_with("rolloutwatch") => Some(WatchKind::RolloutWatch),
        type_ if type_.starts_with("releasewatch") => Some(WatchKind::ReleaseWatch),
        _ => None,
    }
}

async fn exists(client: &Client, kind: WatchKind, namespace: &str, name: &str) -> bool {
    let named = ListParams::default().fields(&field_equals("metadata.name", name));
    let api = request::api(client, &kind.collection(namespace));
    let found = request::despite_throttling(|| api.list_metadata(&named)).await;
    found.is_ok_and(|found| !found.items.is_empty())
}
