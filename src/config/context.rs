//! `[context]`: when to fold, and what stays.

use serde::{Deserialize, Serialize};

/// When Tersa edits a history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// When it pays.
    Auto,
    /// Whenever it saves tokens.
    Always,
    /// Never, but it measures what `auto` would have saved.
    Shadow,
    /// Never, and nothing is learned.
    Off,
}

#[derive(Debug, Clone, Copy)]
pub struct ContextPolicy {
    pub mode: Mode,
    /// `auto` leaves a shorter history alone.
    pub min_tokens: u32,
    /// The ceiling on the forwarded history, without system prompt and tools.
    pub max_tokens: u32,
    /// Overrides the model table's window.
    pub window: Option<u32>,
    pub keep_turns: usize,
    pub keep_tool_results: usize,
}

impl Default for ContextPolicy {
    fn default() -> Self {
        Self {
            mode: Mode::Auto,
            min_tokens: 1000,
            max_tokens: 64_000,
            window: None,
            keep_turns: 3,
            keep_tool_results: 10,
        }
    }
}
