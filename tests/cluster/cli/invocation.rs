//! Runs the binary as a user would: from a directory of the test's own, with real kubectl on the PATH.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

pub struct Shell<'a> {
    env: &'a TestEnv,
    pub directory: PathBuf,
    /// At first the administrator's, with the test's namespace in its context.
    pub kubeconfig: Value,
}

impl<'a> Shell<'a> {
    pub fn new(env: &'a TestEnv) -> Self {
        let directory = tempfile::tempdir_in(env.cluster.sandbox.path("")).unwrap().keep();
        let mut kubeconfig: Value = serde_json::from_slice(&fs::read(&env.cluster.kubeconfig).unwrap()).unwrap();
        kubeconfig["contexts"][0]["context"]["namespace"] = env.namespace.as_str().into();
        Self {
            env,
            directory,
            kubeconfig,
        }
    }

    pub fn write(&self, name: &str, contents: impl ToString) -> PathBuf {
        let path = self.directory.join(name);
        fs::write(&path, contents.to_string()).unwrap();
        path
    }

    pub fn has(&self, name: &str) -> bool {
        self.directory.join(name).exists()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.directory.join(name)).unwrap()
    }

    /// `line` is split into words as a shell would.
    pub fn program(&self, program: &Path, line: &str) -> Command {
        let cluster = &self.env.cluster;
        let kubeconfig = NamedTempFile::new_in(&self.directory).unwrap().keep().unwrap().1;
        fs::write(&kubeconfig, self.kubeconfig.to_string()).unwrap();
        let binaries = Path::new(env!("CARGO_BIN_EXE_rolloutwatch")).parent().unwrap();
        let path = format!(
            "{}:{}:{}",
            binaries.display(),
            cluster.tools_directory().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = cluster.sandbox.command(program);
        command.args(shlex::split(line).unwrap()).current_dir(&self.directory);
        command
            .env("KUBECONFIG", kubeconfig)
            .env("PATH", path)
            .env("TERM", "xterm-256color");
        command
    }

    pub fn command(&self, line: &str) -> Command {
        self.program(Path::new(env!("CARGO_BIN_EXE_rolloutwatch")), line)
    }

    pub fn start(&self, line: &str) -> Invocation {
        Invocation::start(&mut self.command(line))
    }

    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> Printed {
        self.start(line).exits(code)
    }
}

/// A running program. Dropping it kills it.
pub struct Invocation {
    child: Child,
    description: String,
    outputs: [NamedTempFile; 2],
}

impl Invocation {
    pub fn start(command: &mut Command) -> Self {
        let outputs = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = outputs
            .each_ref()
            .map(|file| File::options().append(true).open(file).unwrap());
        let child = command.stdout(stdout).stderr(stderr).spawn().unwrap();
        Self {
            child,
            description: format!("{:?}", command.get_args().collect::<Vec<_>>()),
            outputs,
        }
    }

    fn printed(&self) -> Printed {
        let [stdout, stderr] = self
            .outputs
            .each_ref()
            .map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned());
        Printed { stdout, stderr }
    }

    /// Waits until it has printed this, and is still running.
    #[track_caller]
    pub fn until(&mut self, fact: &str) -> &mut Self {
        let running = poll(|| match self.child.try_wait().unwrap() {
            Some(_) => Some(false),
            None => self.printed().mentions(fact).then_some(true),
        });
        assert!(
            running == Some(true),
            "expected {} to say {fact:?} and go on: {:#?}",
            self.description,
            self.printed()
        );
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    #[track_caller]
    pub fn exits(&mut self, code: i32) -> Printed {
        let status = poll(|| self.child.try_wait().unwrap());
        let printed = self.printed();
        assert_eq!(
            status.and_then(|status| status.code()),
            Some(code),
            "{}: {printed:#?}",
            self.description
        );
        // Helm indents its errors with tabs.
        let steers = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
        assert!(
            !printed.stdout.contains(steers) && !printed.stderr.contains(steers),
            "not plain: {printed:#?}"
        );
        printed
    }
}

impl Drop for Invocation {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    pub fn mentions(&self, fact: &str) -> bool {
        self.stdout.contains(fact) || self.stderr.contains(fact)
    }

    #[track_caller]
    pub fn says(&self, facts: &[&str]) -> &Self {
        for fact in facts {
            assert!(self.mentions(fact), "expected {fact:?} in {self:#?}");
        }
        self
    }

    /// Every line of standard output must be JSON.
    pub fn json(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line:?} is not JSON: {self:#?}"));
        self.stdout.lines().map(parse).collect()
    }

    /// Returns the last line of `-o json`, which must be the only verdict and have every field.
    #[track_caller]
    pub fn verdict(&self) -> Value {
        let mut events = self.json();
        let last = events.pop().unwrap_or_default();
        assert_eq!(last["event"], "verdict", "{self:#?}");
        assert!(events.iter().all(|event| event["event"] != "verdict"), "{self:#?}");
        for field in ["time", "target", "reason", "message", "revision", "outcome"] {
            assert!(last[field].is_string(), "{field} in {last}");
        }
        for field in ["blockers", "conditions", "warnings", "logs"] {
            assert!(last[field].is_array(), "{field} in {last}");
        }
        for field in ["progress", "namespace", "context"] {
            assert!(last.get(field).is_some(), "{field} in {last}");
        }
        assert!(last["seconds"].is_u64() && last["exitCode"].is_u64(), "{last}");
        last
    }

    /// `KIND/NAME VERDICT` for each line of `check -o json`.
    pub fn verdicts(&self) -> Vec<String> {
        let describe = |line: &Value| {
            let [kind, name, verdict] = ["kind", "name", "verdict"].map(|field| line[field].as_str().unwrap());
            format!("{kind}/{name} {verdict}")
        };
        self.json().iter().map(describe).collect()
    }
}
