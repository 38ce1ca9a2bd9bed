//! Shares out the brief's room, and puts its parts in order.

use std::sync::Arc;

use super::actions::CallLines;
use super::answers::Answers;
use super::folded::FoldedHistory;
use super::user_words::{Rank, UserWords};
use super::{steering, working_set};
use crate::context::decide::Proposal;
use crate::context::economics::Planner;
use crate::context::extract::{ByteBudget, ENTRY_BYTES};
use crate::context::index::HistoryIndex;
use crate::context::inputs::PlanInputs;
use crate::context::render::FRAME_TOKENS;
use crate::domain::{Edit, Entry, Item, Summary};

/// With no journal, this much of the user's words still stays until a summary has read them.
const UNSUMMARISED_BYTES: usize = 4000;

pub(in crate::context) fn write(
    planner: &Planner<'_>,
    proposal: &Proposal,
    inputs: &PlanInputs,
    index: &mut HistoryIndex,
) -> Vec<Item> {
    index.follow(planner.history);
    let folded = FoldedHistory::new(planner.history, index, &proposal.layout);
    let bytes = |tokens: u32| tokens as usize * 4;
    let (sizes, journal) = (proposal.sizes, bytes(planner.policy.journal_tokens));
    let newest_summary = newest_summary(planner, inputs);
    let (words_room, from) = match journal {
        0 if planner.summarises => (UNSUMMARISED_BYTES, newest_summary.map_or(0, |summary| summary.covers)),
        _ => (journal, 0),
    };
    let (mut words, mut answers, mut calls) = (UserWords::new(&folded), Answers::new(&folded), CallLines::new(&folded));
    let room = &mut ByteBudget::of_tokens(proposal.brief_room.saturating_sub(FRAME_TOKENS));
    let mut brief = facts_and_memories(planner, inputs, room);

    let for_supplied = if proposal.keeps_supplied { room.left() } else { room.left() / 2 };
    room.lend(for_supplied, |room| {
        words.keep_whole(Rank::Opening, 0, room);
        words.keep_ends(Rank::Opening, room.left(), room);
        if proposal.keeps_supplied {
            words.keep_whole(Rank::Document, 0, room);
        }
    });
    let before_words = room.left();
    let beside_calls = room.left() - bytes(sizes.calls).min(room.left() * 3 / 5);
    room.lend(words_room.min(beside_calls), |room| {
        room.lend(room.left() / 2, |room| words.keep_whole(Rank::Rule, from, room));
        calls.add(room.lend(room.left() / 2, |room| steering::user_replies(&folded, room)));
        room.lend(room.left() * 4 / 5, |room| words.keep_whole(Rank::Value, from, room));
        answers.keep_questions(words.kept_replies().rev(), room);
    });
    let words_room = words_room - (before_words - room.left());

    let loaded = room.lend(room.left() / 2, |room| {
        room.lend(room.left() * 2 / 3, |room| answers.keep_steering(room));
        let loaded = steering::choose(&folded, room);
        words.keep_whole(Rank::Instructions, 0, room);
        words.keep_clipped(Rank::Instructions, room);
        loaded
    });
    calls.skip(loaded.iter().map(|(at, _)| *at));
    room.lend(bytes(sizes.calls), |room| {
        room.lend(room.left() / 2, |room| calls.name_files(room));
        room.lend(room.left() / 2, |room| calls.keep_changes(room));
        calls.keep_records(room);
        calls.keep_changes(room);
        calls.keep_lookups(room);
    });
    room.lend((room.left() / 3).min(journal * 3 / 4), |room| calls.keep_findings(room));
    let summary = newest_summary.and_then(|summary| room.lend(room.left() * 2 / 3, |room| clipped(summary, room)));
    room.lend(words_room, |room| {
        for rank in [Rank::Value, Rank::Rule, Rank::Plain] {
            words.keep_whole(rank, from, room);
        }
        words.keep_clipped(Rank::Rule, room);
        words.keep_clipped(Rank::Value, room);
        words.keep_clipped(Rank::Document, room);
        words.keep_whole(Rank::Filler, from, room);
        room.lend(journal / 8, |room| words.keep_clipped(Rank::Report, room));
    });
    room.lend(room.left() / 2, |room| words.keep_whole(Rank::Document, 0, room));
    room.lend(bytes(sizes.answers), |room| answers.keep_ends(room));
    let sources = room.lend(bytes(sizes.working_set), |room| working_set::choose(&folded, room));

    let ((mut steering, mut entries), (plans, replies)) = (words.into_entries(), answers.into_entries());
    steering.extend(plans.into_iter().chain(loaded.into_iter().map(|(_, entry)| entry)));
    entries.extend(replies);
    let mut breaks: Vec<_> = steering.iter().chain(&entries).map(|entry| *entry.messages().start()).collect();
    breaks.extend(&proposal.layout.kept);
    breaks.sort_unstable();
    let (folder, lines) =
        if journal > 0 || !entries.is_empty() { calls.into_entries(&breaks) } else { Default::default() };
    entries.extend(lines);
    brief.extend(in_order(steering).map(Item::Steering).chain(summary.map(Item::Summary)));
    brief.extend(folder.map(Item::Folder).into_iter().chain(in_order(entries).map(Item::Journal)).chain(sources));
    // It is kept for as long as its thread.
    brief.shrink_to_fit();
    brief
}

fn in_order(mut entries: Vec<Entry>) -> impl Iterator<Item = Entry> {
    entries.sort_by_key(|entry| *entry.messages().start());
    entries.into_iter()
}

/// All of the application's facts, and the standing memories. If the store could not say what the facts are, those
/// that the last prompt showed.
fn facts_and_memories(planner: &Planner<'_>, inputs: &PlanInputs, room: &mut ByteBudget) -> Vec<Item> {
    let mut items = match (&inputs.facts, planner.previous) {
        (None, Some(last)) => last.edit.items().filter(|item| matches!(item, Item::Fact { .. })).cloned().collect(),
        _ => inputs.changed_facts(&Edit::default()),
    };
    for item in &items {
        if let Item::Fact { name, value: Some(value) } = item {
            room.take(name.as_str().len() + value.as_str().len() + ENTRY_BYTES);
        }
    }
    room.lend((inputs.memory_tokens as usize * 4).min(room.left() / 3), |room| {
        let fits = |id: &&_| inputs.memories.get(*id).is_some_and(|line| room.try_take(line.len() + 3));
        items.extend(inputs.standing.iter().filter(fits).map(|id| Item::Memory(*id)));
    });
    items
}

fn newest_summary<'a>(planner: &Planner<'a>, inputs: &'a PlanInputs) -> Option<&'a Arc<Summary>> {
    let adopted = planner.previous.and_then(|previous| previous.edit.summary());
    adopted.into_iter().chain(&inputs.summary).max_by_key(|summary| summary.covers)
}

/// None if too little of it would be left to be of use.
fn clipped(summary: &Summary, room: &mut ByteBudget) -> Option<Arc<Summary>> {
    const HEADING_BYTES: usize = 90;
    if !room.try_take(HEADING_BYTES) || room.left() < HEADING_BYTES.min(summary.text.as_str().len()) {
        return None;
    }
    let mut summary = Summary { text: summary.text.clipped(room.left()), ..summary.clone() };
    room.take(summary.text.as_str().len());
    summary.facts.retain(|fact| room.try_take(fact.as_str().len() + 3));
    Some(summary.into())
}
