//! Estimates content that is not plain text. Encoded data never counts by its length as text.

use std::mem::take;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::text::estimate_tokens;
use crate::wire::json::{JsonKind, JsonRef};

const UNKNOWN_IMAGE_TOKENS: u32 = 1800;
/// A page is read as text and as an image.
const PAGE_TOKENS: u32 = 3000;
const PAGE_BYTES: usize = 50_000;
/// A scan is large for its pages, so size alone says little beyond this.
const MAX_PAGES: usize = 100;
/// About ten tokens a second, at common bit rates.
const AUDIO_BYTES_PER_TOKEN: usize = 2000;

/// How a provider counts an image.
pub(crate) enum ImageCost {
    Flat(u32),
    /// A token for each square of `side` pixels.
    Patches {
        side: usize,
        max_tokens: usize,
    },
}

/// Adds up how much a model reads.
pub(crate) struct TokenCounter {
    pub(crate) text_bytes: usize,
    media_tokens: u32,
    image_cost: fn(&str) -> ImageCost,
}

pub(super) fn is_media(type_name: &str) -> bool {
    MediaKind::of(type_name).is_some()
}

impl TokenCounter {
    pub(super) fn new(image_cost: fn(&str) -> ImageCost) -> Self {
        Self { text_bytes: 0, media_tokens: 0, image_cost }
    }

    /// Returns the estimate so far, and starts again from zero.
    pub(super) fn take(&mut self) -> u32 {
        estimate_tokens(take(&mut self.text_bytes)).saturating_add(take(&mut self.media_tokens))
    }

    /// Counts a value of any shape.
    pub(crate) fn add_all(&mut self, value: JsonRef) {
        let mut text = 0;
        self.add_media(value, &mut |string| text += string.text_len());
        self.text_bytes += text;
    }

    /// Counts the media inside a value of any shape, and hands its readable strings to `read`.
    pub(super) fn add_media<'a>(&mut self, value: JsonRef<'a>, read: &mut impl FnMut(JsonRef<'a>)) {
        match value.kind() {
            JsonKind::String if is_encoded(value.escaped()) => {
                self.add_tokens(image_tokens((self.image_cost)(""), value))
            }
            JsonKind::String if value.text_len() > 0 => read(value),
            JsonKind::Number => self.text_bytes += value.span().len(),
            JsonKind::Array => value.items().for_each(|item| self.add_media(item, read)),
            JsonKind::Object => match MediaKind::of(value.type_name()) {
                Some(MediaKind::File) if matches!(value.get("source").type_name(), "text" | "content") => {
                    self.add_media(value.get("source"), read);
                }
                Some(kind) => self.add_tokens(kind.tokens(self.image_cost, value)),
                None => {
                    for (_, member) in value.members().filter(|(key, _)| is_read(key.escaped())) {
                        self.add_media(member, read);
                    }
                }
            },
            _ => {}
        }
    }

    /// Counts data that comes with a MIME type and no block around it.
    pub(super) fn add_blob(&mut self, mime_type: &str, data: JsonRef) {
        let kind = match mime_type.split('/').next() {
            Some("text") => return self.text_bytes += data.text_len() / 4 * 3,
            Some("image") => MediaKind::Image,
            Some("audio") => MediaKind::Audio,
            _ => MediaKind::File,
        };
        self.add_tokens(kind.tokens(self.image_cost, data));
    }

    fn add_tokens(&mut self, tokens: u32) {
        self.media_tokens = self.media_tokens.saturating_add(tokens);
    }
}

#[derive(Clone, Copy)]
enum MediaKind {
    Image,
    Audio,
    File,
}

impl MediaKind {
    fn of(type_name: &str) -> Option<Self> {
        match type_name {
            "image" | "image_url" | "input_image" | "computer_screenshot" => Some(Self::Image),
            "audio" | "input_audio" | "audio_url" => Some(Self::Audio),
            "document" | "file" | "input_file" | "video_url" | "input_video" => Some(Self::File),
            _ => None,
        }
    }

    fn tokens(self, image_cost: fn(&str) -> ImageCost, block: JsonRef) -> u32 {
        // Most formats put the fields under `source`, or under a key that repeats the type.
        let inner = block.get("source").or(block.get(block.type_name())).or(block.get("image_url")).or(block);
        let data = inner.get("data").or(inner.get("url")).or(inner.get("file_data")).or(inner);
        let bytes = data.text_len() / 4 * 3;
        match self {
            Self::Image => image_tokens(image_cost(inner.get("detail").or(block.get("detail")).escaped()), data),
            Self::Audio => (bytes / AUDIO_BYTES_PER_TOKEN).max(100) as u32,
            Self::File => bytes.div_ceil(PAGE_BYTES).clamp(1, MAX_PAGES) as u32 * PAGE_TOKENS,
        }
    }
}

/// Whether a model reads what stands under this key.
fn is_read(key: &str) -> bool {
    let bookkeeping = matches!(key, "type" | "id" | "role" | "status" | "media_type" | "cache_control");
    !(bookkeeping || key.ends_with("_id") || key.ends_with("signature") || key.starts_with("encrypted"))
}

/// Whether a string of unknown purpose is a data URL or bare base64, going by its start.
fn is_encoded(text: &str) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/\\".contains(byte);
    payload(text).as_bytes().get(..512).is_some_and(|start| start.iter().all(is_base64))
}

/// What follows the header of a data URL, or else all of `text`.
fn payload(text: &str) -> &str {
    text.strip_prefix("data:").and_then(|url| url.split_once(',')).map_or(text, |(_, data)| data)
}

fn image_tokens(cost: ImageCost, data: JsonRef) -> u32 {
    let (side, max_tokens) = match cost {
        ImageCost::Flat(tokens) => return tokens,
        ImageCost::Patches { side, max_tokens } => (side, max_tokens),
    };
    let patches = |size: imagesize::ImageSize| size.width.div_ceil(side).saturating_mul(size.height.div_ceil(side));
    dimensions(payload(data.escaped())).map_or(UNKNOWN_IMAGE_TOKENS, |size| patches(size).clamp(1, max_tokens) as u32)
}

/// An image's size, from as little of it as will do. Most state it at once, and a JPEG after its metadata.
fn dimensions(base64: &str) -> Option<imagesize::ImageSize> {
    for length in [64, 2048, 128 * 1024] {
        // Some encoders escape each slash.
        let digits: Vec<u8> = base64.bytes().take(length).filter(|&byte| byte != b'\\').collect();
        let start = BASE64_STANDARD.decode(&digits[..digits.len() / 4 * 4]).ok()?;
        // Only the kinds that providers accept, which keeps a client's bytes away from the other parsers.
        if ![b"\x89PN", b"\xFF\xD8\xFF", b"GIF", b"RIF"].iter().any(|magic| start.starts_with(*magic)) {
            return None;
        }
        if let Ok(size) = imagesize::blob_size(&start) {
            return Some(size);
        }
    }
    None
}
