//! E-mail addresses.

use super::span::Finding;
use super::word::{is_word_char, run_len, run_len_back};
use crate::privacy::DataKind;

/// `logo@2x.png` is a file.
const FILE_ENDINGS: [&str; 12] =
    ["png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "ts", "service", "patch"];

/// The address whose `@` is at `at`.
pub(super) fn around(text: &str, at: usize) -> Option<Finding> {
    let (before, after) = (&text[..at], &text[at + 1..]);
    let local = &before[at - run_len_back(before, 128, |c| is_word_char(c) || "._%+-'".contains(c))..];
    // An apostrophe is part of O'Neil, but mostly it opens a string.
    let local = match local.rsplit_once('\'') {
        Some((head, tail)) if !head.ends_with(char::is_alphabetic) || tail.is_empty() => tail,
        _ => local,
    };
    let local = local.trim_start_matches(|c| !is_word_char(c) && c != '_');
    let domain = after[..run_len(after, 255, |c| is_word_char(c) || c == '.' || c == '-')].split("..").next()?;
    let domain = domain.trim_end_matches(['.', '-']);
    let (host, ending) = domain.rsplit_once('.')?;
    let ending_len = run_len(ending, 24, char::is_alphabetic);
    let is_address = !local.is_empty()
        && local != "git"
        && host.starts_with(is_word_char)
        && ending_len >= 2
        && !FILE_ENDINGS.contains(&ending)
        // `a@b.dot(c)` multiplies matrices.
        && (!after[domain.len()..].starts_with(['(', '_']) || ["com", "org", "net", "es"].contains(&ending));
    is_address.then(|| (DataKind::Email, at - local.len()..at + host.len() + 2 + ending_len))
}
