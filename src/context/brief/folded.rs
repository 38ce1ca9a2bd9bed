//! A history, split by a fold.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::context::calls::ToolUse;
use crate::context::index::HistoryIndex;
use crate::context::layout::Layout;
use crate::domain::History;
use crate::text::identifiers;

pub(super) struct FoldedHistory<'a> {
    pub(super) history: &'a History,
    pub(super) index: &'a HistoryIndex,
    /// The messages that the brief stands for, oldest first.
    pub(super) messages: Vec<usize>,
    /// The messages that are still sent.
    pub(super) shown: Vec<usize>,
    /// Every tool call of the history, folded or not.
    pub(super) calls: Vec<ToolUse<'a>>,
}

impl<'a> FoldedHistory<'a> {
    pub(super) fn new(history: &'a History, index: &'a HistoryIndex, layout: &Layout) -> Self {
        let (messages, shown) = (layout.folded(history), layout.shown(history).collect());
        Self { history, index, messages, shown, calls: ToolUse::all(history) }
    }

    pub(super) fn contains(&self, message: usize) -> bool {
        self.messages.binary_search(&message).is_ok()
    }

    /// The calls that the fold removes, oldest first, each with its position in `calls`.
    pub(super) fn folded_calls(&self) -> impl DoubleEndedIterator<Item = (usize, &ToolUse<'a>)> {
        self.calls.iter().enumerate().filter(|(_, call)| self.contains(call.call.message))
    }
}

/// The ids, paths and code names that the prompt shows so far.
pub(super) struct ShownIds(HashSet<u64>);

impl ShownIds {
    /// Those of the messages that are still sent. A conversation with no tools has no use for them.
    pub(super) fn of_tail(folded: &FoldedHistory<'_>) -> Self {
        let mut shown = Self(HashSet::default());
        let messages = folded.shown.iter().filter(|_| !folded.calls.is_empty());
        messages.flat_map(|&number| &folded.history.messages[number].parts).for_each(|part| shown.add(&part.text()));
        shown
    }

    pub(super) fn add(&mut self, text: &str) {
        self.0.extend(identifiers(text).map(|id| xxh3_64(text[id].as_bytes())));
    }

    /// Whether `text` has one that is not shown. A bare number says nothing by itself.
    pub(super) fn lacks_any(&self, text: &str) -> bool {
        identifiers(text).any(|id| text[id.clone()].contains(char::is_alphabetic) && self.lacks(&text[id]))
    }

    pub(super) fn lacks(&self, id: &str) -> bool {
        !self.0.contains(&xxh3_64(id.as_bytes()))
    }
}
