//! An answer while it is being read, with a bound on all that is kept of it.

use crate::domain::{Answer, Ending, ToolCall, Usage};
use crate::wire::json::Value;
use crate::wire::refusal;

const MAX_TEXT: usize = 16 * 1024;
const MAX_ARGUMENTS: usize = 2 * 1024;
const MAX_CALLS: usize = 128;
const LONGEST_NAME: usize = 2 * 1024;

#[derive(Default)]
pub(super) struct Reply {
    text: Start<MAX_TEXT>,
    output_bytes: usize,
    calls: Vec<Call>,
    pub(super) usage: Usage,
    /// Tokens that the provider bills, and reports apart from `usage`.
    pub(super) usage_apart: Usage,
    pub(super) several_passes: bool,
    /// Why the model stopped, if not because it was done.
    pub(super) stopped: Option<Ending>,
    ending: Option<Ending>,
    /// The lengths of `text` and of the output when the last item was whole.
    settled: (usize, usize),
}

struct Call {
    /// The number by which a stream sends more of it.
    slot: Option<u32>,
    id: Start<LONGEST_NAME>,
    name: Start<LONGEST_NAME>,
    arguments: Start<MAX_ARGUMENTS>,
}

/// The first `MOST` bytes of a text that comes in pieces.
#[derive(Default)]
struct Start<const MOST: usize> {
    text: String,
    full: bool,
}

impl<const MOST: usize> Start<MOST> {
    /// A string's text, or any other value as JSON.
    fn of(value: Value) -> Self {
        let mut start = Self::default();
        start.push(value);
        start
    }

    fn push(&mut self, value: Value) {
        if !self.full && !value.is_null() {
            let more = if value.is_string() { value.decode() } else { value.raw().into() };
            let fits = more.floor_char_boundary(MOST - self.text.len());
            self.text.push_str(&more[..fits]);
            self.full = fits < more.len();
        }
    }
}

impl Reply {
    pub(super) fn say(&mut self, string: Value) {
        if string.text_len() > 0 {
            self.count(string);
            self.text.push(string);
        }
    }

    /// Output that is not kept, such as thinking.
    pub(super) fn count(&mut self, value: Value) {
        if !value.is_null() {
            self.output_bytes += if value.is_string() { value.text_len() } else { value.span().len() };
        }
    }

    pub(super) fn decline(&mut self, words: Value) {
        if words.text_len() > 0 {
            self.count(words);
            self.stopped = Some(Ending::Declined);
        }
    }

    pub(super) fn open_call(&mut self, slot: Option<u32>, id: Value, name: Value, arguments: Value) {
        self.count(name);
        self.count(arguments);
        if self.calls.len() < MAX_CALLS {
            self.calls.push(Call { slot, id: Start::of(id), name: Start::of(name), arguments: Start::of(arguments) });
        }
    }

    /// The id of the call that a stream is sending in this slot.
    pub(super) fn call_id(&self, slot: Option<u32>) -> Option<&str> {
        self.calls.iter().rfind(|call| call.slot == slot).map(|call| call.id.text.as_str())
    }

    pub(super) fn extend_call(&mut self, slot: Option<u32>, arguments: Value) {
        self.count(arguments);
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.slot == slot) {
            call.arguments.push(arguments);
        }
    }

    /// Lets `read` put a whole item in place of the deltas that came since the last one.
    pub(super) fn replace_deltas(&mut self, read: impl FnOnce(&mut Self)) {
        if self.settled.0 < self.text.text.len() {
            self.text.text.truncate(self.settled.0);
            self.text.full = false;
        }
        self.output_bytes = self.settled.1;
        read(self);
        self.settled = (self.text.text.len(), self.output_bytes);
    }

    /// Drops the output so far, for when all of it is about to be read again.
    pub(super) fn clear_output(&mut self) {
        (self.text, self.output_bytes, self.calls, self.settled) = Default::default();
    }

    pub(super) fn fail(&mut self, holder: Value) {
        self.ending = Some(Ending::Failed(refusal(holder.get("error").or(holder).raw().as_bytes())));
    }

    pub(super) fn end(&mut self) {
        self.ending.get_or_insert(self.stopped.unwrap_or(Ending::Complete));
    }

    pub(super) fn ended(&self) -> bool {
        self.ending.is_some()
    }

    pub(super) fn finish(self) -> Answer {
        let usage = sum(self.usage, self.usage_apart);
        let call = |call: Call| ToolCall { id: call.id.text, name: call.name.text, arguments: call.arguments.text };
        Answer {
            // Some servers send zeros where they did not count.
            usage: (usage != Usage::default()).then_some(usage),
            several_passes: self.several_passes,
            text: self.text.text,
            output_bytes: self.output_bytes,
            calls: self.calls.into_iter().map(call).collect(),
            ending: self.ending.unwrap_or(Ending::Partial),
        }
    }

    /// Takes usage in either of OpenAI's shapes, where the input includes what the cache served.
    pub(super) fn openai_usage(&mut self, usage: Value) {
        let count = |value: Value| value.count().unwrap_or(0);
        let input = count(usage.get("prompt_tokens").or(usage.get("input_tokens")));
        let output = count(usage.get("completion_tokens").or(usage.get("output_tokens")));
        if input > 0 || output > 0 {
            let details = usage.get("prompt_tokens_details").or(usage.get("input_tokens_details"));
            let cached = count(details.get("cached_tokens")).max(count(usage.get("prompt_cache_hit_tokens")));
            let cache_read = cached.min(input);
            let written = details.get("cache_write_tokens").or(usage.get("cache_creation_input_tokens"));
            self.usage = Usage { input, cache_read, cache_write: count(written).min(input - cache_read), output };
        }
    }
}

pub(super) fn sum(a: Usage, b: Usage) -> Usage {
    Usage {
        input: a.input.saturating_add(b.input),
        cache_read: a.cache_read.saturating_add(b.cache_read),
        cache_write: a.cache_write.saturating_add(b.cache_write),
        output: a.output.saturating_add(b.output),
    }
}
