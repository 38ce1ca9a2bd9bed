//! Decides whether one clause states something lasting about the user, and how surely.

use super::clause::ClauseParts;
use super::cue::*;
use super::token::{Pause, Token, content_words, cues_of};
use super::verdict::{Reach, Refusal};

const SPECIFIC: Cues = NAME.union(NUMBER).union(DATE).union(QUOTED);

/// The reach of a statement, and the confidence in it.
pub(super) type Weight = (Reach, f32);

/// Weighs a clause that is trimmed, and is neither a question nor inside a quote or a supposition.
pub(super) fn weigh(clause: &[Token]) -> Result<Weight, Refusal> {
    let all = cues_of(clause);
    let Some(first) = clause.iter().find(|token| !token.is(AUXILIARY | NOT) || token.is(I)) else {
        return Err(Refusal::SmallTalk);
    };
    if is_instruction(clause) {
        // A program asks for nothing but JSON; a person does not.
        let is_for_a_parser = all.any(MACHINE_FORMAT) && all.any(ONLY | ALWAYS) && !all.any(MY | OUTPUT);
        return if all.any(NOW) || is_for_a_parser { Err(Refusal::Request) } else { Ok((Reach::Instruction, 0.9)) };
    }
    if first.is(COMMAND | TEXT_WORK | FORGET | DELETE) && !first.is(I) {
        return Err(Refusal::Request);
    }
    let Some(parts) = ClauseParts::of(clause) else { return without_subject(clause) };
    let (lead, verb) = (cues_of(parts.lead), cues_of(parts.verb));
    let head = lead | verb | cues_of(parts.owned);
    // "Never", "ya no" and "solo" come before a Spanish verb, which is also the subject.
    let verb = verb | cues_of(&parts.lead[parts.lead.len().saturating_sub(2)..]);
    if head.any(HEDGE) || clause.last().is_some_and(|last| last.is(HEDGE)) {
        return Err(Refusal::Guess);
    }
    if head.any(REPORTED) {
        return Err(Refusal::Quoted);
    }
    if head.any(UNREAL) && !verb.any(PREFER) {
        return Err(Refusal::Hypothetical);
    }
    if lead.any(YOU) || parts.lead.iter().any(|token| token.is(COMMAND) && token.pause > Pause::None) {
        return Err(Refusal::Request);
    }
    let opening = cues_of(&parts.rest[..parts.rest.len().min(2)]);
    if (cues_of(parts.verb) | cues_of(parts.owned)).any(SMALL_TALK) && !(verb.any(FACTIVE) && all.any(SPECIFIC)) {
        return Err(Refusal::SmallTalk);
    }
    if head.any(SEEK) || (verb.any(HAVE | WANT) && opening.any(SEEK)) {
        return Err(Refusal::Request);
    }
    if all.any(CONSTRAINT) && !verb.any(WANT | FUTURE | GERUND) && !all.any(NOW) && is_own_constraint(&parts) {
        return Ok((Reach::Constraint, 0.95));
    }
    if verb.any(WANT) {
        return wish(&parts, all);
    }
    // "I am a big fan of…", "I have an aversion to…": the attitude follows the verb.
    let predicate = if verb.any(BE | HAVE) { verb | cues_of(&parts.rest[..parts.rest.len().min(3)]) } else { verb };
    if (predicate | cues_of(parts.owned)).any(PREFER | LIKE | DISLIKE) && !verb.any(FUTURE) {
        return attitude(&parts, predicate | cues_of(parts.owned), all);
    }
    let judges = verb.any(JUDGES) && !verb.any(CAN | PAST | FUTURE | NOT);
    let refuses = verb.any(NOT) && verb.any(FUTURE) && !verb.any(BE | HAVE) && !all.any(DATE | ANAPHOR);
    if (judges || refuses) && content_words(clause) > 1 && !all.any(NOW | CURRENT_TASK | CODE) {
        return Ok((Reach::Preference, 0.75));
    }
    fact(clause, &parts, verb)
}

