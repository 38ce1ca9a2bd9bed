//! `[sessions]`: how long task state is kept.

use serde::Deserialize;

use super::value::{flag, whole};
use crate::domain::Period;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionsPolicy {
    /// A session ends after this long without use.
    pub idle: Period,
    /// The same, for a session that holds application state.
    pub state_idle: Period,
    /// Past this many in a tenant, the least recently used goes. Those with application state are counted apart.
    #[serde(deserialize_with = "whole::<1, 1_000_000_000, _, _>")]
    pub max: u64,
    /// A tool call with no result by then is `unconfirmed`.
    pub tool_timeout: Period,
    /// Whether a session keeps the user's key sentences, and the starts of tool calls and results.
    #[serde(deserialize_with = "flag")]
    pub keep_quotes: bool,
}

impl Default for SessionsPolicy {
    fn default() -> Self {
        Self {
            idle: Period::hours(24),
            state_idle: Period::days(30),
            max: 100_000,
            tool_timeout: Period::minutes(30),
            keep_quotes: true,
        }
    }
}

impl SessionsPolicy {
    /// The longest life of a record that a call leaves. A session that never goes idle must not grow for ever.
    pub fn record_life(&self) -> Period {
        self.idle.max(self.state_idle)
    }
}
