//! The note on the newest message: changed facts, memories, and excerpts recalled from the folded part.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::brief::ByteBudget;
use super::{HistoryIndex, PlanInputs, Planner, recall, render};
use crate::domain::{Edit, History, Item, Note, RecordId};
use crate::text::{self, Term};

/// How far back, and how deep into each message, to look for a memory that the prompt shows anyway.
const VISIBLE_MESSAGES: usize = 60;
const VISIBLE_BYTES: usize = 4000;
/// A pasted document is no query; its start and end say what is wanted.
const MAX_QUERY_BYTES: usize = 2000;

/// What the note may take.
pub(super) struct Rooms {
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
    rooms: Rooms,
) {
    let history = planner.history;
    let Some(message) = (history.new_from()..history.messages.len()).rev().find(|&at| history.messages[at].takes_text)
    else {
        return;
    };
    // On a repeat the excerpts stay, and only memories and facts are brought up to date.
    let earlier = edit.notes.pop_if(|note| note.message == message);
    let shown = since_compaction(history, edit);
    let mut items = changed_facts(&shown, inputs);
    if let Some(turn) = turn {
        items.extend(memories(history, &shown, inputs));
        if rooms.recall > 0 {
            index.follow(history);
            items.extend(recall::excerpts(history, edit, turn, index, rooms.recall));
        }
    }
    match earlier {
        Some(note) => {
            items.extend(note.items.iter().filter(|item| matches!(item, Item::Excerpt(_) | Item::View(..))).cloned())
        }
        None => items.extend(recall::results_referred_to(history, edit, rooms.spare)),
    }
    if !items.is_empty() {
        edit.notes.push(Arc::new(Note { version: render::VERSION, message, items }));
    }
}

/// The provider's own compaction replaces what came before it, briefs and notes included.
fn since_compaction(history: &History, edit: &Edit) -> Edit {
    let mut edit = edit.clone();
    edit.fold.take_if(|fold| fold.host < history.floor);
    edit.notes.retain(|note| note.message >= history.floor);
    edit
}

impl Planner<'_> {
    /// The user's new words, to search with. None inside a tool loop.
    pub(super) fn turn_text(&self) -> Option<String> {
        let mut turn = String::new();
        for (_, text) in self.history.messages[self.user_turn()?].user_texts() {
            let prose = text::prose(&text);
            let whole = prose.is_empty().then_some(0..text.len());
            turn.extend(prose.into_iter().chain(whole).flat_map(|range| [&text[range], "\n"]));
        }
        if turn.len() > MAX_QUERY_BYTES {
            let middle = turn.floor_char_boundary(MAX_QUERY_BYTES / 2)
                ..turn.floor_char_boundary(turn.len() - MAX_QUERY_BYTES / 2);
            turn.replace_range(middle, "\n");
        }
        Some(turn)
    }
}

/// The application's facts that differ from what the edit shows.
pub(super) fn changed_facts(edit: &Edit, inputs: &PlanInputs) -> Vec<Item> {
    let Some(facts) = &inputs.facts else { return Vec::new() };
    let mut shown = BTreeMap::new();
    for item in edit.items() {
        if let Item::Fact { name, value } = item {
            shown.insert(name, value.as_ref());
        }
    }
    let changed = facts
        .iter()
        .filter(|(name, value)| shown.get(name) != Some(&Some(value)))
        .map(|(name, value)| (name, Some(value)));
    let withdrawn = shown
        .iter()
        .filter(|(name, value)| value.is_some() && !facts.contains_key(name))
        .map(|(name, _)| (*name, None));
    changed.chain(withdrawn).map(|(name, value)| Item::Fact { name: name.clone(), value: value.cloned() }).collect()
}

/// Relevant and standing memories by turns. Once the prompt holds its share, only a few relevant ones are added.
fn memories(history: &History, edit: &Edit, inputs: &PlanInputs) -> Vec<Item> {
    let mut shown: HashSet<RecordId> =
        edit.items().filter_map(|item| if let Item::Memory(id) = item { Some(*id) } else { None }).collect();
    let spent =
        shown.iter().filter_map(|id| inputs.memories.get(id)).map(|line| text::estimate_tokens(line.len() + 3)).sum();
    let left = inputs.memory_tokens.saturating_sub(spent);
    let standing = if left > inputs.memory_tokens / 3 { inputs.standing.as_slice() } else { &[] };
    let rounds = 0..inputs.relevant.len().max(standing.len());
    let offered =
        rounds.flat_map(|at| [inputs.relevant.get(at), standing.get(at)]).flatten().filter(|id| shown.insert(**id));

    let first_shown = edit.fold.as_ref().map_or(0, |fold| fold.cut);
    let visible = std::cell::LazyCell::new(|| visible_terms(history, first_shown));
    let mut budget = ByteBudget::new(left.max(inputs.memory_tokens / 3));
    let fresh = |line: &str| !visible.iter().any(|said| says(said, line));
    offered
        .filter(|id| inputs.memories.get(id).is_some_and(|line| fresh(line) && budget.try_take(line.len() + 3)))
        .map(|id| Item::Memory(*id))
        .collect()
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
