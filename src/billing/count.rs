//! Counts tokens with a real vocabulary, for calls whose provider returned no usage.
//!
//! The vocabulary takes time and memory to load, so this stays off the request path.

use crate::domain::History;
use crate::text::{clip, estimate_tokens};

/// The tokeniser is quadratic in the length of an unbroken run, so it gets short chunks.
const CHUNK_BYTES: usize = 512;
/// How much new text is counted. The rest is taken to have the same ratio.
const SAMPLE_BYTES: usize = 16 * 1024;

pub(crate) fn count_tokens(mut text: &str) -> u32 {
    let vocabulary = tiktoken_rs::o200k_base_singleton();
    let mut count = 0;
    while !text.is_empty() {
        let chunk = clip(text, CHUNK_BYTES);
        count += vocabulary.count_ordinary(chunk);
        text = &text[chunk.len()..];
    }
    u32::try_from(count).unwrap_or(u32::MAX)
}

/// The thread's `ratio` of real to estimated tokens, brought up to date with the messages from `new_from` on.
pub(crate) fn counted_ratio(history: &History, new_from: usize, ratio: f32) -> f32 {
    let new = history.messages.get(new_from..).unwrap_or_default();
    let (mut sampled, mut counted) = (0, 0);
    for part in new.iter().rev().flat_map(|message| &message.parts) {
        if sampled >= SAMPLE_BYTES {
            break;
        }
        let text = part.start(SAMPLE_BYTES / 4);
        sampled += text.len();
        counted += count_tokens(&text);
    }
    if sampled == 0 {
        return ratio;
    }
    let new_tokens: f32 = new.iter().map(|message| message.tokens as f32).sum();
    let weight = new_tokens / history.tokens().saturating_add(history.head_tokens).max(1) as f32;
    ratio + weight * (counted as f32 / estimate_tokens(sampled) as f32 - ratio)
}
