//! A history, split by a fold.

use crate::context::calls::ToolUse;
use crate::context::index::HistoryIndex;
use crate::context::layout::Layout;
use crate::domain::History;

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

    /// The calls that the fold removes, oldest first.
    pub(super) fn folded_calls(&self) -> impl DoubleEndedIterator<Item = &ToolUse<'a>> {
        self.calls.iter().filter(|call| self.contains(call.call.message))
    }
}
