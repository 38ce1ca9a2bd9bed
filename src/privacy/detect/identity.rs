//! Values that mix letters and digits: IBAN, DNI, NIE, CURP, RFC, and ids that a cue introduces.

use super::lexicon::Roles;
use super::span::Finding;
use super::word::{Word, WordShape, count_digits, run_len};
use super::{checksums, cues};
use crate::privacy::DataKind;

pub(super) fn starting_at(word: Word<'_>) -> Option<Finding> {
    if word.len() > 34 || !word.as_str().is_ascii() {
        return None;
    }
    iban(word).or_else(|| spanish(word)).or_else(|| lettered(word))
}

/// Whether `value` starts as `form` does, in which `A` is any letter, `9` any digit, and `K` a digit or a K.
pub(super) fn fits(value: &str, form: &str) -> bool {
    value.len() >= form.len()
        && value.bytes().zip(form.bytes()).all(|(byte, class)| match class {
            b'A' => byte.is_ascii_alphabetic(),
            b'9' => byte.is_ascii_digit(),
            b'K' => byte.is_ascii_digit() || byte.eq_ignore_ascii_case(&class),
            _ => byte == class,
        })
}

fn iban(first: Word<'_>) -> Option<Finding> {
    if !fits(first.as_str(), "AA99") {
        return None;
    }
    let (mut value, mut last, mut well_formed_end) = (first.as_str().to_ascii_uppercase(), first, None);
    let mut valid_end = None;
    while value.len() <= 34 {
        if value.len() >= 15 && count_digits(&value) >= 10 {
            if count_digits(last.as_str()) > 0 {
                well_formed_end = Some(last.end);
            }
            if checksums::iban(&value) {
                valid_end = Some(last.end);
            }
        }
        let is_group = |word: &Word<'_>| {
            matches!(last.gap_to(*word), " " | "-") && (word.len() <= 4 || word.shape == WordShape::Digits)
        };
        let Some(next) = last.next().filter(is_group).filter(|word| word.len() <= 20) else { break };
        value.push_str(&next.as_str().to_ascii_uppercase());
        last = next;
    }
    // One hash in a hundred would pass the checksum.
    let is_hash = first.len() > 4 && first.as_str().bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        || first.before().ends_with('-');
    let end = valid_end.filter(|_| !is_hash).or_else(|| {
        let cued =
            || cues::before(first) == Some(Roles::IBAN_CUE) || first.preceding().take(4).any(|word| word.is("cuenta"));
        well_formed_end.filter(|_| cued())
    })?;
    Some((DataKind::Iban, first.start..end))
}

/// A DNI or NIE, however it is punctuated: `12345678Z`, `12.345.678-Z`, `X-1234567-L`.
fn spanish(word: Word<'_>) -> Option<Finding> {
    let prefix = word.before().strip_suffix(['-', ' ']).and_then(|before| before.strip_suffix(['X', 'Y', 'Z']));
    let start = prefix.filter(|before| !before.ends_with(char::is_alphanumeric)).map_or(word.start, str::len);
    let rest = &word.text[start..];
    let lead = usize::from(rest.starts_with(['X', 'Y', 'Z', 'x', 'y', 'z']));
    let number = &rest[..lead + run_len(&rest[lead..], 12, |c| c.is_ascii_digit() || ".- ".contains(c))];
    if count_digits(number) + lead != 8 {
        return None;
    }
    let tail = &rest[number.len()..];
    let apart = number.ends_with([' ', '.']);
    if run_len(tail, 2, char::is_alphanumeric) != 1 || apart && !tail.starts_with(char::is_uppercase) {
        return None;
    }
    let written = rest.get(..=number.len())?;
    let is_id = cues::is_id(word, || checksums::dni(&checksums::compact(written)));
    is_id.then(|| (DataKind::NationalId, start..start + written.len()))
}

/// A Mexican clave de elector, which has no check digit.
fn is_voter_key(value: &str) -> bool {
    fits(value, "AAAAAA99999999A999") && matches!(value.as_bytes()[14], b'H' | b'M')
}

fn lettered(word: Word<'_>) -> Option<Finding> {
    let written = word.as_str();
    if word.shape != WordShape::Code || word.len() > 20 {
        return None;
    }
    let rest = &word.text[word.start..];
    let whole = rest[..run_len(rest, 24, |c| c.is_ascii_alphanumeric() || c == '-')].trim_end_matches('-');
    let checked = match word.len() {
        18 => fits(written, "AAAA999999AAAAAA") && checksums::curp(written) || is_voter_key(written),
        13 => fits(written, "AAAA999999") && checksums::rfc(written),
        _ => false,
    };
    let cued = || count_digits(whole) >= 5 && cues::before(word) == Some(Roles::ID_CUE);
    (checked || cued()).then(|| (DataKind::NationalId, word.start..word.start + whole.len()))
}
