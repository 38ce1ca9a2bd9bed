//! Fills the result of the recall tool. The client owns the tool and resends the history, so nothing is stored.

use serde_json::Value;

use super::extract::{ByteBudget, ENTRY_BYTES, joined_spans};
use super::index::{HistoryIndex, Piece};
use super::inputs::PlanInputs;
use super::layout::Layout;
use super::recall::covers;
use crate::domain::{Edit, History, Item, Part, Place, RecallNotice, TextSpan};
use crate::text::{Query, Term, bm25, clip, terms};

/// The end of the tool's name. A client may put its own prefix before it.
pub(crate) const RECALL_TOOL: &str = "tersa_recall";
pub(super) const PAGE_TOKENS: u32 = 2300;
/// What else a page holds: the delimiters, a heading and how to go on.
const FRAME_BYTES: usize = 300;
const MAX_PAGE: usize = 20;
const MAX_CALLS_AT_ONCE: usize = 8;
const MAX_ARGUMENT_BYTES: usize = 2000;
/// The best matches come with this many pieces on each side.
const SURROUNDED_MATCHES: usize = 4;
const SURROUNDING_PIECES: usize = 1;
/// A match that scores below this share of the best is noise.
const NOISE: f32 = 0.25;

/// One call of the tool that the newest messages bring back.
pub(super) struct RecallCall {
    /// The message with its result.
    pub(super) message: usize,
    request: Result<RecallRequest, RecallNotice>,
}

struct RecallRequest {
    subject: Subject,
    /// From 0.
    page: usize,
}

enum Subject {
    Query(String),
    /// As the model counts, from 1.
    Message(i64),
    CallId(String),
}

/// The calls of the tool whose results are among the newest messages.
pub(super) fn calls(history: &History) -> Vec<RecallCall> {
    let mut found = Vec::new();
    for (message, content) in history.messages.iter().enumerate().skip(history.new_from()) {
        for part in &content.parts {
            let Part::Result { call: Some(call), .. } = part else { continue };
            let Some(Part::Call { name, arguments, .. }) = history.part(*call) else { continue };
            if name.decode().ends_with(RECALL_TOOL) {
                found.push(RecallCall { message, request: RecallRequest::parse(&arguments.start(MAX_ARGUMENT_BYTES)) });
            } else if arguments.decode().contains(RECALL_TOOL) {
                // The tool was called from a script, and its placeholder carries the arguments.
                found.extend(in_placeholders(&part.text()).map(|request| RecallCall { message, request }));
            }
        }
    }
    found.truncate(MAX_CALLS_AT_ONCE);
    found
}

fn in_placeholders(result: &str) -> impl Iterator<Item = Result<RecallRequest, RecallNotice>> {
    const OPENING: &str = "tersa_recall {";
    result.match_indices(OPENING).map(|(at, _)| {
        let arguments = clip(&result[at + OPENING.len() - 1..], MAX_ARGUMENT_BYTES);
        // A script may print the result as JSON, which escapes it once more.
        RecallRequest::parse(&if arguments.starts_with("{\\\"") {
            super::arguments::unescape(arguments)
        } else {
            arguments.into()
        })
    })
}

impl RecallRequest {
    fn parse(arguments: &str) -> Result<Self, RecallNotice> {
        let arguments = serde_json::Deserializer::from_str(arguments).into_iter::<Value>().next();
        let Some(Ok(Value::Object(fields))) = arguments else { return Err(RecallNotice::Malformed) };
        // Some clients make a model fill every field, with null, zero or an empty string for none.
        let given = |name: &str| {
            fields.get(name).filter(|value| {
                !value.is_null() && **value != 0 && value.as_str().is_none_or(|text| !text.trim().is_empty())
            })
        };
        let number =
            |value: &Value| value.as_i64().or_else(|| value.as_str()?.trim_matches(['[', ']', ' ']).parse().ok());
        let subject = match (given("query"), given("message")) {
            (_, Some(message)) => match (number(message), message.as_str()) {
                (Some(number), _) => Subject::Message(number),
                (None, Some(id)) => Subject::CallId(id.to_owned()),
                (None, None) => return Err(RecallNotice::Malformed),
            },
            (Some(query), None) => Subject::Query(query.as_str().ok_or(RecallNotice::Malformed)?.to_owned()),
            (None, None) => return Err(RecallNotice::EmptyQuery),
        };
        let page = given("page").map_or(Some(1), number).and_then(|page| usize::try_from(page).ok()?.checked_sub(1));
        Ok(Self { subject, page: page.ok_or(RecallNotice::Malformed)? })
    }
}

impl RecallCall {
    pub(super) fn query(&self) -> Option<&str> {
        match &self.request {
            Ok(RecallRequest { subject: Subject::Query(query), .. }) => Some(query),
            _ => None,
        }
    }

