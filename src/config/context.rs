//! `[context]`: when to fold, and what stays.

use serde::{Deserialize, Serialize};

use super::value::{MAX_TOKENS, flag, whole};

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
    /// How much of the user's words the journal keeps. Its other parts and the working set scale with this.
    pub journal_tokens: u32,
    /// `auto` may add a cache marker to a history that needs one and has none.
    pub cache_markers: bool,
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
            journal_tokens: 4000,
            cache_markers: true,
        }
    }
}

/// The keys that one `context` table sets: the global one, a tenant's or a model's.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ContextOverrides {
    mode: Option<Mode>,
    #[serde(deserialize_with = "whole::<0, MAX_TOKENS, _, _>")]
    min_tokens: Option<u32>,
    #[serde(deserialize_with = "whole::<1, MAX_TOKENS, _, _>")]
    max_tokens: Option<u32>,
    #[serde(deserialize_with = "whole::<1, MAX_TOKENS, _, _>")]
    window: Option<u32>,
    #[serde(deserialize_with = "whole::<1, 1_000_000, _, _>")]
    keep_turns: Option<u32>,
    #[serde(deserialize_with = "whole::<0, 1_000_000, _, _>")]
    keep_tool_results: Option<u32>,
    #[serde(deserialize_with = "whole::<0, 1_000_000, _, _>")]
    journal_tokens: Option<u32>,
    #[serde(deserialize_with = "flag")]
    cache_markers: Option<bool>,
}

impl ContextOverrides {
    pub(super) fn apply(&self, policy: ContextPolicy) -> ContextPolicy {
        ContextPolicy {
            mode: self.mode.unwrap_or(policy.mode),
            min_tokens: self.min_tokens.unwrap_or(policy.min_tokens),
            max_tokens: self.max_tokens.unwrap_or(policy.max_tokens),
            window: self.window.or(policy.window),
            keep_turns: self.keep_turns.map_or(policy.keep_turns, |count| count as usize),
            keep_tool_results: self.keep_tool_results.map_or(policy.keep_tool_results, |count| count as usize),
            journal_tokens: self.journal_tokens.unwrap_or(policy.journal_tokens),
            cache_markers: self.cache_markers.unwrap_or(policy.cache_markers),
        }
    }
}
