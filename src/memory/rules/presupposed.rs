//! What a clause takes for granted. "Is the tent I bought in May any good?" asks one thing and states another,
//! which stays true however the rest is hedged, asked or requested.

use super::clause::Shape;
use super::cue::*;
use super::token::{Pause, Token, cues_of};
use super::weigh::{FORM, matter};

pub(super) const CONFIDENCE: f32 = 0.65;
/// How many tokens a noun phrase is taken to have at most.
const LONGEST_PHRASE: usize = 6;

/// The tokens that state something, if any do.
pub(super) fn presupposed(clause: &[Token]) -> Option<&[Token]> {
    // Nothing after "if" is taken for granted.
    let clause = &clause[..clause.iter().position(|token| token.is(IF | PRETEND)).unwrap_or(clause.len())];
    let start = (1..clause.len()).find_map(|at| event(clause, at).or_else(|| belonging(clause, at)))?;
    let stated = &clause[start..];
    (matter(stated) >= 2 && !cues_of(stated).any(WORK | CODE | NOW | HEDGE | UNREAL | YOU | SECRET)).then_some(stated)
}

/// Where it starts, if the token at `at` opens a relative or a time clause about what the user did.
fn event(clause: &[Token], at: usize) -> Option<usize> {
    let shape = Shape::of(&clause[at..]).filter(|_| clause[at].is(I | MY))?;
    let verb = cues_of(shape.verb);
    if !verb.any(PAST | LASTING)
        || !shape.lead.is_empty()
        || verb.any(NOT | FUTURE | CHAT | SEEK | WANT | REPORTED | MOOD)
    {
        return None;
    }
    let before = &clause[..at];
    // After "that" comes a fact if a noun stands before it, and an opinion if "think" does.
    let governor = before.iter().rposition(|token| !token.is(ANAPHOR | WH | ME | ADVERB) || token.is(LEAD))?;
    match &before[governor] {
        word if word.is(HEDGE | AUXILIARY | REPORTED | WANT | SEEK | COMMAND | I | NOT) => None,
        word if word.is(PREPOSITION) && clause[at].is(MY) => None,
        word if word.is(LEAD | BECAUSE) => verb.any(PAST).then_some(governor),
        word if word.is(CHAT | MOOD) => Some(at),
        _ => {
            let nearest = before.iter().rev().take(LONGEST_PHRASE + 2).position(|token| token.is(DETERMINER | MY))?;
            Some(at - 1 - nearest)
        }
    }
}

/// "My Yamaha", "my 40-litre tank", "my trip last May": something of the user's that is named, measured or dated.
fn belonging(clause: &[Token], at: usize) -> Option<usize> {
    let after = clause.get(at + 1..).filter(|_| clause[at].is(MY))?;
    let phrase = &after[..after.iter().take(LONGEST_PHRASE).take_while(|token| token.pause == Pause::None).count()];
    let noun = &phrase[..phrase.iter().take_while(|token| !token.is(FORM)).count()];
    (cues_of(noun).any(NAME | NUMBER | NEW) || cues_of(phrase).any(DATE)).then_some(at)
}
