//! Measures what comes ahead of the history: the model, the tools and the system prompt.

use super::blocks::is_text;
use super::digest::{Digest, DigestTag, is_marker};
use super::media::TokenCounter;
use super::rules::HistoryRules;
use crate::wire::json::{JsonKind, JsonRef};

/// Claude Code opens its system prompt with this. It changes on each call, and the provider's cache ignores it.
const BILLING_HEADER: &str = "x-anthropic-billing-header";

/// Whether an entry of the history is a system message.
pub(crate) fn is_instruction(entry: JsonRef) -> bool {
    matches!(entry.get("role").escaped(), "system" | "developer")
}

pub(crate) struct HeadBuilder {
    prompt_keys: &'static [&'static str],
    size: TokenCounter,
    digest: Digest,
}

impl HeadBuilder {
    pub(crate) fn new(rules: &HistoryRules, model: &str) -> Self {
        let mut digest = Digest::default();
        digest.add(DigestTag::Name, model);
        Self { prompt_keys: rules.prompt_keys, size: TokenCounter::new(rules.image_cost), digest }
    }

    /// Adds both OpenAI's and Anthropic's fields for tools and the system prompt, since gateways take either.
    pub(crate) fn add_common_fields(&mut self, body: JsonRef) {
        self.add_tools(body.get("tools"));
        self.add_tools(body.get("functions"));
        self.prompt_keys.iter().for_each(|key| self.add_prompt(body.get(key)));
    }

    /// Adds one of the system messages that open the history.
    pub(crate) fn add_instruction(&mut self, message: JsonRef) {
        self.add_prompt(message.get("content"));
        self.add_tools(message.get("tools"));
    }

    /// The token estimate and the digest.
    pub(crate) fn finish(mut self) -> (u32, u64) {
        (self.size.take(), self.digest.0 as u64)
    }

    pub(crate) fn add_tools(&mut self, tools: JsonRef) {
        for tool in tools.items() {
            // The model is not shown a deferred tool until a search loads it.
            if !tool.get("defer_loading").is_true() {
                self.size.text_bytes += tool.span().len();
            }
            // Raw, since the provider's cache depends on the order of a schema's keys too.
            for (key, value) in tool.members().filter(|&(key, _)| !is_marker(key)) {
                self.digest.add(DigestTag::Name, key.escaped());
                self.digest.add(DigestTag::Scalar, value.raw());
            }
        }
    }

    fn add_prompt(&mut self, prompt: JsonRef) {
        if prompt.kind() != JsonKind::Array {
            return self.add_text(prompt);
        }
        for (position, block) in prompt.items().enumerate() {
            if !is_text(block.type_name()) {
                self.size.add_all(block);
                self.digest.add_value(block);
            } else if position > 0 || !block.get("text").escaped().starts_with(BILLING_HEADER) {
                self.add_text(block.get("text"));
            }
        }
    }

    pub(crate) fn add_text(&mut self, string: JsonRef) {
        if string.text_len() > 0 {
            self.size.text_bytes += string.text_len();
            self.digest.add(DigestTag::Text, string.escaped());
        }
    }
}
