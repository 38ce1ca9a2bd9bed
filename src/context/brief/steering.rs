//! What steers the work and came through a tool: the plan, the todo list, loaded instructions, and the user's replies.

use std::ops::Range;

use foldhash::HashSet;

use super::blocks::{self, BlockKind};
use super::folded::FoldedHistory;
use crate::context::budget::DOCUMENT_BYTES;
use crate::context::calls::{Purpose, ToolUse};
use crate::context::cues::reports_on_the_user;
use crate::context::extract::{ByteBudget, ENTRY_BYTES, Passage, extract_bytes};
use crate::domain::{CallOutcome, Entry, Extract};
use crate::text::{is_listed, words};

const SUBJECT_BYTES: usize = 160;
const TODO_ITEM_BYTES: usize = 500;
const ACKNOWLEDGEMENT_BYTES: usize = 80;
const FINISHED: &str = "completed done cancelled canceled deleted";

/// An entry for `call` that shows these extracts.
pub(super) fn call_entry(call: &ToolUse<'_>, arguments: Extract, output: Extract) -> Entry {
    Entry::Call { arguments, outcome: call.outcome, output, times: 1, last: call.last_message() }
}

/// About what an entry adds to a prompt.
pub(super) fn entry_bytes(call: &ToolUse<'_>, entry: &Entry) -> usize {
    entry.spans().map(extract_bytes).iter().sum::<usize>() + call.name.len() + ENTRY_BYTES
}

pub(super) fn subject<'a>(call: &'a ToolUse<'_>) -> Passage<'a> {
    Passage { place: call.call, text: call.arguments.text(), range: call.subject.clone() }
}

pub(super) fn output<'a>(call: &'a ToolUse<'_>) -> Option<Passage<'a>> {
    Some(Passage { place: call.result?, text: &call.output, range: call.output_body() })
        .filter(|body| !body.range.is_empty())
}

/// The latest plan and todo list, and each skill or rules file as it was last loaded. Each comes with its call's
/// position, and is whole unless the budget cannot hold it.
pub(super) fn choose(folded: &FoldedHistory<'_>, budget: &mut ByteBudget) -> Vec<(usize, Entry)> {
    let (mut chosen, mut loaded) = (Vec::new(), HashSet::default());
    let latest =
        |purpose| folded.calls.iter().rposition(|call| call.purpose == purpose && call.outcome != CallOutcome::Failed);
    let mut keep = |at: usize, entry: &dyn Fn(usize) -> Entry| {
        let (call, room) = (&folded.calls[at], budget.left() / 3);
        let mut forms = [budget.left(), room].into_iter().filter(|&room| room > SUBJECT_BYTES).map(entry);
        if folded.contains(call.call.message) {
            chosen.extend(forms.find(|entry| budget.try_take(entry_bytes(call, entry))).map(|entry| (at, entry)));
        }
    };
    for at in [Purpose::TodoList, Purpose::Plan].into_iter().filter_map(latest) {
        let call = &folded.calls[at];
        let verdict =
            output(call).filter(|_| call.purpose == Purpose::Plan).map(|output| output.ends(SUBJECT_BYTES, 0));
        keep(at, &|room| call_entry(call, subject(call).ends(room, 0), verdict.clone().unwrap_or_default()));
    }
    for at in open_todo_items(folded) {
        let call = &folded.calls[at];
        let result = output(call).map(|output| output.ends(ACKNOWLEDGEMENT_BYTES, 0)).unwrap_or_default();
        keep(at, &|_| call_entry(call, subject(call).ends(TODO_ITEM_BYTES, 0), result.clone()));
    }
    for (at, call) in folded.calls.iter().enumerate().rev().filter(|(_, call)| call.outcome == CallOutcome::Done) {
        let Some(whole) = output(call) else { continue };
        let mut text = Passage { range: whole.range.clone(), ..whole };
        let is_new = if call.purpose == Purpose::LoadInstructions {
            loaded.insert(xxhash_rust::xxh3::xxh3_64(subject(call).as_str().as_bytes()))
        } else if let Some(range) = appended_instructions(call) {
            text.range = range;
            loaded.insert(blocks::subject(text.as_str()))
        } else {
            false
        };
        if is_new {
            keep(at, &|room| {
                call_entry(call, subject(call).ends(SUBJECT_BYTES, 0), whole.mark_cuts(text.ends(room, 0)))
            });
        }
    }
    chosen
}

