//! What a clause takes for granted. "Is the tent I bought in May any good?" asks one thing and states another,
//! which stays true however the rest is hedged, asked or requested.

use super::clause::{ClauseParts, opens_question, opens_relative};
use super::cue::*;
use super::token::{Pause, Token, content_words, cues_of};

pub(super) const CONFIDENCE: f32 = 0.65;
/// How many tokens a noun phrase is taken to have at most.
const MAX_PHRASE_TOKENS: usize = 6;
const UNSURE: Cues = HEDGE.union(UNREAL).union(YOU);

/// The tokens that state something, if any do.
pub(super) fn presupposed(clause: &[Token]) -> Option<&[Token]> {
    // Nothing after "if" is taken for granted, unless it only makes a request polite: "…if you could".
    let supposes = |at: &usize| {
        let polite = clause.get(at + 1).is_some_and(|next| next.is(YOU)) || (*at > 0 && clause[at - 1].is(SEEK));
        clause[*at].is(PRETEND) || (clause[*at].is(IF) && !polite)
    };
    let clause = &clause[..(0..clause.len()).find(supposes).unwrap_or(clause.len())];
    (1..clause.len()).find_map(|at| {
        let start = event(clause, at).or_else(|| belonging(clause, at))?;
        let end = at + sure_length(&clause[at..])?;
        let (stated, cues) = (&clause[start..end], cues_of(&clause[start..end]));
        let happened = cues.any(PAST) && !cues.any(GERUND);
        let passes = (cues.any(CURRENT_TASK) && !(happened && cues.any(DATE))) || (cues.any(NOW) && !happened);
        // "A story where I won" is yet to be made up.
        let invents = cues_of(&clause[..at]).any(DOCUMENT) && stated[0].is(DETERMINER) && !stated[0].is(DEFINITE);
        (content_words(stated) >= 2 && !passes && !invents && !cues.any(UNSURE | CODE | SECRET)).then_some(stated)
    })
}

/// How many tokens come before the part that doubts or asks. None if that is the first part.
fn sure_length(tokens: &[Token]) -> Option<usize> {
    let Some(doubt) = tokens.iter().position(|token| token.is(UNSURE)) else { return Some(tokens.len()) };
    let opens_part = |at: &usize| tokens[*at].pause > Pause::None || tokens[*at].is(AND | BUT | BECAUSE | WH);
    // In "the tent I bought in May might leak" the doubt is the verb of the outer clause.
    let outer = (tokens[doubt].is(HEDGE | UNREAL) && doubt > 2 && doubt + 1 < tokens.len()).then_some(doubt);
    let end = (2..=doubt).rev().find(opens_part).or(outer.filter(|&at| !tokens[at - 1].is(I)))?;
    // ", I think" takes back what it follows.
    (content_words(&tokens[end..]) > 1 || !tokens[doubt].is(HEDGE)).then_some(end)
}

/// Where the statement starts, if `at` is the subject of a relative or time clause about what the user does or did.
fn event(clause: &[Token], at: usize) -> Option<usize> {
    let parts = ClauseParts::of(&clause[at..]).filter(|_| clause[at].is(I | MY))?;
    let (before, verb) = (&clause[..at], cues_of(parts.verb));
    let aside = (at.saturating_sub(3)..at).find(|&from| from > 0 && opens_relative(&clause[from..]));
    let habit = (verb | cues_of(parts.rest)).any(HABIT | ALWAYS) && !verb.any(AUXILIARY);
    if !(verb.any(PAST | LASTING) || habit || (aside.is_some() && verb.any(LIKE | PREFER | DISLIKE | HAVE)))
        || !parts.lead.is_empty()
        || verb.any(NOT | FUTURE | SMALL_TALK | SEEK | WANT | REPORTED | MOOD | HEDGE)
        || (verb.any(TASK_STEP) && !cues_of(parts.rest).any(DATE))
    {
        return None;
    }
    if let Some(aside) = aside {
        let name = clause[..aside].iter().rev().take_while(|token| token.is(NAME)).count();
        let phrase = phrase_start(&clause[..aside], MAX_PHRASE_TOKENS);
        // A name stands alone, unless it says which thing of the user's is meant.
        let alone = name > 0 && clause[..aside - name].last().is_some_and(|token| token.is(PREPOSITION));
        return phrase.filter(|&start| !alone || clause[start].is(MY)).or(Some(aside - name.max(1)));
    }
    // After "that" comes a fact if a noun stands before it, and an opinion if "think" does.
    let governor = before.iter().rposition(|token| !token.is(ANAPHOR | WH | ME | ADVERB) || token.is(LEAD))?;
    match &before[governor] {
        word if word.is(HEDGE | AUXILIARY | REPORTED | WANT | SEEK | COMMAND | I | NOT | IF) => None,
        word if word.is(PREPOSITION) && clause[at].is(MY) => None,
        word if word.is(LEAD | BECAUSE) => verb.any(PAST).then_some(governor),
        word if word.is(SMALL_TALK | MOOD) => Some(at),
        word => phrase_start(before, MAX_PHRASE_TOKENS + 2).or(word.is(NAME).then_some(governor)),
    }
}

/// Where the noun phrase starts that `tokens` end in.
fn phrase_start(tokens: &[Token], max_tokens: usize) -> Option<usize> {
    let nearest = tokens.iter().rev().take(max_tokens).position(|token| token.is(DETERMINER | MY))?;
    Some(tokens.len() - 1 - nearest)
}

/// Where the statement starts, if `at` opens a thing of the user's that is named, measured or dated.
fn belonging(clause: &[Token], at: usize) -> Option<usize> {
    let after = clause.get(at + 1..).filter(|_| clause[at].is(MY))?;
    let phrase = &after[..after.iter().take(MAX_PHRASE_TOKENS).take_while(|token| token.pause == Pause::None).count()];
    let noun = &phrase[..phrase.iter().take_while(|token| !token.is(FUNCTION_WORD)).count()];
    let aside = &after[noun.len()..];
    let described = opens_relative(aside) && cues_of(aside).any(NAME | NUMBER | DATE) && !cues_of(aside).any(FUTURE);
    // In an order or a question a name may go with the verb, as in "send my report to Ana".
    let asks = cues_of(&clause[..at]).any(COMMAND | WANT | SEEK | WH | YOU) || opens_question(clause);
    let named = cues_of(if asks { noun } else { phrase }).any(NAME | NEW);
    (named || cues_of(phrase).any(NUMBER | DATE) || described).then_some(at)
}
