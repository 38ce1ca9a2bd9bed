//! The gate: goes through a user's text clause by clause and says what is worth remembering.

use std::ops::Range;

use super::clause::{clauses, opens_question, trim, trim_start};
use super::cue::*;
use super::token::{Pause, Quote, Token, cues_of, tokens};
use super::weigh::{Weight, matter, weigh};
use super::{Candidate, Forget, Judgement, Reach, Refusal, Verdict};
use crate::config::{MemoryKind, MemoryPolicy, Topic};
use crate::text::{prose, sentences};

/// Nobody types more in one go. Of a longer text, only the first and the last line are the user's own.
const LONGEST_TYPED: usize = 4000;
/// A memory does not grow past this by taking in the clauses that follow it.
const LONGEST_JOINED: usize = 320;

/// The verdict on each clause of a user's message, in order.
pub fn judge<'t>(text: &'t str, policy: &MemoryPolicy) -> Vec<Judgement<'t>> {
    let mut reader = Reader { text, quote: Quote::Closed, frame: None, found: Vec::new() };
    let pieces = prose(text);
    if pieces.iter().map(Range::len).sum::<usize>() <= LONGEST_TYPED {
        pieces.into_iter().for_each(|piece| reader.read(piece));
    } else if let (Some(first), Some(last)) = (pieces.first(), pieces.last()) {
        let head = text[first.clone()].trim_start();
        let head_start = first.end - head.len();
        let head = head_start..head_start + head.find('\n').unwrap_or(head.len());
        let tail = text[last.clone()].trim_end();
        let tail = last.start + tail.rfind('\n').map_or(0, |at| at + 1)..last.start + tail.len();
        let lines = [Some(head.clone()), (tail.start > head.end).then_some(tail)];
        lines.into_iter().flatten().filter(|line| line.len() <= LONGEST_TYPED).for_each(|line| reader.read(line));
    }
    reader.found.into_iter().map(|clause| clause.judgement(text, policy)).collect()
}

/// The checks that hold for any memory, whoever wrote it: no secret and no excluded topic.
pub fn screen(text: &str, policy: &MemoryPolicy) -> Result<(), Refusal> {
    // Quotes hide a word from the grammar, and must not hide it from these checks.
    let unquoted = text.replace(['"', '“', '«', '‘', '`'], " ").replace(" '", " ");
    let cues = cues_of(&tokens(&unquoted, &mut Quote::Closed));
    if cues.any(SECRET) {
        return Err(Refusal::Secret);
    }
    let cue = |topic: &Topic| match topic {
        Topic::Health => HEALTH,
        Topic::Religion => RELIGION,
        Topic::Politics => POLITICS,
        Topic::Sexuality => SEXUALITY,
    };
    policy.exclude_topics.iter().find(|topic| cues.any(cue(topic))).map_or(Ok(()), |&t| Err(Refusal::Excluded(t)))
}

/// The reach of a statement that a model or an application wrote, in any grammatical person.
pub fn reach(text: &str) -> Reach {
    let tokens = tokens(text, &mut Quote::Closed);
    match (weigh(trim(&tokens)), cues_of(&tokens)) {
        (Ok((reach, _)), _) => reach,
        (_, cues) if cues.any(LIMIT) => Reach::Constraint,
        (_, cues) if cues.any(ALWAYS) || (cues.any(OUTPUT) && cues.any(PREFER | WANT | THEIR_TASTE)) => {
            Reach::Instruction
        }
        (_, cues) if cues.any(PREFER | DISLIKE | THEIR_TASTE) => Reach::Preference,
        _ => Reach::Topical,
    }
}

enum Outcome {
    Keep(Weight),
    Forget(Forget),
    Refuse(Refusal),
}

struct Clause {
    words: Range<usize>,
    /// The words without their filler.
    core: Range<usize>,
    outcome: Outcome,
}

