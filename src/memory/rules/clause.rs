//! Cuts a sentence into clauses, and finds each one's subject and verb.

use std::ops::Range;

use super::cue::*;
use super::token::{Pause, Token, cues_of};

const CONJUNCTION: Cues = AND.union(BUT).union(BECAUSE);
/// What may stand between a subject and its main verb or predicate.
const VERB_GROUP: Cues = Cues::of(&[ADVERB, AUXILIARY, NOT, BE, HAVE, ME, UNREAL, FUTURE]);
/// How far a noun phrase such as "my younger sister Eva" is followed in search of its verb.
const MAX_SUBJECT_TOKENS: usize = 6;

/// The token ranges of the clauses of a sentence.
pub(super) fn clauses(tokens: &[Token]) -> Vec<Range<usize>> {
    let (mut found, mut start, mut lead_closed) = (Vec::new(), 0, false);
    for at in 1..tokens.len() {
        let (token, rest) = (&tokens[at], &tokens[at..]);
        let joined = token.is(CONJUNCTION) || (token.is(FILLER) && token.pause > Pause::None);
        if runs_into_question(&tokens[start..at], rest) {
            found.push(start..at);
            (start, lead_closed) = (at, false);
            continue;
        }
        if token.is(QUOTED) || !(joined || token.pause > Pause::None) {
            continue;
        }
        let so_far = trim_start(&tokens[start..at]);
        let Some(first) = so_far.first() else { continue };
        let next = trim_start(rest);
        // "…and that I…", "…y que tengo…".
        let next = match next {
            [that, subject, ..] if token.is(AND) && that.is(ANAPHOR | WH) && subject.is(I) => &next[1..],
            _ => next,
        };
        let asks = token.pause == Pause::Asks
            || (token.pause > Pause::None && (opens_question(next) || next.first().is_some_and(|word| word.is(HOW))));
        let commands =
            next.iter().find(|word| !word.is(ALWAYS)).is_some_and(|word| word.is(COMMAND | FORGET | TEXT_WORK))
                && (token.pause > Pause::None || cues_of(&rest[..rest.len() - next.len()]).any(FILLER | BECAUSE));
        let states = opens_statement(next, token.pause);
        // "When I travel, I…" and "From now on, answer…" are one statement each.
        let leads = !lead_closed && first.is(LEAD | PREPOSITION | DATE | NOW | ALWAYS | HABIT | CHANGE);
        let only_leads = !cues_of(so_far).any(I | ROLE);
        // "My wife and I" is one subject.
        let shares_subject = token.is(AND) && first.is(MY) && so_far.len() <= 3 && !cues_of(so_far).any(BE | PAST);
        // The doubt in ", which I think is fair" is not about what came before.
        let comments = opens_relative(rest) && cues_of(&rest[..rest.len().min(4)]).any(HEDGE | UNREAL);
        if leads && !joined && !asks && (states || (commands && only_leads)) {
            lead_closed = true;
        } else if asks || commands || comments || token.pause == Pause::Break || (states && !shares_subject) {
            found.push(start..at);
            (start, lead_closed) = (at, false);
        }
    }
    found.push(start..tokens.len());
    found
}

/// Whether a statement runs into a question with no punctuation, as in "im vegan can i eat this".
fn runs_into_question(before: &[Token], rest: &[Token]) -> bool {
    let ends_statement = before.last().is_some_and(|last| !last.is(FUNCTION_WORD | I)) && cues_of(before).any(I | MY);
    let is_inverted =
        matches!(rest, [verb, subject, _, ..] if verb.is(AUXILIARY) && !verb.is(BE | HAVE) && subject.is(I | YOU));
    ends_statement && is_inverted && !cues_of(before).any(WH)
}

/// Whether the first clause of a sentence asks, though it may have no question mark and an ordinary word order.
pub(super) fn asks_without_a_mark(clause: &[Token]) -> bool {
    let opens = clause.first().is_some_and(|first| (first.is(WH) && !first.is(LEAD)) || (first.is(CAN) && first.is(I)));
    let has_tag = matches!(clause, [_, .., before, last] if last.is(TAG) && !before.is(DETERMINER | BE));
    let ends_inverted = matches!(clause, [_, .., before, verb, subject]
        if verb.is(AUXILIARY) && subject.cues == I && !before.is(BECAUSE | NOT));
    opens || has_tag || ends_inverted
}

/// Whether `tokens` open a relative clause that a comma sets off.
pub(super) fn opens_relative(tokens: &[Token]) -> bool {
    match tokens {
        [first, ..] if first.pause != Pause::Comma => false,
        [first, ..] if first.is(WH) => !first.is(HOW | LEAD),
        [first, second, ..] => first.is(ANAPHOR | PREPOSITION) && second.is(WH) && !second.is(HOW | LEAD),
        _ => false,
    }
}

