//! The user's own words: the opening request, settled values, standing instructions and bare answers.

use foldhash::HashSet;

use super::{ByteBudget, FoldedHistory, ranked};
use crate::context::render::LINE_BYTES;
use crate::domain::{Item, Part, Role, TextSpan};
use crate::text::clip;

/// A reply no longer than this means little without its question.
const BARE_ANSWER_BYTES: usize = 60;
const BARE_ANSWER_WEIGHT: f32 = 2.5;
/// Words that the user put in while the current turn ran may be the task now.
const INTERJECTION_WEIGHT: f32 = 10.0;

/// The messages before the model first spoke. The last is the request; what an agent put before it comes second.
pub(super) fn opening(folded: &FoldedHistory<'_>, budget: &mut ByteBudget) -> Vec<Item> {
    let messages = &folded.history.messages;
    let first = messages.iter().take_while(|message| message.role != Role::Assistant).count();
    let mut quotes = Vec::new();
    for number in (0..first).rev().filter(|&number| folded.is_folded(number)) {
        for (part, text) in messages[number].user_texts().collect::<Vec<_>>().into_iter().rev() {
            let length = clip(&text, budget.bytes.saturating_sub(LINE_BYTES)).len();
            // Half a short request misleads; its sentences compete with the other statements instead.
            if (length == text.len() || length >= 200) && budget.try_take_line(length) {
                quotes.push(TextSpan::new(number, part, 0..length));
            }
        }
    }
    quotes.into_iter().rev().map(Item::Opening).collect()
}

pub(super) fn statements(folded: &FoldedHistory<'_>, opening: &[Item], budget: &mut ByteBudget) -> Vec<Item> {
    let history = folded.history;
    let in_opening = |quote| opening.iter().flat_map(Item::quotes).any(|shown| shown.contains(quote));
    let turn_start = history.messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0);

    // Newest first, so that a sentence said again with another quantity leaves only its last version.
    let mut said = HashSet::default();
    let mut candidates = Vec::new();
    for &number in folded.folded.iter().rev().filter(|&&number| history.messages[number].has_user_text()) {
        let pieces = &folded.index.pieces(history, number).list;
        let mut in_this_message = Vec::new();
        for piece in pieces.iter().filter(|piece| !in_opening(piece.quote)) {
            let Some((mut weight, mut gist)) = piece.statement else { continue };
            let is_bare = pieces.len() == 1 && piece.quote.range().len() <= BARE_ANSWER_BYTES && !piece.is_question;
            let question = is_bare.then(|| question_before(folded, number)).flatten();
            if let Some((_, digest)) = question {
                (weight, gist) = (weight + BARE_ANSWER_WEIGHT, gist ^ digest);
            }
            if number > turn_start {
                weight += INTERJECTION_WEIGHT;
            }
            if !said.contains(&gist) {
                in_this_message.push(gist);
                let question = question.map(|(quote, _)| quote);
                let bytes = piece.quote.range().len() + question.map_or(0, |quote| quote.range().len() + LINE_BYTES);
                let score = weight * (1.0 + folded.recency(number, 12.0)) / (bytes as f32 + 40.0).sqrt();
                candidates.push((score, (piece.quote, question, bytes)));
            }
        }
        said.extend(in_this_message);
    }
    let mut chosen: Vec<_> = ranked(candidates).filter(|&(.., bytes)| budget.try_take(bytes + 3)).collect();
    chosen.sort_unstable();
    chosen
        .into_iter()
        .map(|(quote, question, _)| question.map_or(Item::Settled(quote), |question| Item::Answer(question, quote)))
        .collect()
}

pub(super) fn attachments(folded: &FoldedHistory<'_>) -> Option<Item> {
    let by_user = folded
        .folded
        .iter()
        .map(|&number| &folded.history.messages[number])
        .filter(|message| message.role == Role::User);
    let count = by_user.flat_map(|message| &message.parts).filter(|part| matches!(part, Part::Media)).count();
    (count > 0).then_some(Item::Attachments(count))
}

/// The question with which the model ended the message before.
fn question_before(folded: &FoldedHistory<'_>, number: usize) -> Option<(TextSpan, u64)> {
    let before = number.checked_sub(1).filter(|&before| folded.history.messages[before].role == Role::Assistant)?;
    let ending = folded.index.pieces(folded.history, before).list.iter().rev().take(2);
    ending.into_iter().find(|piece| piece.is_question).map(|piece| (piece.quote, piece.digest))
}
