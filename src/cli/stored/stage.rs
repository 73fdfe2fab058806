//! Decides what a status means to one who waits for a stage.

use crate::{
    cli::{args::AwaitedStage, ending::RunEnding, error::Exit},
    library::Report,
};

pub fn is_reached(stage: AwaitedStage, report: &Report) -> bool {
    match stage {
        AwaitedStage::Armed => report.armed_at.is_some(),
        AwaitedStage::Started => report.started_at.is_some(),
        AwaitedStage::Done => report.done_at.is_some(),
    }
}

/// The report must have reached the stage, or its verdict.
pub fn ending(stage: AwaitedStage, report: &Report, seconds: u64) -> RunEnding {
    let verdict = RunEnding::of_report(report, seconds);
    if stage == AwaitedStage::Done {
        return verdict;
    }
    let reason = format!("{stage:?}");
    if !is_reached(stage, report) {
        return RunEnding {
            exit: if verdict.exit == Exit::Success {
                Exit::Failure
            } else {
                verdict.exit
            },
            message: format!("The run ended without reaching {reason}. {}", report.message),
            ..verdict
        };
    }
    let message = if report.done_at.is_some() {
        format!("The run reached {reason}, and has since ended as {report}")
    } else if verdict.reason == reason {
        verdict.message
    } else {
        format!("The run reached {reason}, and is now {report}")
    };
    RunEnding {
        exit: Exit::Success,
        reason,
        message,
        seconds,
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::jiff::Timestamp;

    use super::*;
    use crate::api::Reason;

    #[test]
    fn a_stage_passes_whatever_follows_and_a_missed_one_never_does() {
        use AwaitedStage::{Armed, Done, Started};
        for (stage, stages_reached, reason, code, shown) in [
            (Armed, 1, Reason::NeverStarted, 0, "Armed"),
            (Armed, 0, Reason::NeverStable, 3, "NeverStable"),
            (Armed, 0, Reason::InvalidSpec, 2, "InvalidSpec"),
            (Started, 2, Reason::PodFailed, 0, "Started"),
            (Started, 1, Reason::NeverStarted, 3, "NeverStarted"),
            (Started, 1, Reason::Unchanged, 1, "Unchanged"),
            (Done, 1, Reason::Unchanged, 0, "Unchanged"),
            (Done, 2, Reason::PodFailed, 1, "PodFailed"),
        ] {
            let report = Report {
                reason,
                armed_at: (stages_reached >= 1).then_some(Timestamp::UNIX_EPOCH),
                started_at: (stages_reached >= 2).then_some(Timestamp::UNIX_EPOCH),
                done_at: Some(Timestamp::UNIX_EPOCH),
                ..Report::default()
            };
            let ending = ending(stage, &report, 0);
            assert_eq!(
                (ending.exit.code(), &*ending.reason),
                (code, shown),
                "{stage:?} {reason}"
            );
        }
    }
}
