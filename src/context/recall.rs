//! Searches the folded part of the request for what the newest turn needs.

use foldhash::HashMapExt;

use super::budget::share;
use super::cues::{self, Cues};
use super::dependencies::Dependencies;
use super::extract::{ByteBudget, ENTRY_BYTES, joined_spans};
use super::index::{HistoryIndex, Piece};
use super::layout::Layout;
use crate::domain::{Edit, History, Item, Part, TextSpan};
use crate::text::{Query, Term, bm25, terms};

/// A turn with fewer search terms than this leans on what came just before it.
const VAGUE: usize = 3;
const CONTEXT_WEIGHT: f32 = 0.35;
/// A piece gains these shares of the best score in its own message, the next ones, and those after.
const SHARED: [f32; 3] = [0.35, 0.35, 0.2];
/// The user's own words weigh more than the model's, and much more when the user asks about themselves.
const USER_WEIGHT: f32 = 1.3;
const SELF_WEIGHT: f32 = 2.5;
/// A short request depends on what came before. A long one brings its own context, and "thanks" needs none.
const SHORT_TURN_BYTES: usize = 240;
/// A turn gets a note only if the folded part matches it better than the last exchange does: this much better,
/// unless it is a short question.
const REACHES_BACK: f32 = 1.3;
/// A note with this much room also takes what is worded like the best matches. In a smaller one that would crowd
/// out direct matches.
const MIN_ROOM_TO_WIDEN: u32 = 2000;
const WIDENING_MATCHES: usize = 5;
const WIDENING_WEIGHT: f32 = 0.1;
/// A long turn, or one that asks nothing, gets this share of the room and this many excerpts.
const ROOM_IN_PASSING: f32 = 0.1;
const EXCERPTS_IN_PASSING: usize = 2;
/// Pieces that score below this share of the best are noise.
const NOISE: f32 = 0.08;
/// A piece that does not match, and only stands near one that does, is filler unless it says this much.
const MIN_NEIGHBOUR_TERMS: usize = 3;
/// Only white space lies between two pieces, and a piece is longer than this.
const MAX_GAP_BYTES: usize = 4;

/// A score, a piece and its terms.
type Candidate<'a> = (f32, &'a Piece, &'a [Term]);

pub(super) fn excerpts(history: &History, edit: &Edit, turn: &str, index: &HistoryIndex, room: u32) -> Vec<Item> {
    // Some clients add a long template below what the user typed, which would drown a question.
    let turn = turn.split_once("\n\n").map(|(first, _)| first).filter(|first| is_short_question(first)).unwrap_or(turn);
    let said = Cues::of(turn);
    let Some(fold) = edit.fold.as_ref().filter(|_| said.contains(Cues::SUBSTANCE)) else { return Vec::new() };
    let folded = Layout::of(fold).folded(history);
    // The last exchange is searched too, only to tell whether the turn is about what the model can see.
    let latest = history.call_lengths().nth(1).map_or(0, |length| length - 1).max(fold.cut)..history.new_from();
    let mut messages: Vec<_> =
        folded.iter().copied().chain(latest).map(|number| index.pieces(history, number)).collect();
    let documents = || messages.iter().flat_map(|pieces| pieces.list.iter().map(|piece| pieces.terms(piece)));
    let mut query = Query::new(turn);
    let is_short = turn.len() <= SHORT_TURN_BYTES;
    let (asks, is_vague) = (is_short_question(turn), query.len() < VAGUE);
    let mut scores = bm25(&query, documents());
    let (out_of_sight, in_sight) =
        scores.split_at(messages[..folded.len()].iter().map(|pieces| pieces.list.len()).sum());
    if best_of(out_of_sight) <= best_of(in_sight) * if asks { 1.0 } else { REACHES_BACK } {
        return Vec::new();
    }
    let widens = asks && room >= MIN_ROOM_TO_WIDEN;
    if widens {
        add_best_matches(&mut query, out_of_sight, documents());
    }
    if is_vague {
        add_context(&mut query, history, edit);
    }
    if widens || is_vague {
        scores = bm25(&query, documents());
    }
    messages.truncate(folded.len());

    let mut rest = scores.as_slice();
    let by_message: Vec<&[f32]> =
        messages.iter().map(|pieces| rest.split_off(..pieces.list.len()).unwrap_or_default()).collect();
    let best: Vec<f32> = by_message.iter().map(|scores| best_of(scores)).collect();
    let is_wanted = asks || (is_short && !is_vague);
    let is_about_the_user = said.contains(Cues::FIRST_PERSON) && !said.contains(Cues::SECOND_PERSON);
    let user_weight = if is_about_the_user { SELF_WEIGHT } else { USER_WEIGHT };
    let mut ranked: Vec<Candidate<'_>> = Vec::new();
    for (at, (pieces, scores)) in messages.iter().zip(by_message).enumerate() {
        let near = |distance: usize| {
            [at.wrapping_sub(distance), at + distance].iter().filter_map(|&n| best.get(n).copied()).fold(0.0, f32::max)
        };
        let shared: f32 = SHARED.iter().enumerate().map(|(distance, share)| share * near(distance)).sum();
        // In a long message, any one piece is less likely to be the point.
        let dilution = 1.0 / (1.0 + 0.25 * (scores.len() as f32).ln());
        for (piece, score) in pieces.list.iter().zip(scores).filter(|_| shared > 0.0) {
            let is_words = || matches!(history.part(piece.span.place()), Some(Part::Text(_)));
            if *score == 0.0 && !(is_wanted && pieces.terms(piece).len() >= MIN_NEIGHBOUR_TERMS && is_words()) {
                continue;
            }
            let voice = if piece.statement.is_some() { user_weight } else { 1.0 };
            let telling = if piece.is_question { 0.6 } else { 1.0 };
            ranked.push(((score + shared) * dilution * voice * telling, piece, pieces.terms(piece)));
        }
    }
    let noise = ranked.iter().map(|entry| entry.0).fold(0.0, f32::max) * NOISE;
    ranked.retain(|entry| entry.0 >= noise);
    keep_best(&mut ranked, if is_wanted { room as usize / 8 + 16 } else { EXCERPTS_IN_PASSING });

    let mut shown: Vec<TextSpan> = edit.items().flat_map(Item::spans).collect();
    shown.sort_unstable();
    let mut budget = ByteBudget::of_tokens(if is_wanted { room } else { share(room, ROOM_IN_PASSING) });
    let (latest, dependencies) = (latest_versions(history, index), Dependencies::new(history, index));
    let (mut chosen, mut texts) = (Vec::new(), foldhash::HashSet::default());
    for (_, piece, terms) in ranked {
        let is_current = piece.statement.is_none_or(|said| latest.get(&said.wording) == Some(&piece.span.message()));
        if piece.span.len() + ENTRY_BYTES > budget.left()
            || !is_current
            || !texts.insert(piece.digest)
            || covers(&shown, piece.span)
        {
            continue;
        }
        // A note stands after the journal, so it repeats a correction that the journal shows.
        let message = piece.span.message();
        let mut spans = if piece.is_question { Vec::new() } else { dependencies.corrections(message, terms) };
        spans.retain(|span| span.message() < fold.cut);
        spans.extend(dependencies.date(message).filter(|_| counts_from_a_date(history, piece)));
        spans.push(piece.span);
        spans.retain(|span| !chosen.iter().any(|other: &TextSpan| other.contains(*span)));
        if budget.try_take(spans.iter().map(|span| span.len() + ENTRY_BYTES).sum()) {
            chosen.extend(spans);
        }
    }
    joined_spans(chosen, MAX_GAP_BYTES).into_iter().map(Item::Excerpt).collect()
}

