//! What the gate can say of a clause.

use serde::{Deserialize, Serialize};

use super::forget::Forget;
use crate::domain::{MemoryKind, Topic};

/// How widely a memory applies. All but [`Reach::Topical`] are *standing*: they hold whatever the topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Recalled when it matches what is being talked about.
    Topical,
    /// Something the user likes.
    Taste,
    /// Something the user chooses or avoids.
    Preference,
    /// How the user wants to be answered.
    Instruction,
    /// An allergy, a diet or another hard limit.
    Constraint,
}

/// A statement that may become a memory. Its text is not yet redacted.
#[derive(Clone, PartialEq)]
pub struct MemoryCandidate {
    pub text: String,
    pub kind: MemoryKind,
    pub confidence: f32,
    pub reach: Reach,
}

#[derive(Clone, PartialEq)]
pub enum Verdict {
    Keep(MemoryCandidate),
    Forget(Forget),
    Refuse(Refusal),
}

/// One clause of a text, and what the gate makes of it.
#[derive(Clone, PartialEq)]
pub struct Judgement<'t> {
    pub words: &'t str,
    pub verdict: Verdict,
    /// It stands inside a pasted text or a supposition, which is so in any language.
    pub is_framed: bool,
    /// A request or a remark leads up to it with a colon or a line break, so it may be pasted text.
    pub is_introduced: bool,
}

/// Why a clause is not remembered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is small talk")]
    SmallTalk,
    #[error("it is a question")]
    Question,
    #[error("it is a one-off request")]
    Request,
    #[error("it is a choice for the task at hand")]
    Choice,
    #[error("it is a guess")]
    Guess,
    #[error("it is hypothetical")]
    Hypothetical,
    #[error("it is an intention with no date or name")]
    Intention,
    #[error("it is quoted, reported or pasted text")]
    Quoted,
    #[error("it is a passing state")]
    Passing,
    #[error("it is not about the user")]
    NotAboutUser,
    #[error("it says too little on its own")]
    Vague,
    #[error("it holds a secret")]
    Secret,
    #[error("memory.exclude_topics lists {0}")]
    Excluded(Topic),
    #[error("memory.kinds leaves out its kind")]
    KindOff,
    #[error("its confidence is under memory.min_confidence")]
    LowConfidence,
}
