//! The value after a key, in JSON, YAML, an assignment, a query string, a form or a command line.

use std::ops::Range;

use super::word::{Word, run_len, run_len_back};

const QUOTES: [char; 5] = ['"', '\'', '`', '“', '«'];
const MAX_QUOTED_BYTES: usize = 512;
const MAX_ARGUMENT_BYTES: usize = 256;

/// Where the value starts, if `key` is followed by `:`, `=` or the like, or is an XML element.
pub(super) fn value_start(key: Word<'_>) -> Option<usize> {
    let after = key.after();
    let name_start = || key.start - run_len_back(key.before(), 64, |c| c.is_alphanumeric() || ":_-.".contains(c));
    if after.starts_with('>') && key.text[..name_start()].ends_with('<') {
        let (_, rest) = after[..after.floor_char_boundary(MAX_QUOTED_BYTES)].split_once("</")?;
        return rest.starts_with(&key.text[name_start()..key.end]).then_some(key.end + 1);
    }
    let closing = run_len(after, 4, |c| "\"'`]* ".contains(c));
    let rest = &after[closing..];
    let sign = ["=>", ":=", ":", "=", "→"].iter().find_map(|sign| rest.strip_prefix(sign))?;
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

/// Whether `word` follows the dash of a flag.
pub(super) fn is_flag(word: Word<'_>) -> bool {
    word.before()
        .strip_suffix('-')
        .is_some_and(|before| before.strip_suffix('-').unwrap_or(before).ends_with([' ', '\t', '\n', '"', '\'']))
}

/// The argument that follows a flag which ends at `at`, without its quotes.
pub(super) fn argument(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = &text[at..];
    // In an array, the flag's own closing quote and a comma come first.
    let rest = match rest.as_bytes() {
        [b'"' | b'\'', b',', ..] => Some(rest[2..].trim_start()).filter(|next| next.starts_with(['"', '\'']))?,
        [b'=', ..] => &rest[1..],
        _ => &rest[run_len(rest, 8, |c| c == ' ')..],
    };
    let start = text.len() - rest.len();
    quoted(text, start)
        .filter(|range| !text[range.clone()].contains('\n') && !text[range.clone()].starts_with('-'))
        .or_else(|| {
            let start = start + usize::from(text[start..].starts_with(['"', '\'']));
            let value = &text[start
                ..start + run_len(&text[start..], MAX_ARGUMENT_BYTES, |c| !c.is_whitespace() && !"\"'`|".contains(c))];
            let value = value.trim_end_matches([';', ',', ')', '.']);
            (!value.is_empty() && !value.starts_with(['-', '}', ']'])).then(|| start..start + value.len())
        })
}
