//! Short names for the ids that a client makes up for its user, such as Claude Code's device id.

const PREFIX: &str = "device-";
const ALIAS_DIGITS: usize = 8;
/// A UUID has this many, and a device id twice as many.
const MIN_ID_DIGITS: usize = 32;

/// The alias of a user whose id is too long to type.
pub(crate) fn user_alias(user: &str) -> Option<String> {
    let digits = || user.chars().filter(|&c| c != '-');
    let is_generated = digits().count() >= MIN_ID_DIGITS && digits().all(|c| c.is_ascii_hexdigit());
    is_generated.then(|| PREFIX.chars().chain(digits().take(ALIAS_DIGITS)).collect())
}

pub(crate) fn looks_like_alias(name: &str) -> bool {
    name.strip_prefix(PREFIX).is_some_and(|digits| digits.len() == ALIAS_DIGITS)
}
