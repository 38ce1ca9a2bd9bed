//! What a fold did with each message, and what its brief is made of. It holds sizes and no text.

use serde::{Deserialize, Serialize};

/// The shape of one folded prompt. Sizes are in estimated tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outline {
    /// The system prompt and the tools.
    pub head_tokens: u32,
    /// All the client's messages, in order.
    pub runs: Vec<MessageRun>,
    pub brief: Vec<(BriefPart, u32)>,
    pub note_tokens: u32,
}

/// Messages in a row that met the same fate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct MessageRun {
    pub first: usize,
    pub last: usize,
    pub fate: Fate,
    pub tokens: u32,
}

/// How much of a message reached the model, the most first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Fate {
    /// It went out as a message.
    Sent,
    /// The brief or a note has all of its text.
    Quoted,
    Shortened,
    LeftOut,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BriefPart {
    /// Tersa's own words on how to read the brief.
    Preamble,
    Facts,
    Memories,
    Steering,
    Summary,
    Journal,
    WorkingSet,
}
