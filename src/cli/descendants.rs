//! The processes that the user's command has started, however deep, and even if their parent is gone.
//!
//! A process group would not do. The command must stay in ours, to prompt on the terminal and to share our fate when
//! the group is stopped or killed, and programs such as `timeout` and `setsid` leave their group anyway. So this
//! process adopts the command's orphans, and follows the tree of parents in `/proc`. That needs Linux.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Mutex, MutexGuard, PoisonError},
};

use rustix::process::{Pid, Signal, WaitOptions, getpid, waitpid};

/// These children of this process do not stem from the command.
static UNRELATED: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// Keeps a child, such as a credential plugin, from being taken for one of the command's until this is dropped.
pub struct Unrelated(u32);

impl Unrelated {
    pub fn mark(id: u32) -> Self {
        unrelated().insert(id);
        Self(id)
    }
}

impl Drop for Unrelated {
    fn drop(&mut self) {
        unrelated().remove(&self.0);
    }
}

fn unrelated() -> MutexGuard<'static, BTreeSet<u32>> {
    UNRELATED.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy)]
pub struct Process {
    pub id: Pid,
    pub group: Option<Pid>,
    parent: Option<Pid>,
    has_ended: bool,
    /// Bit 0 stands for signal 1.
    ignored_signals: u64,
}

impl Process {
    pub fn ignores(&self, signal: Signal) -> bool {
        self.ignored_signals & (1 << (signal.as_raw() - 1)) != 0
    }

    pub fn is_our_child(&self) -> bool {
        self.parent == Some(getpid())
    }

    fn number(&self) -> u32 {
        self.id.as_raw_pid().cast_unsigned()
    }
}

/// Call this before the command starts. The children that exist by then, such as the `tee` of a shell's
/// `> >(tee log)`, are left alone for good.
pub fn begin_adopting() {
    unrelated().extend(
        all()
            .iter()
            .filter(|process| process.is_our_child())
            .map(Process::number),
    );
    // If the kernel refuses, only the orphans are out of reach.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// The command and all that stem from it, if they have not ended. A parent comes before its children.
pub fn living() -> Vec<Process> {
    let mut children: HashMap<Option<Pid>, Vec<Process>> = HashMap::new();
    for process in all() {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found = children.remove(&Some(getpid())).unwrap_or_default();
    found.retain(|process| !unrelated().contains(&process.number()));
    let mut index = 0;
    while let Some(parent) = found.get(index) {
        found.extend(children.remove(&Some(parent.id)).unwrap_or_default());
        index += 1;
    }
    found.retain(|process| !process.has_ended);
    found
}

/// Collects the orphans that have ended, as init would. A script that waits for one to disappear would hang otherwise.
pub fn reap_all_but(command: Option<Pid>) {
    for process in all() {
        let is_orphan =
            process.is_our_child() && Some(process.id) != command && !unrelated().contains(&process.number());
        if is_orphan && process.has_ended {
            let _ = waitpid(Some(process.id), WaitOptions::NOHANG);
        }
    }
}

#[cfg(target_os = "linux")]
pub fn myself() -> Option<Process> {
    let process = describe(&procfs::process::Process::myself().ok()?)?;
    // The `/proc` of another PID namespace numbers processes differently, and must not be used.
    (process.id == getpid()).then_some(process)
}

#[cfg(target_os = "linux")]
fn all() -> Vec<Process> {
    let (Some(_), Ok(processes)) = (myself(), procfs::process::all_processes()) else {
        return Vec::new();
    };
    processes.filter_map(|process| describe(&process.ok()?)).collect()
}

#[cfg(target_os = "linux")]
fn describe(process: &procfs::process::Process) -> Option<Process> {
    let stat = process.stat().ok()?;
    Some(Process {
        id: Pid::from_raw(stat.pid)?,
        // A process that is being released shows its group as -1.
        group: Pid::from_raw(stat.pgrp.max(0)),
        parent: Pid::from_raw(stat.ppid),
        has_ended: matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1,
        ignored_signals: stat.sigignore,
    })
}

#[cfg(not(target_os = "linux"))]
pub fn myself() -> Option<Process> {
    None
}

#[cfg(not(target_os = "linux"))]
fn all() -> Vec<Process> {
    Vec::new()
}
