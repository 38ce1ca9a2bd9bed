//! Requests to forget, and the memories that they mean.

use super::cue::*;
use super::proposition::Proposition;
use super::token::{Token, cues_of};

/// What a user asks to have forgotten.
#[derive(Debug, Clone, PartialEq)]
pub enum Forget {
    /// Whatever says this.
    About(Box<Proposition>),
    /// What the user's previous message said.
    Previous,
    Everything,
}

impl Forget {
    /// Reads a trimmed clause. "Forget it" and "forget the report" only drop a subject, so they are not requests.
    /// `after` is the rest of the sentence.
    pub(super) fn read(clause: &[Token], after: &[Token], sentence: &str) -> Option<Self> {
        let verb = clause.iter().position(|token| token.is(FORGET | DELETE))?;
        let (before, target) = (&clause[..verb], &clause[verb + 1..]);
        let polite =
            |token: &Token| token.cues == I || token.is(AUXILIARY | YOU | FILLER | WANT | PREPOSITION | WH | ADVERB);
        let (asking, about) = (cues_of(before), cues_of(target));
        // "I forget my keys" and "did you forget my name?" ask for nothing.
        let addressed = !asking.any(I) || asking.any(WANT);
        let wonders = before.first().is_some_and(|first| first.is(WH)) || asking.any(PAST);
        if !before.iter().all(polite) || !addressed || wonders || asking.any(NOT | ALWAYS) {
            return None;
        }
        // "You don't remember my name" complains, and "don't store that in my repo" states nothing of the user's.
        let states = target
            .iter()
            .find(|token| !token.is(ANAPHOR | WH))
            .is_some_and(|first| first.is(I | MY | TOLD | JUST_TOLD));
        if clause[verb].is(FORBIDS) && (asking.any(YOU) || !states) {
            return None;
        }
        if clause[verb].is(DELETE) && !about.any(FROM_MEMORY | TOLD) {
            return None;
        }
        Self::about(target, sentence).filter(|_| clause[verb].is(DELETE) || !changes_an_order(target, after))
    }

    /// Reads the words that say what to forget.
    pub(super) fn about(target: &[Token], sentence: &str) -> Option<Self> {
        let about = cues_of(target);
        if about.any(JUST_TOLD) {
            return Some(Self::Previous);
        }
        let named = target.iter().filter(|token| !token.is(TOLD | FROM_MEMORY | EVERYTHING)).cloned();
        let proposition =
            Proposition::read(&named.skip_while(|token| token.is(ANAPHOR | PREPOSITION)).collect::<Vec<_>>(), sentence);
        if !about.any(I | MY | ME | TOLD | FROM_MEMORY) {
            None
        } else if proposition.topic().is_empty() {
            about.any(EVERYTHING).then_some(Self::Everything)
        } else {
            Some(Self::About(Box::new(proposition)))
        }
    }
}

/// "Forget what I said, I want the blue one" goes on to pick a thing or a quantity, and names nothing of the user's.
pub(super) fn changes_an_order(target: &[Token], after: &[Token]) -> bool {
    let picks = cues_of(after).any(WANT | COMMAND) && cues_of(after).any(DEFINITE | NUMBER);
    // "…, I want to keep the matter private" gives a reason. Only one message is at stake if it does not.
    let explains = cues_of(target).any(JUST_TOLD) && after.windows(2).any(|pair| pair[0].is(WANT) && pair[1].is(TO));
    picks
        && !explains
        && !cues_of(after).any(NOT | PAST | FORGET | DELETE)
        && !cues_of(target).any(I | MY | ME | FROM_MEMORY)
}
