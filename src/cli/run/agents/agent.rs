//! What `tersa run` asks of a program that it sets up.

use std::ffi::{OsStr, OsString};
use std::io;

use tempfile::NamedTempFile;
use tokio::process::Command;

use crate::cli::run::base_urls::{BaseUrls, ConfiguredUpstream};

/// A program that `tersa run` can set up.
pub(in crate::cli::run) trait Agent {
    /// The base URL in the agent's own settings, which Tersa has to take over as an upstream.
    fn configured_upstream(&self) -> Option<ConfiguredUpstream> {
        None
    }

    /// Sends the agent's calls to `urls`.
    fn connect(&self, _urls: &BaseUrls, _launch: &mut Launch) {}

    /// Offers and allows the recall tool, which `tersa mcp` serves. `tersa` is this program's path.
    fn offer_recall(&self, _tersa: &str, _launch: &mut Launch) -> io::Result<()> {
        Ok(())
    }

    /// The settings that will send calls past Tersa, as far as that shows before the agent starts.
    fn bypasses(&self) -> Vec<String> {
        Vec::new()
    }

    /// The usual reason why this agent sends nothing.
    fn reason_for_silence(&self) -> &'static str;

    /// Whether it draws on the whole terminal, where a line from Tersa would garble the screen.
    fn fills_screen(&self) -> bool {
        false
    }
}

/// What is added to a program's command.
#[derive(Default)]
pub(in crate::cli::run) struct Launch {
    /// They go before the user's own, which may hold a subcommand or `--`.
    pub(super) arguments: Vec<String>,
    pub(super) variables: Vec<(&'static str, OsString)>,
    /// A file that a variable names, which is deleted when this is dropped.
    pub(super) file: Option<NamedTempFile>,
}

impl Launch {
    pub(in crate::cli::run) fn command(&self, program: &OsStr, arguments: &[OsString]) -> Command {
        let mut command = Command::new(program);
        command.args(&self.arguments).args(arguments).envs(self.variables.clone());
        command
    }
}
