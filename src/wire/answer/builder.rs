//! An answer while it is being read, with a bound on all that is kept of it.

use crate::domain::{Answer, Ending, PriceSignals, ToolCall, Usage};
use crate::wire::json::JsonRef;
use crate::wire::refusal::refusal;

const MAX_TEXT_BYTES: usize = 16 * 1024;
const MAX_ARGUMENT_BYTES: usize = 2 * 1024;
const MAX_CALLS: usize = 128;
const MAX_NAME_BYTES: usize = 2 * 1024;

#[derive(Default)]
pub(crate) struct AnswerBuilder {
    text: CappedText<MAX_TEXT_BYTES>,
    output_bytes: usize,
    calls: Vec<OpenCall>,
    pub(crate) usage: Usage,
    /// Tokens that the provider bills, and reports apart from `usage`.
    pub(crate) usage_apart: Usage,
    pub(crate) several_passes: bool,
    pub(crate) signals: PriceSignals,
    /// Why the model stopped, if not because it was done.
    pub(crate) stopped: Option<Ending>,
    /// The answer is whole if nothing more comes, in a format whose streams have no closing event.
    pub(crate) may_end: bool,
    ending: Option<Ending>,
    /// The lengths of `text` and of the output when the last item was whole.
    at_last_item: (usize, usize),
}

struct OpenCall {
    /// The index under which a stream sends more of the call.
    slot: Option<u32>,
    id: CappedText<MAX_NAME_BYTES>,
    name: CappedText<MAX_NAME_BYTES>,
    arguments: CappedText<MAX_ARGUMENT_BYTES>,
}

/// The first `MAX_BYTES` bytes of a text that comes in pieces.
#[derive(Default)]
struct CappedText<const MAX_BYTES: usize> {
    text: String,
    full: bool,
}

impl<const MAX_BYTES: usize> CappedText<MAX_BYTES> {
    /// A string's text, or any other value as JSON.
    fn of(value: JsonRef) -> Self {
        let mut start = Self::default();
        start.push(value);
        start
    }

    fn push(&mut self, value: JsonRef) {
        if !self.full && !value.is_null() {
            let more = if value.is_string() { value.decode() } else { value.raw().into() };
            let fits = more.floor_char_boundary(MAX_BYTES - self.text.len());
            self.text.push_str(&more[..fits]);
            self.full = fits < more.len();
        }
    }
}

impl AnswerBuilder {
    pub(crate) fn add_text(&mut self, string: JsonRef) {
        if string.text_len() > 0 {
            self.count_output(string);
            self.text.push(string);
        }
    }

    /// Counts output that is not kept, such as thinking.
    pub(crate) fn count_output(&mut self, value: JsonRef) {
        if !value.is_null() {
            self.output_bytes += if value.is_string() { value.text_len() } else { value.span().len() };
        }
    }

    pub(crate) fn add_refusal(&mut self, words: JsonRef) {
        if words.text_len() > 0 {
            self.count_output(words);
            self.stopped = Some(Ending::Declined);
        }
    }

    pub(crate) fn open_call(&mut self, slot: Option<u32>, id: JsonRef, name: JsonRef, arguments: JsonRef) {
        self.count_output(name);
        self.count_output(arguments);
        if self.calls.len() < MAX_CALLS {
            self.calls.push(OpenCall {
                slot,
                id: CappedText::of(id),
                name: CappedText::of(name),
                arguments: CappedText::of(arguments),
            });
        }
    }

    /// The id of the call that a stream is sending in this slot.
    pub(crate) fn call_id(&self, slot: Option<u32>) -> Option<&str> {
        self.calls.iter().rfind(|call| call.slot == slot).map(|call| call.id.text.as_str())
    }

    pub(crate) fn extend_call(&mut self, slot: Option<u32>, arguments: JsonRef) {
        self.count_output(arguments);
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.slot == slot) {
            call.arguments.push(arguments);
        }
    }

    /// Lets `read` put a whole item in place of the deltas that came since the last one.
    pub(crate) fn replace_deltas(&mut self, read: impl FnOnce(&mut Self)) {
        if self.at_last_item.0 < self.text.text.len() {
            self.text.text.truncate(self.at_last_item.0);
            self.text.full = false;
        }
        self.output_bytes = self.at_last_item.1;
        read(self);
        self.at_last_item = (self.text.text.len(), self.output_bytes);
    }

    /// Drops the output so far, for when all of it is about to be read again.
    pub(crate) fn clear_output(&mut self) {
        (self.text, self.output_bytes, self.calls, self.at_last_item) = Default::default();
    }

    /// Ends the answer with an error: `holder`'s `error` member, or else `holder` itself.
    pub(crate) fn fail(&mut self, holder: JsonRef) {
        self.ending = Some(Ending::Failed(refusal(holder.get("error").or(holder).raw().as_bytes())));
    }

    pub(crate) fn end(&mut self) {
        self.ending.get_or_insert(self.stopped.unwrap_or(Ending::Complete));
    }

    pub(crate) fn ended(&self) -> bool {
        self.ending.is_some()
    }

    pub(crate) fn finish(mut self) -> Answer {
        if self.may_end {
            self.end();
        }
        let usage = self.usage.saturating_add(self.usage_apart);
        let call = |call: OpenCall| ToolCall { id: call.id.text, name: call.name.text, arguments: call.arguments.text };
        Answer {
            // Some servers send zeros where they did not count.
            usage: (usage != Usage::default()).then_some(usage),
            several_passes: self.several_passes,
            signals: self.signals,
            text: self.text.text,
            output_bytes: self.output_bytes,
            calls: self.calls.into_iter().map(call).collect(),
            ending: self.ending.unwrap_or(Ending::Partial),
        }
    }
}
