//! The end of a history as a journal, for a model that is to summarise it and may not read the prompt itself.

use std::sync::Arc;

use super::brief;
use super::budget::BriefSizes;
use super::decide::Proposal;
use super::extract::{ByteBudget, ENTRY_BYTES, Passage, extract_bytes};
use super::index::HistoryIndex;
use super::inputs::PlanInputs;
use super::layout::Layout;
use super::planner::Planner;
use super::render::{FRAME_TOKENS, RenderedEdit};
use crate::config::ContextPolicy;
use crate::domain::{Edit, Entry, Fold, History, Item, Place, Role, WORDING};

/// Calls get this many times their usual room, since the journal is read once and not on every call.
const CALLS_FACTOR: u32 = 8;

/// The sections of a brief that folds every message from the history's floor on, in about `room` tokens.
pub(crate) fn transcript(planner: &Planner<'_>, room: u32) -> String {
    let (history, policy) = (planner.history, &ContextPolicy { journal_tokens: room, ..*planner.policy });
    let planner = Planner { previous: None, policy, ..*planner };
    let cut = history.messages.len();
    let mut fold = Fold { version: WORDING, kept: Vec::new(), cut, host: 0, brief: Vec::new(), estimate_error: 0 };
    let layout = Layout::of(&fold);
    // A summary tells what happened, so the text of files gives way to calls and answers.
    let wanted = BriefSizes::wanted(&planner, &layout.folded(history), room);
    let sizes = BriefSizes {
        calls: wanted.calls.saturating_mul(CALLS_FACTOR).min(room / 2),
        answers: room / 2,
        working_set: 0,
        ..wanted
    };
    let brief_room = room + FRAME_TOKENS;
    let proposal = Proposal { layout, sizes, keeps_supplied: false, estimate: room, brief_room, size: room, note: 0 };
    let inputs = PlanInputs::default();
    fold.brief = brief::write(&planner, &proposal, &inputs, &mut HistoryIndex::default());
    let spare = brief_room.saturating_sub(RenderedEdit::brief_tokens(history, &fold, &inputs));
    keep_answers_whole(history, &mut fold.brief, ByteBudget::of_tokens(spare));

    let edit = Edit { fold: Some(Arc::new(fold)), ..Edit::default() };
    let brief = RenderedEdit::default().splice(history, &edit, &inputs).brief;
    let brief = brief.map(|(_, text)| text.text()).unwrap_or_default();
    // The brief's own frame speaks to the model that carries the conversation on.
    let sections = brief.lines().skip_while(|line| !line.starts_with("## "));
    sections.take_while(|line| !line.starts_with("</tersa-")).collect::<Vec<_>>().join("\n")
}

/// Spends what room is left on the model's closing answers, newest first, since a brief keeps only their ends.
fn keep_answers_whole(history: &History, brief: &mut Vec<Item>, mut spare: ByteBudget) {
    let messages = &history.messages;
    let closes = |&number: &usize| {
        messages[number].role == Role::Assistant && messages.get(number + 1).is_none_or(|next| next.role == Role::User)
    };
    for message in (history.floor..messages.len()).rev().filter(closes) {
        let Some((part, words)) = messages[message].last_text() else { continue };
        let (place, text) = (Place { message, part }, words.text());
        let whole = Passage::all(place, text.trim_end()).whole();
        let kept = brief.iter_mut().find_map(|item| match item {
            Item::Journal(Entry::Words(kept)) | Item::Steering(Entry::Words(kept)) => {
                Some(kept).filter(|kept| kept.first().is_some_and(|span| span.place() == place))
            }
            _ => None,
        });
        if let Some(kept) = kept {
            if spare.try_take(extract_bytes(&whole).saturating_sub(extract_bytes(kept))) {
                *kept = whole;
            }
        } else if spare.try_take(extract_bytes(&whole) + ENTRY_BYTES) {
            brief.retain(
                |item| !matches!(item, Item::Journal(gap @ Entry::Gap { .. }) if gap.messages().contains(&message)),
            );
            let is_later = |item: &Item| matches!(item, Item::Journal(entry) if *entry.messages().start() > message);
            brief.insert(brief.iter().position(is_later).unwrap_or(brief.len()), Item::Journal(Entry::Words(whole)));
        }
    }
}
