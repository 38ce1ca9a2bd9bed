//! The one pass over the words, which hands each to the recognisers that it may concern.

use super::lexicon::{Role, Roles};
use super::word::{Shape, Word};
use super::{Finding, address, birth, email, identity, ip, numbers, passwords, person, tokens};

const SECRET_CUES: Roles = Roles::of(&[Role::Password, Role::Secret]);
const STREET_WORDS: Roles = Roles::of(&[Role::StreetBefore, Role::StreetAfter, Role::Unit]);
const OTHER_CUES: Roles = Roles::of(&[Role::TokenPrefix, Role::BirthCue, Role::AddressCue, Role::StreetBefore]);

/// Everything that the built-in recognisers find, in any order and with overlaps.
pub(super) fn findings(text: &str) -> Vec<Finding> {
    let mut scan = Scan::default();
    tokens::private_keys(text, &mut scan.found);
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        scan.found.extend(tokens::url_credentials(text, at).or_else(|| email::around(text, at)));
    }
    let mut from = 0;
    while let Some(word) = Word::first(text, from) {
        let is_cue = word.has_any(SECRET_CUES) || word.has_any(OTHER_CUES) || word.has_any(person::CUES);
        if word.shape != Shape::Lower || is_cue || word.after().starts_with(':') {
            scan.read(word);
        }
        from = word.end;
    }
    scan.found.extend(scan.names.into_findings());
    scan.found
}

/// Recognisers that take turns. None is shown the words of a value that its own group has found.
#[derive(Clone, Copy)]
enum Group {
    Numbers,
    Secrets,
    Births,
    Streets,
    AddressFields,
}

#[derive(Default)]
struct Scan {
    found: Vec<Finding>,
    /// Where each group's last finding ends.
    read_to: [usize; 5],
    names: person::CallerNames,
}

impl Scan {
    #[inline(never)]
    fn read(&mut self, word: Word<'_>) {
        let key = word.as_key();
        let has_digits = matches!(word.shape, Shape::Digits | Shape::Code);
        if has_digits || word.after().starts_with(':') {
            self.run(Group::Numbers, word, ip::starting_at);
        }
        if has_digits {
            self.run(Group::Numbers, word, identity::starting_at);
            self.run(Group::Numbers, word, numbers::starting_at);
        }
        self.run(Group::Secrets, word, tokens::starting_at);
        if key.has_any(SECRET_CUES) {
            self.run(Group::Secrets, key, passwords::after);
        }
        if key.has(Role::BirthCue) || word.has(Role::BirthCue) {
            self.run(Group::Births, word, birth::after);
        }
        if key.has(Role::AddressCue) {
            self.run(Group::AddressFields, key, address::in_field);
        }
        if has_digits || word.has_any(STREET_WORDS) {
            self.run(Group::Streets, word, address::around);
        }
        if word.start >= self.read_to[Group::Streets as usize] {
            self.names.read(word, key);
        }
    }

    fn run(&mut self, group: Group, word: Word<'_>, recogniser: impl Fn(Word<'_>) -> Option<Finding>) {
        if word.start >= self.read_to[group as usize]
            && let Some(finding) = recogniser(word)
        {
            self.read_to[group as usize] = finding.1.end;
            self.found.push(finding);
        }
    }
}
