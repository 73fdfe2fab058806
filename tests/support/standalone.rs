//! A run that lives in a `rolloutwatch run` or `rolloutwatch status` process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::WAIT_TIMEOUT;
use super::cluster::Cluster;
use super::watch::{Report, SUCCESSES, Watch};

const BAD_INPUT: i32 = 2;

/// Dropping it kills the process.
pub struct StandaloneRun {
    process: Child,
    lines: Receiver<String>,
    stderr: NamedTempFile,
    _manifest: NamedTempFile,
}

impl StandaloneRun {
    pub fn start(cluster: &Cluster, namespace: &str, kubeconfig: &Path, spec: &Value) -> Self {
        let [manifest, stderr] = [(); 2].map(|()| NamedTempFile::new_in(cluster.sandbox.path("")).unwrap());
        let watch = json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "spec": spec});
        std::fs::write(&manifest, watch.to_string()).unwrap();

        // The command exits at once, and the test makes the change.
        let (verb, change): (_, &[&str]) = if spec["baseline"] == "None" {
            ("status", &[])
        } else {
            ("run", &["--", "true"])
        };
        let mut command = cluster.rolloutwatch(kubeconfig);
        command
            .args([verb, "-n", namespace, "-o", "json", "-f"])
            .arg(manifest.path())
            .args(change);
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .unwrap();

        let (stdout, (sender, lines)) = (BufReader::new(process.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self {
            process,
            lines,
            stderr,
            _manifest: manifest,
        }
    }

    pub fn into_watch(mut self) -> Watch {
        let mut over = false;
        Watch::new(Box::new(move |deadline| {
            let report = if over { None } else { self.next_report(deadline) }?;
            over = report.is("Done");
            Some(report)
        }))
    }

    /// Why the spec was refused, which must happen before any event but the verdict.
    pub fn into_refusal(mut self) -> String {
        let verdict: Value = serde_json::from_str(&self.lines.recv_timeout(WAIT_TIMEOUT).unwrap()).unwrap();
        assert_eq!([&verdict["event"], &verdict["outcome"]], ["verdict", "error"]);
        assert_eq!(self.exit_code(), Some(BAD_INPUT), "{}", self.stderr());
        self.stderr()
    }

    fn next_report(&mut self, deadline: Instant) -> Option<Report> {
        let line = match self
            .lines
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            Ok(line) => line,
            Err(RecvTimeoutError::Timeout) => return None,
            Err(RecvTimeoutError::Disconnected) => {
                panic!(
                    "rolloutwatch gave no verdict, and exited with {:?}: {}",
                    self.exit_code(),
                    self.stderr()
                )
            }
        };
        let report = Report(serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error} in {line}")));
        // A run that ends while its command is running says so at once, and gives its verdict when that has exited.
        if report.is("Done") && report.0["event"] == "status" {
            let verdict = self.next_report(Instant::now() + WAIT_TIMEOUT)?;
            assert_eq!(verdict.reason(), report.reason());
            return Some(verdict);
        }
        let events: &[&str] = if report.is("Done") {
            &["verdict"]
        } else {
            &["status", "heartbeat"]
        };
        assert!(
            events.iter().any(|event| report.0["event"] == *event),
            "expected one of {events:?} in {line}"
        );
        if report.is("Done") {
            assert_eq!(
                self.exit_code(),
                Some(exit_code_for(report.reason())),
                "the exit code disagrees with {line}"
            );
            assert_eq!(report.0["exitCode"], exit_code_for(report.reason()), "{line}");
            let stderr = self.stderr();
            let failed_first = !report.is("Ready") && stderr == "rolloutwatch: the command was not run\n";
            assert!(
                stderr.is_empty() || failed_first,
                "there is more than the verdict: {stderr}"
            );
        }
        Some(report)
    }

    /// Waits for the exit, before which nothing more may be printed.
    fn exit_code(&mut self) -> Option<i32> {
        assert_eq!(
            self.lines.recv_timeout(WAIT_TIMEOUT),
            Err(RecvTimeoutError::Disconnected),
            "rolloutwatch should exit"
        );
        self.process.wait().unwrap().code()
    }

    fn stderr(&self) -> String {
        std::fs::read_to_string(&self.stderr).unwrap()
    }
}

impl Drop for StandaloneRun {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn exit_code_for(reason: &str) -> i32 {
    match reason {
        _ if SUCCESSES.contains(&reason) => 0,
        "InvalidSpec" => BAD_INPUT,
        "NeverStable" | "NeverStarted" | "TimedOut" => 3,
        _ => 1,
    }
}
