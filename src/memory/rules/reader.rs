//! Walks through a message, keeping track of what each clause stands inside: a quote, a supposition, a question.

use std::ops::Range;

use super::clause::{clauses, opens_question, opens_relative, trim, trim_start};
use super::cue::*;
use super::presupposed::{self, presupposed};
use super::token::{Pause, TextSpan, Token, cues_of, tokens};
use super::weigh::{Weight, matter, weigh};
use super::{Forget, Reach, Refusal};
use crate::text::sentences;

/// A memory does not grow past this by taking in the clauses that follow it.
const LONGEST_JOINED: usize = 320;

pub(super) enum Outcome {
    Keep(Weight),
    Forget(Forget),
    Refuse(Refusal),
}

/// Its ranges are bytes of the message.
pub(super) struct Clause {
    pub words: Range<usize>,
    /// The words without their filler.
    pub core: Range<usize>,
    pub outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Reader<'t> {
    text: &'t str,
    quote: TextSpan,
    /// Set once the rest of the message is someone else's words, or make-believe.
    frame: Option<Refusal>,
    /// What an earlier clause of the sentence does to those after it: "if…", "she said…".
    mood: Option<Refusal>,
    pub found: Vec<Clause>,
}

impl<'t> Reader<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self { text, ..Self::default() }
    }

    pub(super) fn read(&mut self, piece: Range<usize>) {
        for sentence in sentences(&self.text[piece.clone()]) {
            self.read_sentence(piece.start + sentence.start..piece.start + sentence.end);
        }
    }

    fn read_sentence(&mut self, at: Range<usize>) {
        let sentence = &self.text[at.clone()];
        let tokens = if self.frame.is_some() { Vec::new() } else { tokens(sentence, &mut self.quote) };
        let line = self.text[..at.start].rsplit('\n').next().unwrap_or_default();
        let cited = line.starts_with('>') || sentence.starts_with('>') || is_speaker_label(&tokens);
        if let Some(refusal) = self.frame.or(cited.then_some(Refusal::Quoted)) {
            self.found.push(Clause { words: at.clone(), core: at, outcome: Outcome::Refuse(refusal) });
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
                || clause.first().is_some_and(|first| first.pause == Pause::Asks)
                || (mark_unclaimed && ((after.is_empty() && !explains) || may_ask));
            mark_unclaimed &= !asks;
            self.mood = self.mood.filter(|&mood| !(opening.any(BUT) || (explains && mood == Refusal::Guess)));
            // "Forget that I live here and that I work there" goes on asking, and states nothing.
            let goes_on = number > 0
                && opening.any(AND)
                && matches!(self.found.last(), Some(Clause { outcome: Outcome::Forget(_), .. }));
            let forget = Forget::read(core, sentence).or_else(|| goes_on.then(|| Forget::about(core, sentence))?);
            let forget = forget.filter(|_| self.frame.or(self.mood).is_none());
            self.frame = self.frame.or_else(|| frame_opened(core, after, sentence));
            let outcome = match (forget, self.frame.or(asks.then_some(Refusal::Question))) {
                (Some(forget), _) => Outcome::Forget(forget),
                (None, Some(refusal)) => Outcome::Refuse(refusal),
                (None, None) => statement(core, opening, self.mood).map_or_else(Outcome::Refuse, Outcome::Keep),
            };
            let outcome = match outcome {
                Outcome::Refuse(Refusal::NotAboutUser) if self.gives_own_figure(core, after) => {
                    Outcome::Keep((Reach::Topical, presupposed::CONFIDENCE))
                }
                outcome => outcome,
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
            self.push(Clause { words, core: span(core), outcome }, core, opening, number);
            if own_words {
                self.salvage(|| presupposed(core).map(span));
            }
        }
    }

    /// "The kibble is $50 a month" names no person, and still tells of the user's own affairs.
    fn gives_own_figure(&self, core: &[Token], after: &[Token]) -> bool {
        let cues = cues_of(core);
        let definite = core.first().is_some_and(|first| first.is(DEFINITE));
        let continues = self.found.last().is_some_and(|clause| matches!(clause.outcome, Outcome::Keep(_)));
        let pays = cues.any(MONEY) && (cues.any(PERIOD | HABIT | PAST) || cues_of(after).any(I));
        let has_unit = core.last().is_some_and(|last| !last.is(NUMBER)) && !cues.any(NAME);
        let measures = continues && (cues.any(MONEY) || has_unit) && cues.any(BE | HAVE | PAST | MONEY | PERIOD);
        definite && cues.any(NUMBER) && !cues.any(YOU | IF | FUTURE | QUOTED) && (pays || measures)
    }

    /// Splits off what the clause just refused takes for granted. A clause that was barely kept gains by it instead.
    fn salvage(&mut self, stated: impl FnOnce() -> Option<Range<usize>>) {
        if let Some(Clause { outcome: Outcome::Keep((_, confidence)), .. }) = self.found.last_mut() {
            if *confidence < presupposed::CONFIDENCE && stated().is_some() {
                *confidence = presupposed::CONFIDENCE;
            }
        } else if let Some(Clause { outcome: Outcome::Refuse(refusal), words, .. }) = self.found.last_mut()
            && !matches!(refusal, Refusal::Secret | Refusal::Quoted)
            && let Some(stated) = stated()
        {
            words.end = words.start + without_separator(&self.text[words.start..stated.start]).len();
            let outcome = Outcome::Keep((Reach::Topical, presupposed::CONFIDENCE));
            self.found.push(Clause { words: stated.clone(), core: stated, outcome });
        }
    }

    /// Adds a clause, or joins it to the statement before it if it makes no sense alone.
    fn push(&mut self, clause: Clause, core: &[Token], opening: Cues, number: usize) {
        let cues = cues_of(core);
        if let Some(Clause { words, core: kept, outcome }) = self.found.last_mut()
            && let Outcome::Keep((reach, confidence)) = outcome
        {
            if number > 0 && matter(core) <= 1 && cues.any(HEDGE) && !opens_relative(core) {
                *outcome = Outcome::Refuse(Refusal::Guess);
                words.end = clause.words.end;
                return;
            }
            let points_back = core.first().is_some_and(|first| first.is(ANAPHOR)) || (number > 0 && cues.any(ANAPHOR));
            let adds = match clause.outcome {
                Outcome::Keep(_) => points_back || (number > 0 && opening.any(BECAUSE)),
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

fn mood_after(outcome: &Outcome, core: &[Token]) -> Option<Refusal> {
    match *outcome {
        Outcome::Refuse(Refusal::Hypothetical) if cues_of(core).any(IF) => Some(Refusal::Hypothetical),
        Outcome::Refuse(Refusal::Guess) if matter(core) <= 1 => Some(Refusal::Guess),
        Outcome::Refuse(Refusal::Quoted) => Some(Refusal::Quoted),
        _ => None,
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
