//! Conclusions, and their reports as real parsers read them.

use std::sync::Arc;

use comrak::{Arena, Options, nodes::NodeValue, parse_document};
use k8s_openapi::jiff::Timestamp;
use proptest::prelude::*;

use super::{
    cases::{CaseResult, cases},
    *,
};
use crate::{
    api::{Blocker, MemberOutcome, Reason, Reference, ReleaseMember},
    cli::{
        args::{AwaitedStage, ClusterArgs, VerdictCommand},
        details::{Details, Log, WarningEvent},
        error::{CliError, CommandError},
    },
    library::Report,
    text,
};

fn ended(label: &str, followed: Followed, report: Report) -> RunResult {
    let mut run = RunResult::new(label, followed);
    run.end(RunEnding::of_report(&report, 1), report, Details::default());
    run
}

fn report(reason: Reason) -> Report {
    Report {
        reason,
        ..Report::default()
    }
}

fn conclude(command: VerdictCommand, runs: Vec<RunResult>, error: Option<CliError>) -> CommandConclusion {
    let mut transcript = Transcript::new(command, &ClusterArgs::default());
    transcript.runs = runs;
    CommandConclusion::new(transcript, error.as_ref(), 1)
}

fn results(conclusion: &CommandConclusion) -> Vec<CaseResult> {
    cases(conclusion).iter().map(|case| case.result).collect()
}

fn release(reason: Reason, results: &[MemberOutcome]) -> Vec<RunResult> {
    let member = |result: &MemberOutcome| {
        Arc::new(ReleaseMember {
            result: *result,
            ..ReleaseMember::default()
        })
    };
    let members = results.iter().map(member).collect();
    vec![ended(
        "Release",
        Followed::Release,
        Report {
            members,
            ..report(reason)
        },
    )]
}

#[test]
fn the_exit_code_of_several_watches_does_not_depend_on_their_order() {
    use Reason::*;
    let watch = |reason: &Reason| {
        let followed = Followed::Watch {
            kind: None,
            name: "w".into(),
            stage: AwaitedStage::Done,
            was_already_done: false,
        };
        ended("w", followed, report(*reason))
    };
    for (mut reasons, code, shown) in [
        ([RolledOut, Unchanged, RolledOut], 0, "RolledOut"),
        ([RolledOut, Unverified, Unchanged], 0, "Unverified"),
        ([RolledOut, TimedOut, RolledOut], 3, "TimedOut"),
        ([InvalidSpec, TimedOut, RolledOut], 2, "InvalidSpec"),
        ([InvalidSpec, TimedOut, PodFailed], 1, "PodFailed"),
    ] {
        for _ in 0..reasons.len() {
            reasons.rotate_left(1);
            let ending = conclude(VerdictCommand::Wait, reasons.iter().map(watch).collect(), None).ending;
            assert_eq!((ending.exit.code(), &*ending.reason), (code, shown), "{reasons:?}");
        }
    }
}

#[test]
fn a_release_has_a_case_of_its_own_only_if_no_member_explains_its_exit_code() {
    use CaseResult::{Error, Failure, Passed, Skipped};
    use MemberOutcome::{Failed, Listed, Ok, Unverified, Waiting};
    let of = |runs, error| results(&conclude(VerdictCommand::Release, runs, error));
    assert_eq!(
        of(release(Reason::Unverified, &[Unverified, Ok, Listed]), None),
        [Skipped, Passed, Skipped]
    );
    assert_eq!(
        of(release(Reason::PodFailed, &[Failed, Waiting]), None),
        [Failure, Skipped]
    );
    assert_eq!(of(release(Reason::TimedOut, &[Waiting, Ok]), None), [Failure, Passed]);
    assert_eq!(of(release(Reason::NeverStarted, &[Ok]), None), [Failure, Passed]);

    let late = CommandError::Exited {
        program: "helm".into(),
        code: 1,
    };
    assert_eq!(
        of(release(Reason::PodFailed, &[Failed]), Some(late.into())),
        [Failure, Failure]
    );

    let mut unfinished = release(Reason::Progressing, &[Ok]);
    unfinished[0].ending = None;
    assert_eq!(
        of(unfinished, Some(CliError::InterruptedEarly { signal: 2 })),
        [Error, Passed]
    );
}

