//! Shares out the brief's room, and puts its parts in order.

use std::sync::Arc;

use super::actions::CallLines;
use super::answers::Answers;
use super::folded::{FoldedHistory, ShownIds};
use super::preface::Preface;
use super::user_words::{Rank, UserWords};
use super::{gaps, remarks, steering, working_set};
use crate::context::decide::Proposal;
use crate::context::extract::ByteBudget;
use crate::context::index::HistoryIndex;
use crate::context::inputs::PlanInputs;
use crate::context::planner::Planner;
use crate::context::render::FRAME_TOKENS;
use crate::domain::{DerivedFact, Item, Summary};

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
    let shown = &mut ShownIds::of_tail(&folded);
    let Preface { items: mut brief, derived } = Preface::new(planner, inputs, newest_summary.map(Arc::as_ref), room);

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
        room.lend(room.left() * 4 / 5, |room| {
            words.keep_whole(Rank::Decision, from, room);
            words.keep_whole(Rank::Value, from, room);
        });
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
        calls.keep_records(shown, room);
        calls.keep_changes(room);
        calls.keep_lookups(room);
    });
    room.lend((room.left() / 2).min(journal / 4), |room| answers.keep_values(room));
    room.lend((room.left() / 3).min(journal * 3 / 4), |room| calls.keep_findings(room));
    let summary =
        newest_summary.and_then(|summary| room.lend(room.left() * 2 / 3, |room| clipped(summary, derived, room)));
    room.lend(words_room, |room| {
        for rank in [Rank::Decision, Rank::Value, Rank::Rule, Rank::LongValue, Rank::Plain] {
            words.keep_whole(rank, from, room);
        }
        words.keep_clipped(Rank::Rule, room);
        words.keep_clipped(Rank::LongValue, room);
        words.keep_clipped(Rank::Document, room);
        words.keep_whole(Rank::Filler, from, room);
        room.lend(journal / 8, |room| words.keep_clipped(Rank::Report, room));
    });
    room.lend(room.left() / 2, |room| words.keep_whole(Rank::Document, 0, room));
    room.lend(bytes(sizes.answers), |room| answers.keep_ends(room));
    let sources = room.lend(bytes(sizes.working_set), |room| working_set::choose(&folded, shown, room));
    let remarks = room.lend(bytes(sizes.remarks), |room| remarks::choose(&folded, shown, room));

    let ((mut steering, mut entries), (plans, replies)) = (words.into_entries(), answers.into_entries());
    steering.extend(plans.into_iter().chain(loaded.into_iter().map(|(_, entry)| entry)));
    entries.extend(replies.into_iter().chain(remarks));
    let mut breaks: Vec<_> = steering.iter().chain(&entries).map(|entry| *entry.messages().start()).collect();
    breaks.extend(&proposal.layout.kept);
    breaks.sort_unstable();
    let (folder, lines) =
        if journal > 0 || !entries.is_empty() { calls.into_entries(&breaks) } else { Default::default() };
    entries.extend(lines);
    for entries in [&mut steering, &mut entries] {
        entries.sort_by_key(|entry| *entry.messages().start());
    }
    let entries = gaps::marked(&folded, &proposal.layout, &steering, entries);
    brief.extend(steering.into_iter().map(Item::Steering).chain(summary.map(Item::Summary)));
    brief.extend(folder.map(Item::Folder).into_iter().chain(entries.into_iter().map(Item::Journal)).chain(sources));
    // It is kept for as long as its thread.
    brief.shrink_to_fit();
    brief
}

fn newest_summary<'a>(planner: &Planner<'a>, inputs: &'a PlanInputs) -> Option<&'a Arc<Summary>> {
    let adopted = planner.previous.and_then(|previous| previous.edit.summary()).filter(|_| !inputs.summary_withdrawn);
    adopted.into_iter().chain(&inputs.summary).max_by_key(|summary| summary.covers)
}

/// The summary with `derived` as its facts, and with no text if too little of that would be left to be of use.
fn clipped(summary: &Summary, derived: Vec<DerivedFact>, room: &mut ByteBudget) -> Option<Arc<Summary>> {
    const HEADING_BYTES: usize = 90;
    let mut kept = Summary { derived, values: summary.values.clone(), ..summary.blanked() };
    if room.try_take(HEADING_BYTES) && room.left() >= HEADING_BYTES.min(summary.text.as_str().len()) {
        kept.text = summary.text.clipped(room.left());
        room.take(kept.text.as_str().len());
        kept.facts = summary.facts.iter().filter(|fact| room.try_take(fact.as_str().len() + 3)).cloned().collect();
    }
    (!kept.is_blank()).then(|| kept.into())
}
