//! Secrets that are known by their own form: vendors' keys, JWTs, private keys and credentials in URLs.

use super::lexicon::Roles;
use super::span::Finding;
use super::word::{Word, count_digits, run_len, run_len_back};
use crate::privacy::DataKind;

fn is_token_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub(super) fn starting_at(word: Word<'_>) -> Option<Finding> {
    let head = word.as_str().as_bytes();
    let dotted = head.starts_with(b"eyJ") || head == b"ya29" || head == b"SG" || head == b"hvs";
    let aws = head.len() == 20 && (head.starts_with(b"AKIA") || head.starts_with(b"ASIA"));
    let prefixed = word.has(Roles::TOKEN_PREFIX) && word.after().starts_with(['_', '-']);
    if !(dotted || aws || prefixed || head.starts_with(b"AIza")) {
        return None;
    }
    // Starting only at the head of a run means that no run is read twice.
    let is_part = |c| is_token_char(c) || dotted && c == '.';
    if word.before().ends_with(is_part) {
        return None;
    }
    let rest = &word.text[word.start..];
    let token = rest[..run_len(rest, usize::MAX, is_part)].trim_end_matches('.');
    // `sk-learn-compatible-estimator` is made of words; a key has a long or mixed stretch.
    let is_random = |part: &str| {
        let digits = count_digits(part);
        part.len() >= 20 || part.len() >= 8 && digits > 0 && (digits < part.len() || word.is("sk xoxb xoxp"))
    };
    let is_name = word.is("github") && !token.starts_with("github_pat_");
    (token.len() >= 16 && !is_name && token.split(['-', '_', '.']).any(is_random))
        .then(|| (DataKind::Secret, word.start..word.start + token.len()))
}

/// PEM blocks. One that was clipped runs as far as its encoded lines do.
pub(super) fn private_keys(text: &str, found: &mut Vec<Finding>) {
    const BEGIN: &str = "-----BEGIN ";
    for start in memchr::memmem::find_iter(text.as_bytes(), BEGIN) {
        let title = &text[start + BEGIN.len()..];
        let title_len = run_len(title, 40, |c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ');
        let Some(body) = title[title_len..].strip_prefix("-----") else { continue };
        if !title[..title_len].contains("PRIVATE KEY") {
            continue;
        }
        let body_start = text.len() - body.len();
        let dashes = memchr::memmem::find(body.as_bytes(), b"-----").unwrap_or(body.len());
        let len = match body[dashes..].strip_prefix("-----END ") {
            Some(tail) => {
                body.len() - tail.len() + run_len(tail, title_len + 5, |c| c.is_ascii_uppercase() || "- 2".contains(c))
            }
            None => {
                let is_encoded =
                    |line: &&str| line.trim().chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
                let is_header = |line: &&str| line.starts_with("Proc-Type:") || line.starts_with("DEK-Info:");
                let lines = body[..dashes].split_inclusive('\n').take_while(|line| is_encoded(line) || is_header(line));
                let whole: usize = lines.map(str::len).sum();
                let partial =
                    run_len(&body[whole..dashes], usize::MAX, |c| c.is_ascii_alphanumeric() || "+/=".contains(c));
                body[..whole + if partial >= 16 { partial } else { 0 }].trim_end().len()
            }
        };
        if len > 0 {
            found.push((DataKind::Secret, start..body_start + len));
        }
    }
}

/// The `user:password` or the token before the `@` of a URL.
pub(super) fn url_credentials(text: &str, at: usize) -> Option<Finding> {
    let before = &text[..at];
    // A password may hold an `@` of its own, but the search must stop somewhere in a run of them.
    let signs = std::cell::Cell::new(0);
    let is_part = |c: char| {
        signs.set(signs.get() + usize::from(c == '@'));
        !c.is_whitespace() && c != '/' && c != '"' && signs.get() < 4
    };
    let start = at - run_len_back(before, 512, is_part);
    let in_query = || before[start..].split_once('?').is_some_and(|(_, query)| query.contains('='));
    if !text[..start].ends_with("://") || in_query() {
        return None;
    }
    let is_secret = match before[start..].split_once(':') {
        Some((_, password)) => {
            !password.is_empty() && !password.starts_with(['{', '<', '*']) && !password.starts_with("${")
        }
        None => at - start >= 20,
    };
    // An empty range still keeps `ssh://deploy@host.example` from being read as an e-mail address.
    Some((DataKind::Secret, if is_secret { start..at } else { at..at }))
}
