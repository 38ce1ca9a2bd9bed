//! Splits text into words, and folds their case and accents.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// Byte ranges of the words of `text`, in order. A word is a run of letters and digits, with their accents.
///
/// Punctuation always separates, so `first_name`, `don't` and `3.5` are two words each: a caller that wants them
/// whole joins across the gap. In a script without spaces, each character is a word.
pub(crate) fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(char::is_alphanumeric)?;
        end = start + first_word_len(&text[start..]);
        Some(start..end)
    })
}

/// The length of the word that `text` starts with.
#[inline]
fn first_word_len(text: &str) -> usize {
    // Most words are in ASCII, and need no look-up in Unicode's tables.
    let ascii = text.bytes().take_while(u8::is_ascii_alphanumeric).count();
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return ascii;
    }
    let is_spaced_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    if text.starts_with(is_spaced_letter) {
        text.graphemes(true).take_while(|letter| letter.starts_with(is_spaced_letter)).map(str::len).sum()
    } else {
        text.graphemes(true).next().map_or(0, str::len)
    }
}

/// Whether `c` belongs to a script that puts no spaces between words, or, like Korean, glues particles on.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x30FF | 0x3400..=0x9FFF
        | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0x20000..=0x323AF)
}

/// `text` in lower case, without accents and with straight apostrophes, for matching against word lists.
pub(crate) fn plain_lowercase(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let plain = text.chars().flat_map(char::to_lowercase).nfd().filter_map(|c| match c {
        // The marks of other scripts are vowels or tell letters apart, so they stay.
        '\u{300}'..='\u{36f}' => None,
        // Unicode does not decompose these.
        'ı' => Some('i'),
        'ł' => Some('l'),
        'ø' => Some('o'),
        '’' => Some('\''),
        other => Some(other),
    });
    plain.nfc().collect()
}

/// Whether `word` is among the space-separated words of `list`, in any ASCII letter case.
pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        words(text).map(|range| &text[range]).collect()
    }

    #[test]
    fn punctuation_separates_words_and_accents_do_not() {
        assert_eq!(split("first_name: don’t pay 3.5€"), ["first", "name", "don", "t", "pay", "3", "5"]);
        assert_eq!(split("¿Mari\u{301}a Núñez—kx42? नमस्ते"), ["Mari\u{301}a", "Núñez", "kx42", "नमस्ते"]);
        assert!(split(" … \u{301}").is_empty());
    }

    #[test]
    fn a_value_inside_a_script_without_spaces_is_a_word() {
        assert_eq!(split("订单kx42号 Ana에게"), ["订", "单", "kx42", "号", "Ana", "에", "게"]);
    }

    #[test]
    fn folding_drops_case_and_accents_only() {
        assert_eq!(plain_lowercase("Núñez’s Mari\u{301}a, Łódź, İzmir"), "nunez's maria, lodz, izmir");
        assert_eq!(plain_lowercase("한국 がく नमस्ते"), "한국 がく नमस्ते");
    }
}
