//! What one call of a thread leaves for the next.

use serde::{Deserialize, Serialize};

use super::{Edit, MarkerRecord, Time};

/// Complete in itself, because two conversations can open alike and then part.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// How many messages the call had.
    pub length: usize,
    pub at: Time,
    pub edit: Edit,
    pub model_digest: u64,
    pub head_digest: u64,
    pub head_tokens: u32,
    /// The estimate for the whole prompt as it was forwarded.
    pub forwarded: u32,
    /// `length` and `forwarded` without the messages after the model's last reply.
    pub stem: (usize, u32),
    /// What carrying foldable history has cost since the last fold, in uncached input tokens.
    pub carried: f32,
    #[serde(rename = "evidence")]
    pub calibration: UsageCalibration,
    /// A ceiling, in estimated tokens, learned from an overflow of this model.
    pub ceiling: Option<u32>,
    pub backoff: Backoff,
}

impl Checkpoint {
    /// What still holds if the client did not keep the call's newest messages as it sent them, as those do that
    /// add retrieved context or a reminder to the last message only.
    pub fn rewound(mut self) -> Self {
        (self.length, self.forwarded) = self.stem;
        let length = self.length;
        let reads_on = self.edit.summary().is_some_and(|summary| summary.covers > length);
        if self.edit.fold.as_ref().is_some_and(|fold| fold.cut > length || fold.host >= length || reads_on) {
            self.edit = Edit::default();
        }
        self.edit.notes.retain(|note| note.message < length);
        self.edit.strip_before = self.edit.strip_before.min(length);
        self
    }
}

/// What the provider's usage has shown of this thread.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct UsageCalibration {
    /// The provider's tokens for each estimated one.
    pub ratio: f32,
    /// The size of the last prompt by the provider's count, if it gave one.
    pub billed: Option<u32>,
    /// Calls in a row that should have read the cache and did not.
    pub misses: u8,
    #[serde(default)]
    pub markers: MarkerRecord,
}

impl Default for UsageCalibration {
    fn default() -> Self {
        Self { ratio: 1.0, billed: None, misses: 0, markers: MarkerRecord::default() }
    }
}

/// After the provider refused an edit, new ones wait, twice as long each time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backoff {
    pub refusals: u8,
    pub calls_left: u16,
}
