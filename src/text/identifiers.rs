//! Finds the strings that cannot be guessed or reworded: ids, paths, dates, code names.

use std::ops::Range;

const IDENTIFIER_BYTES: Range<usize> = 3..160;

/// Byte ranges of the identifiers in `text`, in order.
pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < bytes.len() {
            if !is_identifier_byte(bytes[at]) {
                // In JSON text the letter of an escape such as `\n` is not part of the next word.
                at += if bytes[at] == b'\\' && matches!(bytes.get(at + 1), Some(b'n' | b't' | b'r')) { 2 } else { 1 };
                continue;
            }
            let run = at..at + bytes[at..].iter().take_while(|&&b| is_identifier_byte(b)).count();
            at = run.end;
            let start = run.start + bytes[run.clone()].iter().take_while(|b| matches!(b, b'-' | b'@')).count();
            let end = run.end - bytes[start..run.end].iter().rev().take_while(|b| b"./@-".contains(b)).count();
            if IDENTIFIER_BYTES.contains(&(end - start)) && is_unusual(&bytes[start..end]) {
                return Some(start..end);
            }
        }
        None
    })
}

fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'/' | b'@' | b'-')
}

/// An ordinary word has no digit, no joiner other than a hyphen, and no capital past its first letter.
fn is_unusual(word: &[u8]) -> bool {
    word[1..].iter().any(|&b| !b.is_ascii_lowercase() && b != b'-')
        || (!word[0].is_ascii_alphabetic() && word.len() > 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_ids_paths_dates_and_code_names_but_not_words() {
        let text =
            r"Open src/app.py, call parseDate on 2031-04-09 for KX-48213.\nget_user is well-known. Then --dry_run";
        let found: Vec<_> = identifiers(text).map(|range| &text[range]).collect();
        assert_eq!(found, ["src/app.py", "parseDate", "2031-04-09", "KX-48213", "get_user", "dry_run"]);
    }
}
