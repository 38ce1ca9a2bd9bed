//! Gemini CLI. It reads the base URL variables, unless it is signed in with Google.
//!
//! It takes MCP servers only from its own files, so the user adds the recall tool there.

use std::path::PathBuf;

use super::agent::{Agent, Launch};
use super::settings::{Arguments, project_files, read_settings, settings_folder};
use crate::cli::run::base_urls::BaseUrls;
use crate::cli::run::environment::variable;
use crate::cli::run::platforms::{GEMINI_ON_VERTEX, is_taken_over};

const SETTINGS: &str = ".gemini/settings.json";
const AUTH_OVERRIDE: &str = "GEMINI_CLI_AUTH_OVERRIDE";

pub(super) struct GeminiCli {
    arguments: Arguments,
    /// The way of signing in that its settings or its variables choose.
    sign_in: Option<String>,
}

impl GeminiCli {
    pub(super) fn new(arguments: Arguments) -> Self {
        let system =
            variable("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| "/etc/gemini-cli/settings.json".into());
        let own = settings_folder("GEMINI_CLI_HOME", "").join(SETTINGS);
        let mut files = [PathBuf::from(system)].into_iter().chain(project_files(&[SETTINGS])).chain([own]);
        // The files may have comments, so they are not read as JSON.
        let selected =
            |file: PathBuf| Some(read_settings(&file).split_once("\"selectedType\"")?.1.split('"').nth(1)?.to_owned());
        let by_variable = [("GOOGLE_GENAI_USE_GCA", "oauth-personal"), ("GOOGLE_GENAI_USE_VERTEXAI", "vertex-ai")];
        let switched_on = by_variable.into_iter().find(|(name, _)| variable(name).as_deref() == Some("true"));
        let sign_in = variable(AUTH_OVERRIDE).or_else(|| files.find_map(selected));
        Self { arguments, sign_in: sign_in.or(switched_on.map(|(_, way)| way.to_owned())) }
    }
}

impl Agent for GeminiCli {
    fn connect(&self, _urls: &BaseUrls, launch: &mut Launch) {
        // With a base URL it no longer falls back on the key by itself, and stops for want of a way to sign in.
        if self.sign_in.is_none() && variable("GEMINI_API_KEY").is_some() {
            launch.variables.push((AUTH_OVERRIDE, "gemini-api-key".into()));
        }
    }

    fn bypasses(&self) -> Vec<String> {
        match self.sign_in.as_deref() {
            Some("oauth-personal" | "compute-default-credentials") => {
                vec!["Gemini CLI is signed in with Google".into()]
            }
            Some("vertex-ai") if !is_taken_over(GEMINI_ON_VERTEX) => {
                vec![format!("Gemini CLI uses Vertex, and {GEMINI_ON_VERTEX} is not set")]
            }
            _ => Vec::new(),
        }
    }

    fn reason_for_silence(&self) -> &'static str {
        "Gemini CLI comes through Tersa with an API key, and outside its sandbox."
    }

    fn fills_screen(&self) -> bool {
        self.arguments.are_interactive(&["-p", "--prompt"])
    }
}
