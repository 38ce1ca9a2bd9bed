//! Latin America's ids, which their punctuation and check digits tell from other numbers.

use super::identity::fits;
use super::span::Finding;
use super::word::{Word, WordShape, is_word_char, run_len};
use super::{checksums, cues};
use crate::privacy::DataKind;

/// The ways in which an id is written, as [`fits`] takes them, and the test of its digits.
type IdLayout = (&'static [&'static str], fn(&str) -> bool);

const LAYOUTS: [IdLayout; 5] = [
    (&["99.999.999-K", "9.999.999-K", "99999999-K"], checksums::rut),
    (&["99-99999999-9", "99-99.999.999-9"], checksums::cuit),
    (&["999.999.999-99"], checksums::cpf),
    (&["9.999.999-9"], checksums::uruguayan),
    // A Dominican cédula.
    (&["999-9999999-9"], checksums::luhn),
];
/// Abbreviations that name an id only when so written, and right before a number of an id's length.
const ABBREVIATIONS: [&str; 10] = ["CC", "cc", "C.C", "CI", "C.I", "CE", "C.E", "RUN", "RG", "R.U.T"];

pub(super) fn starting_at(word: Word<'_>) -> Option<Finding> {
    if word.shape != WordShape::Digits || word.before().ends_with(['_', '$']) {
        return None;
    }
    let rest = &word.text[word.start..];
    let written = rest[..run_len(rest, 16, |c| c.is_ascii_digit() || ".-kK".contains(c))].trim_end_matches(['.', '-']);
    if written.len() < 7 || rest[written.len()..].starts_with(is_word_char) {
        return None;
    }
    let end = word.start + written.len();
    let digits = checksums::compact(written);
    let is_grouped =
        written.split(['.', '-']).nth(2).is_some() && written.split('.').nth(1).is_some_and(|group| group.len() == 3);
    // A Venezuelan cédula has its letter in front.
    let prefix = word.previous().filter(|letter| matches!(letter.as_str(), "V" | "E") && letter.gap_to(word) == "-");
    if let Some(letter) = prefix.filter(|letter| (7..=8).contains(&digits.len()) && (is_grouped || letter.is("v"))) {
        return Some((DataKind::NationalId, letter.start..end));
    }
    let lead = word
        .before()
        .get(word.start.saturating_sub(16)..)
        .unwrap_or_default()
        .trim_end_matches([' ', '.', ':', '#', '°']);
    let lead = lead.strip_suffix(" No").or_else(|| lead.strip_suffix(" N")).unwrap_or(lead).trim_end_matches('.');
    let abbreviation = ABBREVIATIONS
        .iter()
        .find(|name| lead.strip_suffix(**name).is_some_and(|before| !before.ends_with(is_word_char)));
    // `CI 4410982` and `RUN 4410982` are builds.
    let is_named = digits.len() <= 11 && abbreviation.is_some_and(|name| is_grouped || !["CI", "RUN"].contains(name));
    let mut layouts = LAYOUTS
        .iter()
        .filter(|(forms, _)| forms.iter().any(|form| written.len() == form.len() && fits(written, form)))
        .peekable();
    let is_laid_out = layouts.peek().is_some() && !word.before().ends_with(['.', '-', '/']);
    let is_id = is_named || is_laid_out && cues::is_id(word, || layouts.any(|(_, is_valid)| is_valid(&digits)));
    is_id.then_some((DataKind::NationalId, word.start..end))
}