    /// What the call finds, in at most `room` tokens. `edit` is what the prompt shows so far.
    pub(super) fn answer(
        &self,
        history: &History,
        edit: &Edit,
        inputs: &PlanInputs,
        index: &mut HistoryIndex,
        room: u32,
    ) -> Vec<Item> {
        let page_bytes = (PAGE_TOKENS.min(room) as usize * 4).max(4 * FRAME_BYTES) - FRAME_BYTES;
        let found =
            self.request.as_ref().map_err(|notice| *notice).and_then(|RecallRequest { subject, page }| match subject {
                Subject::Query(query) => {
                    index.follow(history);
                    let memories = if *page == 0 { matching_memories(query, edit, inputs) } else { Vec::new() };
                    let page_bytes =
                        page_bytes.saturating_sub(memories.iter().map(|(_, bytes)| bytes).sum()).max(page_bytes / 2);
                    let passages = search(history, edit, index, query, *page, page_bytes);
                    let memories = memories.into_iter().map(|(memory, _)| memory);
                    if memories.len() == 0 {
                        passages
                    } else {
                        Ok(memories.chain(passages.unwrap_or_default()).collect())
                    }
                }
                Subject::Message(number) => {
                    let message = usize::try_from(*number).ok().and_then(|number| number.checked_sub(1));
                    whole_message(history, edit, message, *page, page_bytes)
                }
                Subject::CallId(id) => {
                    let has_call = |parts: &[Part]| {
                        parts.iter().any(|part| matches!(part, Part::Call { id: own, .. } if own.decode() == *id))
                    };
                    whole_message(
                        history,
                        edit,
                        history.messages.iter().rposition(|message| has_call(&message.parts)),
                        *page,
                        page_bytes,
                    )
                }
            });
        match found {
            // The placeholder says so itself.
            Err(RecallNotice::NoMatch) if edit.fold.is_none() => Vec::new(),
            found => found.unwrap_or_else(|notice| vec![Item::Notice(notice)]),
        }
    }
}

/// The memories on offer that share a word with the query and are not shown yet, each with its size.
fn matching_memories(query: &str, edit: &Edit, inputs: &PlanInputs) -> Vec<(Item, usize)> {
    let (wanted, mut budget) = (terms(query), ByteBudget::of_tokens(inputs.memory_tokens));
    let mut found: Vec<(Item, usize)> = Vec::new();
    for &id in inputs.relevant.iter().chain(&inputs.standing) {
        let (item, Some(line)) = (Item::Memory(id), inputs.memories.get(&id)) else { continue };
        let is_new = !edit.items().chain(found.iter().map(|(item, _)| item)).any(|shown| *shown == item);
        if is_new
            && (inputs.relevant.contains(&id) || terms(line).iter().any(|term| wanted.contains(term)))
            && budget.try_take(line.len() + 3)
        {
            found.push((item, line.len() + 3));
        }
    }
    found
}

/// One page of the passages that match `query`, best first from page to page and in order within one.
fn search(
    history: &History,
    edit: &Edit,
    index: &HistoryIndex,
    query: &str,
    page: usize,
    page_bytes: usize,
) -> Result<Vec<Item>, RecallNotice> {
    let fold = edit.fold.as_ref().ok_or(RecallNotice::NoMatch)?;
    let folded = Layout::of(fold).folded(history);
    let messages = folded.iter().map(|&number| index.pieces(history, number));
    let pieces: Vec<(&Piece, &[_])> =
        messages.flat_map(|pieces| pieces.list.iter().map(|piece| (piece, pieces.terms(piece)))).collect();
    let scores = bm25(&Query::new(query), pieces.iter().map(|(_, terms)| *terms));
    let mut ranked = rerank(history, query, &pieces, scores);
    // Earlier pages of this same query are in notes, and must keep their places.
    let brief = fold.brief.iter().flat_map(Item::spans);
    let mut shown: Vec<_> = brief
        .chain(edit.notes.iter().filter(|_| page == 0).flat_map(|note| &note.items).flat_map(Item::spans))
        .collect();
    shown.sort_unstable();
    let (had_match, mut texts) = (!ranked.is_empty(), foldhash::HashSet::default());
    ranked.retain(|&at| !covers(&shown, pieces[at].0.span) && texts.insert(pieces[at].0.digest));

    let (mut chosen, mut budget, mut pages) = (Vec::<TextSpan>::new(), ByteBudget::of_bytes(page_bytes), 0);
    for (rank, &at) in ranked.iter().enumerate() {
        let reach = if rank < SURROUNDED_MATCHES && page_bytes > 4000 { SURROUNDING_PIECES } else { 0 };
        let around =
            pieces[at.saturating_sub(reach)..pieces.len().min(at + reach + 1)].iter().map(|(piece, _)| piece.span);
        let spans: Vec<_> =
            around.filter(|span| span.place() == pieces[at].0.span.place() && !chosen.contains(span)).collect();
        let bytes = spans.iter().map(|span| span.len() + span.len() / 20).sum::<usize>() + 2 * ENTRY_BYTES;
        if !budget.try_take(bytes) {
            if pages == page.min(MAX_PAGE) {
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
fn whole_message(
    history: &History,
    edit: &Edit,
    number: Option<usize>,
    page: usize,
    page_bytes: usize,
) -> Result<Vec<Item>, RecallNotice> {
    let count = history.messages.len();
    let number = number.filter(|&number| number < count).ok_or(RecallNotice::NoSuchMessage(count))?;
    let fold = edit.fold.as_ref().filter(|fold| number < fold.cut && !fold.kept.contains(&number));
    let fold = fold.ok_or(RecallNotice::AllShown)?;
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
            let window = &text[at..text.floor_char_boundary(at + left - left / 12)];
            let is_cut = at + window.len() < text.len();
            let length =
                window.rfind('\n').filter(|&end| is_cut && end > window.len() / 2).map_or(window.len(), |end| end + 1);
            pages
                .last_mut()
                .into_iter()
                .for_each(|page| page.push(Item::Excerpt(TextSpan::at(place, at..at + length))));
            (at, left) =
                (at + length, if is_cut { 0 } else { left.saturating_sub(length + length / 12 + 2 * ENTRY_BYTES) });
        }
    }
    let count = pages.len();
    let mut items = pages.into_iter().nth(page).ok_or(RecallNotice::NoSuchPage(count))?;
    items.extend((page + 1 < count).then_some(Item::Notice(RecallNotice::NextPage(page + 2))));
    if items.is_empty() { Err(RecallNotice::NoText) } else { Ok(items) }
}
