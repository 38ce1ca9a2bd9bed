//! Accounts for the folded messages that no entry of the journal stands for, so that nothing is lost silently.

use std::ops::Range;

use super::folded::FoldedHistory;
use crate::context::layout::Layout;
use crate::domain::{Entry, Role, Whereabouts};

/// The `journal`, which is in order, with an entry for each gap in it.
pub(super) fn marked(
    folded: &FoldedHistory<'_>,
    layout: &Layout,
    steering: &[Entry],
    journal: Vec<Entry>,
) -> Vec<Entry> {
    let whereabouts = |number: usize| {
        if layout.kept.contains(&number) {
            Whereabouts::Below
        } else if steering.iter().any(|entry| entry.messages().contains(&number)) {
            Whereabouts::Above
        } else {
            Whereabouts::LeftOut
        }
    };
    let (mut entries, mut next) = (Vec::with_capacity(2 * journal.len()), folded.history.floor);
    for entry in journal.into_iter().map(Some).chain([None]) {
        let (first, last) = entry.as_ref().map_or((layout.cut, layout.cut), |entry| entry.messages().into_inner());
        let missing: Vec<_> = unaccounted(folded, next..first).map(|number| (number, whereabouts(number))).collect();
        for run in missing.chunk_by(|one, next| one.1 == next.1) {
            entries.push(Entry::Gap { first: run[0].0, last: run[run.len() - 1].0, whereabouts: run[0].1 });
        }
        entries.extend(entry);
        next = next.max(last + 1);
    }
    entries
}

/// The messages between two entries that have something to read. An entry stands for the whole of its round, with
/// the reasoning and the remarks that led to it.
fn unaccounted(folded: &FoldedHistory<'_>, between: Range<usize>) -> impl Iterator<Item = usize> {
    let messages = &folded.history.messages;
    let opens_round = |&number: &usize| messages.get(number).is_none_or(|message| !message.joined);
    let first = between.clone().find(opens_round).unwrap_or(between.end);
    let next_round = (first..=between.end).rfind(opens_round).unwrap_or(first);
    (first..next_round).filter(|&number| !messages[number].parts.is_empty() && messages[number].role != Role::System)
}
