//! Chooses the lines that the agent is likeliest to edit or quote next.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::views::{self, Line, View, is_same_file};
use crate::context::brief::folded::{FoldedHistory, ShownIds};
use crate::context::calls::Purpose;
use crate::context::extract::{ByteBudget, ENTRY_BYTES};
use crate::domain::{Item, Role, TextSpan};
use crate::text::{identifiers, is_listed};

/// Output from further back is too likely to be stale.
const MAX_CALLS: usize = 160;
/// Lines are taken or left in blocks, since a lone one says little.
const BLOCK_LINES: usize = 8;
const TITLE_BYTES: usize = 120;
/// After this many calls, a view and an edit count half.
const HALF_LIFE_CALLS: f32 = 20.0;
/// A search or a run is less often needed again than a file.
const SEARCH_WEIGHT: f32 = 0.2;
const RUN_WEIGHT: f32 = 0.1;
/// The latest messages of the model's and the user's say what the work is about.
const RECENT_MESSAGES: usize = 40;
/// A block lends this share of its score to the ones beside it, so that what is kept hangs together.
const NEIGHBOUR_SHARE: f32 = 0.75;

/// One part in this many of the room is for the outlines of files.
const OUTLINE_PART: usize = 8;
const GAP_BYTES: usize = 16;
const DEFINING_WORDS: &str = "def class fn func function struct enum trait interface type impl module";

struct Block {
    score: f32,
    view: usize,
    lines: Range<usize>,
}

pub(in crate::context::brief) fn choose(
    folded: &FoldedHistory<'_>,
    ids: &mut ShownIds,
    budget: &mut ByteBudget,
) -> Vec<Item> {
    if budget.left() < 4 * TITLE_BYTES {
        return Vec::new();
    }
    let views = views::current(&folded.calls, folded.calls.len().saturating_sub(MAX_CALLS));
    let is_folded = |line: &Line<'_>| folded.contains(line.span.message());
    let mut shown: HashSet<u64> = HashSet::default();
    for view in &views {
        shown.extend((0..view.lines.len()).filter(|&at| !is_folded(&view.lines[at])).map(|at| line_key(view, at)));
    }
    let topics = topics(folded);
    let mut blocks = Vec::new();
    for (at, view) in views.iter().enumerate().filter(|(_, view)| view.lines.iter().any(is_folded)) {
        blocks.extend(scored_blocks(folded, view, &topics).map(|(score, lines)| Block { score, view: at, lines }));
    }
    blocks.sort_by(|a, b| b.score.total_cmp(&a.score));

    let mut chosen: Vec<Vec<Range<usize>>> = vec![Vec::new(); views.len()];
    let mut take = |at: usize, lines: Range<usize>, ids: &mut ShownIds, budget: &mut ByteBudget| {
        let view = &views[at];
        let is_new = |line: usize| !view.lines[line].text.trim().is_empty() && !shown.contains(&line_key(view, line));
        let bytes: usize = view.lines[lines.clone()].iter().map(|line| line.text.len() + 2).sum();
        let title = if chosen[at].is_empty() { view.title.len().min(TITLE_BYTES) + 2 * ENTRY_BYTES } else { 0 };
        let gap = if chosen[at].iter().any(|block| block.end == lines.start || block.start == lines.end) {
            0
        } else {
            GAP_BYTES
        };
        if lines.clone().any(is_new) && budget.try_take(bytes + title + gap) {
            shown.extend(lines.clone().map(|line| line_key(view, line)));
            view.lines[lines.clone()].iter().for_each(|line| ids.add(&line.text));
            chosen[at].push(lines);
        }
    };
    budget.lend(budget.left() - budget.left() / OUTLINE_PART, |budget| {
        blocks.iter().for_each(|block| take(block.view, block.lines.clone(), ids, budget));
    });
    // Of the rest of each file, the lines that open a definition say what is there.
    for Block { view, lines, .. } in &blocks {
        for at in lines.clone().filter(|&at| opens_definition(&views[*view].lines[at].text)) {
            if ids.lacks_any(&views[*view].lines[at].text) {
                take(*view, at..at + 1, ids, budget);
            }
        }
    }
    views
        .iter()
        .zip(chosen)
        .filter(|(_, blocks)| !blocks.is_empty())
        .map(|(view, blocks)| source(folded, view, blocks))
        .collect()
}

fn opens_definition(line: &str) -> bool {
    let mut words = line.split_whitespace().take(3);
    words.any(|word| is_listed(DEFINING_WORDS, word)) && line.trim_end().ends_with([':', '{', '(', ','])
}

