//! Adds a cache marker to a history in the Messages format.

use bytes::Bytes;

use super::Request;
use super::writer::BodyWriter;
use crate::domain::MarkerPlace;
use crate::wire::content::Patch;
use crate::wire::formats::dialect;
use crate::wire::json::{JsonRef, Tape};

const KEY: &str = "cache_control";
const MARKER: &str = r#"{"type":"ephemeral"}"#;
/// The provider refuses a request with more.
const MAX_MARKERS: usize = 4;
const MARKABLE_BLOCKS: [&str; 6] = ["text", "image", "document", "search_result", "tool_use", "tool_result"];

impl Request {
    /// Whether the client marks its tools or its system prompt for the cache.
    pub(crate) fn marks_head(&self) -> bool {
        head_markers(self.root()) > 0
    }

    /// `body`, which is this request as it goes out, with a marker at `place` if one can stand there.
    pub(super) fn with_marker(&self, body: Bytes, place: Option<MarkerPlace>) -> Bytes {
        place.and_then(|place| self.marked(str::from_utf8(&body).ok()?, place)).unwrap_or(body)
    }

    fn marked(&self, source: &str, place: MarkerPlace) -> Option<Bytes> {
        let (rules, mut tape) = (dialect(self.history.format).history_rules(), Tape::default());
        let root =
            tape.scan(source).ok().filter(|&root| rules.signs_thinking_blocks && head_markers(root) < MAX_MARKERS)?;
        let role = match place {
            MarkerPlace::NewestMessage => "user",
            MarkerPlace::LastReply => "assistant",
        };
        let message = rules.entries(root).filter(|entry| entry.get("role").is(role)).last()?;
        let mut writer = BodyWriter::new(source, 0..0);
        writer.patch(0..source.len(), patches(message.get("content"))?);
        Some(writer.finish())
    }
}

fn head_markers(root: JsonRef) -> usize {
    root.get("tools").items().chain(root.get("system").items()).filter(|holder| !holder.get(KEY).is_null()).count()
}

/// What marks the last block that takes a marker. A string becomes the one text block that it stands for.
fn patches(content: JsonRef) -> Option<Vec<Patch>> {
    if content.text_len() > 0 {
        let (opening, closing) = (r#"[{"type":"text","text":"#.to_owned(), format!(r#","{KEY}":{MARKER}}}]"#));
        return Some(vec![Patch::insert(content.span().start, opening), Patch::insert(content.span().end, closing)]);
    }
    let is_empty = |block: &JsonRef| block.type_name() == "text" && block.get("text").text_len() == 0;
    let block =
        content.items().filter(|block| MARKABLE_BLOCKS.contains(&block.type_name()) && !is_empty(block)).last()?;
    // Some SDKs write a null for each field that is not set.
    Some(vec![match block.members().filter(|(key, _)| key.is(KEY)).last() {
        Some((_, null)) => Patch { range: null.span(), text: MARKER.to_owned() },
        None => Patch::insert(block.span().end - 1, format!(r#","{KEY}":{MARKER}"#)),
    }])
}
