//! Reads content blocks. Gateways carry one format's blocks in another, so all formats share this.

use super::builder::MessageBuilder;
use super::digest::DigestTag;
use super::links::LinkHint;
use super::media;
use crate::domain::{Part, Role};
use crate::wire::json::{JsonKind, JsonRef};

pub(super) fn is_text(type_name: &str) -> bool {
    matches!(type_name, "text" | "input_text" | "output_text")
}

pub(crate) fn is_thinking(type_name: &str) -> bool {
    matches!(type_name, "thinking" | "redacted_thinking")
}

/// Whether a call was made by the model's code, which then gets the result in place of the model.
pub(crate) fn is_programmatic(call: JsonRef) -> bool {
    !matches!(call.get("caller").type_name(), "" | "direct")
}

impl<'a> MessageBuilder<'a> {
    /// Reads a user's, an assistant's or a system message. None if the role is another.
    pub(crate) fn read_role_and_content(&mut self, entry: JsonRef<'a>) -> Option<Role> {
        let role = match entry.get("role").escaped() {
            "user" => Role::User,
            "assistant" => Role::Assistant,
            "system" | "developer" => Role::System,
            _ => return None,
        };
        self.note_marker(entry);
        self.add_content(entry.get("content"));
        if role == Role::System {
            // One that also adds or removes a tool holds state for good.
            let expires = entry.get("clear_at").is("next_user_message") && !self.pinned;
            self.hints.extend(expires.then_some(LinkHint::Expires));
            self.pinned = true;
        }
        let holds_results = self.hints.iter().any(|hint| matches!(hint, LinkHint::ClientResult));
        Some(if role == Role::User && holds_results { Role::Tool } else { role })
    }

    /// Adds a string, or a list of blocks.
    fn add_content(&mut self, content: JsonRef<'a>) {
        match content.kind() {
            JsonKind::Null => {}
            JsonKind::Array => content.items().for_each(|block| self.add_block(block)),
            _ => self.add_block(content),
        }
    }

    /// Adds a tool's result, and a part for each image or file in it.
    pub(crate) fn add_result(&mut self, id: JsonRef<'a>, content: JsonRef<'a>, holder: JsonRef) {
        let mut media_count = 0;
        for block in content.items().chain((content.kind() != JsonKind::Array).then_some(content)) {
            self.note_marker(block);
            let type_name = block.type_name();
            if block.is_string() || is_text(type_name) {
                self.result_lines.extend(Some(block.get("text").or(block)).filter(|string| string.text_len() > 0));
            } else if !block.is_null() {
                self.pinned |= type_name == "tool_reference";
                media_count += usize::from(media::is_media(type_name));
                self.add_result_lines(block);
            }
        }
        self.finish_result(id, holder);
        self.parts.extend(std::iter::repeat_n(Part::Media, media_count));
    }

    /// Takes the readable strings of a value of unknown shape as lines of the result.
    pub(crate) fn add_result_lines(&mut self, value: JsonRef<'a>) {
        self.digest.add_value(value);
        self.size.add_media(value, &mut |string| self.result_lines.push(string));
    }

    fn add_block(&mut self, block: JsonRef<'a>) {
        if block.is_string() {
            return self.add_text(block);
        }
        self.note_marker(block);
        match block.type_name() {
            name if is_text(name) => self.add_text(block.get("text")),
            "refusal" => self.add_text(block.get("refusal")),
            name if is_thinking(name) && self.rules.signs_thinking_blocks => self.add_thinking(block.get("thinking")),
            name if is_thinking(name) => self.size.add_all(block.get("thinking")),
            "tool_use" => {
                self.add_call(block.get("id"), block.get("name"), block.get("input"));
                self.hints.extend(is_programmatic(block).then_some(LinkHint::Programmatic));
            }
            "tool_result" => {
                self.hints.push(LinkHint::ClientResult);
                let id = block.get("tool_use_id");
                self.add_result(id, block.get("content"), block);
                self.hints.extend(block.get("status").is("running").then_some(LinkHint::StaysOpen(id.escaped())));
            }
            name if name.ends_with("_tool_use") => {
                self.add_call(block.get("id"), block.get("name"), block.get("input"));
                self.hints.push(LinkHint::ServerCall(block.get("id").escaped()));
            }
            name if name.ends_with("_tool_result") => {
                self.pinned |= block.get("content").get("tool_references").items().next().is_some();
                self.add_result(block.get("tool_use_id"), block.get("content"), block);
            }
            name if media::is_media(name) => {
                self.parts.push(Part::Media);
                self.add_opaque(block);
            }
            "compaction" => {
                // One with no content is a compaction that failed, and the provider reads past it.
                let summary = block.get("content").or(block.get("encrypted_content"));
                self.hints.extend((!summary.is_null()).then_some(LinkHint::Compaction));
                self.size.text_bytes += block.get("content").text_len();
                self.digest.add(DigestTag::Object, summary.raw());
            }
            name => {
                self.pinned |= matches!(name, "tool_reference" | "tool_addition" | "tool_removal" | "fallback");
                self.add_opaque(block);
            }
        }
    }
}
