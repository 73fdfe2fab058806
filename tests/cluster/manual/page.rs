//! Reads the code blocks of a page, and runs them as a reader would.
//!
//! In a `console` block, each command must exit with 0 unless `echo $?` follows it. The lines after a command must be
//! among those that it prints, in order; `…` stands for any text. Times and the width of columns are not compared.

use std::path::Path;

use regex::Regex;

use crate::support::{cluster::Cluster, in_repository};

const END_OF_STEP: &str = "@@ end of step, with";

#[derive(Debug)]
pub struct Step {
    pub command: String,
    expected: Vec<String>,
}

pub struct Page {
    pub text: String,
}

impl Page {
    pub fn read(path: &str) -> Self {
        let text = std::fs::read_to_string(in_repository(path)).unwrap();
        Self { text }
    }

    /// Returns the part from this heading to the next.
    pub fn section(&self, heading: &str) -> Self {
        let (_, rest) = self.text.split_once(&format!("\n## {heading}\n")).expect(heading);
        let text = rest.split("\n## ").next().unwrap().into();
        Self { text }
    }

    /// A whole `sh` block is one step, and so is each command of a `console` block.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for block in self.text.split("```").skip(1).step_by(2) {
            match block.split_once('\n').unwrap() {
                ("sh", script) => steps.push(Step::of(&format!("(\nset -e\n{script})"))),
                ("console", lines) => {
                    for line in lines.lines() {
                        match line.strip_prefix("$ ") {
                            Some(command) => steps.push(Step::of(command)),
                            None => steps.last_mut().unwrap().expected.push(line.into()),
                        }
                    }
                }
                _ => {}
            }
        }
        steps
    }
}

impl Step {
    pub fn of(command: &str) -> Self {
        Self {
            command: command.into(),
            expected: Vec::new(),
        }
    }

    fn check_output(&self, output: &str) {
        let mut lines = output.lines().map(comparable);
        for expected in self.expected.iter().map(|line| comparable(line)) {
            let parts: Vec<String> = expected.split('…').map(regex::escape).collect();
            let pattern = Regex::new(&format!("^{}$", parts.join(".*"))).unwrap();
            assert!(
                expected == "…" || expected.is_empty() || lines.any(|line| pattern.is_match(&line)),
                "{} did not print\n{expected}\nbut\n{output}",
                self.command
            );
        }
    }
}

fn comparable(line: &str) -> String {
    let line = Regex::new(r"^ *\d+:\d\d ").unwrap().replace(line, "M:SS ");
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Runs the steps in one shell, and returns the exit code and the output of each.
pub fn try_steps(cluster: &Cluster, kubeconfig: &Path, steps: &[Step]) -> Vec<(i32, String)> {
    let mut script = String::from("exec 2>&1\n");
    for step in steps {
        // The last part gives `$?` back to the next step.
        script += &format!(
            "{}\ncode=$?; echo \"{END_OF_STEP} $code\"; (exit $code)\n",
            step.command
        );
    }
    let output = cluster.bash(kubeconfig, &script).output().unwrap();
    let (mut results, mut printed) = (Vec::new(), String::new());
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        match line.split_once(END_OF_STEP) {
            Some((rest, code)) => results.push((code.trim().parse().unwrap(), std::mem::take(&mut printed) + rest)),
            None => printed += &format!("{line}\n"),
        }
    }
    assert_eq!(results.len(), steps.len(), "{results:#?}\n{printed}");
    results
}

pub fn follow(cluster: &Cluster, kubeconfig: &Path, steps: &[Step]) {
    assert!(!steps.is_empty());
    for (index, (code, output)) in try_steps(cluster, kubeconfig, steps).iter().enumerate() {
        let step = &steps[index];
        let shows_code = steps.get(index + 1).is_some_and(|next| next.command == "echo $?");
        assert!(
            *code == 0 || shows_code,
            "{} exited with {code}:\n{output}",
            step.command
        );
        step.check_output(output);
    }
}
