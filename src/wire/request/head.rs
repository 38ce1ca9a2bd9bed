//! Measures what comes ahead of the history: the model, the tools and the system prompt.

use super::blocks::is_text;
use super::digest::{Digest, Tag, is_marker};
use super::media::Size;
use crate::domain::Format;
use crate::wire::json::{Kind, Value};

/// Claude Code opens its system prompt with this. It changes on each call, and the provider's cache ignores it.
const BILLING_HEADER: &str = "x-anthropic-billing-header";

pub(super) fn is_instruction(entry: Value) -> bool {
    matches!(entry.get("role").escaped(), "system" | "developer")
}

/// The token estimate and the digest.
pub(super) fn measure<'a>(format: Format, root: Value<'a>, leading: impl Iterator<Item = Value<'a>>) -> (u32, u64) {
    let mut head = Head { format, size: Size::default(), digest: Digest::default() };
    head.digest.add(Tag::Name, root.get("model").escaped());
    head.tools(root.get("tools"));
    head.tools(root.get("functions"));
    head.prompt(root.get("system"));
    head.prompt(root.get("instructions"));
    for message in leading {
        head.prompt(message.get("content"));
        head.tools(message.get("tools"));
    }
    (head.size.tokens(), head.digest.0 as u64)
}

struct Head {
    format: Format,
    size: Size,
    digest: Digest,
}

impl Head {
    fn tools(&mut self, tools: Value) {
        for tool in tools.items() {
            // The model is not shown a deferred tool until a search loads it.
            if !tool.get("defer_loading").is_true() {
                self.size.text += tool.span().len();
            }
            // Raw, since the provider's cache depends on the order of a schema's keys too.
            for (key, value) in tool.members().filter(|&(key, _)| !is_marker(key)) {
                self.digest.add(Tag::Name, key.escaped());
                self.digest.add(Tag::Scalar, value.raw());
            }
        }
    }

    fn prompt(&mut self, prompt: Value) {
        if prompt.kind() != Kind::Array {
            return self.text(prompt);
        }
        for (position, block) in prompt.items().enumerate() {
            if !is_text(block.type_name()) {
                self.size.add_all(self.format, block);
                self.digest.add_value(block);
            } else if position > 0 || !block.get("text").escaped().starts_with(BILLING_HEADER) {
                self.text(block.get("text"));
            }
        }
    }

    fn text(&mut self, string: Value) {
        if string.text_len() > 0 {
            self.size.text += string.text_len();
            self.digest.add(Tag::Text, string.escaped());
        }
    }
}
