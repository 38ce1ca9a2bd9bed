//! The note on the newest message: changed facts, memories, and excerpts recalled from the folded part.

use std::collections::HashSet;
use std::sync::Arc;

use super::index::HistoryIndex;
use super::inputs::PlanInputs;
use super::planner::Planner;
use super::recall_tool::{RecallCall, RecallRoom};
use super::{recall, unchanged};
use crate::domain::{Edit, History, Item, Note, RecordId, WORDING};
use crate::text::{self, Term};

/// How far back, and how deep into each message, to look for a memory that the prompt shows anyway.
const VISIBLE_MESSAGES: usize = 60;
const VISIBLE_BYTES: usize = 4000;

/// What the note may take.
pub(super) struct NoteRoom {
    pub(super) recall: u32,
    /// All that is left under the ceiling.
    pub(super) spare: u32,
}

pub(super) fn add(
    planner: &Planner<'_>,
    turn: Option<&str>,
    edit: &mut Edit,
    inputs: &PlanInputs,
    index: &mut HistoryIndex,
    rooms: NoteRoom,
) {
    let history = planner.history;
    let Some(message) = (history.new_from()..history.messages.len()).rev().find(|&at| history.messages[at].takes_text)
    else {
        return;
    };
    // On a repeat the excerpts stay, and only memories and facts are brought up to date.
    let earlier = edit.notes.pop_if(|note| note.message == message && !note.is_recalled);
    let shown = since_compaction(history, edit);
    let mut items = inputs.changed_facts(&shown);
    if let Some(turn) = turn {
        items.extend(memories(history, &shown, inputs));
        if rooms.recall > 0 {
            index.follow(history);
            items.extend(recall::excerpts(history, edit, turn, index, rooms.recall));
        }
    }
    match earlier {
        Some(note) => items
            .extend(note.items.iter().filter(|item| matches!(item, Item::Excerpt(_) | Item::Source { .. })).cloned()),
        None => items.extend(unchanged::results_referred_to(history, edit, rooms.spare)),
    }
    if !items.is_empty() {
        edit.notes.push(Arc::new(Note { version: WORDING, message, items, is_recalled: false, result: None }));
    }
}

/// Fills the results of the recall tool among the newest messages. A repeated request keeps what it got before.
pub(super) fn add_recalled(
    history: &History,
    calls: &[RecallCall],
    edit: &mut Edit,
    inputs: &PlanInputs,
    index: &mut HistoryIndex,
    ceiling: u32,
) {
    let answered = |call: &RecallCall| edit.notes.iter().any(|note| note.is_recalled && note.message >= call.message);
    let open: Vec<_> = calls.iter().filter(|call| !answered(call)).collect();
    let mut room = RecallRoom::new(calls.len(), ceiling);
    for call in open {
        let items = call.answer(history, edit, inputs, index, &mut room);
        let host = (call.message..history.messages.len()).find(|&at| history.messages[at].takes_text);
        if let Some(message) = host.filter(|_| !items.is_empty()) {
            let result = (message == call.message).then_some(call.result);
            let at = edit.notes.partition_point(|note| note.message <= message);
            edit.notes.insert(at, Arc::new(Note { version: WORDING, message, items, is_recalled: true, result }));
        }
    }
}

/// The provider's own compaction replaces what came before it, briefs and notes included.
fn since_compaction(history: &History, edit: &Edit) -> Edit {
    let mut edit = edit.clone();
    edit.fold.take_if(|fold| fold.host < history.floor);
    edit.notes.retain(|note| note.message >= history.floor);
    edit
}

/// Relevant and standing memories by turns, then others as room allows. Once the prompt holds its share, only a few
/// relevant ones are added.
fn memories(history: &History, edit: &Edit, inputs: &PlanInputs) -> Vec<Item> {
    let mut shown: HashSet<RecordId> = edit.memories().collect();
    let spent: usize = shown.iter().filter_map(|id| inputs.memories.get(id)).map(|line| line.len() + 3).sum();
    let share = inputs.memory_tokens as usize * 4;
    let (left, mut taken) = (share.saturating_sub(spent), 0);
    let relevant = |at| Some((*inputs.relevant.get(at)?, left.max(share / 3)));
    let standing = |at| Some((*inputs.standing.get(at)?, left));
    let by_turns = (0..inputs.relevant.len().max(inputs.standing.len())).flat_map(|at| [relevant(at), standing(at)]);
    let offered = by_turns.flatten().chain(inputs.spare.iter().map(|&id| (id, left)));

    let first_shown = edit.fold.as_ref().map_or(0, |fold| fold.cut);
    let visible = std::cell::LazyCell::new(|| visible_terms(history, first_shown));
    inputs.oldest_first(offered.filter_map(|(id, room)| {
        let line = inputs.memories.get(&id).filter(|line| taken + line.len() + 3 <= room && shown.insert(id))?;
        let is_fresh = !visible.iter().any(|said| says(said, line));
        taken += if is_fresh { line.len() + 3 } else { 0 };
        is_fresh.then_some(id)
    }))
}

fn visible_terms(history: &History, from: usize) -> Vec<HashSet<Term>> {
    let recent = history.messages.iter().skip(from).rev().take(VISIBLE_MESSAGES);
    recent
        .flat_map(|message| message.user_texts())
        .map(|(_, said)| text::terms(text::clip(&said, VISIBLE_BYTES)).into_iter().collect())
        .collect()
}

/// Whether a message holds a memory's own sentence, as it does in the conversation that the memory came from.
fn says(message: &HashSet<Term>, line: &str) -> bool {
    let words = line.trim_matches(|c: char| !c.is_alphabetic());
    let terms = text::terms(words);
    terms.len() > 1 && terms.iter().all(|term| message.contains(term))
}