fn counts_from_a_date(history: &History, piece: &Piece) -> bool {
    let of_text = || Some(Cues::of(&history.part(piece.span.place())?.passages()?.get(piece.span.range())?));
    piece.statement.map(|said| said.cues).or_else(of_text).is_some_and(|cues| cues.contains(Cues::RELATIVE_TIME))
}

/// The last message in which the user said each thing, a quantity aside. An earlier version must not come back.
fn latest_versions(history: &History, index: &HistoryIndex) -> foldhash::HashMap<u32, usize> {
    let spoken = history.user_turns(0..history.messages.len());
    let pieces = spoken.flat_map(|number| &index.pieces(history, number).list);
    let mut latest = foldhash::HashMap::with_capacity(history.messages.len());
    latest.extend(pieces.filter_map(|piece| Some((piece.statement?.wording, piece.span.message()))));
    latest
}

fn is_short_question(text: &str) -> bool {
    text.len() <= SHORT_TURN_BYTES && cues::is_question(text.trim())
}

fn best_of(scores: &[f32]) -> f32 {
    scores.iter().copied().fold(0.0, f32::max)
}

/// Adds the words of the pieces that score best, since an answer is often worded like them and not like the question.
fn add_best_matches<'a>(query: &mut Query, scores: &[f32], pieces: impl Iterator<Item = &'a [Term]>) {
    let mut matches: Vec<_> = scores.iter().copied().zip(pieces).filter(|(score, _)| *score > 0.0).collect();
    matches.sort_by(|a, b| b.0.total_cmp(&a.0));
    matches.iter().take(WIDENING_MATCHES).for_each(|(_, terms)| query.add(terms, WIDENING_WEIGHT));
}

/// Adds what came just before a vague turn.
fn add_context(query: &mut Query, history: &History, edit: &Edit) {
    let before = history.messages[..history.new_from()].iter().rev().take(2).flat_map(|message| &message.parts);
    for part in before {
        query.add(&terms(&part.start(600)), CONTEXT_WEIGHT);
    }
    if let Some(summary) = edit.summary() {
        query.add(&terms(summary.text.as_str()), CONTEXT_WEIGHT / 2.0);
    }
}

/// Sorts the best `count` to the front and drops the rest. Among equals the newer wins.
fn keep_best(ranked: &mut Vec<Candidate<'_>>, count: usize) {
    let order = |a: &Candidate<'_>, b: &Candidate<'_>| b.0.total_cmp(&a.0).then(b.1.span.cmp(&a.1.span));
    if ranked.len() > count {
        ranked.select_nth_unstable_by(count, order);
        ranked.truncate(count);
    }
    ranked.sort_unstable_by(order);
}

/// Whether one of the `sorted` spans holds `span`.
pub(super) fn covers(sorted: &[TextSpan], span: TextSpan) -> bool {
    let before = &sorted
        [..sorted.partition_point(|shown| *shown <= TextSpan::at(span.place(), span.range().start..u32::MAX as usize))];
    before.iter().rev().take_while(|shown| shown.place() == span.place()).any(|shown| shown.contains(span))
}
