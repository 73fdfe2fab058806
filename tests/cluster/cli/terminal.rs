//! Runs a shell line on a terminal of its own, at which a test can type.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use super::invocation::Shell;
use crate::support::sandbox::poll;

/// Dropping it hangs up the terminal.
pub struct Terminal {
    script: Child,
    screen: PathBuf,
}

impl Terminal {
    pub fn start(shell: &Shell, line: &str) -> Self {
        let screen = shell.directory.join("screen");
        let mut script = shell.program(Path::new("script"), "--quiet --return --command");
        script.args([&format!("exec {line}"), "/dev/null"]);
        let script = script
            .stdin(Stdio::piped())
            .stdout(File::create(&screen).unwrap())
            .spawn();
        Self {
            script: script.expect("this test needs the script program, from util-linux"),
            screen,
        }
    }

    fn screen(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.screen).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn until(&mut self, text: &str) -> &mut Self {
        let is_shown = poll(|| self.screen().contains(text).then_some(())).is_some();
        assert!(is_shown, "expected {text:?} in {:?}", self.screen());
        self
    }

    pub fn type_in(&mut self, keys: &str) -> &mut Self {
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Returns all that the terminal was sent.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> String {
        let status = poll(|| self.script.try_wait().unwrap());
        assert_eq!(
            status.and_then(|status| status.code()),
            Some(code),
            "{:?}",
            self.screen()
        );
        self.screen()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.script.kill();
        let _ = self.script.wait();
    }
}
