//! One call as the planner sees it. `decide`, `plan` and `rescue` have its steps.

use std::ops::Range;

use super::late_results::reaches_behind;
use crate::config::{ContextPolicy, Model};
use crate::domain::{Checkpoint, History, Time};

#[derive(Debug, Clone, Copy)]
pub struct Planner<'a> {
    pub history: &'a History,
    /// The checkpoint of the longest known prefix.
    pub previous: Option<&'a Checkpoint>,
    /// Earlier calls went out under edits that are gone, so the thinking made then is void.
    pub edits_lost: bool,
    pub policy: &'a ContextPolicy,
    pub model: &'a Model,
    /// A model writes summaries for this thread, and each fold pays for one.
    pub summarises: bool,
    pub now: Time,
}

impl Planner<'_> {
    /// The provider's tokens for each estimated one.
    pub fn ratio(&self) -> f32 {
        self.previous.map_or(1.0, |previous| previous.calibration.ratio)
    }

    /// A count of the provider's tokens, as estimated ones.
    pub(super) fn estimated(&self, tokens: u32) -> u32 {
        (tokens as f32 / self.ratio()) as u32
    }

    /// The estimate for these messages as the client sent them.
    pub fn tokens_of(&self, messages: Range<usize>) -> u32 {
        self.history
            .messages
            .get(messages)
            .unwrap_or_default()
            .iter()
            .fold(0, |sum, message| sum.saturating_add(message.tokens))
    }

    /// Whether the previous call had the very same history.
    pub fn is_repeat(&self) -> bool {
        self.previous.is_some_and(|previous| previous.length == self.history.messages.len())
    }

    /// Whether the edit in force is in a wording that this version no longer has, or lacks a late result's call.
    pub(super) fn is_outdated(&self) -> bool {
        self.previous.is_some_and(|last| last.edit.is_outdated() || reaches_behind(self.history, last))
    }

    /// Whether the history holds thinking that an edit before it would void.
    pub(super) fn binds_thinking(&self) -> bool {
        self.model.thinking_bound && self.history.messages.iter().any(|message| message.thinking_tokens > 0)
    }
}
