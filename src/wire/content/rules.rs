//! The facts about a format's history that shared code goes by.

use super::media::ImageCost;
use crate::wire::json::JsonRef;

pub(crate) struct HistoryRules {
    /// The member of the body that holds the history.
    pub(crate) key: &'static str,
    /// The members of the body that may hold a system prompt. Gateways take both OpenAI's name and Anthropic's.
    pub(crate) prompt_keys: &'static [&'static str],
    /// The history may be a plain string, which is one user's message.
    pub(crate) may_be_string: bool,
    /// A new text block, up to the string that it holds.
    pub(crate) text_block_start: &'static str,
    /// The assistant's entries in a row are one reply, which no cut may split.
    pub(crate) joins_assistant_entries: bool,
    /// Thinking blocks are signed over all that precedes them, so an edit may have to strip them.
    pub(crate) signs_thinking_blocks: bool,
    /// A system message is only valid between a user's message and the assistant's.
    pub(crate) system_follows_user: bool,
    /// The model reads nothing that comes before the provider's last compaction.
    pub(crate) ignores_compacted: bool,
    /// What an image costs at the level of detail that the request names.
    pub(crate) image_cost: fn(&str) -> ImageCost,
}

impl HistoryRules {
    /// The entries of a body's history, with its leading system messages.
    pub(crate) fn entries<'a>(&self, body: JsonRef<'a>) -> impl Iterator<Item = JsonRef<'a>> + use<'a> {
        let history = body.get(self.key);
        history.items().chain((self.may_be_string && history.is_string()).then_some(history))
    }
}
