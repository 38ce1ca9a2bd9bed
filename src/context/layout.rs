//! Where a fold may cut, and which messages before the cut must stay.

use std::ops::Range;

use foldhash::HashSet;

use super::late_results::held_messages;
use crate::config::ContextPolicy;
use crate::domain::{Fold, History, Message, Part, Role};

/// Agents open a turn with a few user messages: instructions, environment, then the request.
const MAX_OPENER_MESSAGES: usize = 4;

/// The shape of a folded history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Layout {
    pub(super) kept: Vec<usize>,
    pub(super) cut: usize,
    pub(super) host: usize,
    /// The tail is shorter than the policy asks for, to fit.
    pub(super) is_squeezed: bool,
    /// An image or a file of the user's has to go.
    pub(super) loses_media: bool,
}

impl Layout {
    pub(super) fn of(fold: &Fold) -> Self {
        Self { kept: fold.kept.clone(), cut: fold.cut, host: fold.host, is_squeezed: false, loses_media: false }
    }

    /// The messages that are still sent.
    pub(super) fn shown(&self, history: &History) -> impl Iterator<Item = usize> {
        self.kept.iter().copied().chain(self.cut..history.messages.len())
    }

    /// The messages that the brief stands for, oldest first.
    pub(super) fn folded(&self, history: &History) -> Vec<usize> {
        let mut kept = self.kept.clone();
        kept.sort_unstable();
        (history.floor..self.cut).filter(|number| kept.binary_search(number).is_err()).collect()
    }
}

/// The earliest cut that the `keep_*` keys allow and whose tail fits `room`, or else the last one there is.
/// With the user's images and files, what stays may take `media_room`. `size` says what a kept message will weigh.
pub(super) fn choose(
    history: &History,
    policy: &ContextPolicy,
    earliest: usize,
    room: u32,
    media_room: u32,
    size: impl Fn(&Message) -> u32,
) -> Option<Layout> {
    let messages = &history.messages;
    // System messages that end the compaction's exchange are carried like any other, since a user's may come next.
    let compacted = &messages[history.floor..end_of_exchange(messages, history.floor)];
    let floor = history.floor + compacted.iter().rposition(|m| m.role != Role::System).map_or(0, |last| last + 1);
    let can_cut = |&at: &usize| !messages[at].joined && matches!(messages[at].role, Role::User | Role::Assistant);
    let last = (floor + 1..messages.len()).rev().find(can_cut)?;
    let wanted = if history.asks_for_compaction { floor + 1 } else { wanted_cut(messages, policy).max(earliest) };
    let wanted = wanted.clamp(floor, last);
    let weigh = |numbers: Range<usize>| messages[numbers].iter().map(|message| u64::from(size(message))).sum::<u64>();

    let mut tail = weigh(wanted..messages.len());
    let mut fixed =
        weigh(0..floor) + messages[floor..wanted].iter().filter(|m| m.pinned).map(|m| u64::from(size(m))).sum::<u64>();
    let mut opener = opener_before(messages, floor, wanted);
    let mut cut = last;
    for at in wanted..last {
        let opening = if messages[at].role == Role::User { 0 } else { opener.clone().map_or(0, weigh) };
        if can_cut(&at) && fixed + opening + tail <= u64::from(room) {
            cut = at;
            break;
        }
        tail -= u64::from(size(&messages[at]));
        fixed += if messages[at].pinned { u64::from(size(&messages[at])) } else { 0 };
        if messages[at].role == Role::User {
            opener = opener_before(messages, floor, at + 1);
        }
    }
    let bare = arrange(history, floor, cut, &[])?;
    let spare = u64::from(media_room.max(room))
        .saturating_sub(bare.shown(history).map(|at| u64::from(size(&messages[at]))).sum());
    let attached = attachments(messages, floor..cut, spare, weigh);
    let layout = if attached.is_empty() { bare } else { arrange(history, floor, cut, &attached)? };
    let loses_media = (floor..cut).any(|at| has_media(&messages[at]) && !layout.kept.contains(&at));
    (layout.kept.len() < layout.cut).then_some(Layout { is_squeezed: cut > wanted, loses_media, ..layout })
}

fn has_media(message: &Message) -> bool {
    message.role == Role::User && message.parts.iter().any(|part| matches!(part, Part::Media))
}

/// The user's messages that hold an image or a file, newest first while they fit, since no brief can stand for one.
/// Each comes with the reply that ended its turn, so that the speakers still alternate.
fn attachments(
    messages: &[Message],
    among: Range<usize>,
    mut room: u64,
    weigh: impl Fn(Range<usize>) -> u64,
) -> Vec<usize> {
    let mut kept = Vec::new();
    let mut turn_end = Some(among.end).filter(|&at| messages[at].role == Role::User);
    let mut reply = None;
    for at in among.rev() {
        let message = &messages[at];
        if message.role == Role::Assistant && !message.joined && reply.is_none() {
            reply = turn_end.map(|end| at..end);
        }
        if message.role != Role::User {
            continue;
        }
        if turn_end.is_some() && has_media(message) {
            // Several user messages in a row share one reply, which the first of them to stay pays for.
            let unpaid = reply.clone().unwrap_or_default();
            match room.checked_sub(weigh(at..at + 1) + weigh(unpaid.clone())) {
                Some(left) => (room, reply) = (left, Some(0..0)),
                None => break,
            }
            kept.extend([at].into_iter().chain(unpaid.filter(|&n| messages[n].role != Role::System)));
        }
        if at == 0 || messages[at - 1].role != Role::User {
            (turn_end, reply) = (Some(at), None);
        }
    }
    kept
}

