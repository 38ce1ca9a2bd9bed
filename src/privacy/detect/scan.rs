//! The one pass over the words, which hands each to the recognisers that it may concern.

use strum::EnumCount;

use super::fields::is_flag;
use super::lexicon::Roles;
use super::span::Finding;
use super::tables::{self, TableFields};
use super::word::{TaggedText, Word, WordShape};
use super::{
    address, birth, commands, cookies, email, identity, ip, layouts, numbers, passwords, person, questions, tokens,
};

const SECRET_CUES: Roles = Roles::PASSWORD.union(Roles::SECRET);
const STREET_WORDS: Roles = Roles::STREET_BEFORE.union(Roles::STREET_AFTER).union(Roles::UNIT);
/// The words that matter even without a capital or a digit.
const LOWER_CASE_CUES: Roles = tables::CUES
    .union(person::CUES)
    .union(Roles::TOKEN_PREFIX)
    .union(Roles::STREET_BEFORE)
    .union(Roles::COOKIE)
    .union(Roles::KEYWORD);

/// Everything that the built-in recognisers find, in any order and with overlaps.
pub(super) fn findings(text: &str) -> Vec<Finding> {
    let mut tables = TableFields::default();
    let mut found = scan_words(text, |word| tables.read(word));
    found.extend(tables.into_findings(|cells| scan_words(cells, |_| {})));
    found
}

/// Reads each word, and passes on those that may be in a table's header.
fn scan_words(text: &str, mut on_title: impl FnMut(Word<'_>)) -> Vec<Finding> {
    let mut scan = WordScan::default();
    tokens::private_keys(text, &mut scan.found);
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        scan.found.extend(tokens::url_credentials(text, at).or_else(|| email::around(text, at)));
    }
    for word in TaggedText::new(text).words() {
        let is_marked =
            || matches!(word.after().as_bytes(), [b':' | b'?', ..] | [b' ', b'?', ..]) || word.before().ends_with('-');
        if word.shape != WordShape::Lower || word.has(LOWER_CASE_CUES) || is_marked() {
            let key = word.as_key();
            scan.read(word, key);
            if word.has(tables::CUES) || key.has(tables::CUES) {
                on_title(word);
            }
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
    Cookies,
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
    fn read(&mut self, word: Word<'_>, key: Word<'_>) {
        let has_digits = matches!(word.shape, WordShape::Digits | WordShape::Code);
        if has_digits || word.after().starts_with(':') {
            self.run(RecogniserGroup::Numbers, word, ip::starting_at);
        }
        if has_digits {
            self.run(RecogniserGroup::Numbers, word, identity::starting_at);
            self.run(RecogniserGroup::Numbers, word, layouts::starting_at);
            self.run(RecogniserGroup::Numbers, word, numbers::starting_at);
        }
        self.run(RecogniserGroup::Secrets, word, tokens::starting_at);
        if key.has(SECRET_CUES) {
            self.run(RecogniserGroup::Secrets, key, passwords::after);
        }
        let is_flag = is_flag(word);
        if is_flag {
            self.run(RecogniserGroup::Secrets, word, commands::after_flag);
        } else if word.has(Roles::KEYWORD) {
            self.run(RecogniserGroup::Secrets, word, commands::after_keyword);
        }
        let cookies_end = &mut self.read_to[RecogniserGroup::Cookies as usize];
        if (key.has(Roles::COOKIE) || is_flag && word.as_str() == "b") && word.start >= *cookies_end {
            *cookies_end = cookies::after(word, &mut self.found).unwrap_or(word.end);
        }
        if word.after().starts_with('?') || word.after().starts_with(" ?") {
            self.found.extend(questions::answer_after(word));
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
