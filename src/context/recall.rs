//! Searches the folded part of the request for what the newest turn needs.

use foldhash::HashMapExt;

use super::brief::{ByteBudget, joined_quotes};
use super::index::Piece;
use super::layout::Layout;
use super::{HistoryIndex, cues};
use crate::domain::{Edit, Exchange, History, Item, Part, TextSpan};
use crate::text::{Query, bm25, clip, terms};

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
const ROOM_IN_PASSING: f32 = 0.4;
/// Pieces that score below this share of the best are noise.
const NOISE: f32 = 0.08;

pub(super) fn excerpts(history: &History, edit: &Edit, turn: &str, index: &HistoryIndex, room: u32) -> Vec<Item> {
    let Some(fold) = &edit.fold else { return Vec::new() };
    let folded = Layout::of(fold).folded(history);
    let messages: Vec<_> = folded.iter().map(|&number| index.pieces(history, number)).collect();
    let documents = messages.iter().flat_map(|pieces| pieces.list.iter().map(|piece| pieces.terms(piece)));
    let scores = bm25(&query(history, edit, turn), documents);

    let mut rest = scores.as_slice();
    let by_message: Vec<&[f32]> =
        messages.iter().map(|pieces| rest.split_off(..pieces.list.len()).unwrap_or_default()).collect();
    let best: Vec<f32> = by_message.iter().map(|scores| scores.iter().copied().fold(0.0, f32::max)).collect();
    let user_weight = if cues::is_about_the_user(turn) { SELF_WEIGHT } else { USER_WEIGHT };
    let mut ranked: Vec<(f32, &Piece)> = Vec::new();
    for (at, (pieces, scores)) in messages.iter().zip(by_message).enumerate() {
        let near = |distance: usize| {
            [at.wrapping_sub(distance), at + distance].iter().filter_map(|&n| best.get(n).copied()).fold(0.0, f32::max)
        };
        let shared: f32 = SHARED.iter().enumerate().map(|(distance, share)| share * near(distance)).sum();
        // In a long message, any one piece is less likely to be the point.
        let dilution = 1.0 / (1.0 + 0.25 * (scores.len() as f32).ln());
        for (piece, score) in pieces.list.iter().zip(scores).filter(|_| shared > 0.0) {
            let voice = if piece.statement.is_some() { user_weight } else { 1.0 };
            let telling = if piece.is_question { 0.6 } else { 1.0 };
            ranked.push(((score + shared) * dilution * voice * telling, piece));
        }
    }
    let noise = ranked.iter().map(|entry| entry.0).fold(0.0, f32::max) * NOISE;
    ranked.retain(|entry| entry.0 >= noise);
    keep_best(&mut ranked, room as usize / 3 + 64);

    let mut shown: Vec<TextSpan> =
        edit.items().filter(|item| !matches!(item, Item::Values(_))).flat_map(Item::quotes).collect();
    shown.sort_unstable();
    let asks = cues::is_question(turn.trim()) || terms(turn).len() >= VAGUE;
    let mut budget = ByteBudget::new(if asks && turn.len() <= SHORT_TURN_BYTES {
        room
    } else {
        super::budget::share(room, ROOM_IN_PASSING)
    });
    let mut texts = foldhash::HashSet::default();
    let latest = latest_versions(history, index);
    let stands = |piece: &Piece| piece.statement.is_none_or(|(_, gist)| latest.get(&gist) == Some(&piece.quote.0));
    let candidates = ranked.iter().map(|entry| entry.1).filter(|piece| stands(piece));
    let fresh = candidates.filter(|piece| texts.insert(piece.digest) && !covers(&shown, piece.quote));
    let chosen = fresh.map(|piece| piece.quote).filter(|quote| budget.try_take_line(quote.range().len())).collect();
    joined_quotes(chosen).into_iter().map(Item::Excerpt).collect()
}