impl Clause {
    fn judgement<'t>(self, text: &'t str, policy: &MemoryPolicy) -> Judgement<'t> {
        let words = &text[self.words];
        let verdict = match self.outcome {
            Outcome::Forget(forget) => Verdict::Forget(forget),
            Outcome::Refuse(refusal) => Verdict::Refuse(refusal),
            Outcome::Keep((reach, confidence)) => match screen(words, policy) {
                Err(refusal) => Verdict::Refuse(refusal),
                Ok(()) if !policy.kinds.contains(&MemoryKind::Semantic) => Verdict::Refuse(Refusal::KindOff),
                Ok(()) if confidence < policy.min_confidence => Verdict::Refuse(Refusal::LowConfidence),
                Ok(()) => {
                    let text = text[self.core].to_owned();
                    Verdict::Keep(Candidate { text, kind: MemoryKind::Semantic, confidence, reach })
                }
            },
        };
        Judgement { words, verdict }
    }
}

struct Reader<'t> {
    text: &'t str,
    quote: Quote,
    /// Set once the rest of the message is someone else's words, or make-believe.
    frame: Option<Refusal>,
    found: Vec<Clause>,
}

impl Reader<'_> {
    fn read(&mut self, piece: Range<usize>) {
        for sentence in sentences(&self.text[piece.clone()]) {
            self.read_sentence(piece.start + sentence.start..piece.start + sentence.end);
        }
    }

    fn read_sentence(&mut self, at: Range<usize>) {
        let sentence = &self.text[at.clone()];
        let tokens = tokens(sentence, &mut self.quote);
        let line = self.text[..at.start].rsplit('\n').next().unwrap_or_default();
        let cited = line.starts_with('>') || sentence.starts_with('>') || is_speaker_label(&tokens);
        if let Some(refusal) = self.frame.or(cited.then_some(Refusal::Quoted)) {
            self.found.push(Clause { words: at.clone(), core: at, outcome: Outcome::Refuse(refusal) });
            return;
        }
        let ranges = clauses(&tokens);
        let ends_asking = sentence.trim_end_matches(['!', '"', ')']).ends_with('?');
        // What an earlier clause does to the ones after it: "if…", "maybe…", "she said…".
        let (mut mood, mut asked) = (None, false);
        for (number, range) in ranges.iter().enumerate() {
            let clause = &tokens[range.clone()];
            let core = trim(clause);
            let opening = cues_of(&clause[..clause.len() - trim_start(clause).len()]);
            if opening.any(BUT) {
                mood = None;
            }
            let is_last = number + 1 == ranges.len();
            let asks = opens_question(core)
                || clause.first().is_some_and(|first| first.pause == Pause::Asks)
                || (ends_asking
                    && !asked
                    && (is_last || core.first().is_some_and(|first| first.is(WH) && !first.is(LEAD))));
            let frame = self.frame.or_else(|| frame_opened(core, &tokens[range.end..], sentence));
            let outcome = match Forget::read(core, sentence).filter(|_| self.frame.or(mood).is_none()) {
                Some(forget) => Outcome::Forget(forget),
                None => {
                    let framed = frame.or(asks.then_some(Refusal::Question));
                    framed
                        .map_or_else(|| statement(core, opening, mood), Err)
                        .map_or_else(Outcome::Refuse, Outcome::Keep)
                }
            };
            self.frame = frame;
            asked |= asks;
            match outcome {
                Outcome::Refuse(refusal @ (Refusal::Hypothetical | Refusal::Guess | Refusal::Quoted)) => {
                    mood = Some(refusal);
                }
                // "Forget that I live here and I work there" states nothing.
                Outcome::Forget(_) => mood = Some(Refusal::Request),
                _ => {}
            }
            let end = tokens.get(range.end).map_or(sentence.len(), |next| next.at.start);
            let start = if number == 0 { 0 } else { clause[0].at.start };
            let words = at.start + start..at.start + start + without_separator(&sentence[start..end]).len();
            let core_end = match (core.last(), clause.last()) {
                (Some(last), Some(very_last)) if last.at != very_last.at => at.start + last.at.end,
                _ => {
                    at.start + start + without_separator(&sentence[start..end]).trim_end_matches(['.', '!', '?']).len()
                }
            };
            let core_start = core.first().map_or(core_end, |first| at.start + first.at.start).min(core_end);
            self.push(Clause { words, core: core_start..core_end, outcome }, core, opening, number);
        }
    }

    /// Adds a clause, or joins it to the statement before it if it makes no sense alone.
    fn push(&mut self, clause: Clause, core: &[Token], opening: Cues, number: usize) {
        let cues = cues_of(core);
        if let Some(Clause { words, core: kept, outcome }) = self.found.last_mut()
            && let Outcome::Keep((reach, confidence)) = outcome
        {
            if number > 0 && matter(core) <= 1 && cues.any(HEDGE) {
                *outcome = Outcome::Refuse(Refusal::Guess);
                words.end = clause.words.end;
                return;
            }
            let points_back = core.first().is_some_and(|first| first.is(ANAPHOR)) || (number > 0 && cues.any(ANAPHOR));
            let adds = match clause.outcome {
                Outcome::Keep(_) => points_back || (number > 0 && opening.any(BECAUSE) && *reach > Reach::Topical),
                Outcome::Refuse(Refusal::NotAboutUser | Refusal::Vague) => {
                    (points_back || number > 0) && cues.any(NAME | NUMBER | DATE) && !cues.any(YOU)
                }
                _ => false,
            };
            let adjacent = !self.text[words.end..clause.words.start].contains('\n');
            if adds && adjacent && clause.core.end - kept.start <= LONGEST_JOINED {
                if let Outcome::Keep((other_reach, other_confidence)) = clause.outcome {
                    (*reach, *confidence) = (other_reach.max(*reach), other_confidence.max(*confidence));
                }
                (words.end, kept.end) = (clause.words.end, clause.core.end);
                return;
            }
        }
        self.found.push(clause);
    }
}

