//! Processes, ports and a directory that do not outlive this process, however it ends.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::WAIT_TIMEOUT;

/// The kernel closes our end of the reaper's standard input even if we are killed.
const REAPER: &str = r#"
trap '' HUP INT TERM
read -r _
kill -s KILL -- "-$1"
rm -rf "$2" || { sleep 1; rm -rf "$2"; }
"#;

pub struct Sandbox {
    directory: PathBuf,
    /// Holds open the process group that every other child joins.
    group_leader: Child,
    reaper: Child,
}

impl Sandbox {
    pub fn new() -> Self {
        let spawn = |command: &mut Command| {
            command
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        };
        let group_leader = spawn(&mut Command::new("cat"));
        let directory = tempfile::Builder::new()
            .prefix("rolloutwatch-")
            .tempdir()
            .unwrap()
            .keep();
        let reaper = spawn(
            Command::new("sh")
                .args(["-c", REAPER, "reaper", &group_leader.id().to_string()])
                .arg(&directory),
        );
        Self {
            directory,
            group_leader,
            reaper,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// A command that dies with the sandbox, and finds none of the user's configuration or caches.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .process_group(self.group_leader.id().cast_signed())
            .stdin(Stdio::null())
            .env_clear()
            .envs(
                std::env::vars_os()
                    .filter(|(name, _)| ["PATH", "RUST_LOG", "RUST_BACKTRACE"].iter().any(|n| name == n)),
            )
            .env("HOME", &self.directory)
            .env("TMPDIR", &self.directory);
        // The tests are bound by CPU, and the Kubernetes programs spend much of theirs collecting garbage. The
        // benchmark measures those programs, so it keeps their defaults.
        if cfg!(test) {
            command.env("GOGC", "400").env("GOMEMLIMIT", "1GiB");
        }
        command
    }

    /// Starts a server whose output is appended to `NAME.log`.
    pub fn start(&self, name: &str, command: &mut Command) -> Server {
        let log = self.path(&format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn();
        Server {
            child: child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")),
            log,
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Waiting closes the child's standard input first.
        let _ = self.reaper.wait();
        let _ = self.group_leader.wait();
    }
}

/// A running program. Dropping it kills it.
pub struct Server {
    child: Child,
    log: PathBuf,
}

impl Server {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends the signal and waits for the program to exit.
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        poll(|| self.child.try_wait().unwrap()).unwrap_or_else(|| panic!("{signal:?} was ignored:\n{}", self.log()))
    }

    pub fn wait_until_ready(&mut self, mut is_ready: impl FnMut() -> bool) {
        let outcome = poll(|| {
            self.child
                .try_wait()
                .unwrap()
                .map(Err)
                .or_else(|| is_ready().then_some(Ok(())))
        });
        assert!(
            outcome == Some(Ok(())),
            "{} never became ready ({outcome:?}):\n{}",
            self.log.display(),
            self.log()
        );
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Polls for one of the few things that send no event, such as a port opening.
pub fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    while Instant::now() < deadline {
        if let Some(found) = attempt() {
            return Some(found);
        }
        sleep(Duration::from_millis(100));
    }
    None
}

/// A free loopback TCP port that stays ours while its server starts or restarts.
pub struct Port {
    pub number: u16,
    /// Holding the UDP port of the same number tells other test processes that the TCP port is reserved.
    claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        let claim = || {
            // Below the range from which Linux gives ports to outgoing connections.
            let number = fastrand::u16(15_000..32_000);
            let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            Some(Self { number, claim })
        };
        (0..1000).find_map(|_| claim()).expect("no free loopback port")
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.number)
    }
}
