//! Results of async tools, which come rounds after their calls. A fold keeps both or neither.

use foldhash::{HashMap, HashSet};

use crate::domain::{Checkpoint, History, Role};

/// The messages that hold an async call or a late result, and must stay because their partner does. `stays` says
/// whether a message stays anyway; so does any exchange with a pinned message.
pub(super) fn held_messages(history: &History, stays: impl Fn(usize) -> bool) -> HashSet<usize> {
    let messages = &history.messages;
    let mut held = HashSet::default();
    let mut start = 0;
    let start_of = |(at, is_joined): (usize, bool)| {
        start = if is_joined { start } else { at };
        start
    };
    let exchange: Vec<usize> = messages.iter().map(|message| message.joined).enumerate().map(start_of).collect();
    let mut pairs = HashMap::<usize, Vec<[usize; 2]>>::default();
    let mut kept = Vec::new();
    for (call, result) in history.answered_calls(0).filter(|&(call, result)| call < exchange[result]) {
        for at in [call, result] {
            pairs.entry(exchange[at]).or_default().push([call, result]);
            kept.extend(stays(at).then_some(exchange[at]));
        }
    }
    if pairs.is_empty() {
        return held;
    }
    let pinned = (0..messages.len()).filter(|&at| messages[at].pinned && messages[at].role != Role::System);
    kept.extend(pinned.map(|at| exchange[at]));
    // An exchange stays whole, and can hold one end of another pair.
    while let Some(start) = kept.pop() {
        for at in pairs.remove(&start).into_iter().flatten().flatten() {
            held.insert(at);
            kept.push(exchange[at]);
        }
    }
    held
}

/// Whether a result has come since `previous` for a call that its fold left out.
pub(super) fn reaches_behind(history: &History, previous: &Checkpoint) -> bool {
    previous
        .edit
        .fold
        .as_ref()
        .is_some_and(|fold| history.answered_calls(previous.length).any(|(call, _)| fold.replaces(call)))
}
