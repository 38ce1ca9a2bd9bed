//! `[context]`: when to fold, and what stays.

use serde::{Deserialize, Serialize};

use super::read::value::{MAX_TOKENS, choice, whole};
use super::read::{ConfigError, Section};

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

#[derive(Debug, Clone, Copy, PartialEq)]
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

/// The keys that one `context` table sets: the global one, a tenant's or a model's.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct ContextChanges {
    mode: Option<Mode>,
    min_tokens: Option<u32>,
    max_tokens: Option<u32>,
    window: Option<u32>,
    keep_turns: Option<usize>,
    keep_tool_results: Option<usize>,
}

impl ContextChanges {
    pub(super) fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            mode: section.get("mode", choice)?,
            min_tokens: section.get("min_tokens", whole(0..=MAX_TOKENS))?,
            max_tokens: section.get("max_tokens", whole(1..=MAX_TOKENS))?,
            window: section.get("window", whole(1..=MAX_TOKENS))?,
            keep_turns: section.get("keep_turns", whole(1..=1_000_000))?,
            keep_tool_results: section.get("keep_tool_results", whole(0..=1_000_000))?,
        })
    }

    pub(super) fn over(&self, below: &Self) -> Self {
        Self {
            mode: self.mode.or(below.mode),
            min_tokens: self.min_tokens.or(below.min_tokens),
            max_tokens: self.max_tokens.or(below.max_tokens),
            window: self.window.or(below.window),
            keep_turns: self.keep_turns.or(below.keep_turns),
            keep_tool_results: self.keep_tool_results.or(below.keep_tool_results),
        }
    }

    pub(super) fn apply(&self, policy: ContextPolicy) -> ContextPolicy {
        ContextPolicy {
            mode: self.mode.unwrap_or(policy.mode),
            min_tokens: self.min_tokens.unwrap_or(policy.min_tokens),
            max_tokens: self.max_tokens.unwrap_or(policy.max_tokens),
            window: self.window.or(policy.window),
            keep_turns: self.keep_turns.unwrap_or(policy.keep_turns),
            keep_tool_results: self.keep_tool_results.unwrap_or(policy.keep_tool_results),
        }
    }
}
