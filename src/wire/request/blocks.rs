//! Reads content blocks. Gateways carry one format's blocks in another, so all formats share this.

use super::digest::Tag;
use super::draft::MessageBuilder;
use super::links::Tie;
use super::media;
use crate::domain::{Format, Part};
use crate::wire::json::{Kind, Value};

pub(super) fn is_text(type_name: &str) -> bool {
    matches!(type_name, "text" | "input_text" | "output_text")
}

pub(super) fn is_thinking(type_name: &str) -> bool {
    matches!(type_name, "thinking" | "redacted_thinking")
}

/// Whether a call was made by the model's code, which then gets the result in place of the model.
pub(super) fn is_programmatic(call: Value) -> bool {
    !matches!(call.get("caller").type_name(), "" | "direct")
}

impl<'a> MessageBuilder<'a> {
    /// A string, or a list of blocks.
    pub(super) fn content(&mut self, content: Value<'a>) {
        match content.kind() {
            Kind::Null => {}
            Kind::Array => content.items().for_each(|block| self.block(block)),
            _ => self.block(content),
        }
    }

    /// The result of a tool that the client ran.
    pub(super) fn result(&mut self, id: Value<'a>, content: Value<'a>, holder: Value) {
        let mut media_count = 0;
        for block in content.items().chain((content.kind() != Kind::Array).then_some(content)) {
            self.note_marker(block);
            let type_name = block.type_name();
            if block.is_string() || is_text(type_name) {
                self.strings.extend(Some(block.get("text").or(block)).filter(|string| string.text_len() > 0));
            } else if !block.is_null() {
                self.pinned |= type_name == "tool_reference";
                media_count += usize::from(media::is_media(type_name));
                self.gather(block);
            }
        }
        self.close_result(id, holder);
        self.parts.extend(std::iter::repeat_n(Part::Media, media_count));
    }

    /// Takes the readable strings of a value of unknown shape as lines of the result.
    pub(super) fn gather(&mut self, value: Value<'a>) {
        self.digest.add_value(value);
        self.size.add_media(self.format, value, &mut |string| self.strings.push(string));
    }

    fn block(&mut self, block: Value<'a>) {
        if block.is_string() {
            return self.text(block);
        }
        self.note_marker(block);
        match block.type_name() {
            name if is_text(name) => self.text(block.get("text")),
            "refusal" => self.text(block.get("refusal")),
            name if is_thinking(name) && self.format == Format::Messages => self.thinking(block.get("thinking")),
            name if is_thinking(name) => self.size.add_all(self.format, block.get("thinking")),
            "tool_use" => {
                self.call(block.get("id"), block.get("name"), block.get("input"));
                self.ties.extend(is_programmatic(block).then_some(Tie::Programmatic));
            }
            "tool_result" => {
                self.ties.push(Tie::ClientResult);
                self.result(block.get("tool_use_id"), block.get("content"), block);
            }
            name if name.ends_with("_tool_use") => {
                self.call(block.get("id"), block.get("name"), block.get("input"));
                self.ties.push(Tie::ServerCall(block.get("id").escaped()));
            }
            name if name.ends_with("_tool_result") => {
                self.pinned |= block.get("content").get("tool_references").items().next().is_some();
                self.result(block.get("tool_use_id"), block.get("content"), block);
            }
            name if media::is_media(name) => {
                self.parts.push(Part::Media);
                self.opaque(block);
            }
            "compaction" => {
                // One with no content is a compaction that failed, and the provider reads past it.
                let summary = block.get("content").or(block.get("encrypted_content"));
                self.ties.extend((!summary.is_null()).then_some(Tie::Compaction));
                self.size.text += block.get("content").text_len();
                self.digest.add(Tag::Object, summary.raw());
            }
            name => {
                self.pinned |= matches!(name, "tool_reference" | "tool_addition" | "tool_removal" | "fallback");
                self.opaque(block);
            }
        }
    }
}