/// The start of the last `keep_turns` turns, or of the rounds with the last `keep_tool_results` results.
fn wanted_cut(messages: &[Message], policy: &ContextPolicy) -> usize {
    let (mut turns, mut results) = (0, 0);
    for (at, message) in messages.iter().enumerate().rev() {
        results += message.parts.iter().filter(|part| matches!(part, Part::Result { .. })).count();
        let opens_turn = message.role == Role::User && (at == 0 || messages[at - 1].role != Role::User);
        turns += usize::from(opens_turn);
        let enough_results = message.role == Role::Assistant && results >= policy.keep_tool_results.max(1);
        if !message.joined && (enough_results || (opens_turn && turns >= policy.keep_turns)) {
            return at;
        }
    }
    0
}

fn arrange(history: &History, floor: usize, mut cut: usize, attached: &[usize]) -> Option<Layout> {
    let messages = &history.messages;
    let opener = if messages[cut].role == Role::User {
        let start = cut;
        cut += messages[cut..].iter().take_while(|message| message.role == Role::User).count();
        Some(start..cut)
    } else {
        opener_before(messages, floor, cut)
    };
    let mut kept: Vec<usize> =
        (0..floor).chain(attached.iter().copied()).chain(opener.clone().unwrap_or_default()).collect();
    let mut instructions = Vec::new();
    let mut first_pinned = cut;
    let held = held_messages(history, |at| at < floor || at >= cut || attached.contains(&at));
    for at in (floor..cut).rev().filter(|at| messages[*at].pinned || held.contains(at)) {
        if messages[at].role == Role::System {
            instructions.push(at);
        } else if at < first_pinned {
            first_pinned = (floor..=at).rev().find(|&start| !messages[start].joined).unwrap_or(floor);
            kept.extend(
                (first_pinned..end_of_exchange(messages, at + 1)).filter(|&n| messages[n].role != Role::System),
            );
        }
    }
    let first_opener =
        (first_pinned < cut).then(|| opener_before(messages, floor, first_pinned + 1)).flatten().or(opener);
    // Clients repeat reminders; the last copy of each says it all.
    let mut seen = HashSet::default();
    instructions.retain(|&at| seen.insert(messages[at].digest));
    instructions.reverse();

    kept.extend(first_opener.clone().unwrap_or_default());
    if !history.system_follows_user {
        kept.append(&mut instructions);
    }
    kept.sort_unstable();
    kept.dedup();
    if !instructions.is_empty() {
        // Claude takes a system message only between a user's message and its own.
        let after_results = messages[..floor].last().filter(|last| last.role == Role::Tool).map(|_| floor);
        let end = first_opener.map(|opener| opener.end).or(after_results)?;
        let after = kept.partition_point(|&at| at < end);
        kept.splice(after..after, instructions);
    }
    let host = kept.iter().copied().chain(cut..messages.len()).find(|&at| at >= floor && messages[at].takes_text)?;
    Some(Layout { kept, cut, host, is_squeezed: false, loses_media: false })
}

/// The user's messages that opened the turn in which `at` lies.
fn opener_before(messages: &[Message], floor: usize, at: usize) -> Option<Range<usize>> {
    let end = (floor..at).rev().find(|&n| messages[n].role == Role::User)? + 1;
    let run =
        messages[floor..end].iter().rev().take(MAX_OPENER_MESSAGES).take_while(|message| message.role == Role::User);
    Some(end - run.count()..end)
}

fn end_of_exchange(messages: &[Message], from: usize) -> usize {
    if from == 0 {
        return 0;
    }
    (from..messages.len()).find(|&at| !messages[at].joined).unwrap_or(messages.len())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::domain::Format;

    /// The deepest fold of a history whose compaction ends in a tool's result and a system message.
    fn shown_after_compaction(then: &[Value]) -> Vec<usize> {
        let compaction = json!({"type": "compaction", "content": "so far"});
        let opening = [say("user"), call(&[compaction]), result(), say("system")];
        let body = json!({"messages": opening.iter().chain(then).collect::<Vec<_>>()});
        let history = crate::wire::parse(Format::Messages, body.to_string().into()).unwrap().history;
        choose(&history, &ContextPolicy::default(), 0, 0, 0, |message| message.tokens)
            .unwrap()
            .shown(&history)
            .collect()
    }

    fn say(role: &str) -> Value {
        json!({"role": role, "content": "words"})
    }

    fn call(before: &[Value]) -> Value {
        let call = json!({"type": "tool_use", "id": "a", "name": "look", "input": {}});
        json!({"role": "assistant", "content": before.iter().chain([&call]).collect::<Vec<_>>()})
    }

    fn result() -> Value {
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "seen"}]})
    }

    #[test]
    fn a_system_message_after_a_compaction_never_comes_before_the_user() {
        assert_eq!(shown_after_compaction(&[say("assistant"), say("user")]), [0, 1, 2, 5, 3]);
        assert_eq!(shown_after_compaction(&[call(&[]), result(), call(&[]), result()]), [0, 1, 2, 3, 6, 7]);
    }
}
