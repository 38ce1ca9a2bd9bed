//! The one pass over the words, which hands each to the recognisers that it may concern.

use strum::EnumCount;

use super::lexicon::Roles;
use super::span::Finding;
use super::word::{TaggedText, Word, WordShape};
use super::{address, birth, email, identity, ip, numbers, passwords, person, tokens};

const SECRET_CUES: Roles = Roles::PASSWORD.union(Roles::SECRET);
const STREET_WORDS: Roles = Roles::STREET_BEFORE.union(Roles::STREET_AFTER).union(Roles::UNIT);

/// Everything that the built-in recognisers find, in any order and with overlaps.
#[expect(clippy::collapsible_str_replace, reason = "a search for one character need not decode the text")]
pub(super) fn findings(text: &str) -> Vec<Finding> {
    // Unicode counts the signs in `3º` and `Mª` as letters. The degree sign is not one, and takes as many bytes.
    let text = &text.replace('º', "°").replace('ª', "°");
    let mut scan = WordScan::default();
    tokens::private_keys(text, &mut scan.found);
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        scan.found.extend(tokens::url_credentials(text, at).or_else(|| email::around(text, at)));
    }
    let cues = SECRET_CUES | Roles::TOKEN_PREFIX | Roles::BIRTH_CUE | Roles::ADDRESS_CUE | Roles::STREET_BEFORE;
    for word in TaggedText::new(text).words() {
        if word.shape != WordShape::Lower || word.has(cues | person::CUES) || word.after().starts_with(':') {
            scan.read(word);
        }
    }
    scan.found.extend(scan.names.into_findings());
    scan.found
}

/// Recognisers that take turns. None is shown the words of a value that its own group has found.
#[derive(Clone, Copy, EnumCount)]
enum RecogniserGroup {
    Numbers,
    Secrets,
    Births,
    Streets,
    AddressFields,
}

#[derive(Default)]
struct WordScan {
    found: Vec<Finding>,
    /// Where each group's last finding ends.
    read_to: [usize; RecogniserGroup::COUNT],
    names: person::NameFinder,
}

impl WordScan {
    #[inline(never)]
    fn read(&mut self, word: Word<'_>) {
        let key = word.as_key();
        let has_digits = matches!(word.shape, WordShape::Digits | WordShape::Code);
        if has_digits || word.after().starts_with(':') {
            self.run(RecogniserGroup::Numbers, word, ip::starting_at);
        }
        if has_digits {
            self.run(RecogniserGroup::Numbers, word, identity::starting_at);
            self.run(RecogniserGroup::Numbers, word, numbers::starting_at);
        }
        self.run(RecogniserGroup::Secrets, word, tokens::starting_at);
        if key.has(SECRET_CUES) {
            self.run(RecogniserGroup::Secrets, key, passwords::after);
        }
        if key.has(Roles::BIRTH_CUE) || word.has(Roles::BIRTH_CUE) {
            self.run(RecogniserGroup::Births, word, birth::after);
        }
        if key.has(Roles::ADDRESS_CUE) {
            self.run(RecogniserGroup::AddressFields, key, address::in_field);
        }
        if has_digits || word.has(STREET_WORDS) {
            self.run(RecogniserGroup::Streets, word, address::around);
        }
        if word.start >= self.read_to[RecogniserGroup::Streets as usize] {
            self.names.read(word, key);
        }
    }

    fn run(&mut self, group: RecogniserGroup, word: Word<'_>, recogniser: impl Fn(Word<'_>) -> Option<Finding>) {
        if word.start >= self.read_to[group as usize]
            && let Some(finding) = recogniser(word)
        {
            self.read_to[group as usize] = finding.1.end;
            self.found.push(finding);
        }
    }
}