fn opens_statement(tokens: &[Token], pause: Pause) -> bool {
    let skipped = tokens.iter().take_while(|token| !token.is(I) && token.is(ADVERB | NOT | ME | CHANGE | DATE)).count();
    match &tokens[skipped..] {
        [first, ..] if first.is(I | IF | HEDGE) => true,
        [first, rest @ ..] if first.is(MY) => {
            let subject = rest.iter().take(MAX_SUBJECT_TOKENS).take_while(|token| !token.is(CONJUNCTION | I));
            subject.skip(1).any(|token| token.is(BE | HAVE | PAST))
        }
        [first, second, ..] => pause > Pause::None && first.is(ANAPHOR | YOU) && second.is(AUXILIARY),
        _ => false,
    }
}

/// Whether the word order is that of a question.
pub(super) fn opens_question(tokens: &[Token]) -> bool {
    match tokens {
        [first, ..] if first.pause == Pause::Asks => true,
        [first, second, rest @ ..] if first.is(AUXILIARY) && second.is(NOT) => {
            rest.first().is_some_and(|third| third.is(I | YOU))
        }
        [first, second, ..] if first.is(AUXILIARY) => second.is(I | YOU | ANAPHOR | MY) || !first.is(BE | HAVE),
        // ", which is…" goes on with the same statement.
        [first, second, third, ..] if first.is(WH) => second.is(AUXILIARY) && third.is(I | YOU),
        _ => false,
    }
}

/// `tokens` from the first that says something.
pub(super) fn trim_start(tokens: &[Token]) -> &[Token] {
    let is_filler = |(at, token): &(usize, &Token)| {
        let interjects = token.is(NOT | CHANGE) && tokens.get(at + 1).is_some_and(|next| next.pause > Pause::None);
        token.is(FILLER | CONJUNCTION | REMEMBER) || (interjects && !token.is(ALWAYS))
    };
    let rest = &tokens[tokens.iter().enumerate().take_while(is_filler).count()..];
    announced(rest).unwrap_or(rest)
}

/// What follows "I would like to add that", if `tokens` open in some such way.
fn announced(tokens: &[Token]) -> Option<&[Token]> {
    let verb = tokens.iter().take(MAX_SUBJECT_TOKENS + 1).position(|token| token.is(ANNOUNCES))?;
    let leads_up = |token: &Token| {
        token.is(I | ME | WANT | TO | AUXILIARY | ADVERB | FUTURE | SMALL_TALK | COMMAND) && !token.is(NOT | CAN)
    };
    let (opening, speech) = tokens.split_at(verb);
    let own = cues_of(&tokens[..=verb]).any(I) || opening.last().is_some_and(|token| token.is(ME));
    let said = &speech[1 + speech[1..].iter().take_while(|token| token.is(YOU)).count()..];
    match said {
        _ if !own || !opening.iter().all(leads_up) || opens_question(tokens) => None,
        [that, next, ..] if that.is(ANAPHOR | WH) && !that.is(HOW | LEAD) => {
            next.is(I | MY | ME | NOT | DATE | ADVERB).then(|| &said[1..])
        }
        [subject, _, ..] if subject.is(I) => Some(said),
        _ => None,
    }
}

/// `tokens` without the filler at either end.
pub(super) fn trim(tokens: &[Token]) -> &[Token] {
    let mut tokens = trim_start(tokens);
    while let [rest @ .., last] = tokens
        && last.is(FILLER)
        && last.pause > Pause::None
    {
        tokens = rest;
    }
    tokens
}

/// The parts of a clause whose subject is the user, or something of theirs.
pub(super) struct ClauseParts<'t> {
    /// What comes before the subject.
    pub lead: &'t [Token],
    /// What follows "my"; empty if the subject is the user.
    pub owned: &'t [Token],
    /// From the subject to the main verb or predicate.
    pub verb: &'t [Token],
    pub rest: &'t [Token],
}

impl<'t> ClauseParts<'t> {
    pub(super) fn of(clause: &'t [Token]) -> Option<Self> {
        let is_subject = |at: usize| {
            let opens = at == 0 || clause[at].pause > Pause::None || clause[at - 1].is(DATE | NOW | ADVERB);
            clause[at].is(I) || (clause[at].is(MY) && (opens || (at == 1 && clause[0].is(PREPOSITION))))
        };
        // After a subordinate clause, the main one has the subject that counts.
        let main = || (1..clause.len()).find(|&at| clause[at].pause > Pause::None && is_subject(at));
        let subordinate = clause.first()?.is(LEAD | PREPOSITION);
        let subject = subordinate.then(main).flatten().or_else(|| (0..clause.len()).find(|&at| is_subject(at)))?;
        let (lead, from_subject) = clause.split_at(subject);
        let (owned, from_verb) = if from_subject[0].is(MY) {
            let phrase = &from_subject[1..];
            let is_verb = |token: &Token| token.is(I | BE | HAVE | PAST | AUXILIARY | REPORTED | ADVERB);
            let verb = phrase.iter().take(MAX_SUBJECT_TOKENS).skip(1).position(is_verb).unwrap_or(0) + 1;
            phrase.split_at_checked(verb)?
        } else {
            (&[][..], from_subject)
        };
        let in_verb_group = |token: &&Token| token.cues == I || token.is(VERB_GROUP) && !token.is(CONSTRAINT);
        let length = from_verb.iter().take_while(in_verb_group).count() + 1;
        let (verb, rest) = from_verb.split_at(length.min(from_verb.len()));
        Some(Self { lead, owned, verb, rest })
    }
}
