//! Chooses what the brief says. Each section spends its own room and passes what is left to the next.

mod actions;
mod key_sentences;
mod settled;
mod values;
mod views;

use std::sync::Arc;

use super::decide::Proposal;
use super::render::{FRAME_TOKENS, LINE_BYTES};
use super::{HistoryIndex, PlanInputs, Planner, note};
use crate::domain::{Edit, Exchange, History, Item, Place, Summary, TextSpan};
use crate::text::{clip, estimate_tokens};

/// The history, split by a fold.
struct FoldedHistory<'a> {
    history: &'a History,
    index: &'a HistoryIndex,
    /// Oldest first.
    folded: Vec<usize>,
    shown: Vec<usize>,
    /// Every tool call of the history.
    exchanges: Vec<Exchange>,
    cut: usize,
}

impl FoldedHistory<'_> {
    fn is_folded(&self, message: usize) -> bool {
        self.folded.binary_search(&message).is_ok()
    }

    /// The start of a part, in whole words.
    fn start(&self, place: Place, max_bytes: usize) -> TextSpan {
        let text = self.history.part(place).map(|part| part.start(max_bytes + 8)).unwrap_or_default();
        TextSpan::new(place.message, place.part, 0..clip(&text, max_bytes).len())
    }

    /// 1 at the cut, and a half `half_life` messages before it. It falls slowly after that: old ids do come back.
    fn recency(&self, message: usize, half_life: f32) -> f32 {
        half_life / (half_life + self.cut.saturating_sub(message) as f32)
    }
}

pub(super) fn write(
    planner: &Planner<'_>,
    proposal: &Proposal,
    inputs: &PlanInputs,
    index: &mut HistoryIndex,
) -> Vec<Item> {
    let (history, layout) = (planner.history, &proposal.layout);
    index.follow(history);
    let folded = FoldedHistory {
        history,
        index,
        folded: layout.folded(history),
        shown: layout.shown(history).collect(),
        exchanges: history.exchanges(history.floor..history.messages.len()),
        cut: layout.cut,
    };

    let mut room = ByteBudget::new(proposal.brief_room.saturating_sub(FRAME_TOKENS));
    let mut brief = facts(planner, inputs);
    for item in &brief {
        if let Item::Fact { name, value: Some(value) } = item {
            room.spend(name.as_str().len() + value.as_str().len() + LINE_BYTES);
        }
    }
    brief.extend(standing_memories(inputs, &mut room));
    let summary = summary(planner, inputs, &mut room);

    let sections = proposal.sections.within(room.tokens());
    let mut budget = ByteBudget::default();
    let opening = settled::opening(&folded, budget.add(sections.opening));
    let settled = settled::statements(&folded, &opening, budget.add(sections.settled));
    // What the user's words leave over is not for tool output to swell into.
    budget = ByteBudget::new(budget.tokens().min(sections.values));
    let actions = actions::choose(&folded, budget.add(sections.actions));
    let views = views::choose(&folded, budget.add(sections.views));
    let covered = summary.as_ref().map_or(0, |summary| summary.covers);
    let key_sentences = key_sentences::choose(&folded, covered, budget.add(sections.key_sentences));
    brief.extend(opening.into_iter().chain(settled).chain(settled::attachments(&folded)));
    let quoted = brief.iter().chain(&actions).chain(&views).chain(&key_sentences);
    let values = values::choose(&folded, quoted, budget.add(sections.values));
    brief.extend(values.into_iter().chain(actions).chain(views).chain(summary.map(Item::Summary)).chain(key_sentences));
    brief
}

/// All of the application's facts. If the store could not say, those that the last prompt showed.
fn facts(planner: &Planner<'_>, inputs: &PlanInputs) -> Vec<Item> {
    match (&inputs.facts, planner.previous) {
        (None, Some(previous)) => {
            previous.edit.items().filter(|item| matches!(item, Item::Fact { .. })).cloned().collect()
        }
        _ => note::changed_facts(&Edit::default(), inputs),
    }
}

fn standing_memories(inputs: &PlanInputs, room: &mut ByteBudget) -> Vec<Item> {
    let mut budget = ByteBudget::new(inputs.memory_tokens.min(room.tokens() / 3));
    let lines = inputs.standing.iter().filter_map(|id| Some((*id, inputs.memories.get(id)?.len() + 3)));
    lines.filter(|&(_, bytes)| budget.try_take(bytes) && room.try_take(bytes)).map(|(id, _)| Item::Memory(id)).collect()
}

/// The newest summary, clipped to half of the room.
fn summary(planner: &Planner<'_>, inputs: &PlanInputs, room: &mut ByteBudget) -> Option<Arc<Summary>> {
    let adopted = planner.previous.and_then(|previous| previous.edit.summary());
    let summary = adopted.into_iter().chain(&inputs.summary).max_by_key(|summary| summary.covers)?;
    let mut summary = Summary::clone(summary);
    let mut budget = ByteBudget::new(room.tokens() / 2);
    summary.text = summary.text.clipped(budget.bytes.saturating_sub(LINE_BYTES));
    budget.spend(summary.text.as_str().len() + LINE_BYTES);
    summary.facts.retain(|fact| budget.try_take_line(fact.as_str().len()));
    room.spend((room.bytes / 2).saturating_sub(budget.bytes));
    Some(summary.into())
}

/// Room that is being spent.
#[derive(Debug, Default)]
pub(super) struct ByteBudget {
    bytes: usize,
}

impl ByteBudget {
    pub(super) fn new(tokens: u32) -> Self {
        Self { bytes: tokens as usize * 4 }
    }

    fn add(&mut self, tokens: u32) -> &mut Self {
        self.bytes += Self::new(tokens).bytes;
        self
    }

    fn tokens(&self) -> u32 {
        estimate_tokens(self.bytes)
    }

    fn spend(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_sub(bytes);
    }

    /// Spends `bytes` if they are there.
    pub(super) fn try_take(&mut self, bytes: usize) -> bool {
        let affordable = bytes <= self.bytes;
        self.spend(if affordable { bytes } else { 0 });
        affordable
    }

    pub(super) fn try_take_line(&mut self, bytes: usize) -> bool {
        self.try_take(bytes + LINE_BYTES)
    }
}

/// Best first. Among equals the order stays as it was.
fn ranked<T>(mut scored: Vec<(f32, T)>) -> impl Iterator<Item = T> {
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, candidate)| candidate)
}

/// The quotes in the order of the conversation, with neighbours made one.
pub(super) fn joined_quotes(mut quotes: Vec<TextSpan>) -> Vec<TextSpan> {
    /// Only white space lies between two pieces, and a piece is longer than this.
    const GAP: u32 = 16;
    quotes.sort_unstable();
    quotes.dedup_by(|next, last| {
        let touches = last.place() == next.place() && next.2 <= last.3 + GAP;
        if touches {
            last.3 = last.3.max(next.3);
        }
        touches
    });
    quotes
}