fn statement(core: &[Token], opening: Cues, mood: Option<Refusal>) -> Result<Weight, Refusal> {
    if cues_of(core).any(SECRET) {
        return Err(Refusal::Secret);
    }
    match (weigh(core), mood) {
        // "If you show code, always add types" holds whether or not the condition does.
        (Ok(weight @ (Reach::Instruction, _)), Some(Refusal::Hypothetical)) if !cues_of(core).any(I) => Ok(weight),
        (_, Some(refusal)) => Err(refusal),
        _ if core.first().is_some_and(|first| first.is(IF)) => Err(Refusal::Hypothetical),
        // Asked to remember it, the gate does not doubt that it matters.
        (Ok((reach, confidence)), _) if opening.any(REMEMBER) => Ok((reach, confidence.max(0.95))),
        (Err(Refusal::NotAboutUser | Refusal::Passing | Refusal::Intention), _)
            if opening.any(REMEMBER) && !cues_of(core).any(NOW) && matter(core) > 1 =>
        {
            Ok((Reach::Topical, 0.9))
        }
        (weight, _) => weight,
    }
}

/// Whether this clause makes what follows it in the message pasted text or make-believe.
fn frame_opened(clause: &[Token], after: &[Token], sentence: &str) -> Option<Refusal> {
    let cues = cues_of(clause);
    let first = clause.iter().find(|token| !token.is(AUXILIARY | YOU | FILLER))?;
    let commands = first.is(COMMAND | TEXT_WORK | PRETEND) || cues.any(YOU);
    if commands && cues.any(PRETEND) {
        return Some(Refusal::Hypothetical);
    }
    let colon = clause.iter().skip(1).chain(after.first()).position(|token| token.pause == Pause::Colon);
    let before_colon =
        colon.map(|at| &clause[..=at]).or((after.is_empty() && sentence.ends_with(':')).then_some(clause));
    let hands_over = before_colon.is_some_and(|words| cues_of(words).any(TEXT_WORK | DOCUMENT | REPORTED));
    let points_ahead = first.is(TEXT_WORK) && cues.any(DOCUMENT | ANAPHOR) && !cues.any(QUOTED);
    (hands_over || points_ahead).then_some(Refusal::Quoted)
}

/// "Marta: I live in Lugo" is a line of someone's dialogue.
fn is_speaker_label(tokens: &[Token]) -> bool {
    matches!(tokens, [label, next, ..] if next.pause == Pause::Colon && label.cues.is_empty())
}

fn without_separator(words: &str) -> &str {
    words.trim_end_matches([' ', ',', ';', ':', '-', '—', '–', '(', '¿', '¡'])
}
