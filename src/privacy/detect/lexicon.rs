//! The words that detection knows, each with the roles that it can play. Case and accents are ignored.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::text::plain_lowercase;

/// No listed word is longer.
pub(super) const MAX_WORD_BYTES: usize = 24;

bitflags::bitflags! {
    /// The roles that a word can play. A cue says what the value after it is.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Roles: u32 {
        const CARD_CUE = 1 << 0;
        const IBAN_CUE = 1 << 1;
        const ID_CUE = 1 << 2;
        const PHONE_CUE = 1 << 3;
        /// Introduces a number that is nobody's: an order, a version, a price.
        const REFERENCE_CUE = 1 << 4;
        /// A cue only beside certain other words.
        const CUE_PHRASE = 1 << 5;
        const PASSWORD = 1 << 6;
        const SECRET = 1 << 7;
        const TOKEN_PREFIX = 1 << 8;
        const BIRTH_CUE = 1 << 9;
        const MONTH = 1 << 10;
        const ADDRESS_CUE = 1 << 11;
        /// Follows a street's name, as "Avenue" does.
        const STREET_AFTER = 1 << 12;
        /// Comes before a street's name, as "Calle" does.
        const STREET_BEFORE = 1 << 13;
        /// A part of a building: a flat, a floor, a door.
        const UNIT = 1 << 14;
        const GIVEN_NAME = 1 << 15;
        /// A given name that is also a word or a place.
        const AMBIGUOUS_NAME = 1 << 16;
        const SURNAME = 1 << 17;
        const PARTICLE = 1 << 18;
        const TITLE = 1 << 19;
        /// Often followed by a name: a greeting, a relative, a job.
        const PERSON_CUE = 1 << 20;
        /// Often follows a name.
        const PERSON_VERB = 1 << 21;
        /// A key or form field that holds a name.
        const NAME_FIELD = 1 << 22;
        /// Never part of a name, even with a capital.
        const ORDINARY = 1 << 23;
        /// A common noun or adjective. Some are surnames too.
        const VOCABULARY = 1 << 24;
        /// Comes before places and things, rarely before people.
        const THING_CUE = 1 << 25;
        /// A well-known place, people or brand.
        const PROPER_NOUN = 1 << 26;
        /// Makes the name beside it that of a place, a body or a thing.
        const INSTITUTION = 1 << 27;
        /// Comes before cookies.
        const COOKIE = 1 << 28;
        /// A word of a shell or of SQL that a password may follow.
        const KEYWORD = 1 << 29;
        /// A column that shows a table to be one of people.
        const ACCOUNT_FIELD = 1 << 30;
        /// Has a number of its own, which is no house's: a line, a gate, a model.
        const NUMBERED = 1 << 31;
    }
}

/// The words of each role, in lower case and without accents. A role's name in a list starts that role's words.
const LISTS: &[(Roles, &str)] = &[
    (Roles::empty(), include_str!("words/cues.txt")),
    (Roles::GIVEN_NAME, include_str!("words/given_names.txt")),
    (Roles::AMBIGUOUS_NAME, include_str!("words/ambiguous_names.txt")),
    (Roles::SURNAME, include_str!("words/surnames.txt")),
    (Roles::ORDINARY, include_str!("words/ordinary.txt")),
    (Roles::VOCABULARY, include_str!("words/vocabulary.txt")),
    (Roles::PROPER_NOUN, include_str!("words/proper_nouns.txt")),
];

static WORDS: LazyLock<HashMap<&[u8], Roles>> = LazyLock::new(|| {
    let mut words = HashMap::<&[u8], Roles>::default();
    for &(mut role, list) in LISTS {
        for word in list.split_ascii_whitespace() {
            match Roles::from_name(word) {
                Some(next) => role = next,
                None => *words.entry(word.as_bytes()).or_default() |= role,
            }
        }
    }
    words
});

#[inline]
pub(super) fn roles(word: &str) -> Roles {
    // `PGPASSWORD` and `Zugangspasswort` are glued together.
    let glued = |plain: &[u8]| plain.len() > 8 && (plain.ends_with(b"password") || plain.ends_with(b"passwort"));
    let listed =
        |plain: &[u8]| WORDS.get(plain).copied().unwrap_or(if glued(plain) { Roles::PASSWORD } else { Roles::empty() });
    // Every word of a text is looked up, so the common case folds on the stack.
    let mut buffer = [0; MAX_WORD_BYTES];
    match buffer.get_mut(..word.len()) {
        Some(plain) if word.is_ascii() => {
            plain.iter_mut().zip(word.bytes()).for_each(|(plain, byte)| *plain = byte.to_ascii_lowercase());
            listed(plain)
        }
        // A word with no ASCII in it is in another script.
        Some(_) if word.contains(|c: char| c.is_ascii()) => listed(plain_lowercase(word).as_bytes()),
        _ => Roles::empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_can_be_looked_up() {
        for word in WORDS.keys().map(|word| str::from_utf8(word).unwrap()) {
            assert!(word == plain_lowercase(word) && !roles(word).is_empty(), "{word}");
        }
    }
}
