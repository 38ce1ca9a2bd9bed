//! What the gate can say of a clause.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Forget;
use crate::domain::{MemoryKind, Topic};

/// How widely a memory applies. All but [`Reach::Topical`] are *standing*: they hold whatever the topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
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
pub struct Candidate {
    pub text: String,
    pub kind: MemoryKind,
    pub confidence: f32,
    pub reach: Reach,
}

#[derive(Clone, PartialEq)]
pub enum Verdict {
    Keep(Candidate),
    Forget(Forget),
    Refuse(Refusal),
}

/// One clause of a text, and what the gate makes of it.
#[derive(Clone, PartialEq)]
pub struct Judgement<'t> {
    pub words: &'t str,
    pub verdict: Verdict,
}

/// Why a clause is not remembered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    SmallTalk,
    Question,
    Request,
    Guess,
    Hypothetical,
    Intention,
    Quoted,
    Passing,
    NotAboutUser,
    Vague,
    Secret,
    Excluded(Topic),
    KindOff,
    LowConfidence,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SmallTalk => "it is small talk",
            Self::Question => "it is a question",
            Self::Request => "it is a one-off request",
            Self::Guess => "it is a guess",
            Self::Hypothetical => "it is hypothetical",
            Self::Intention => "it is an intention with no date or name",
            Self::Quoted => "it is quoted, reported or pasted text",
            Self::Passing => "it is a passing state",
            Self::NotAboutUser => "it is not about the user",
            Self::Vague => "it says too little on its own",
            Self::Secret => "it holds a secret",
            Self::Excluded(Topic::Health) => "memory.exclude_topics lists health",
            Self::Excluded(Topic::Religion) => "memory.exclude_topics lists religion",
            Self::Excluded(Topic::Politics) => "memory.exclude_topics lists politics",
            Self::Excluded(Topic::Sexuality) => "memory.exclude_topics lists sexuality",
            Self::KindOff => "memory.kinds leaves out its kind",
            Self::LowConfidence => "its confidence is under memory.min_confidence",
        })
    }
}
