//! What Tersa reads from a provider's answer.

use serde::{Deserialize, Serialize};

const MAX_MODEL_BYTES: usize = 256;

/// Tokens, as a provider bills them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt: cache reads and writes are part of it.
    pub input: u32,
    pub cache_read: u32,
    pub cache_write: u32,
    pub output: u32,
}

impl Usage {
    pub fn saturating_add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
        }
    }
}

/// What an answer says of its price, besides its usage.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PriceSignals {
    pub tier: ServiceTier,
    /// The call was kept within one region.
    pub is_regional: bool,
    /// Of the tokens written to the cache, those kept for an hour and those kept for half a day. None if not stated.
    pub long_writes: Option<(u32, u32)>,
    /// What the provider says that the call cost, in US dollars.
    pub stated_cost: Option<f64>,
    /// The model that answered. Empty if none is named.
    pub model: String,
    /// The models that it consulted, whose tokens are not in its own usage.
    pub advisors: Vec<(String, Usage)>,
}

/// The speed at which a call was served, as far as that changes its price.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ServiceTier {
    #[default]
    Standard,
    Flex,
    Priority,
    Fast,
    Ultrafast,
}

impl PriceSignals {
    /// Takes a provider's name for a tier, such as `flex` or `ON_DEMAND_PRIORITY`. Any other word changes nothing.
    pub fn note_tier(&mut self, name: &str) {
        self.tier = match name.rsplit('_').next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "flex" | "batch" => ServiceTier::Flex,
            "priority" => ServiceTier::Priority,
            "fast" => ServiceTier::Fast,
            "ultrafast" => ServiceTier::Ultrafast,
            _ => self.tier,
        };
    }

    /// Takes the name of the model that answered, unless it is empty or too long to be one.
    pub fn note_model(&mut self, name: &str) {
        if (1..=MAX_MODEL_BYTES).contains(&name.len()) {
            name.clone_into(&mut self.model);
        }
    }
}

/// A provider's answer, with a bound on each text. It has no `Debug`, so that it cannot reach the log.
#[derive(Clone, Default, PartialEq)]
pub struct Answer {
    pub usage: Option<Usage>,
    pub signals: PriceSignals,
    /// The provider ran tools itself and summed several passes, so `usage` is no measure of the prompt.
    pub several_passes: bool,
    /// The start of the reply's text.
    pub text: String,
    /// The length of all that the model wrote, tool arguments and thinking included.
    pub output_bytes: usize,
    /// The calls that the client is asked to run.
    pub calls: Vec<ToolCall>,
    pub ending: Ending,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The start of the arguments.
    pub arguments: String,
}

/// How an answer ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// The model ran into its output cap.
    CutOff,
    /// The model declined, or a filter stopped it.
    Declined,
    /// An error came in place of the rest of the stream.
    Failed(Refusal),
    /// The answer stopped with no proper end, or could not be read.
    #[default]
    Partial,
}

/// Why a provider turned a request down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The prompt is too long for the model.
    Overflow,
    /// A thinking block's signature does not fit what comes before it.
    ThinkingMismatch,
    Other,
}
