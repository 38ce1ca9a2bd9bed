//! The blocks in tags that clients add to a user's message or to a tool's result.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use crate::text::{clip, is_listed, words};

/// A tag with one of these words in its name holds the client's own text. Any other may hold a user's document.
const STATUS_WORDS: &str = "reminder environment caveat ide";
const INSTRUCTION_WORDS: &str = "instructions rules skill";
/// A tag that is named so, or starts with "user", holds what the user typed.
const TYPED_TAGS: &str = "feedback answer task";
/// Each tag that is never closed costs a search of the rest of the text.
const MAX_UNCLOSED: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockKind {
    /// The user's words, or what they supplied.
    Typed,
    /// A rules file, a skill or a todo list.
    Instructions,
    /// The client's account of its state, which the next one like it replaces.
    Status,
}

/// The client's blocks in a user's text and the stretches between them, in order.
pub(super) fn split(text: &str) -> Vec<(Range<usize>, BlockKind)> {
    let (mut stretches, mut at) = (Vec::new(), 0);
    for (range, kind) in tagged(text).into_iter().filter(|(_, kind)| *kind != BlockKind::Typed) {
        stretches.push((at..range.start, BlockKind::Typed));
        at = range.end;
        stretches.push((range, kind));
    }
    stretches.push((at..text.len(), BlockKind::Typed));
    for (range, _) in &mut stretches {
        let inner = &text[range.clone()];
        *range = range.end - inner.trim_start_matches(['\n', '\r']).len()..range.start + inner.trim_end().len();
    }
    stretches.retain(|(range, _)| !range.is_empty());
    stretches
}

pub(super) fn has_user_words(text: &str) -> bool {
    tagged(text).iter().any(|(_, kind)| *kind == BlockKind::Typed)
}

/// Equal for two of a client's blocks that are about the same thing, going by their tag and their first line.
pub(super) fn subject(block: &str) -> u64 {
    let first_line =
        block.split_once('>').and_then(|(_, inside)| inside.trim_start().lines().next()).unwrap_or_default();
    let tag = block.split(['>', ' ']).next().unwrap_or_default();
    xxh3_64([tag, clip(first_line, 200)].concat().replace(|c: char| c.is_ascii_digit(), "").as_bytes())
}

/// The blocks that open a line of `text` and whose tag says what they are.
pub(super) fn tagged(text: &str) -> Vec<(Range<usize>, BlockKind)> {
    let (mut blocks, mut end, mut unclosed) = (Vec::new(), 0, 0);
    let openings = memchr::memchr_iter(b'<', text.as_bytes()).filter(|&at| at == 0 || text.as_bytes()[at - 1] == b'\n');
    for start in openings {
        let tag = &text[start + 1..];
        let name = &tag[..tag.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').unwrap_or(0)];
        let named = |list: &str| words(name).any(|word| is_listed(list, &name[word]));
        let is_typed = is_listed(TYPED_TAGS, name) || (name.starts_with("user") && named("message query input"));
        if start < end || !(is_typed || named(STATUS_WORDS) || named(INSTRUCTION_WORDS)) {
            continue;
        }
        let Some(length) = tag.find(&format!("</{name}>")) else {
            unclosed += 1;
            if unclosed < MAX_UNCLOSED { continue } else { break }
        };
        end = start + length + name.len() + 4;
        let opening = clip(tag[..length].split_once('>').map_or("", |(_, inside)| inside.trim_start()), 300);
        let kind = if is_typed || opening.starts_with("The user sent") {
            BlockKind::Typed
        } else if named(INSTRUCTION_WORDS)
            || [".md", "todo", "Todo"].iter().any(|sign| opening.contains(sign) && named("reminder"))
        {
            BlockKind::Instructions
        } else {
            BlockKind::Status
        };
        blocks.push((start..end, kind));
    }
    blocks
}
