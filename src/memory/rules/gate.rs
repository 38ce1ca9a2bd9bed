//! The gate: goes through a user's text clause by clause and says what is worth remembering.

use std::ops::Range;

use super::clause::trim;
use super::cue::*;
use super::reader::{Clause, ClauseOutcome, MessageReader};
use super::tagger::tokens;
use super::token::{QuoteState, cues_of};
use super::verdict::{Judgement, MemoryCandidate, Reach, Refusal, Verdict};
use super::weigh::weigh;
use crate::config::MemoryPolicy;
use crate::domain::{MemoryKind, Topic};
use crate::text::prose;

/// Nobody types more in one go. Of a longer text, only the first and the last line are the user's own.
const MAX_TYPED_BYTES: usize = 4000;

/// The verdict on each clause of a user's message, in order.
pub fn judge<'t>(text: &'t str, policy: &MemoryPolicy) -> Vec<Judgement<'t>> {
    judge_reply(text, "", policy)
}

/// The same for a reply to the assistant's words, which may have `offered` things to pick from.
pub(crate) fn judge_reply<'t>(text: &'t str, offered: &str, policy: &MemoryPolicy) -> Vec<Judgement<'t>> {
    let mut reader = MessageReader::new(text, offered);
    let pieces = prose(text);
    if pieces.iter().map(Range::len).sum::<usize>() <= MAX_TYPED_BYTES {
        pieces.into_iter().for_each(|piece| reader.read(piece));
    } else if let (Some(first), Some(last)) = (pieces.first(), pieces.last()) {
        let head = text[first.clone()].trim_start();
        let head_start = first.end - head.len();
        let head = head_start..head_start + head.find('\n').unwrap_or(head.len());
        let tail = text[last.clone()].trim_end();
        let tail = last.start + tail.rfind('\n').map_or(0, |at| at + 1)..last.start + tail.len();
        let lines = [Some(head.clone()), (tail.start > head.end).then_some(tail)];
        lines.into_iter().flatten().filter(|line| line.len() <= MAX_TYPED_BYTES).for_each(|line| reader.read(line));
    }
    let (mut lead_end, mut is_introduced) = (None, false);
    let judgements = reader.found.into_iter().map(|clause| {
        let gap = lead_end.and_then(|end| text.get(end..clause.words.start));
        is_introduced |= gap.is_some_and(|gap| gap.contains([':', '\n']));
        let leads_up = matches!(clause.outcome, ClauseOutcome::Refuse(refusal) if refusal != Refusal::SmallTalk);
        lead_end = leads_up.then_some(clause.words.end);
        Judgement { is_introduced, ..clause.judgement(text, policy) }
    });
    judgements.collect()
}

/// The checks that hold for any memory, whoever wrote it: no secret and no excluded topic.
pub(crate) fn screen(text: &str, policy: &MemoryPolicy) -> Result<(), Refusal> {
    let cues = unquoted_cues(text);
    if cues.any(SECRET) {
        return Err(Refusal::Secret);
    }
    excluded_topic(cues, policy).map_or(Ok(()), |topic| Err(Refusal::Excluded(topic)))
}

/// Whether a sentence of the user's may not be stored even in its own session: it is on an excluded topic, or it
/// names what is to be forgotten.
pub(crate) fn is_private(sentence: &str, policy: &MemoryPolicy) -> bool {
    let cues = unquoted_cues(sentence);
    let asks_to_forget = || judge(sentence, policy).iter().any(|clause| matches!(clause.verdict, Verdict::Forget(_)));
    excluded_topic(cues, policy).is_some() || (cues.any(FORGET | DELETE) && asks_to_forget())
}

/// Quotes hide a word from the grammar, and must not hide it from these checks.
pub(super) fn unquoted_cues(text: &str) -> Cues {
    let unquoted = text.replace(['"', '“', '«', '‘', '`'], " ").replace(" '", " ");
    cues_of(&tokens(&unquoted, &mut QuoteState::Closed))
}

fn excluded_topic(cues: Cues, policy: &MemoryPolicy) -> Option<Topic> {
    let cue = |topic: &Topic| match topic {
        Topic::Health => HEALTH,
        Topic::Religion => RELIGION,
        Topic::Politics => POLITICS,
        Topic::Sexuality => SEXUALITY,
    };
    policy.exclude_topics.iter().copied().find(|topic| cues.any(cue(topic)))
}

/// The reach of a statement that a model or an application wrote, in any grammatical person.
pub(crate) fn reach(text: &str) -> Reach {
    let tokens = tokens(text, &mut QuoteState::Closed);
    match (weigh(trim(&tokens)), cues_of(&tokens)) {
        (Ok((reach, _)), _) => reach,
        (_, cues) if cues.any(CONSTRAINT) => Reach::Constraint,
        (_, cues) if cues.any(ALWAYS) || (cues.any(OUTPUT) && cues.any(PREFER | WANT | THEIR_TASTE)) => {
            Reach::Instruction
        }
        (_, cues) if cues.any(PREFER | DISLIKE | THEIR_TASTE) => Reach::Preference,
        _ => Reach::Topical,
    }
}

impl Clause {
    fn judgement<'t>(self, text: &'t str, policy: &MemoryPolicy) -> Judgement<'t> {
        let words = &text[self.words];
        let verdict = match self.outcome {
            ClauseOutcome::Forget(forget) => Verdict::Forget(forget),
            ClauseOutcome::Refuse(refusal) => Verdict::Refuse(refusal),
            ClauseOutcome::Keep((reach, confidence)) => match screen(words, policy) {
                Err(refusal) => Verdict::Refuse(refusal),
                Ok(()) if !policy.kinds.contains(&MemoryKind::Semantic) => Verdict::Refuse(Refusal::KindOff),
                Ok(()) if confidence < policy.min_confidence => Verdict::Refuse(Refusal::LowConfidence),
                Ok(()) => {
                    let text = text[self.core].to_owned();
                    Verdict::Keep(MemoryCandidate { text, kind: MemoryKind::Semantic, confidence, reach })
                }
            },
        };
        Judgement { words, verdict, is_framed: self.is_framed, is_introduced: false }
    }
}
