//! What the model said between its calls since the user last spoke: why it is doing what it does.

use super::folded::{FoldedHistory, ShownIds};
use crate::context::extract::{ByteBudget, ENTRY_BYTES, Passage, extract_bytes, joined_spans};
use crate::domain::{Entry, Place, Role, TextSpan};
use crate::text::sentences;

/// A remark ends with what the model concluded.
const LATEST_ENDS: (usize, usize) = (100, 200);
const LATEST_REMARKS: usize = 3;
const MAX_SENTENCE_BYTES: usize = 200;

/// Both ends of the latest remarks, and of all of them the sentences that name something which the prompt does not.
pub(super) fn choose(folded: &FoldedHistory<'_>, shown: &mut ShownIds, budget: &mut ByteBudget) -> Vec<Entry> {
    let (messages, mut kept) = (&folded.history.messages, Vec::new());
    let turn_start = messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0);
    for &message in folded.messages.iter().rev().take_while(|&&message| message > turn_start) {
        let Some((part, words)) = messages[message].last_text().filter(|_| messages[message].role == Role::Assistant)
        else {
            continue;
        };
        let (place, text) = (Place { message, part }, words.text());
        let text = text.trim_end();
        let mut spans = if kept.len() < LATEST_REMARKS {
            Passage::all(place, text).ends(LATEST_ENDS.0, LATEST_ENDS.1)
        } else {
            Vec::new()
        };
        spans.iter().for_each(|span| shown.add(&text[span.range()]));
        for sentence in sentences(text)
            .filter(|sentence| sentence.len() <= MAX_SENTENCE_BYTES)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            if shown.lacks_any(&text[sentence.clone()]) {
                shown.add(&text[sentence.clone()]);
                spans.push(TextSpan::at(place, sentence));
            }
        }
        if spans.is_empty() {
            continue;
        }
        // Empty spans at both ends mark the cuts, unless a sentence reaches there.
        spans.extend([0, text.len()].map(|end| TextSpan::at(place, end..end)));
        let extract = joined_spans(spans, 4);
        if budget.try_take(extract_bytes(&extract) + ENTRY_BYTES) {
            kept.push(Entry::Words(extract));
        } else if budget.left() < MAX_SENTENCE_BYTES {
            break;
        }
    }
    kept
}
