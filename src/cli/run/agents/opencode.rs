//! opencode. Its Anthropic and OpenAI providers read the base URL variables, and it merges configurations.

use std::io::{self, Write};

use serde_json::json;

use super::agent::{Agent, Launch};
use super::settings::{Arguments, files_that_set, project_files, settings_folder};
use crate::cli::run::environment::variable;
use crate::context::RECALL_TOOL;
use crate::mcp::SERVER_NAME;

const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const CONFIG_FILE: &str = "OPENCODE_CONFIG";
const FILE_NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];

pub(super) struct Opencode(pub(super) Arguments);

impl Agent for Opencode {
    fn offer_recall(&self, tersa: &str, launch: &mut Launch) -> io::Result<()> {
        let config = json!({
            "mcp": {SERVER_NAME: {"type": "local", "command": [tersa, "mcp"]}},
            "permission": {format!("{SERVER_NAME}_{RECALL_TOOL}"): "allow"},
        });
        // The user's own text stays as it is, since it may have comments and the order of its permissions matters.
        if variable(INLINE_CONFIG).is_none() {
            launch.variables.push((INLINE_CONFIG, config.to_string().into()));
        } else if variable(CONFIG_FILE).is_none() {
            let mut file = tempfile::Builder::new().prefix("tersa-").suffix(".json").tempfile()?;
            write!(file, "{config}")?;
            launch.variables.push((CONFIG_FILE, file.path().into()));
            launch.file = Some(file);
        } else {
            return Err(io::Error::other(format!("{INLINE_CONFIG} and {CONFIG_FILE} are both taken")));
        }
        Ok(())
    }

    fn bypasses(&self) -> Vec<String> {
        let own = FILE_NAMES.map(|name| settings_folder("XDG_CONFIG_HOME", ".config").join("opencode").join(name));
        let files = own.into_iter().chain(variable(CONFIG_FILE).map(Into::into)).chain(project_files(&FILE_NAMES));
        let mut found = files_that_set(&["baseURL"], files);
        let provider = self.0.values(&["-m", "--model"]).last().and_then(|model| model.split('/').next());
        let other = provider.filter(|name| !matches!(*name, "anthropic" | "openai"));
        found.extend(other.map(|name| format!("the model's provider is {name}, not anthropic or openai")));
        found
    }

    fn reason_for_silence(&self) -> &'static str {
        "Only opencode's anthropic and openai providers come through Tersa, with an API key and no baseURL of their own."
    }

    fn fills_screen(&self) -> bool {
        self.0.are_interactive(&["run", "serve", "web"])
    }
}
