//! Goes through files and folders, tells their kinds apart, and reports what it cannot read without stopping for it.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use walkdir::WalkDir;

use super::logs::{LogKind, LogReader};
use super::recording::Recording;
use super::requests;
use crate::cli::input::InputFile;
use crate::cli::output;
use crate::text::printable;

/// Faults are capped, since a file of the wrong kind has one on every line.
const MAX_FAULTS_SHOWN: i64 = 20;
/// A log can open with lines that are damaged, or that do not show whose it is.
const MAX_OPENING_LINES: usize = 64;
const ENDINGS_IN_FOLDERS: [&str; 3] = [".jsonl", ".jsonl.gz", ".jsonl.zst"];

/// The folders in which Claude Code and Codex keep their logs on this machine.
pub(super) fn default_folders() -> anyhow::Result<Vec<PathBuf>> {
    let home = |variable, name| match std::env::var_os(variable).filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => dirs::home_dir().unwrap_or_default().join(name),
    };
    let (claude, codex) = (home("CLAUDE_CONFIG_DIR", ".claude").join("projects"), home("CODEX_HOME", ".codex"));
    let (sessions, archived) = (codex.join("sessions"), codex.join("archived_sessions"));
    let found: Vec<_> = [&claude, &sessions, &archived].into_iter().filter(|folder| folder.is_dir()).cloned().collect();
    ensure!(
        !found.is_empty(),
        "found no logs of Claude Code in {} or of Codex in {}; name a file or a folder to replay",
        claude.display(),
        sessions.display()
    );
    Ok(found)
}

enum FileKind {
    Log(LogKind),
    Requests,
}

impl FileKind {
    fn shown_by(line: &str) -> Option<Self> {
        let is_requests = || line.trim_start().starts_with('[') || requests::is_request(line);
        LogKind::shown_by(line).map(Self::Log).or_else(|| is_requests().then_some(Self::Requests))
    }
}

pub(super) struct RecordingReader {
    paths: Vec<PathBuf>,
    pub(super) progress: ProgressBar,
    pub(super) logs: LogReader,
    pub(super) faults: i64,
    /// Files in a folder that hold no conversation.
    pub(super) other_files: i64,
}

impl RecordingReader {
    pub(super) fn new(paths: Vec<PathBuf>) -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("{spinner} {prefix}, {human_pos} calls, {elapsed}  {wide_msg}")?;
        let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { paths, progress, logs: LogReader::default(), faults: 0, other_files: 0 })
    }

    pub(super) fn places(&self) -> String {
        self.paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
    }

    /// Hands `take` each recording until it breaks. Only one file is in memory at a time.
    pub(super) fn each(&mut self, mut take: impl FnMut(Recording) -> ControlFlow<()>) {
        let paths = self.paths.clone();
        let all_files = || paths.iter().flat_map(|path| files_at(path).map(move |file| (path, file)));
        let count = all_files().count();
        let mut flow = ControlFlow::Continue(());
        for (number, (named, file)) in all_files().enumerate() {
            let read = file.and_then(|file| {
                self.progress.set_prefix(format!("file {} of {count}", number + 1));
                self.progress.set_message(printable(&file.display().to_string()));
                self.read(&file, named, &mut |recording| {
                    flow = take(recording);
                    flow
                })
            });
            read.unwrap_or_else(|fault| self.report(&fault));
            if flow.is_break() {
                break;
            }
        }
    }

    /// Reads `file`, which is the `named` path or was found in it.
    fn read(
        &mut self,
        file: &Path,
        named: &Path,
        take: &mut dyn FnMut(Recording) -> ControlFlow<()>,
    ) -> anyhow::Result<()> {
        let mut input = InputFile::open(file)?;
        match input.look_ahead(MAX_OPENING_LINES, FileKind::shown_by) {
            Some(FileKind::Log(kind)) => self.logs.read(kind, input, take),
            None if file != named && !input.has_failed() => {
                self.other_files += 1;
                Ok(())
            }
            _ => requests::read(input, |found| match found {
                Ok(request) => take(Recording::of_request(request)),
                Err(fault) => {
                    self.report(&fault);
                    ControlFlow::Continue(())
                }
            }),
        }
    }

    fn report(&mut self, fault: &anyhow::Error) {
        self.faults += 1;
        if self.faults <= MAX_FAULTS_SHOWN {
            self.progress.suspend(|| output::notice(printable(&format!("tersa: {fault:#}"))));
        }
    }
}

/// The file itself, or the JSON Lines files at any depth of a folder, by name.
fn files_at(path: &Path) -> impl Iterator<Item = anyhow::Result<PathBuf>> {
    let folder = path.is_dir().then(|| WalkDir::new(path).sort_by_file_name());
    let file = folder.is_none().then(|| Ok(path.to_owned()));
    let found = folder.into_iter().flatten().filter_map(|entry| match entry {
        Ok(entry) => {
            let name = entry.file_name().to_string_lossy();
            let is_wanted = ENDINGS_IN_FOLDERS.iter().any(|ending| name.ends_with(ending)) && entry.path().is_file();
            is_wanted.then(|| Ok(entry.into_path()))
        }
        Err(cause) => Some(Err(anyhow!("{cause}"))),
    });
    file.into_iter().chain(found)
}
