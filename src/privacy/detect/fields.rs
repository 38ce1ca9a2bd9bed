//! The value after a key, in JSON, YAML, an assignment, a query string or a form.

use std::ops::Range;

use super::word::{Word, run_len};

const QUOTES: [char; 5] = ['"', '\'', '`', '“', '«'];
const MAX_QUOTED_BYTES: usize = 512;

/// Where the value starts, if `key` is followed by `:`, `=` or the like.
pub(super) fn value_start(key: Word<'_>) -> Option<usize> {
    let after = key.after();
    let closing = run_len(after, 4, |c| "\"'`]* ".contains(c));
    let rest = &after[closing..];
    let sign = ["=>", ":=", ":", "="].iter().find_map(|sign| rest.strip_prefix(sign))?;
    // `input("Password: ")` is a prompt, and `a == b` and `a::b` assign nothing.
    let is_prompt = closing == 0 && matches!(sign.as_bytes(), [b' ', b'"' | b'\'', b')' | b',', ..]);
    if is_prompt || sign.starts_with(['=', ':']) {
        return None;
    }
    let sign = sign.strip_prefix("** ").unwrap_or(sign);
    let mut skipped = run_len(sign, 40, |c| c == ' ' || c == '\t');
    if rest.starts_with(':') {
        skipped += run_len(&sign[skipped..], 2, |c| c == '\r' || c == '\n');
    }
    Some(key.text.len() - sign.len() + skipped)
}

/// What is inside the quotes that open at `at`.
pub(super) fn quoted(text: &str, at: usize) -> Option<Range<usize>> {
    let open = text[at..].chars().next().filter(|c| QUOTES.contains(c))?;
    let close = match open {
        '“' => '”',
        '«' => '»',
        same => same,
    };
    let start = at + open.len_utf8();
    let inside = &text[start..text.floor_char_boundary(start + MAX_QUOTED_BYTES)];
    // A quote that was escaped is part of the value; the real one is followed by punctuation or space.
    let closes = |&(at, quote): &(usize, &str)| {
        inside[at + quote.len()..].chars().next().is_none_or(|c| c.is_whitespace() || ",.;:)]}>/?\"'".contains(c))
    };
    let (len, _) = inside.match_indices(close).find(closes)?;
    Some(start..start + len)
}

/// The word that qualifies a key: `api` in `api_key`, `apiKey` and `API key`.
pub(super) fn qualifier(key: Word<'_>) -> Option<Word<'_>> {
    let earlier = || key.previous().filter(|word| matches!(word.gap_to(key), "_" | "-" | " " | "."));
    key.head(key.start).or_else(earlier).map(Word::as_key)
}
