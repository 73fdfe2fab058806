//! Opens and writes the files of `--junit` and `--summary`.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::{
        fd::AsFd,
        unix::fs::{MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
};

use rustix::{fs::OFlags, io::ioctl_fionbio};

use super::{conclusion::CommandConclusion, junit, summary, transcript::Transcript};
use crate::{
    cli::{
        args::{ClusterArgs, OutputArgs, VerdictCommand},
        ci_commands::defuse_text,
        error::{CliError, ReportError},
    },
    runtime::now,
};

const JUNIT: &str = "--junit";
const SUMMARY: &str = "--summary";

#[derive(Default)]
pub struct ReportFiles {
    junit: Option<ReportFile>,
    summary: Option<ReportFile>,
}

struct ReportFile {
    flag: &'static str,
    path: PathBuf,
    /// This is the device and the inode.
    identity: (u64, u64),
    /// A pipe, a device or our own output stays open. A file is opened again, as the user's command may remove it.
    stream: Option<File>,
}

impl ReportFiles {
    /// If the flags are refused, the files that are returned are those in which the refusal can be reported.
    pub fn open(args: &OutputArgs, command: VerdictCommand) -> (Self, Result<(), ReportError>) {
        let mut refusal = None;
        let mut open = |flag, path: &Option<PathBuf>| {
            let opened = ReportFile::open(flag, path.as_ref()?);
            opened.map_err(|error| _ = refusal.get_or_insert(error)).ok()
        };
        let mut files = Self {
            junit: open(JUNIT, &args.junit),
            summary: open(SUMMARY, &args.summary),
        };
        if let (Some(junit), Some(summary)) = (&files.junit, &files.summary)
            && junit.identity == summary.identity
        {
            refusal = Some(ReportError::SameFile(junit.path.clone()));
            files.summary = None;
        }
        if let Some(refusal) = refusal {
            // An earlier report must not pass for this run's, but any other content is kept.
            files.junit = files.junit.filter(ReportFile::is_empty_or_junit);
            return (files, Err(refusal));
        }
        let marked = files.mark_unfinished(command);
        if marked.is_err() {
            files.junit = None;
        }
        (files, marked)
    }

    /// Returns what went wrong.
    pub fn write(&self, conclusion: &CommandConclusion) -> Vec<ReportError> {
        let junit = self.junit.as_ref().map(|file| file.write_junit(conclusion));
        let summary = self.summary.as_ref().map(|file| file.write_summary(conclusion));
        junit.into_iter().chain(summary).filter_map(Result::err).collect()
    }

    /// This report is the one that stays if the process is killed.
    fn mark_unfinished(&self, command: VerdictCommand) -> Result<(), ReportError> {
        let Some(file) = self.junit.as_ref().filter(|file| file.stream.is_none()) else {
            return Ok(());
        };
        let transcript = Transcript::new(command, &ClusterArgs::default());
        file.write_junit(&CommandConclusion::new(transcript, Some(&CliError::Unfinished), 0))
    }
}

impl ReportFile {
    /// This creates the file if it is missing, and changes none that exists.
    fn open(flag: &'static str, path: &Path) -> Result<Self, ReportError> {
        let open = || {
            let (file, is_own_output) = match own_output_at(path) {
                Some(output) => (output, true),
                None => (open_without_waiting(path)?, false),
            };
            let metadata = file.metadata()?;
            Ok(Self {
                flag,
                path: path.into(),
                identity: (metadata.dev(), metadata.ino()),
                stream: (is_own_output || !metadata.is_file()).then_some(file),
            })
        };
        open().map_err(|cause| ReportError::Unwritable {
            flag,
            path: path.into(),
            cause,
        })
    }

    fn is_empty_or_junit(&self) -> bool {
        if self.stream.is_some() {
            return false;
        }
        let mut start = Vec::new();
        let read = File::open(&self.path).and_then(|file| file.take(200).read_to_end(&mut start));
        read.is_ok() && (start.is_empty() || String::from_utf8_lossy(&start).contains(junit::SIGNATURE))
    }

    fn write_junit(&self, conclusion: &CommandConclusion) -> Result<(), ReportError> {
        let written = junit::render(conclusion, now()).and_then(|xml| match &self.stream {
            Some(stream) => write_to_stream(stream, &xml),
            None => fs::write(&self.path, xml),
        });
        written.map_err(|cause| self.unwritable(cause))
    }

    fn write_summary(&self, conclusion: &CommandConclusion) -> Result<(), ReportError> {
        let markdown = summary::render(conclusion);
        let written = match &self.stream {
            Some(stream) => write_to_stream(stream, &markdown),
            None => append(&self.path, &markdown),
        };
        written.map_err(|cause| self.unwritable(cause))
    }

    fn unwritable(&self, cause: io::Error) -> ReportError {
        ReportError::Unwritable {
            flag: self.flag,
            path: self.path.clone(),
            cause,
        }
    }
}

/// `/dev/stdout` may lead to a log file, whose lines would be overwritten through a second opening.
fn own_output_at(path: &Path) -> Option<File> {
    let wanted = fs::metadata(path).ok()?;
    let outputs = [
        io::stdout().as_fd().try_clone_to_owned(),
        io::stderr().as_fd().try_clone_to_owned(),
    ];
    outputs.into_iter().flatten().map(File::from).find(|output| {
        let own = output.metadata();
        own.is_ok_and(|own| (own.dev(), own.ino()) == (wanted.dev(), wanted.ino()))
    })
}

/// Opening a named pipe would otherwise wait for a reader, silently and for ever.
fn open_without_waiting(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options
        .append(true)
        .create(true)
        .custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    let file = options.open(path)?;
    ioctl_fionbio(&file, false)?;
    Ok(file)
}

/// A stream may end in the log that a CI system reads.
fn write_to_stream(mut stream: &File, report: &str) -> io::Result<()> {
    stream.write_all(defuse_text(report).as_bytes())
}

fn append(path: &Path, markdown: &str) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(path)?;
    // What is there may lack its last newline, and only an empty line ends a table or a block of HTML.
    let gap = if file.metadata()?.len() == 0 { "" } else { "\n\n" };
    file.write_all(format!("{gap}{markdown}").as_bytes())
}
