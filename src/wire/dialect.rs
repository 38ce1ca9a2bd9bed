//! What a wire format has to supply. Nothing here has a default, so a new format answers every question itself.

use http::StatusCode;
use serde_json::Value;

use super::answer::AnswerBuilder;
use super::background::BackgroundPrompt;
use super::caller::BodyIds;
use super::content::{HeadBuilder, HistoryRules, MessageBuilder, Patch, Side, TextSlot};
use super::endpoint::Endpoint;
use super::follow_up::{BodyExtension, FollowUp};
use super::json::JsonRef;
use crate::domain::{Caching, Role};

/// All that sets one wire format apart from the others.
pub(super) trait Dialect {
    fn endpoint(&self) -> &'static Endpoint;

    /// What a POST asks for, going by the last three segments of its path. None if the route is not this format's.
    fn route(&self, segments: [&str; 3]) -> Option<RouteKind>;

    /// One of Tersa's own errors, in the shape that this format's SDKs show.
    fn error_body(&self, status: StatusCode, message: &str) -> Value;

    /// A call of Tersa's own. It sets no sampling parameter, stop word, prefill or tool choice: for each, some model
    /// refuses it.
    fn background_body(&self, prompt: &BackgroundPrompt) -> Value;

    /// Whether a request can be sent again with a question after it: it forces no tool, has no schema of its own, and
    /// offers no tool that the provider runs, whose effects could be repeated.
    fn takes_follow_up(&self, body: JsonRef) -> bool;

    /// What turns such a request into one that asks `follow_up`, and still reads the provider's cache.
    fn extend_body(&self, body: JsonRef, follow_up: &FollowUp) -> BodyExtension;

    /// How much a recorded request, which has no path, looks like this format. None if it cannot be.
    fn resemblance(&self, body: JsonRef) -> Option<Resemblance>;

    fn history_rules(&self) -> &'static HistoryRules;

    fn read_settings<'a>(&self, body: JsonRef<'a>) -> RequestSettings<'a>;

    /// Reads the tools and the system prompt that stand beside the history.
    fn read_head(&self, body: JsonRef, head: &mut HeadBuilder);

    /// Reads one entry of the history. None if its role is unknown.
    fn read_entry<'a>(&self, entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role>;

    /// Where text can be added to an entry. Only a user's message is given text at its start.
    fn text_slot<'a>(&self, entry: JsonRef<'a>, role: Role, side: Side) -> Option<TextSlot<'a>>;

    /// Where text can be added to the `nth` of an entry's tool results, in a format whose entries can hold several.
    fn result_slot<'a>(&self, entry: JsonRef<'a>, nth: usize) -> Option<TextSlot<'a>>;

    /// The patches that take signed thinking out of an entry. None if nothing of the entry would be left.
    fn strip_thinking(&self, entry: JsonRef) -> Option<Vec<Patch>>;

    /// Reads an answer that came as one document.
    fn read_answer(&self, answer: &mut AnswerBuilder, body: JsonRef);

    /// Reads one event of a streamed answer. `event` is null if it was too long to hold.
    fn read_event(&self, answer: &mut AnswerBuilder, name: &str, event: JsonRef);
}

pub(super) enum RouteKind {
    Call,
    Count,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Resemblance {
    Possible,
    Likely,
    Certain,
}

/// What a request says besides its prompt.
pub(super) struct RequestSettings<'a> {
    pub(super) model: JsonRef<'a>,
    pub(super) ids: BodyIds,
    pub(super) stream: bool,
    pub(super) reply_tokens: Option<u32>,
    /// The window that the request sets for itself.
    pub(super) window: Option<u32>,
    /// What the provider caches of a history that has no markers.
    pub(super) unmarked_caching: Caching,
    pub(super) provider_holds_history: bool,
    pub(super) asks_for_compaction: bool,
}

impl<'a> RequestSettings<'a> {
    /// Reads both OpenAI's and Anthropic's names for each field, since gateways take either.
    pub(super) fn read_common(body: JsonRef<'a>, unmarked_caching: Caching) -> Self {
        let caps = ["max_completion_tokens", "max_output_tokens", "max_tokens"];
        Self {
            model: body.get("model"),
            ids: BodyIds::of(body),
            stream: body.get("stream").is_true(),
            reply_tokens: caps.into_iter().find_map(|key| body.get(key).count().filter(|&cap| cap > 0)),
            window: None,
            unmarked_caching,
            provider_holds_history: false,
            asks_for_compaction: false,
        }
    }
}
