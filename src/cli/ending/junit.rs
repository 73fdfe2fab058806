//! The report of `--junit`.

use std::io;

use k8s_openapi::jiff::Timestamp;
use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

use super::{
    cases::{CaseResult, TestCase, cases},
    conclusion::CommandConclusion,
    transcript::RunResult,
};
use crate::{cli::details::Log, text};

/// Each report of ours has this near its start.
pub const SIGNATURE: &str = r#"<testsuites name="rolloutwatch""#;

pub fn render(conclusion: &CommandConclusion, now: Timestamp) -> io::Result<String> {
    let cases = cases(conclusion);
    let count = |result| cases.iter().filter(|case| case.result == result).count().to_string();
    let totals = [
        ("tests", cases.len().to_string()),
        ("failures", count(CaseResult::Failure)),
        ("errors", count(CaseResult::Error)),
        ("time", conclusion.ending.seconds.to_string()),
    ];
    let totals = || totals.iter().map(|(name, value)| (*name, value.as_str()));
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .with_attribute(("name", "rolloutwatch"))
        .with_attributes(totals())
        .write_inner_content(|xml| {
            xml.create_element("testsuite")
                .with_attribute(("name", legal(&conclusion.subject()).as_str()))
                .with_attributes(totals())
                .with_attribute(("skipped", count(CaseResult::Skipped).as_str()))
                .with_attribute(("timestamp", now.strftime("%Y-%m-%dT%H:%M:%S").to_string().as_str()))
                .write_inner_content(|xml| write_suite(xml, conclusion, &cases))?;
            Ok(())
        })?;
    Ok(String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n")
}

fn write_suite(xml: &mut Writer<Vec<u8>>, conclusion: &CommandConclusion, cases: &[TestCase]) -> io::Result<()> {
    let runs = &conclusion.transcript.runs;
    // Most viewers show only what a red case holds. A release's evidence is not by member, so its first one gets it.
    let mut shared_evidence = runs.first().filter(|_| runs.len() == 1);
    for case in cases {
        let mut run = runs.iter().find(|run| run.label == case.name);
        if case.result.is_red() {
            run = run.or(shared_evidence.take());
        }
        write_case(xml, case, run, conclusion.transcript.command.name())?;
    }
    let ending = &conclusion.ending;
    let mut lines = vec![format!("{}: {}", ending.reason, ending.message)];
    lines.extend(conclusion.error.clone().filter(|error| *error != ending.message));
    lines.push(format!("Exit code {}", ending.exit.code()));
    xml.create_element("system-out")
        .write_text_content(BytesText::new(&legal_lines(&lines)))?;
    Ok(())
}

fn write_case(xml: &mut Writer<Vec<u8>>, case: &TestCase, run: Option<&RunResult>, command: &str) -> io::Result<()> {
    // Viewers tell cases apart by their class and name, and two namespaces may have objects of one name.
    let class = match &case.namespace {
        Some(namespace) => format!("rolloutwatch.{command}.{namespace}"),
        None => format!("rolloutwatch.{command}"),
    };
    let verdict = format!("{}: {}", case.reason, case.message);
    let mut lines = vec![verdict.clone()];
    lines.extend(run.into_iter().flat_map(evidence));
    xml.create_element("testcase")
        .with_attribute(("name", legal(&case.name).as_str()))
        .with_attribute(("classname", legal(&class).as_str()))
        .with_attribute(("time", case.seconds.to_string().as_str()))
        .write_inner_content(|xml| {
            let body = legal_lines(&lines);
            let body = BytesText::new(&body);
            let tag = match case.result {
                CaseResult::Failure => "failure",
                CaseResult::Error => "error",
                CaseResult::Skipped => "skipped",
                CaseResult::Passed => "system-out",
            };
            let element = xml.create_element(tag);
            match case.result {
                CaseResult::Passed => element.write_text_content(body),
                CaseResult::Skipped => element
                    .with_attribute(("message", legal(&verdict).as_str()))
                    .write_empty(),
                CaseResult::Failure | CaseResult::Error => element
                    .with_attribute(("message", legal(&case.message).as_str()))
                    .with_attribute(("type", legal(&case.reason).as_str()))
                    .write_text_content(body),
            }?;
            Ok(())
        })?;
    Ok(())
}

fn evidence(run: &RunResult) -> Vec<String> {
    let mut lines = Vec::from_iter(run.age_remark());
    lines.extend(
        run.report
            .blockers
            .iter()
            .map(|blocker| format!("In the way: {blocker}")),
    );
    lines.extend(run.details.warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.extend(run.details.logs.iter().flat_map(Log::quoted));
    lines
}

/// XML cannot hold most control characters, or U+FFFE and U+FFFF, even as references.
fn legal(line: &str) -> String {
    let line = line.replace(['\n', '\r', '\t'], " ");
    line.replace(
        |c| text::is_unsafe(c) || matches!(c, '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}

fn legal_lines(lines: &[String]) -> String {
    lines.iter().map(|line| legal(line)).collect::<Vec<_>>().join("\n")
}
