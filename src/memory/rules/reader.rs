//! Walks through a message, keeping track of what each clause stands inside: a quote, a supposition, a question.

use std::ops::Range;

use super::choice::is_choice;
use super::clause::{asks_without_a_mark, clauses, opens_question, opens_relative, trim, trim_start};
use super::cue::*;
use super::forget::Forget;
use super::layout::pasted_from;
use super::presupposed::{self, presupposed};
use super::tagger::tokens;
use super::token::{Pause, QuoteState, Token, content_words, cues_of};
use super::verdict::{Reach, Refusal};
use super::weigh::{Weight, weigh};
use crate::text::sentences;

/// A memory does not grow past this by taking in the clauses that follow it.
const MAX_JOINED_BYTES: usize = 320;

pub(super) enum ClauseOutcome {
    Keep(Weight),
    Forget(Forget),
    Refuse(Refusal),
}

/// A clause that has been read. Its ranges are bytes of the message.
pub(super) struct Clause {
    pub words: Range<usize>,
    /// The words without their filler.
    pub core: Range<usize>,
    pub outcome: ClauseOutcome,
    pub is_framed: bool,
}

#[derive(Default)]
pub(super) struct MessageReader<'t> {
    text: &'t str,
    /// What the assistant said just before.
    offered: &'t str,
    /// Where a pasted text starts, by its layout.
    pasted_from: usize,
    quote: QuoteState,
    /// Set once the rest of the message is someone else's words, or make-believe.
    frame: Option<Refusal>,
    /// The line being read opened with a speaker's name.
    in_dialogue: bool,
    /// What an earlier clause of the sentence does to those after it: "if…", "she said…".
    mood: Option<Refusal>,
    pub found: Vec<Clause>,
}

impl<'t> MessageReader<'t> {
    pub(super) fn new(text: &'t str, offered: &'t str) -> Self {
        Self { text, offered, pasted_from: pasted_from(text), ..Self::default() }
    }

    pub(super) fn read(&mut self, piece: Range<usize>) {
        for sentence in sentences(&self.text[piece.clone()]) {
            self.read_sentence(piece.start + sentence.start..piece.start + sentence.end);
        }
    }

    fn read_sentence(&mut self, at: Range<usize>) {
        let sentence = &self.text[at.clone()];
        self.frame = self.frame.or((at.end > self.pasted_from).then_some(Refusal::Quoted));
        let tokens = if self.frame.is_some() { Vec::new() } else { tokens(sentence, &mut self.quote) };
        let line = self.text[..at.start].rsplit('\n').next().unwrap_or_default();
        let is_framed = self.frame.is_some() || line.starts_with('>') || sentence.starts_with('>');
        self.in_dialogue = is_speaker_label(&tokens) || (self.in_dialogue && !line.trim().is_empty());
        if is_framed || self.in_dialogue {
            let outcome = ClauseOutcome::Refuse(self.frame.unwrap_or(Refusal::Quoted));
            self.found.push(Clause { words: at.clone(), core: at, outcome, is_framed });
            return;
        }
        // The question mark belongs to the last clause, unless an earlier one is shaped like a question.
        let mut mark_unclaimed = sentence.trim_end_matches(['!', '"', ')']).ends_with('?');
        self.mood = None;
        for (number, range) in clauses(&tokens).into_iter().enumerate() {
            let (clause, after) = (&tokens[range.clone()], &tokens[range.end..]);
            let (core, opening) = (trim(clause), cues_of(&clause[..clause.len() - trim_start(clause).len()]));
            let may_ask = core.first().is_some_and(|first| first.is(WH | AUXILIARY) && !first.is(LEAD));
            // "…, since I work nights?" gives the reason for a question and is no part of it. "So" draws a conclusion.
            let explains = number > 0 && clause.first().is_some_and(|first| first.is(BECAUSE) && !first.is(ADVERB));
            let asks = opens_question(core)
                || (number == 0 && asks_without_a_mark(core))
                || clause.first().is_some_and(|first| first.pause == Pause::Asks)
                || (mark_unclaimed && ((after.is_empty() && !explains) || may_ask));
            mark_unclaimed &= !asks;
            self.mood = self.mood.filter(|&mood| !(opening.any(BUT) || (explains && mood == Refusal::Guess)));
            // "Forget that I live here and that I work there" goes on asking, and states nothing.
            let goes_on = number > 0
                && opening.any(AND)
                && matches!(self.found.last(), Some(Clause { outcome: ClauseOutcome::Forget(_), .. }));
            let forget =
                Forget::read(core, after, sentence).or_else(|| goes_on.then(|| Forget::about(core, sentence))?);
            let forget = forget.filter(|_| self.frame.or(self.mood).is_none());
            self.frame = self.frame.or_else(|| frame_opened(core, after, sentence));
            let outcome = match (forget, self.frame.or(asks.then_some(Refusal::Question))) {
                (Some(forget), _) => ClauseOutcome::Forget(forget),
                (None, Some(refusal)) => ClauseOutcome::Refuse(refusal),
                (None, None) => match weigh_in_context(core, opening, self.mood) {
                    Ok((reach, _)) if !opening.any(REMEMBER) && is_choice(core, reach, sentence, self.offered) => {
                        ClauseOutcome::Refuse(Refusal::Choice)
                    }
                    weight => weight.map_or_else(ClauseOutcome::Refuse, ClauseOutcome::Keep),
                },
            };
            let own_words = self.frame.or(self.mood).is_none();
            self.mood = mood_after(&outcome, core).or(self.mood);

            let start = clause.first().filter(|_| number > 0).map_or(0, |first| first.at.start);
            let words = without_separator(&sentence[start..after.first().map_or(sentence.len(), |next| next.at.start)]);
            // A part that runs to the end of the clause keeps its closing quote or bracket.
            let span = |part: &[Token]| match part.first().zip(part.last()) {
                Some((first, last)) if clause.last().is_some_and(|end| end.at == last.at) => {
                    at.start + first.at.start..at.start + start + words.trim_end_matches(['.', '!', '?']).len()
                }
                Some((first, last)) => at.start + first.at.start..at.start + last.at.end,
                None => at.start..at.start,
            };
            let words = at.start + start..at.start + start + words.len();
            self.push(
                Clause { words, core: span(core), outcome, is_framed: self.frame.is_some() },
                core,
                opening,
                number,
            );
            if own_words {
                self.keep_presupposed(|| presupposed(core).map(span));
            }
        }
    }

