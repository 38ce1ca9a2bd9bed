//! The cookies that sign someone in, in a header, a map or after a flag of `curl`.

use super::fields::{self, argument, is_flag};
use super::passwords::{is_placeholder, is_random};
use super::span::Finding;
use super::word::{Word, run_len};
use crate::privacy::DataKind;

const MAX_HEADER_BYTES: usize = 8192;
/// A cookie with one of these in its name is a credential, whatever its value looks like.
const NAME_PARTS: [&str; 9] = ["sess", "sid", "auth", "token", "jwt", "csrf", "xsrf", "remember", "login"];
const ATTRIBUTES: [&str; 5] = ["expires", "path", "domain", "max-age", "samesite"];
const MIN_NAMED_BYTES: usize = 4;
const MIN_RANDOM_BYTES: usize = 16;

/// Adds the secret values among the cookies after `cue`, and returns where the cookies end.
pub(super) fn after(cue: Word<'_>, found: &mut Vec<Finding>) -> Option<usize> {
    let text = cue.text;
    let start = if is_flag(cue) { argument(text, cue.end)?.start } else { fields::value_start(cue)? };
    let is_map = text[start..].starts_with('{');
    let mut at = start + run_len(&text[start..], 2, |c| "[{\"'".contains(c));
    while at - start < MAX_HEADER_BYTES {
        let name = &text[at..at + run_len(&text[at..], 64, |c| c.is_ascii_alphanumeric() || "_-.".contains(c))];
        let after_name = &text[at + name.len()..];
        let in_map = || Some(after_name.strip_prefix(['"', '\''])?.strip_prefix(':')?.trim_start_matches(' '));
        let Some(rest) = after_name
            .strip_prefix('=')
            .or_else(|| in_map().filter(|value| is_map && value.starts_with(['"', '\''])))
            .filter(|_| !name.is_empty())
        else {
            break;
        };
        let rest = rest.strip_prefix(['"', '\'']).unwrap_or(rest);
        let value = &rest[..run_len(rest, MAX_HEADER_BYTES, |c| !c.is_whitespace() && !";,\"'`".contains(c))];
        let end = text.len() - rest.len() + value.len();
        if is_secret(&name.to_ascii_lowercase(), value) {
            found.push((DataKind::Secret, end - value.len()..end));
        }
        at = end + run_len(&text[end..], 4, |c| "\"; ".contains(c) || (is_map && "',".contains(c)));
    }
    Some(at)
}

fn is_secret(name: &str, value: &str) -> bool {
    let is_named = value.len() >= MIN_NAMED_BYTES && NAME_PARTS.iter().any(|part| name.contains(part));
    (is_named || value.len() >= MIN_RANDOM_BYTES && is_random(value))
        && !ATTRIBUTES.contains(&name)
        && !is_placeholder(value)
}
