//! Text on its way to becoming a memory, and the checks that all of it passes, whoever wrote it.

use super::error::{MemoryError, Result};
use super::record::MemoryAuthor;
use super::rules::{MemoryCandidate, Reach, Refusal, is_about_speaker, is_about_this_project, reach, screen};
use crate::config::Rules;
use crate::domain::MemoryKind;
use crate::privacy::{Treatment, detect, labels};

const MAX_TEXT_BYTES: usize = 2000;

/// A memory-to-be that has passed the checks. Its texts hold real values.
#[derive(Clone)]
pub(super) struct Statement {
    pub text: String,
    pub words: Option<String>,
    pub kind: MemoryKind,
    pub reach: Reach,
    pub confidence: f32,
    pub by: MemoryAuthor,
    pub session: Option<String>,
    pub cues: Option<String>,
    /// The words may not be about the user's real life, so they replace nothing.
    pub is_doubtful: bool,
}

impl Statement {
    /// Checks what the gate let through, which still has to be free of what the detector calls a secret.
    pub(super) fn from_rule(candidate: MemoryCandidate, words: Option<&str>, rules: &Rules) -> Result<Self, Refusal> {
        let MemoryCandidate { text, kind, confidence, reach } = candidate;
        refuse_secrets(words.unwrap_or(&text), rules)?;
        let words = words.map(str::to_owned);
        Ok(Self { words, reach, confidence, ..Self::new(text, kind, MemoryAuthor::Rule) })
    }

    /// Checks a text that a model, an application or an import worded.
    pub(super) fn written(
        text: &str,
        words: Option<&str>,
        kind: MemoryKind,
        by: MemoryAuthor,
        rules: &Rules,
    ) -> Result<Self> {
        let text = text.trim();
        if text.is_empty() {
            return Err(MemoryError::Empty);
        }
        for text in [text].into_iter().chain(words) {
            if text.len() > MAX_TEXT_BYTES {
                return Err(MemoryError::TooLong { limit: MAX_TEXT_BYTES });
            }
            if labels(text).next().is_some() {
                return Err(MemoryError::UnknownLabel);
            }
            screen(text, &rules.memory).and_then(|()| refuse_secrets(text, rules)).map_err(MemoryError::Refused)?;
        }
        let reach = if kind == MemoryKind::Semantic { reach(text) } else { Reach::Topical };
        let confidence = if by == MemoryAuthor::Model { 0.75 } else { 1.0 };
        Ok(Self { words: words.map(str::to_owned), reach, confidence, ..Self::new(text.to_owned(), kind, by) })
    }

    fn new(text: String, kind: MemoryKind, by: MemoryAuthor) -> Self {
        let (words, session, cues, is_doubtful) = Default::default();
        Self { text, words, kind, reach: Reach::Topical, confidence: 1.0, by, session, cues, is_doubtful }
    }

    /// Whether it is about the user wherever they work, and is neither a rule nor a procedure.
    pub(super) fn is_personal(&self) -> bool {
        let is_fact = self.kind == MemoryKind::Semantic && self.reach != Reach::Instruction;
        is_fact && (self.reach == Reach::Taste || is_about_speaker(self.as_said())) && !self.needs_project()
    }

    /// Whether it holds only in the project where it was said.
    pub(super) fn needs_project(&self) -> bool {
        self.kind == MemoryKind::Semantic && is_about_this_project(self.as_said())
    }

    fn as_said(&self) -> &str {
        self.words.as_ref().unwrap_or(&self.text)
    }

    pub(super) fn in_session(self, session: Option<&str>) -> Self {
        Self { session: session.map(str::to_owned), ..self }
    }
}

/// Refuses a text that holds a secret: with the value dropped, it would say nothing.
fn refuse_secrets(text: &str, rules: &Rules) -> Result<(), Refusal> {
    let drops = detect(text, &rules.privacy).iter().any(|span| span.treatment == Treatment::Drop);
    if drops { Err(Refusal::Secret) } else { Ok(()) }
}