/// A rules file or a todo list in the reminder that a client added to a result. A page can be worded alike.
fn appended_instructions(call: &ToolUse<'_>) -> Option<Range<usize>> {
    let (range, kind) = blocks::tagged(&call.output).pop()?;
    let is_fetched = call.arguments.text().contains("://");
    let is_reminder = call.output[range.clone()].starts_with("<system-reminder") && range.end >= call.output_body().end;
    (kind == BlockKind::Instructions && is_reminder && !is_fetched).then_some(range)
}

/// The calls that made or updated an item of a todo list which is not finished yet, newest first.
fn open_todo_items(folded: &FoldedHistory<'_>) -> Vec<usize> {
    let (mut open, mut updated, mut finished) = (Vec::new(), HashSet::default(), HashSet::default());
    for (at, call) in folded.calls.iter().enumerate().rev().filter(|(_, call)| call.purpose == Purpose::TodoItem) {
        let value = |is_wanted: fn(&str) -> bool| call.arguments.value(is_wanted).map(|range| call.argument(&range));
        let is_open = match (value(|key| key.ends_with("id")), value(|key| key == "status")) {
            (Some(id), Some(status)) if !updated.contains(id) => {
                updated.insert(id);
                finished.extend(is_listed(FINISHED, status).then_some(id));
                !finished.contains(id)
            }
            (Some(_), Some(_)) => false,
            // The item's id is the first number that its creation was answered with.
            _ => {
                let mut ids = words(&call.output).map(|word| &call.output[word]);
                !ids.find(|word| word.contains(char::is_numeric)).is_some_and(|id| finished.contains(id))
            }
        };
        open.extend(is_open.then_some(at));
    }
    open
}

/// The results that carry the user's own words, newest first: an answer to a question, a refusal of a call, or a
/// message that the client passed on. They stay the tool's output, since a file could be worded alike.
pub(super) fn user_replies(folded: &FoldedHistory<'_>, budget: &mut ByteBudget) -> Vec<(usize, Entry)> {
    let mut chosen = Vec::new();
    for (at, call) in folded.folded_calls().rev() {
        let Some(whole) = output(call) else { continue };
        let mut reply = Passage { range: whole.range.clone(), ..whole };
        let is_all_reply = call.purpose == Purpose::Question || reports_on_the_user(reply.as_str());
        if !is_all_reply {
            let Some((range, _)) = blocks::tagged(reply.text).into_iter().rfind(|(_, kind)| *kind == BlockKind::Typed)
            else {
                continue;
            };
            reply.range = range;
        }
        let brief_subject = || subject(call).ends(SUBJECT_BYTES, 0);
        let forms = [(questions(call).unwrap_or_else(brief_subject), DOCUMENT_BYTES), (brief_subject(), SUBJECT_BYTES)];
        let mut entries =
            forms.into_iter().map(|(asked, said)| call_entry(call, asked, whole.mark_cuts(reply.ends(said, said))));
        chosen.extend(entries.find(|entry| budget.try_take(entry_bytes(call, entry))).map(|entry| (at, entry)));
    }
    chosen
}

/// The questions that a call asks, and the names of the options that a reply picks from.
fn questions(call: &ToolUse<'_>) -> Option<Extract> {
    const MAX_FIELDS: usize = 24;
    let fields = call.arguments.named(|key| is_listed("question label options choices", key)).take(MAX_FIELDS);
    let asked = fields
        .map(|field| Passage { range: field.value.clone(), ..subject(call) }.ends(2 * SUBJECT_BYTES, SUBJECT_BYTES));
    Some(asked.flatten().collect::<Extract>()).filter(|asked| !asked.is_empty() && call.purpose == Purpose::Question)
}
