//! Claude Code. It reads `ANTHROPIC_BASE_URL`, but the `env` of its settings outranks the environment.

use std::io;

use serde_json::{Value, json};

use super::agent::{Agent, Launch};
use super::settings::{Arguments, files_that_set, project_files, read_settings, settings_folder};
use crate::cli::run::base_urls::{BaseUrls, ConfiguredUpstream};
use crate::cli::run::environment::variable;
use crate::cli::run::platforms::{CLAUDE_ON_BEDROCK, CLAUDE_ON_VERTEX, is_taken_over};
use crate::context::RECALL_TOOL;
use crate::mcp::SERVER_NAME;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// The variable that chooses each cloud, and the one that holds its base URL.
const CLOUDS: [(&str, &str); 3] = [
    ("CLAUDE_CODE_USE_BEDROCK", CLAUDE_ON_BEDROCK),
    ("CLAUDE_CODE_USE_VERTEX", CLAUDE_ON_VERTEX),
    ("CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_BASE_URL"),
];

pub(super) struct ClaudeCode {
    arguments: Arguments,
    /// The `env` of the user's settings.
    settings: Value,
    /// A project's settings are not taken over: Claude Code first asks whether the project is trusted with the key.
    project_overrides: Vec<String>,
}

impl ClaudeCode {
    pub(super) fn new(arguments: Arguments) -> Self {
        let own = settings_folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json");
        let settings: Value = serde_json::from_str(&read_settings(&own)).unwrap_or_default();
        let project = project_files(&[".claude/settings.json", ".claude/settings.local.json"]);
        let project_overrides = files_that_set(&[BASE_URL], project.into_iter().filter(|file| *file != own));
        Self { arguments, settings: settings["env"].clone(), project_overrides }
    }

    fn own_base_url(&self) -> Option<&str> {
        self.settings[BASE_URL].as_str().filter(|url| !url.is_empty())
    }
}

impl Agent for ClaudeCode {
    fn configured_upstream(&self) -> Option<ConfiguredUpstream> {
        let can_override = self.project_overrides.is_empty() && !self.arguments.has(&["--settings"]);
        ConfiguredUpstream::new("claude", self.own_base_url().filter(|_| can_override)?)
    }

    fn connect(&self, urls: &BaseUrls, launch: &mut Launch) {
        if let Some(url) = &urls.configured {
            launch.arguments.push(format!("--settings={}", json!({"env": {BASE_URL: url}})));
        }
    }

    fn offer_recall(&self, tersa: &str, launch: &mut Launch) -> io::Result<()> {
        let servers = json!({"mcpServers": {SERVER_NAME: {"command": tersa, "args": ["mcp"]}}});
        // Both options take lists, and without `=` would swallow the user's prompt.
        launch.arguments.push(format!("--mcp-config={servers}"));
        launch.arguments.push(format!("--allowedTools=mcp__{SERVER_NAME}__{RECALL_TOOL}"));
        Ok(())
    }

    fn bypasses(&self) -> Vec<String> {
        let is_on = |name: &&str| {
            let value = self.settings[*name].as_str().map(str::to_owned).or_else(|| variable(name));
            value.is_some_and(|value| !matches!(value.as_str(), "" | "0" | "false"))
        };
        let passed_by = CLOUDS.into_iter().filter(|(_, url)| !is_taken_over(url) || !self.settings[*url].is_null());
        let clouds = passed_by.map(|(name, _)| name).filter(is_on).map(|name| format!("{name} is set"));
        let is_kept = self.own_base_url().is_some() && self.configured_upstream().is_none();
        let own = is_kept.then(|| format!("Claude Code's settings.json sets {BASE_URL}"));
        clouds.chain(own).chain(self.project_overrides.clone()).collect()
    }

    fn reason_for_silence(&self) -> &'static str {
        "Claude Code may not be signed in, or managed settings or --settings may give it another base URL."
    }

    fn fills_screen(&self) -> bool {
        self.arguments.are_interactive(&["-p", "--print"])
    }
}