/// Equal for the same line in two views. With the line before in it, a common line is not taken for one that is shown.
fn line_key(view: &View<'_>, at: usize) -> u64 {
    let text = view.lines[at].text.trim();
    let before = at.checked_sub(1).filter(|_| text.len() < 30).map_or("", |before| view.lines[before].text.trim());
    xxh3_64_with_seed(text.as_bytes(), xxh3_64(before.as_bytes()))
}

fn scored_blocks(
    folded: &FoldedHistory<'_>,
    view: &View<'_>,
    topics: &HashMap<u64, f32>,
) -> impl Iterator<Item = (f32, Range<usize>)> {
    let calls = &folded.calls;
    let recency = |call: usize| HALF_LIFE_CALLS / (HALF_LIFE_CALLS + (calls.len() - call) as f32);
    let mut file_interest = 0.0;
    for (at, call) in calls.iter().enumerate().rev().take(MAX_CALLS) {
        if call.paths.iter().any(|path| view.paths.iter().any(|own| is_same_file(own, call.argument(path)))) {
            file_interest += recency(at).powi(2) * if call.changes.is_empty() { 1.0 } else { 2.0 };
        }
    }
    let kind = match calls[view.call].purpose {
        _ if view.is_file => (1.0 + file_interest).powf(0.4),
        Purpose::Lookup => SEARCH_WEIGHT,
        _ => RUN_WEIGHT,
    };
    // The fewer lines the agent asked for, the more it wanted each.
    let focus = (100.0 / (100.0 + view.lines.len() as f32)).sqrt();
    let own = view.lines.chunks(BLOCK_LINES).map(|lines| {
        let named = lines.iter().flat_map(|line| identifiers(&line.text).map(|id| xxh3_64(line.text[id].as_bytes())));
        let interest: f32 = named.filter_map(|id| topics.get(&id)).sum();
        let touched = lines.iter().filter_map(|line| line.edited_by).max().unwrap_or(view.call);
        kind * focus * recency(touched).powf(1.25) * (1.0 + interest.sqrt() * 0.3)
    });
    let mut scores: Vec<f32> = own.collect();
    for at in 1..scores.len() {
        scores[at] = scores[at].max(scores[at - 1] * NEIGHBOUR_SHARE);
    }
    for at in (1..scores.len()).rev() {
        scores[at - 1] = scores[at - 1].max(scores[at] * NEIGHBOUR_SHARE);
    }
    let length = view.lines.len();
    scores.into_iter().enumerate().map(move |(at, score)| (score, at * BLOCK_LINES..length.min((at + 1) * BLOCK_LINES)))
}

/// How much each identifier has lately been named by the model or the user.
fn topics(folded: &FoldedHistory<'_>) -> HashMap<u64, f32> {
    let mut topics = HashMap::<u64, f32>::default();
    let spoken =
        folded.history.messages.iter().rev().filter(|message| matches!(message.role, Role::Assistant | Role::User));
    for (age, message) in spoken.take(RECENT_MESSAGES).enumerate() {
        for text in message.parts.iter().map(|part| part.text()) {
            let named: HashSet<_> = identifiers(&text).map(|id| xxh3_64(text[id].as_bytes())).collect();
            // One name among the hundreds in a file that was written says little.
            let weight = 8.0 / (8.0 + age as f32) / (1.0 + named.len() as f32 / 20.0);
            named.into_iter().for_each(|id| *topics.entry(id).or_default() += weight);
        }
    }
    topics
}

fn source(folded: &FoldedHistory<'_>, view: &View<'_>, mut blocks: Vec<Range<usize>>) -> Item {
    blocks.sort_by_key(|block| block.start);
    let (mut lines, mut next): (Vec<TextSpan>, _) = (Vec::new(), 0);
    let gap = |line: &Line<'_>| TextSpan::at(line.span.place(), 0..0);
    for at in blocks.into_iter().flatten() {
        let line = &view.lines[at];
        // Between two lines lies a line break, which in arguments is an escape.
        let joined = lines.last().filter(|last| !last.is_empty()).and_then(|last| last.joined(line.span, 2));
        match joined {
            _ if line.follows_gap || at != next => lines.extend([gap(line), line.span]),
            Some(joined) => drop(lines.splice(lines.len() - 1.., [joined])),
            None => lines.push(line.span),
        }
        next = at + 1;
    }
    lines.extend(view.lines.get(next).map(gap));
    let title = crate::text::clip(folded.calls[view.call].argument(&view.title.range()), TITLE_BYTES).len();
    let title = TextSpan::at(view.title.place(), view.title.range().start..view.title.range().start + title);
    Item::Source { title, lines, numbered: view.numbered }
}