/// Whether the clause is a command that is meant for every answer, not for the next one.
fn is_instruction(clause: &[Token]) -> bool {
    let all = cues_of(clause);
    let verb = clause.iter().position(|token| !token.is(ALWAYS | NOT | ME | YOU | FILLER | AUXILIARY | ADVERB));
    let Some(verb) = verb.map(|at| &clause[at]) else { return false };
    let names_user = verb.facet.is_some() && verb.is(COMMAND) && clause.len() <= 4 && all.any(NAME);
    let commands = |token: &Token| token.is(COMMAND | DELETE | TEXT_WORK) && !token.is(I);
    let after_lead = verb.is(LEAD | IF | PREPOSITION) && clause.windows(2).any(|p| p[0].is(ALWAYS) && commands(&p[1]));
    let every_output = clause.windows(2).any(|pair| pair[0].is(YOU | EVERYTHING) && pair[1].is(OUTPUT));
    // In "explain it to someone who has never sailed" the "never" is not the command's.
    let mut main = clause.iter().enumerate().take_while(|(at, token)| *at == 0 || !token.is(WH) || token.is(LEAD));
    let for_good = main.any(|(_, token)| token.is(ALWAYS));
    let is_command = commands(verb) || commands(&clause[0]);
    (names_user && !all.any(DATE | PREPOSITION))
        || after_lead
        || (is_command && (for_good || every_output) && clause.len() > 2)
}

/// Whether the constraint is the subject's own, and not a word in a story about something else.
fn is_own_constraint(parts: &ClauseParts<'_>) -> bool {
    let verb = cues_of(parts.verb);
    let near = cues_of(parts.lead) | verb | cues_of(&parts.rest[..parts.rest.len().min(5)]);
    verb.any(CONSTRAINT) || (near.any(CONSTRAINT) && (!verb.any(PAST | LIKE) || verb.any(HEALTH | BE)))
}

/// "I want…" lasts only if it is about something that recurs.
fn wish(parts: &ClauseParts<'_>, all: Cues) -> Result<Weight, Refusal> {
    let near = &parts.rest[..parts.rest.len().min(5)];
    let own_output = near.windows(2).any(|pair| pair[0].is(MY | YOU | EVERYTHING) && pair[1].is(OUTPUT));
    let recurs = (cues_of(parts.lead) | cues_of(parts.verb) | cues_of(near)).any(HABIT | ALWAYS);
    let rules_out =
        (cues_of(parts.lead) | cues_of(parts.verb)).any(NOT) && !all.any(ANAPHOR | CURRENT_TASK) && near.len() > 2;
    if all.any(NOW) {
        Err(Refusal::Request)
    } else if own_output || recurs || all.any(ALWAYS) {
        Ok((Reach::Instruction, 0.8))
    } else if rules_out {
        Ok((Reach::Preference, 0.65))
    } else {
        Err(Refusal::Request)
    }
}

/// Weighs a liking, a dislike or a preference.
fn attitude(parts: &ClauseParts<'_>, predicate: Cues, all: Cues) -> Result<Weight, Refusal> {
    let object = cues_of(&parts.rest[..parts.rest.len().min(1)]);
    // "I love it", "I like your idea" and "I prefer the second one" answer what was just said.
    let generalises = parts.rest.get(1).is_some_and(|token| token.is(LEAD));
    let reacts = (object.any(ANAPHOR | YOU | SMALL_TALK) && !generalises && parts.rest.len() < 5)
        || cues_of(&parts.rest[..parts.rest.len().min(2)]).any(SMALL_TALK)
        || (object.any(ANAPHOR | YOU) && predicate.any(LIKE) && !generalises);
    if reacts || (content_words(parts.rest) == 0 && parts.owned.is_empty()) {
        Err(Refusal::SmallTalk)
    } else if all.any(NOW) || (predicate.any(UNREAL) && object.any(DETERMINER)) {
        Err(Refusal::Request)
    } else if predicate.any(PAST) && !predicate.any(BE | HAVE) {
        Ok((Reach::Topical, if all.any(SPECIFIC) { 0.7 } else { 0.55 }))
    } else if all.any(OUTPUT) {
        Ok((Reach::Instruction, 0.9))
    } else if predicate.any(PREFER | DISLIKE | NOT | ONLY) || all.any(RATHER_THAN | PREFER | DISLIKE) {
        Ok((Reach::Preference, 0.9))
    } else {
        Ok((Reach::Taste, 0.8))
    }
}

