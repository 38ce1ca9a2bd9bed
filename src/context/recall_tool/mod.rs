//! Fills the result of the recall tool. The client owns the tool and resends the history, so nothing is stored.

mod pages;

use std::ops::Range;

use serde_json::Value;

use self::pages::{FRAME_BYTES, search, whole_message};
use super::extract::ByteBudget;
use super::index::HistoryIndex;
use super::inputs::PlanInputs;
use crate::domain::{Edit, History, Item, Part, RecallNotice, TextSpan};
use crate::text::{clip, terms};

/// The end of the tool's name. A client may put its own prefix before it.
pub(crate) const RECALL_TOOL: &str = "tersa_recall";
/// What the tool's own result says after its arguments.
pub(crate) const RECALL_PLACEHOLDER: &str = "What was found follows. If nothing follows, nothing was left out.";
const PAGE_TOKENS: u32 = 2300;
/// Further calls of one round are told to ask again, and past the second limit they are not looked at.
const MAX_ANSWERED_AT_ONCE: usize = 8;
const MAX_CALLS_AT_ONCE: usize = 64;
const MAX_ARGUMENT_BYTES: usize = 2000;

/// One call of the tool that the newest messages bring back.
pub(super) struct RecallCall {
    /// The message with its result.
    pub(super) message: usize,
    /// Which of that message's results it is.
    pub(super) result: usize,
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

/// The part of the ceiling that is kept for the results of so many calls of the tool.
pub(super) fn room(calls: usize, ceiling: u32) -> u32 {
    (calls as u32 * PAGE_TOKENS).min(ceiling / 4)
}

/// What the calls of one round share.
pub(super) struct RecallRoom {
    /// It does not depend on the other calls, so that the pages of a message join up from round to round.
    page_bytes: usize,
    bytes_left: usize,
    calls_left: usize,
}

impl RecallRoom {
    pub(super) fn new(calls: usize, ceiling: u32) -> Self {
        // In whole steps, since a ceiling moves a little with each calibration.
        let page_bytes = (PAGE_TOKENS.min(ceiling / 1024 * 256) as usize * 4).max(4 * FRAME_BYTES);
        let bytes_left = page_bytes.max(room(calls, ceiling) as usize * 4);
        Self { page_bytes, bytes_left, calls_left: calls.min(MAX_ANSWERED_AT_ONCE) }
    }

    /// The size of a page of matches, which may be any.
    fn share(&self) -> usize {
        (self.bytes_left / self.calls_left.max(1)).clamp(4 * FRAME_BYTES, self.page_bytes)
    }

    fn take(&mut self, items: Vec<Item>) -> Result<Vec<Item>, RecallNotice> {
        let bytes = items.iter().flat_map(Item::spans).map(TextSpan::len).sum::<usize>() + FRAME_BYTES;
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(RecallNotice::TooManyAtOnce)?;
        Ok(items)
    }
}

/// The calls of the tool whose results are among the newest messages.
pub(super) fn calls(history: &History) -> Vec<RecallCall> {
    let mut found = calls_in(history, history.new_from()..history.messages.len());
    found.truncate(MAX_CALLS_AT_ONCE);
    found.iter_mut().skip(MAX_ANSWERED_AT_ONCE).for_each(|call| call.request = Err(RecallNotice::TooManyAtOnce));
    found
}

fn calls_in(history: &History, messages: Range<usize>) -> Vec<RecallCall> {
    let mut found = Vec::new();
    for message in messages {
        let results = history.messages[message].parts.iter().filter(|part| matches!(part, Part::Result { .. }));
        for (result, part) in results.enumerate() {
            let Part::Result { call: Some(call), .. } = part else { continue };
            let Some(Part::Call { name, arguments, .. }) = history.part(*call) else { continue };
            let call = |request| RecallCall { message, result, request };
            if name.decode().ends_with(RECALL_TOOL) {
                found.push(call(RecallRequest::parse(&arguments.start(MAX_ARGUMENT_BYTES))));
            } else if arguments.decode().contains(RECALL_TOOL) {
                // The tool was called from a script, and its placeholder carries the arguments.
                found.extend(in_placeholders(&part.text()).take(MAX_CALLS_AT_ONCE).map(call));
            }
        }
    }
    found
}

fn in_placeholders(result: &str) -> impl Iterator<Item = Result<RecallRequest, RecallNotice>> {
    const OPENING: &str = "tersa_recall {";
    let starts =
        result.match_indices(OPENING).map(|(at, _)| clip(&result[at + OPENING.len() - 1..], MAX_ARGUMENT_BYTES));
    starts.filter(|rest| rest.contains(RECALL_PLACEHOLDER)).map(|arguments| {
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
                // A word such as "none" beside a query is a filler, and no call's id.
                (None, Some(id)) => match given("query").and_then(Value::as_str) {
                    Some(query) if id.chars().all(char::is_alphabetic) => Subject::Query(query.to_owned()),
                    _ => Subject::CallId(id.to_owned()),
                },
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

    /// What the call finds, within `room`. `edit` is what the prompt shows so far.
    pub(super) fn answer(
        &self,
        history: &History,
        edit: &Edit,
        inputs: &PlanInputs,
        index: &mut HistoryIndex,
        room: &mut RecallRoom,
    ) -> Vec<Item> {
        let (page_bytes, share) = (room.page_bytes - FRAME_BYTES, room.share() - FRAME_BYTES);
        room.calls_left = room.calls_left.saturating_sub(1);
        let found =
            self.request.as_ref().map_err(|notice| *notice).and_then(|RecallRequest { subject, page }| match subject {
                Subject::Query(query) => {
                    index.follow(history);
                    let memories = if *page == 0 { matching_memories(query, edit, inputs) } else { Vec::new() };
                    let page_bytes = share.saturating_sub(memories.iter().map(|(_, bytes)| bytes).sum()).max(share / 2);
                    let tail = edit.fold.as_ref().map_or(0, |fold| fold.cut)..self.message;
                    let pages_shown = calls_in(history, tail).iter().filter(|call| call.query() == Some(query)).count();
                    let passages = search(history, edit, index, query, (*page, pages_shown), page_bytes);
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
        match found.and_then(|items| room.take(items)) {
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
