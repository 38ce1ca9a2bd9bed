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
        let verb = clause.iter().position(|token| token.is(FORGET | DELETE | STORE))?;
        let (before, target) = (&clause[..verb], &clause[verb + 1..]);
        let (verb, about) = (&clause[verb], cues_of(target));
        let is_to_go = if verb.is(STORE) { is_denied(verb, before) } else { !cues_of(before).any(NOT | ALWAYS) };
        if !is_to_go || !is_request(before) {
            return None;
        }
        match () {
            () if verb.cues.contains(STORE | EVERYTHING) => Some(Self::Everything),
            () if verb.is(STORE) && !target.first()?.is(I | MY | ME) => None,
            () if verb.is(DELETE) && !about.any(FROM_MEMORY | TOLD) => None,
            () if verb.is(FORGET) && changes_an_order(target, after) => None,
            () => Self::about(target, sentence),
        }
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

/// In English that takes "do not" or "never", since "no remember that…" only lacks its comma.
fn is_denied(verb: &Token, before: &[Token]) -> bool {
    let is_english = verb.is(COMMAND | REMEMBER);
    before.iter().any(|token| token.is(NOT) && (!is_english || token.is(ALWAYS)))
        || before.windows(2).any(|pair| pair[0].is(AUXILIARY) && pair[1].is(NOT))
}

/// Whether the words before a verb ask for it. "I forget my keys", "did you forget my name?", "you forget that…" and
/// "don't you remember that…" ask for nothing.
fn is_request(before: &[Token]) -> bool {
    const POLITE: Cues = Cues::of(&[AUXILIARY, YOU, FILLER, WANT, PREFER, PREPOSITION, WH, ADVERB, NOT]);
    let asking = cues_of(before);
    let tells = before.first().is_some_and(|first| first.is(YOU)) && (asking.any(NOT) || !asking.any(AUXILIARY | WANT));
    let wonders = before.first().is_some_and(|first| first.is(WH))
        || before.windows(2).any(|pair| pair[0].is(NOT) && pair[1].is(YOU) && !asking.any(WANT))
        || (asking.any(PAST) && !asking.any(PREFER));
    let is_addressed = !asking.any(I) || asking.any(WANT | PREFER);
    before.iter().all(|token| token.cues == I || token.is(POLITE)) && is_addressed && !wonders && !tells
}

/// "Forget what I said, I want the blue one" goes on to pick a thing or a quantity, and names nothing of the user's.
pub(super) fn changes_an_order(target: &[Token], after: &[Token]) -> bool {
    let rest = cues_of(after);
    let picks = rest.any(WANT | COMMAND) && rest.any(DEFINITE | NUMBER);
    let goes_on_to_a_verb = after.windows(3).any(|run| run[0].is(WANT) && run[1].is(TO) && run[2].is(COMMAND));
    picks
        && !goes_on_to_a_verb
        && !rest.any(NOT | PAST | FORGET | DELETE)
        && !cues_of(target).any(I | MY | ME | FROM_MEMORY)
}
