//! IP addresses. Loopback, unspecified and mask addresses point to nobody and stay readable.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::lexicon::Roles;
use super::span::Finding;
use super::word::{Word, WordShape, count_digits, is_word_char, run_len};
use crate::privacy::DataKind;

pub(super) fn starting_at(word: Word<'_>) -> Option<Finding> {
    let len = match word.after().bytes().next()? {
        b'.' if word.len() <= 3 && word.shape == WordShape::Digits => v4_len(word)?,
        b':' if word.len() <= 4 => v6_len(word)?,
        _ => return None,
    };
    let end = word.start + len;
    (!word.text[end..].starts_with(is_word_char)).then_some((DataKind::Ip, word.start..end))
}

fn v4_len(word: Word<'_>) -> Option<usize> {
    let rest = &word.text[word.start..];
    let value = rest[..run_len(rest, 18, |c| c.is_ascii_digit() || c == '.')].trim_end_matches('.');
    let address: Ipv4Addr = value.parse().ok()?;
    if matches!(address.octets()[0], 0 | 127 | 255) || word.before().ends_with(['.', '_']) {
        return None;
    }
    let named =
        || word.preceding().take(4).any(|word| word.is("ip ipv4 address host dns server ping nameserver servidor"));
    let looks_like_version = address.octets().iter().all(|&part| part < 20) && address.octets()[0] != 10;
    let called_version = word.before().ends_with("==")
        || word.previous().is_some_and(|word| word.has(Roles::REFERENCE_CUE) || word.is("v section firmware kernel driver"))
        // `Chrome/120.0.0.0`
        || word.previous().is_some_and(|name| name.gap_to(word) == "/" && name.shape == WordShape::Title);
    (!called_version && (!looks_like_version || named())).then_some(value.len())
}

fn v6_len(word: Word<'_>) -> Option<usize> {
    let rest = &word.text[word.start..];
    let value = rest[..run_len(rest, 46, |c| c.is_ascii_hexdigit() || c == ':' || c == '.')].trim_end_matches('.');
    let value = if value.ends_with("::") { value } else { value.trim_end_matches(':') };
    value.parse::<Ipv6Addr>().ok()?;
    // `a[1::2]` and `Face::add` parse too, and so does a stretch of a key's fingerprint.
    let groups = || value.split(':').filter(|group| !group.is_empty());
    let plausible = groups().count() >= 3 || word.len() == 4 && word.as_str().starts_with(['f', 'F']);
    (plausible && count_digits(value) >= 2 && groups().any(|group| group.len() > 2)).then_some(value.len())
}