/// Weighs a state, a habit, an event or a plan.
fn fact(clause: &[Token], parts: &ClauseParts<'_>, verb: Cues) -> Result<Weight, Refusal> {
    let all = cues_of(clause);
    let habit = (verb | cues_of(parts.lead)).any(ALWAYS | HABIT);
    let passive = verb.any(BE) && !verb.any(HAVE) && parts.verb.iter().all(|token| !(token.is(BE) && token.is(PAST)));
    let past = verb.any(PAST) && !verb.any(GERUND) && !passive;
    let opening = cues_of(&parts.rest[..parts.rest.len().min(1)]);
    let feels = verb.any(MOOD) || (verb.any(BE | HAVE) && opening.any(MOOD) && parts.rest.len() < 3);
    let retries =
        parts.rest.last().is_some_and(|last| last.is(AGAIN)) && !verb.any(CHANGE) && content_words(clause) < 5;
    let is_task_step = (verb.any(TASK_STEP) || (past && (cues_of(parts.rest).any(YOU) || retries))) && !all.any(DATE);
    // "I work at the Leeds branch", "we use Jest for tests" and "I am a code reviewer" outlast the task under way.
    let describes = parts.verb.last().is_some_and(|word| {
        let lasts = word.is(LASTING) && (word.facet.is_some() || opening.any(NAME)) && !verb.any(BE);
        lasts || (word.is(DETERMINER) && verb.any(BE) && !verb.any(PAST) && parts.owned.is_empty())
    });
    let dated = past && all.any(DATE);
    if !habit
        && (is_task_step
            || (all.any(CURRENT_TASK | CODE) && !dated && !describes)
            || (feels && !verb.any(LASTING) && !(dated && content_words(clause) > 4))
            || (all.any(NOW) && !past))
    {
        return Err(Refusal::Passing);
    }
    let specific = all.any(SPECIFIC);
    // "Voy a yoga los lunes" is a habit, though it opens like "voy a ir".
    let goes = parts.verb.iter().any(|token| token.is(I) && token.is(FUTURE)) && all.any(HABIT);
    if verb.any(FUTURE | PLAN) && !goes {
        let settled = all.any(DATE) || (verb.any(PLAN) && specific);
        return if settled { Ok((Reach::Topical, 0.65)) } else { Err(Refusal::Intention) };
    }
    let content = content_words(clause);
    let states = verb.any(BE | HAVE | LASTING) && !past && !verb.any(GERUND);
    let min_content = if states || verb.any(CHANGE | ALWAYS) { 1 } else { 2 };
    if content < min_content || (all.any(ANAPHOR) && content < 3 && !specific) {
        return Err(Refusal::Vague);
    }
    let only = parts.verb.iter().chain(parts.lead).any(|token| token.is(ONLY));
    if !past && !verb.any(GERUND) && parts.owned.is_empty() && (only || verb.any(ALWAYS)) {
        return Ok((Reach::Preference, 0.85));
    }
    let base = match () {
        () if verb.any(LASTING) || cues_of(parts.owned).any(SINGLE_VALUED) => 0.8,
        () if verb.any(GERUND) && verb.any(HAVE) => 0.6,
        () if verb.any(GERUND) => 0.5,
        // What did not happen, or cannot be done, is mostly about the task under way.
        () if verb.any(NOT) && !verb.any(CHANGE) && (past || !states) && !specific && verb.any(PAST | CAN) => 0.5,
        () if past => 0.65,
        () => 0.7,
    };
    let rules_out = verb.any(NOT) && !past && !states && parts.owned.is_empty() && base > 0.5;
    Ok((if rules_out { Reach::Preference } else { Reach::Topical }, if specific { base + 0.15 } else { base }))
}

/// A clause with another subject can still be about the user: "the course took me six weeks".
fn without_subject(clause: &[Token]) -> Result<Weight, Refusal> {
    let all = cues_of(clause);
    let own_event = all.any(MY | ME) && all.any(PAST) && !all.any(NOT | CODE | GERUND);
    let recounts = own_event && (all.any(DATE) || !all.any(CURRENT_TASK));
    match clause {
        _ if all.any(HEDGE) => Err(Refusal::Guess),
        _ if all.any(UNREAL) => Err(Refusal::Hypothetical),
        _ if all.any(REPORTED) || clause.iter().all(|token| token.is(QUOTED)) => Err(Refusal::Quoted),
        _ if all.any(CURRENT_TASK | CODE | NOW) && !all.any(SMALL_TALK) && !recounts => Err(Refusal::Passing),
        [first, _, ..] if all.any(JUDGES) && !first.is(ANAPHOR) && !all.any(COMMAND) => Ok((Reach::Preference, 0.75)),
        [first, _, ..] if first.is(ROLE) && all.any(CONSTRAINT) => Ok((Reach::Constraint, 0.8)),
        [first, _, ..] if first.is(ROLE) => Ok((Reach::Topical, 0.65)),
        _ if all.any(SMALL_TALK) || content_words(clause) < 2 => Err(Refusal::SmallTalk),
        _ if all.any(MY | ME) && all.any(SPECIFIC) && all.any(PAST | BE) && !all.any(YOU | SEEK | FUTURE) => {
            Ok((Reach::Topical, 0.65))
        }
        _ => Err(Refusal::NotAboutUser),
    }
}
