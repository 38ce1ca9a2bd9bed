//! Reads how the user has set up an agent: its arguments and its files.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::cli::run::environment::{project_root, variable};

/// Larger than any configuration file that a person keeps.
const MAX_SETTINGS_BYTES: u64 = 4 << 20;

/// The arguments that the user gave the agent.
pub(super) struct Arguments(pub(super) Vec<String>);

impl Arguments {
    pub(super) fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|argument| words.contains(&argument.split('=').next().unwrap_or_default()))
    }

    /// The values of an option, written as `FLAG VALUE` or `FLAG=VALUE`.
    pub(super) fn values<'a>(&'a self, flags: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.0.iter().enumerate().filter_map(|(at, argument)| match argument.split_once('=') {
            Some((flag, value)) => flags.contains(&flag).then_some(value),
            None => self.0.get(at + 1).filter(|_| flags.contains(&argument.as_str())).map(String::as_str),
        })
    }

    /// Whether the agent will open its terminal interface, which any of `unattended` turns off.
    pub(super) fn are_interactive(&self, unattended: &[&str]) -> bool {
        io::stderr().is_terminal() && !self.has(unattended)
    }
}

/// The folder that `name` gives, or else the one at `usual` in the home folder.
pub(super) fn settings_folder(name: &str, usual: &str) -> PathBuf {
    variable(name).map_or_else(|| dirs::home_dir().unwrap_or_default().join(usual), PathBuf::from)
}

/// A settings file's text. One that cannot be read counts as empty, and the agent says what is wrong with it.
pub(super) fn read_settings(path: &Path) -> String {
    let is_readable = path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_SETTINGS_BYTES);
    if is_readable { std::fs::read_to_string(path).unwrap_or_default() } else { String::new() }
}

/// A warning for each of `files` that sets one of `keys` outside a comment.
pub(super) fn files_that_set(keys: &[&str], files: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    let warning = |file: PathBuf| {
        let text = read_settings(&file);
        let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#') && !line.starts_with("//"));
        let key = lines.find_map(|line| keys.iter().find(|key| line.contains(*key)))?;
        Some(format!("{} sets {key}", file.display()))
    };
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort();
    files.dedup();
    files.into_iter().filter_map(warning).collect()
}

/// The files with these names in the current folder and at the project's root.
pub(super) fn project_files(names: &[&str]) -> Vec<PathBuf> {
    let folders = [std::env::current_dir().ok(), project_root()];
    folders.iter().flatten().flat_map(|folder| names.iter().map(|name| folder.join(name))).collect()
}
