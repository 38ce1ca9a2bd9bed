//! Fits text to the place where it is shown: a budget of bytes or tokens, or one line of a terminal.

/// The start of `text`, at most `max_bytes` long, cut at a space where one is near.
pub(crate) fn clip(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes {
        return text;
    }
    let head = &text[..text.floor_char_boundary(max_bytes)];
    match head.rfind(char::is_whitespace) {
        Some(space) if space >= max_bytes * 3 / 4 => &head[..space],
        _ => head,
    }
}

/// Text that cannot move the cursor, break a line or reverse what is around it.
pub(crate) fn printable(text: &str) -> String {
    let moves_cursor = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(moves_cursor, " ")
}

/// A cheap token count, good enough to plan with once it is scaled by a provider's usage.
pub(crate) fn estimate_tokens(bytes: usize) -> u32 {
    u32::try_from(bytes.div_ceil(4)).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_respects_words_and_characters() {
        assert_eq!(clip("one two three four", 15), "one two three");
        assert_eq!(clip("ééé", 3), "é");
        assert_eq!(clip("short", 99), "short");
    }
}