    /// Splits off what the clause just refused takes for granted. A clause that was barely kept gains by it instead.
    fn keep_presupposed(&mut self, stated: impl FnOnce() -> Option<Range<usize>>) {
        if let Some(Clause { outcome: ClauseOutcome::Keep((_, confidence)), .. }) = self.found.last_mut() {
            if *confidence < presupposed::CONFIDENCE && stated().is_some() {
                *confidence = presupposed::CONFIDENCE;
            }
        } else if let Some(Clause { outcome: ClauseOutcome::Refuse(refusal), words, .. }) = self.found.last_mut()
            && !matches!(refusal, Refusal::Secret | Refusal::Quoted | Refusal::Choice)
            && let Some(stated) = stated()
        {
            words.end = words.start + without_separator(&self.text[words.start..stated.start]).len();
            let outcome = ClauseOutcome::Keep((Reach::Topical, presupposed::CONFIDENCE));
            self.found.push(Clause { words: stated.clone(), core: stated, outcome, is_framed: false });
        }
    }

    /// Adds a clause, or joins it to the statement before it if it makes no sense alone.
    fn push(&mut self, clause: Clause, core: &[Token], opening: Cues, number: usize) {
        let cues = cues_of(core);
        if let Some(Clause { words, core: kept, outcome, .. }) = self.found.last_mut()
            && let ClauseOutcome::Keep((reach, confidence)) = outcome
        {
            if number > 0 && content_words(core) <= 1 && cues.any(HEDGE) && !opens_relative(core) {
                *outcome = ClauseOutcome::Refuse(Refusal::Guess);
                words.end = clause.words.end;
                return;
            }
            let points_back = core.first().is_some_and(|first| first.is(ANAPHOR)) || (number > 0 && cues.any(ANAPHOR));
            let adds = match clause.outcome {
                ClauseOutcome::Keep(_) => points_back || (number > 0 && opening.any(BECAUSE)),
                ClauseOutcome::Refuse(Refusal::NotAboutUser | Refusal::Vague) => {
                    (points_back || number > 0) && cues.any(NAME | NUMBER | DATE) && !cues.any(YOU)
                }
                _ => false,
            };
            let adjacent = !self.text[words.end..clause.words.start].contains('\n');
            if adds && adjacent && clause.core.end - kept.start <= MAX_JOINED_BYTES {
                if let ClauseOutcome::Keep((other_reach, other_confidence)) = clause.outcome {
                    (*reach, *confidence) = (other_reach.max(*reach), other_confidence.max(*confidence));
                }
                (words.end, kept.end) = (clause.words.end, clause.core.end);
                return;
            }
        }
        self.found.push(clause);
    }
}

/// What this clause makes of those that follow it in its sentence.
fn mood_after(outcome: &ClauseOutcome, core: &[Token]) -> Option<Refusal> {
    match *outcome {
        ClauseOutcome::Refuse(Refusal::Hypothetical) if cues_of(core).any(IF) => Some(Refusal::Hypothetical),
        ClauseOutcome::Refuse(Refusal::Guess) if content_words(core) <= 1 => Some(Refusal::Guess),
        ClauseOutcome::Refuse(Refusal::Quoted) => Some(Refusal::Quoted),
        _ => None,
    }
}

fn weigh_in_context(core: &[Token], opening: Cues, mood: Option<Refusal>) -> Result<Weight, Refusal> {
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
            if opening.any(REMEMBER) && !cues_of(core).any(NOW) && content_words(core) > 1 =>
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
    if first.is(SALUTATION) && sentence.ends_with([',', ':']) {
        return Some(Refusal::Quoted);
    }
    let commands = first.is(COMMAND | TEXT_WORK | PRETEND) || cues.any(YOU);
    if commands && cues.any(PRETEND) {
        return Some(Refusal::Hypothetical);
    }
    let colon = clause.iter().skip(1).chain(after.first()).position(|token| token.pause == Pause::Colon);
    let before_colon =
        colon.map(|at| &clause[..=at]).or((after.is_empty() && sentence.ends_with(':')).then_some(clause));
    // "My wife texted me: …" tells what someone else did, whatever the verb.
    let hands_over = before_colon.map(cues_of).is_some_and(|lead| {
        lead.any(TEXT_WORK | DOCUMENT | REPORTED) || (lead.any(PAST) && lead.any(MY | ME) && !lead.any(I))
    });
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
