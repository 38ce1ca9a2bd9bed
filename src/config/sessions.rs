//! `[sessions]`: how long task state is kept.

use super::read::value::{period, whole};
use super::read::{ConfigError, Section};
use crate::domain::Period;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SessionsPolicy {
    /// A session ends after this long without use.
    pub idle: Period,
    /// The same, for a session that holds application state.
    pub state_idle: Period,
    /// Past this many in a tenant, the least recently used goes. Those with application state are counted apart.
    pub max: u64,
    /// A tool call with no result by then is `unconfirmed`.
    pub tool_timeout: Period,
}

impl Default for SessionsPolicy {
    fn default() -> Self {
        Self { idle: Period::hours(24), state_idle: Period::days(30), max: 100_000, tool_timeout: Period::minutes(30) }
    }
}

impl SessionsPolicy {
    /// How long what a call leaves is kept at most. A session that never goes idle must not grow for ever.
    pub fn record_life(&self) -> Period {
        self.idle.max(self.state_idle)
    }

    pub(super) fn read(&mut self, section: &mut Section<'_>) -> Result<(), ConfigError> {
        section.set("idle", &mut self.idle, period)?;
        section.set("state_idle", &mut self.state_idle, period)?;
        section.set("max", &mut self.max, whole(1..=1_000_000_000))?;
        section.set("tool_timeout", &mut self.tool_timeout, period)?;
        Ok(())
    }
}