/// Some tools answer a repeated read with "unchanged, see above". If "above" is folded, the note shows it again.
pub(super) fn results_referred_to(history: &History, edit: &Edit, room: u32) -> Vec<Item> {
    let is_stub = |part: &Part| matches!(part, Part::Result { .. }) && cues::says_unchanged(part);
    let new_from = history.new_from();
    let has_stub = || history.messages[new_from..].iter().flat_map(|message| &message.parts).any(is_stub);
    let Some(fold) = edit.fold.as_ref().filter(|_| has_stub()) else { return Vec::new() };
    let exchanges = history.exchanges(history.floor..history.messages.len());
    let asked = |exchange: &Exchange| match history.part(exchange.call) {
        Some(Part::Call { name, arguments, .. }) => Some((name.decode(), arguments.decode())),
        _ => None,
    };
    let output = |exchange: &Exchange| history.part(exchange.result?);
    let stubs = exchanges.iter().filter(|exchange| {
        exchange.result.is_some_and(|place| place.message >= new_from) && output(exchange).is_some_and(is_stub)
    });
    let mut budget = ByteBudget::new(room);
    let restore = |stub: &Exchange| {
        let wanted = asked(stub)?;
        let original = exchanges.iter().rev().find(|earlier| {
            output(earlier).is_some_and(|part| !is_stub(part)) && asked(earlier).as_ref() == Some(&wanted)
        })?;
        let place = original.result.filter(|place| place.message < fold.cut && !fold.kept.contains(&place.message))?;
        let call = TextSpan::new(original.call.message, original.call.part, 0..clip(&wanted.1, 100).len());
        let text = output(original)?.text();
        // Each line gains a mark in the margin.
        budget
            .try_take(text.len() + text.lines().count() + 300)
            .then(|| Item::View(call, vec![TextSpan::new(place.message, place.part, 0..text.len())]))
    };
    stubs.take(16).filter_map(restore).collect()
}

/// The last message in which the user said each thing, a quantity aside. An earlier version must not come back.
fn latest_versions(history: &History, index: &HistoryIndex) -> foldhash::HashMap<u64, u32> {
    let spoken = (0..history.messages.len()).filter(|&number| history.messages[number].has_user_text());
    let pieces = spoken.flat_map(|number| &index.pieces(history, number).list);
    let mut latest = foldhash::HashMap::with_capacity(history.messages.len());
    latest.extend(pieces.filter_map(|piece| Some((piece.statement?.1, piece.quote.0))));
    latest
}

fn query(history: &History, edit: &Edit, turn: &str) -> Query {
    let mut query = Query::new(turn);
    if query.len() < VAGUE {
        let before = history.messages[..history.new_from()].iter().rev().take(2).flat_map(|message| &message.parts);
        for part in before {
            query.add(&terms(&part.start(600)), CONTEXT_WEIGHT);
        }
        for item in edit.items() {
            if let Item::Summary(summary) = item {
                query.add(&terms(summary.text.as_str()), CONTEXT_WEIGHT / 2.0);
            }
        }
    }
    query
}

/// Sorts the best `count` to the front and drops the rest. Among equals the newer wins.
fn keep_best(ranked: &mut Vec<(f32, &Piece)>, count: usize) {
    let order = |a: &(f32, &Piece), b: &(f32, &Piece)| b.0.total_cmp(&a.0).then(b.1.quote.cmp(&a.1.quote));
    if ranked.len() > count {
        ranked.select_nth_unstable_by(count, order);
        ranked.truncate(count);
    }
    ranked.sort_unstable_by(order);
}

fn covers(sorted: &[TextSpan], quote: TextSpan) -> bool {
    let before = &sorted[..sorted.partition_point(|shown| (shown.0, shown.1, shown.2) <= (quote.0, quote.1, quote.2))];
    before.iter().rev().take_while(|shown| shown.place() == quote.place()).any(|shown| shown.contains(quote))
}
