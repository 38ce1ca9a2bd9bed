//! aider. It reads the base URL variables, unless its own files replace them, and it takes no tools.

use super::agent::Agent;
use super::settings::{Arguments, files_that_set, project_files};

const FILE_NAMES: [&str; 2] = [".env", ".aider.conf.yml"];
const KEYS: [&str; 5] =
    ["OPENAI_API_BASE", "OPENAI_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL", "openai-api-base"];

pub(super) struct Aider(pub(super) Arguments);

impl Agent for Aider {
    fn bypasses(&self) -> Vec<String> {
        let own = dirs::home_dir().into_iter().flat_map(|home| FILE_NAMES.map(|name| home.join(name)));
        let mut found = files_that_set(&KEYS, own.chain(project_files(&FILE_NAMES)));
        found.extend(self.0.has(&["--openai-api-base"]).then(|| "the command has --openai-api-base".to_owned()));
        found
    }

    fn reason_for_silence(&self) -> &'static str {
        "Only aider's OpenAI and Anthropic models come through Tersa. Name another server's model as openai/NAME."
    }
}
