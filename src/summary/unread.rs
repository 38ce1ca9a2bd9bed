//! The user's messages that no model has yet read for memories, and how likely they are to teach one.

use std::borrow::Cow;

use crate::config::MemoryPolicy;
use crate::domain::{History, Part, Time};
use crate::memory::rules::{Refusal, Verdict, judge};

/// This much of each text of the user's can teach a memory.
const SPOKEN_BYTES: usize = 4000;

/// How likely some words are to teach a memory, going by the rules. It decides only who is read first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Promise {
    /// Small talk, questions and suppositions.
    Low,
    /// Words that the rules would not keep, or cannot read.
    Fair,
    /// The user spoke of themselves, or asked to have something forgotten.
    High,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct UnreadMessage {
    pub(super) message: usize,
    pub(super) digest: u128,
    /// When the call was made in which it was new.
    pub(super) at: Time,
    pub(super) promise: Promise,
}

impl UnreadMessage {
    /// None if the user said nothing in it.
    pub(super) fn new(history: &History, message: usize, at: Time, policy: &MemoryPolicy) -> Option<Self> {
        use Refusal::{Guess, Hypothetical, Question, Quoted, Secret, SmallTalk};
        let promise = |verdict| match verdict {
            Verdict::Keep(_) | Verdict::Forget(_) => Promise::High,
            Verdict::Refuse(SmallTalk | Question | Guess | Hypothetical | Quoted | Secret) => Promise::Low,
            Verdict::Refuse(_) => Promise::Fair,
        };
        let best = |words: Cow<'_, str>| judge(&words, policy).into_iter().map(|clause| promise(clause.verdict)).max();
        let promise = spoken_words(history, message).filter_map(best).max()?;
        Some(Self { message, digest: history.messages[message].digest, at, promise })
    }
}

pub(super) fn spoken_words(history: &History, message: usize) -> impl Iterator<Item = Cow<'_, str>> {
    let message = history.messages.get(message).filter(|message| message.has_user_text());
    let texts = message.into_iter().flat_map(|message| &message.parts).filter(|part| matches!(part, Part::Text(_)));
    texts.map(|part| part.start(SPOKEN_BYTES))
}
