//! Episodes and procedures, from the tool traffic of a turn that has just ended. Most turns give none.

use std::borrow::Cow;

use super::gate::{judge, screen};
use super::proposition::covers;
use super::verdict::{MemoryCandidate, Reach, Refusal, Verdict};
use crate::config::MemoryPolicy;
use crate::context::only_reads;
use crate::domain::{Answer, Ending, History, MemoryKind, Message, Part, Role};
use crate::text::{clip, sentences, terms};

/// Longer text is left out, never clipped: half of a personal value would not be recognised.
const MAX_PIECE_BYTES: usize = 240;
/// How far back a turn is read.
const MAX_MESSAGES: usize = 400;
const MAX_ERRAND_CALLS: usize = 3;
const MAX_PROCEDURES: usize = 2;
const EPISODE_CONFIDENCE: f32 = 0.65;
const PROCEDURE_CONFIDENCE: f32 = 0.7;
/// Errors about how a tool was called. The same call would fail next time too, unlike a missing record or a red test.
const MISUSE: &str = "command not found, not recognized, unrecognized, unknown option, unknown flag, \
    unexpected argument, invalid option, invalid format, invalid value, must be, is required, permission denied, \
    no module named, not supported, deprecated, orden no encontrada, no se reconoce, permiso denegado, debe ser, \
    es obligatorio";

struct ToolExchange<'h> {
    name: Cow<'h, str>,
    call: &'h Part,
    result: &'h Part,
}

/// The episode and the procedures of the turn that `reply` ends.
pub(crate) fn from_tools(history: &History, reply: &Answer, policy: &MemoryPolicy) -> Vec<MemoryCandidate> {
    let after_tools = history.messages.last().is_some_and(|message| message.role == Role::Tool);
    if !after_tools || !reply.calls.is_empty() || reply.ending != Ending::Complete {
        return Vec::new();
    }
    let earliest = history.messages.len().saturating_sub(MAX_MESSAGES);
    let start =
        (earliest..history.messages.len()).rfind(|&at| history.messages[at].role == Role::User).unwrap_or(earliest);
    let exchanges = finished_calls(history, start);
    let episode = episode(&history.messages[start], &exchanges, reply, policy)
        .map(|text| (text, MemoryKind::Episodic, EPISODE_CONFIDENCE));
    let procedures = (0..exchanges.len()).filter_map(|at| procedure(&exchanges[at..])).take(MAX_PROCEDURES);
    let found = episode.into_iter().chain(procedures.map(|text| (text, MemoryKind::Procedural, PROCEDURE_CONFIDENCE)));
    found
        .map(|(text, kind, confidence)| MemoryCandidate { text, kind, confidence, reach: Reach::Topical })
        .filter(|new| policy.kinds.contains(&new.kind) && new.confidence >= policy.min_confidence)
        .filter(|new| screen(&new.text, policy).is_ok())
        .collect()
}

/// The calls from message `start` on that have a result, in the order of their results.
fn finished_calls(history: &History, start: usize) -> Vec<ToolExchange<'_>> {
    let mut exchanges = history.exchanges(start..history.messages.len());
    exchanges.sort_by_key(|exchange| exchange.result);
    let finished = exchanges.into_iter().filter_map(|exchange| {
        let call @ Part::Call { name, .. } = history.part(exchange.call)? else { return None };
        Some(ToolExchange { name: name.decode(), call, result: history.part(exchange.result?)? })
    });
    finished.collect()
}

/// A turn that changed something or tried to: the task that the user named, or else the one call that did it.
fn episode(opening: &Message, exchanges: &[ToolExchange<'_>], reply: &Answer, policy: &MemoryPolicy) -> Option<String> {
    let last_change = exchanges.iter().rfind(|exchange| !only_reads(&exchange.name, &exchange.call.text()))?;
    let task = opening.user_texts().find_map(|(_, text)| {
        let asks = |verdict: &Verdict| matches!(verdict, Verdict::Refuse(Refusal::Request | Refusal::Question));
        let mut requests =
            judge(&text, policy).into_iter().filter(|clause| asks(&clause.verdict)).map(|clause| clause.words);
        requests.find(|words| words.len() <= MAX_PIECE_BYTES && terms(words).len() >= 3).map(str::to_owned)
    });
    // An order is in the arguments, and is often placed on a bare "yes". A longer turn's last call tells little.
    let arguments = Some(last_change.call.text())
        .filter(|text| text.len() <= MAX_PIECE_BYTES && exchanges.len() <= MAX_ERRAND_CALLS);
    let task = task.filter(|_| exchanges.len() > 1 || arguments.is_some()).map(|task| format!("Asked: {task} "));
    task.as_deref().or(arguments.as_deref())?;
    let said = sentences(&reply.text).take(3).map(|at| &reply.text[at]).find(|sentence| terms(sentence).len() >= 3);
    // A reply that opens with a question has not finished the task.
    let said = said.filter(|sentence| sentence.len() <= MAX_PIECE_BYTES && !sentence.ends_with(['?', ':']))?;
    let outcome = if last_change.result.failed() { "failed" } else { "succeeded" };
    let action = [clip(&last_change.name, 64), arguments.as_deref().unwrap_or_default()].join(" ");
    Some(format!("{}The last action, {}, {outcome}. Reported: {said}", task.unwrap_or_default(), action.trim_end()))
}

/// A procedure, if the first of `exchanges` was refused for how it was made and a variant of it soon worked.
fn procedure(exchanges: &[ToolExchange<'_>]) -> Option<String> {
    let (failed, later) = exchanges.split_first().filter(|(first, _)| first.result.failed())?;
    let (tried, output) = (failed.call.text(), failed.result.text());
    let is_misuse = |line: &&str| {
        let line = line.to_lowercase();
        MISUSE.split(", ").any(|sign| line.contains(sign))
    };
    let mut lines = output.lines().take(8).filter(|line| line.len() <= MAX_PIECE_BYTES);
    let error = lines.find(is_misuse).filter(|_| tried.len() <= MAX_PIECE_BYTES)?;
    let retries = later.iter().take(3).filter(|retry| retry.name == failed.name && !retry.result.failed());
    let worked = retries.map(|retry| retry.call.text()).find(|arguments| {
        *arguments != tried && arguments.len() <= MAX_PIECE_BYTES && covers(&terms(arguments), &terms(&tried))
    })?;
    Some(format!("With the tool {}, {tried} failed ({}) and {worked} worked.", clip(&failed.name, 64), error.trim()))
}
