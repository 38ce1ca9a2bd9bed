//! The plain reading of what terminals, web pages and word processors put into text.

use super::word::run_len;

/// What stands for a stretch of text: one character or none, and the length of the stretch in bytes.
pub(super) type Replacement = (Option<char>, usize);

/// The character that `c` looks like. None for one that cannot be seen.
pub(super) fn plain(c: char) -> Option<char> {
    let shifted = |from: char, to: char| char::from_u32(u32::from(c) - u32::from(from) + u32::from(to));
    match c {
        '\u{a0}' | '\u{1680}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => Some(' '),
        // Unicode counts the signs in `3º` and `Mª` as letters. The degree sign is not one.
        'º' | 'ª' => Some('°'),
        '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\u{2010}'..='\u{2012}' | '\u{2212}' => Some('-'),
        // Soft hyphens, joiners, marks of direction and variation selectors.
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' => None,
        '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => None,
        // Labels and escapes are made of these, and are not looked for a second time.
        '＜' | '＼' => Some(c),
        '！'..='～' => shifted('！', '!'),
        '\u{660}'..='\u{669}' => shifted('\u{660}', '0'),
        '\u{6f0}'..='\u{6f9}' => shifted('\u{6f0}', '0'),
        _ => Some(c),
    }
}

/// Whether a character that [`plain`] changes may start with this byte.
pub(super) const fn may_be_odd(first_byte: u8) -> bool {
    matches!(first_byte, 0xc2 | 0xcd | 0xd8 | 0xd9 | 0xdb | 0xe1..=0xe3 | 0xef)
}

/// Reads a terminal's control sequence from after its escape character. A colour may change in the middle of a value,
/// so it leaves nothing. A move of the cursor parts words.
pub(super) fn control_sequence(rest: &str) -> Option<Replacement> {
    match rest.as_bytes() {
        [b'[', ..] => {
            let len = 1 + run_len(&rest[1..], 64, |c| matches!(c, '0'..='?'));
            let command = rest.as_bytes().get(len).filter(|byte| matches!(byte, b'@'..=b'~'))?;
            Some(((!b"mKhl".contains(command)).then_some(' '), len + 1))
        }
        [b'(', b'B' | b'0', ..] => Some((None, 2)),
        // What a link or a title holds may be personal too, so only its opening goes.
        [b']', b'0'..=b'9', ..] => Some((Some(' '), 1 + run_len(&rest[1..], 8, |c| c.is_ascii_digit() || c == ';'))),
        _ => None,
    }
}

/// Reads the HTML entities that stand inside values.
pub(super) fn entity(rest: &str) -> Option<Replacement> {
    let entities = [("&nbsp;", Some(' ')), ("&#160;", Some(' ')), ("&#64;", Some('@')), ("&shy;", None)];
    entities.into_iter().find(|(name, _)| rest.starts_with(name)).map(|(name, plain)| (plain, name.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_that_changes_is_looked_at() {
        for c in ('\0'..=char::MAX).filter(|&c| plain(c) != Some(c)) {
            assert!(may_be_odd(c.to_string().as_bytes()[0]), "{c:?}");
        }
    }
}
