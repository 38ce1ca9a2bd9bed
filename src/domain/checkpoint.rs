//! What one call of a thread leaves for the next.

use serde::{Deserialize, Serialize};

use super::{Edit, Time};

/// Complete in itself, because two conversations can open alike and then part.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// How many messages the call had.
    pub length: usize,
    pub at: Time,
    pub edit: Edit,
    pub head_digest: u64,
    pub head_tokens: u32,
    /// The estimate for the whole prompt as it was forwarded.
    pub forwarded: u32,
    /// What carrying foldable history has cost since the last fold, in uncached input tokens.
    pub carried: f32,
    pub evidence: Evidence,
    /// A ceiling, in estimated tokens, learned from an overflow.
    pub ceiling: Option<u32>,
    pub backoff: Backoff,
}

/// What the provider's usage has shown of this thread.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The provider's tokens for each estimated one.
    pub ratio: f32,
    /// The size of the last prompt by the provider's count, if it gave one.
    pub billed: Option<u32>,
    /// Calls in a row that should have read the cache and did not.
    pub misses: u8,
}

impl Default for Evidence {
    fn default() -> Self {
        Self { ratio: 1.0, billed: None, misses: 0 }
    }
}

/// After the provider refused an edit, new ones wait, twice as long each time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backoff {
    pub refusals: u8,
    pub calls_left: u16,
}