#[test]
fn a_required_object_fails_only_if_it_is_in_the_way() {
    use CaseResult::{Failure, Passed, Skipped};
    let service = |name: &str| Reference {
        kind: Some("Service".into()),
        name: Some(name.into()),
        ..Reference::default()
    };
    let of = |report| {
        let followed = Followed::Target {
            requires: vec![service("web"), service("db")],
        };
        results(&conclude(
            VerdictCommand::Run,
            vec![ended("Deployment/web", followed, report)],
            None,
        ))
    };
    let blockers = vec![Blocker {
        kind: "Service".into(),
        name: "db".into(),
        ..Blocker::default()
    }];
    assert_eq!(of(report(Reason::RolledOut)), [Passed; 3]);
    assert_eq!(
        of(Report {
            blockers,
            ..report(Reason::TimedOut)
        }),
        [Failure, Skipped, Failure]
    );
}

/// Returns a failure that has this text wherever the cluster has a say.
fn quoting(text: &str) -> CommandConclusion {
    let blocker = Blocker {
        kind: "Pod".into(),
        name: text.into(),
        reason: text.into(),
        message: text.into(),
        ..Blocker::default()
    };
    let report = Report {
        message: text.into(),
        blockers: vec![blocker],
        ..report(Reason::PodFailed)
    };
    let mut run = ended(text, Followed::Target { requires: Vec::new() }, report);
    run.details = Details {
        warnings: vec![WarningEvent {
            object: text.into(),
            reason: text.into(),
            message: text.into(),
        }],
        logs: vec![Log {
            pod: text.into(),
            container: text.into(),
            lines: vec![text.into(); 2],
        }],
    };
    conclude(VerdictCommand::Status, vec![run], None)
}

fn markup() -> impl Strategy<Value = String> {
    let pieces = [
        "`",
        "```",
        "|",
        "\\",
        "\n",
        "\r",
        " ",
        "]]>",
        "<b>",
        "<!--",
        "&amp;",
        "\"",
        "'",
        "[a](b)",
        "![a](b)",
        "*",
        "~~",
        "# ",
        "https://example.com",
        "www.example.com",
        "a@example.com",
        "@team",
        "\0",
        "\x1b",
        "\u{ffff}",
        "é",
        "$x$",
    ];
    let piece =
        prop_oneof![30 => prop::sample::select(pieces.to_vec()).prop_map(String::from), 1 => Just("`".repeat(300))];
    prop::collection::vec(piece, 0..10).prop_map(|pieces| format!("{}MARK", pieces.concat()))
}

#[test]
fn any_text_stays_text_in_junit() {
    crate::rules::testing::seeded(500, markup(), |text| {
        let xml = junit::render(&quoting(&text), Timestamp::UNIX_EPOCH).unwrap();
        let document = roxmltree::Document::parse(&xml).unwrap();
        let elements: Vec<_> = document.descendants().filter(roxmltree::Node::is_element).collect();
        let tags: Vec<_> = elements.iter().map(|element| element.tag_name().name()).collect();
        assert_eq!(tags, ["testsuites", "testsuite", "testcase", "failure", "system-out"]);
        if !text.contains(|c: char| c.is_control() || c == '\u{ffff}') {
            assert_eq!(elements[3].attribute("message"), Some(&*text));
            assert!(elements[3].text().unwrap().ends_with(&format!("  | {text}")));
        }
        assert!(xml.get(..100).unwrap().contains(junit::SIGNATURE));
    });
}

#[test]
fn any_text_stays_code_in_markdown() {
    let mut options = Options::default();
    options.extension.table = true;
    options.extension.autolink = true;
    options.extension.strikethrough = true;
    crate::rules::testing::seeded(500, markup(), |text| {
        let markdown = summary::render(&quoting(&text));
        let arena = Arena::new();
        let (mut spans, mut cells, mut blocks) = (Vec::new(), 0, 0);
        for node in parse_document(&arena, &markdown, &options).descendants() {
            match &node.data.borrow().value {
                NodeValue::Code(code) => spans.push(code.literal.clone()),
                NodeValue::CodeBlock(_) => blocks += 1,
                NodeValue::TableCell => cells += 1,
                NodeValue::Text(plain) => assert!(!plain.contains("MARK") && !plain.contains('@'), "{markdown}"),
                NodeValue::Document
                | NodeValue::Heading(_)
                | NodeValue::Paragraph
                | NodeValue::Table(_)
                | NodeValue::TableRow(_)
                | NodeValue::List(_)
                | NodeValue::Item(_) => {}
                other => panic!("{other:?} in {markdown}"),
            }
        }
        assert_eq!((spans.len(), cells, blocks), (7, 6, 1), "{markdown}");
        if !text.contains(&"`".repeat(16)) {
            assert_eq!(spans[4], text::sanitize(&text, 2000), "{markdown}");
        }
    });
}
