//! One page of what a call of the recall tool asks for: the passages that match a query, or a whole message.

use crate::context::extract::{ByteBudget, ENTRY_BYTES, joined_spans};
use crate::context::index::{HistoryIndex, Piece};
use crate::context::layout::Layout;
use crate::context::recall::covers;
use crate::domain::{Edit, History, Item, Part, Place, RecallNotice, TextSpan};
use crate::text::{Query, Term, bm25};

/// What else a page holds: the delimiters, a heading and how to go on.
pub(super) const FRAME_BYTES: usize = 300;
/// The best matches come with this many pieces on each side.
const SURROUNDED_MATCHES: usize = 4;
const SURROUNDING_PIECES: usize = 1;
/// A match that scores below this share of the best is noise.
const NOISE: f32 = 0.25;

/// One page of the passages that match `query`, best first from page to page and in order within one.
/// The prompt still shows `pages_shown` of the earlier pages.
pub(super) fn search(
    history: &History,
    edit: &Edit,
    index: &HistoryIndex,
    query: &str,
    (page, pages_shown): (usize, usize),
    page_bytes: usize,
) -> Result<Vec<Item>, RecallNotice> {
    let fold = edit.fold.as_ref().ok_or(RecallNotice::NoMatch)?;
    let folded = Layout::of(fold).folded(history);
    let messages = folded.iter().map(|&number| index.pieces(history, number));
    let pieces: Vec<(&Piece, &[_])> =
        messages.flat_map(|pieces| pieces.list.iter().map(|piece| (piece, pieces.terms(piece)))).collect();
    let scores = bm25(&Query::new(query), pieces.iter().map(|(_, terms)| *terms));
    let mut ranked = rerank(history, query, &pieces, scores);
    // A fold between two pages shifts the ranking, so a page is the best of what is not shown yet.
    let mut shown: Vec<_> = edit.items().flat_map(Item::spans).collect();
    shown.sort_unstable();
    let (had_match, mut texts) = (!ranked.is_empty(), foldhash::HashSet::default());
    ranked.retain(|&at| !covers(&shown, pieces[at].0.span) && texts.insert(pieces[at].0.digest));

    let (mut chosen, mut budget, mut pages) =
        (Vec::<TextSpan>::new(), ByteBudget::of_bytes(page_bytes), pages_shown.min(page));
    for (rank, &at) in ranked.iter().enumerate() {
        let reach = if rank < SURROUNDED_MATCHES && page_bytes > 4000 { SURROUNDING_PIECES } else { 0 };
        let around =
            pieces[at.saturating_sub(reach)..pieces.len().min(at + reach + 1)].iter().map(|(piece, _)| piece.span);
        let spans: Vec<_> =
            around.filter(|span| span.place() == pieces[at].0.span.place() && !chosen.contains(span)).collect();
        let bytes = spans.iter().map(|span| span.len() + span.len() / 20).sum::<usize>() + 2 * ENTRY_BYTES;
        if !budget.try_take(bytes) {
            if pages == page {
                return Ok(excerpts(chosen).chain([Item::Notice(RecallNotice::NextPage(page + 2))]).collect());
            }
            (chosen, budget, pages) = (Vec::new(), ByteBudget::of_bytes(page_bytes.saturating_sub(bytes)), pages + 1);
        }
        chosen.extend(spans);
    }
    match (chosen.is_empty(), had_match) {
        (true, true) => Err(RecallNotice::AllShown),
        (true, false) => Err(RecallNotice::NoMatch),
        _ if pages < page => Err(RecallNotice::NoSuchPage(pages + 1)),
        _ => Ok(excerpts(chosen).collect()),
    }
}

/// The positions of the pieces that match, best first. Stems make names alike that differ, so among the best a piece
/// that has the query's words as they were typed comes first.
fn rerank(history: &History, query: &str, pieces: &[(&Piece, &[Term])], mut scores: Vec<f32>) -> Vec<usize> {
    const RERANKED: usize = 200;
    let noise = scores.iter().copied().fold(0.0, f32::max) * NOISE;
    let mut ranked: Vec<_> = (0..pieces.len()).rev().filter(|&at| scores[at] > noise).collect();
    ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let typed: Vec<_> = query.split_whitespace().take(16).collect();
    for &at in ranked.iter().take(RERANKED) {
        let span = pieces[at].0.span;
        let text = history.part(span.place()).and_then(|part| part.passages()?.get(span.range())).unwrap_or_default();
        scores[at] *=
            1.0 + (typed.iter().filter(|word| text.contains(**word)).count() as f32 / typed.len() as f32).powi(2) * 2.0;
    }
    ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    ranked
}

fn excerpts(spans: Vec<TextSpan>) -> impl Iterator<Item = Item> {
    /// Only white space lies between two pieces, such as a line's indentation.
    const MAX_GAP_BYTES: usize = 32;
    joined_spans(spans, MAX_GAP_BYTES).into_iter().map(Item::Excerpt)
}

/// One page of a folded message, with the results of the calls in it.
pub(super) fn whole_message(
    history: &History,
    edit: &Edit,
    number: Option<usize>,
    page: usize,
    page_bytes: usize,
) -> Result<Vec<Item>, RecallNotice> {
    let count = history.messages.len();
    let number = number.filter(|&number| number < count).ok_or(RecallNotice::NoSuchMessage(count))?;
    let fold = edit.fold.as_ref().filter(|fold| fold.replaces(number)).ok_or(RecallNotice::AllShown)?;
    let own = (0..history.messages[number].parts.len()).map(|part| Place { message: number, part });
    let results = history.exchanges(number..fold.cut).into_iter().filter(|exchange| exchange.call.message == number);
    let mut pages = vec![Vec::new()];
    let mut left = page_bytes;
    for place in own.chain(results.filter_map(|exchange| exchange.result)) {
        let (text, mut at) = (history.part(place).map(Part::text).unwrap_or_default(), 0);
        while at < text.len() {
            if left < FRAME_BYTES {
                pages.push(Vec::new());
                left = page_bytes;
            }
            // Each line gains a mark in the margin.
            let marks = text[at..text.floor_char_boundary(at + left)].lines().count().min(left / 2);
            let window = &text[at..text.floor_char_boundary(at + left - marks)];
            let is_cut = at + window.len() < text.len();
            let length =
                window.rfind('\n').filter(|&end| is_cut && end > window.len() / 2).map_or(window.len(), |end| end + 1);
            pages
                .last_mut()
                .into_iter()
                .for_each(|page| page.push(Item::Excerpt(TextSpan::at(place, at..at + length))));
            (at, left) = (at + length, if is_cut { 0 } else { left.saturating_sub(length + marks + 2 * ENTRY_BYTES) });
        }
    }
    let count = pages.len();
    let mut items = pages.into_iter().nth(page).ok_or(RecallNotice::NoSuchPage(count))?;
    items.extend((page + 1 < count).then_some(Item::Notice(RecallNotice::NextPage(page + 2))));
    if items.is_empty() { Err(RecallNotice::NoText) } else { Ok(items) }
}
