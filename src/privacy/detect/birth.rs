//! Dates of birth. Only a cue tells one from any other date.

use super::lexicon::Roles;
use super::normalised::MASK;
use super::span::Finding;
use super::word::{Word, WordShape, run_len};
use crate::privacy::DataKind;

/// How many words may stand between the cue and the date, as in "born in Leeds on".
const MAX_WORDS_BETWEEN: usize = 5;

pub(super) fn after(cue: Word<'_>) -> Option<Finding> {
    let mut last = cue;
    for word in cue.following().take(MAX_WORDS_BETWEEN) {
        let gap = last.gap_to(word);
        let is_first = last.start == cue.start;
        let ends_sentence = gap.contains(['\n', '!', '.']) && !(is_first && (gap.contains(':') || cue.len() < 5));
        if gap.len() > 12 || gap.contains(MASK) || ends_sentence || gap.contains("\",") {
            return None;
        }
        if let Some(end) = date_end(word) {
            return Some((DataKind::BirthDate, word.start..end));
        }
        // A birthday party, or a gift for one, has a date of its own.
        let is_link = word.is("is was s on the es el date falls");
        if word.shape == WordShape::Digits || cue.is("birthday bday cumpleanos") && !is_link {
            return None;
        }
        last = word;
    }
    None
}

fn leading_digits(word: Word<'_>) -> usize {
    run_len(word.as_str(), 9, |c| c.is_ascii_digit())
}

/// Where the date that starts at `first` ends: `1990-03-14`, `14/3/90`, `March 14th, 1990`, `14 de marzo`.
fn date_end(first: Word<'_>) -> Option<usize> {
    if first.shape == WordShape::Digits && first.len() == 8 {
        return Some(first.end);
    }
    let (mut numbers, mut months, mut end, mut last) = (0, 0, first.start, first);
    for word in [first].into_iter().chain(first.following()).take(6) {
        if !matches!(last.gap_to(word), "" | " " | "/" | "-" | "." | ", " | ". " | " / ") || numbers + months == 3 {
            break;
        }
        let digits = leading_digits(word);
        if matches!(digits, 1 | 2 | 4) {
            numbers += 1;
            // The time in `1990-03-14T00:00` is not part of it; the ending of `14th` is.
            end = if word.len() - digits == 2 { word.end } else { word.start + digits };
        } else if word.has(Roles::MONTH) && months == 0 {
            (months, end) = (1, word.end);
        } else if word.start == first.start || !word.is("of de del the") {
            break;
        }
        last = word;
    }
    (numbers == 3 || months == 1 && numbers >= 1).then_some(end)
}
