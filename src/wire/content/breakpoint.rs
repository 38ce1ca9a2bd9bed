//! OpenAI's explicit cache mode, in which nothing is cached but at the client's own breakpoints.

use super::patch::Patch;
use super::rules::HistoryRules;
use crate::wire::json::JsonRef;

const KEY: &str = "prompt_cache_breakpoint";

pub(crate) fn caches_only_at_breakpoints(body: JsonRef) -> bool {
    body.get("prompt_cache_options").get("mode").is("explicit")
}

/// The last breakpoint of an entry.
pub(crate) fn breakpoint(entry: JsonRef<'_>) -> Option<JsonRef<'_>> {
    content(entry).items().map(|block| block.get(KEY)).filter(|found| !found.is_null()).last()
}

/// The patches that put `breakpoint` on the block of `entry` that holds `string`. A bare string becomes a block.
pub(crate) fn add_breakpoint(rules: &HistoryRules, entry: JsonRef, string: JsonRef, breakpoint: JsonRef) -> Vec<Patch> {
    let (span, member) = (string.span(), format!(r#","{KEY}":{}"#, breakpoint.raw()));
    if content(entry).span() != span {
        return vec![Patch::insert(span.end, member)];
    }
    vec![Patch::insert(span.start, format!("[{}", rules.text_block_start)), Patch::insert(span.end, member + "}]")]
}

fn content(entry: JsonRef<'_>) -> JsonRef<'_> {
    entry.get("content").or(entry.get("output"))
}
