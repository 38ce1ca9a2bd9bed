//! People's names: a run of capitalised words, with a cue, a listed name or the form of a name as evidence.

mod context;
mod run;
mod spelling;
mod stated;
mod things;

use std::ops::Range;

use foldhash::HashSet;

pub(super) use self::context::NAME_QUALIFIERS;
use self::run::{NameRun, NameVerdict};
pub(super) use self::stated::as_answer;
use super::lexicon::Roles;
use super::span::Finding;
use super::word::Word;
use crate::privacy::DataKind;
use crate::text::plain_lowercase;

/// The words that matter even without a capital.
pub(super) const CUES: Roles = Roles::NAME_FIELD.union(Roles::PERSON_CUE).union(Roles::GIVEN_NAME).union(Roles::TITLE);

/// Gathers the names of one text.
#[derive(Default)]
pub(super) struct NameFinder {
    found: Vec<Range<usize>>,
    /// The words of those names. One of them on its own, anywhere in the text, is the same person.
    known: HashSet<String>,
    /// The runs that are names only if their last word turns out to be known.
    undecided: Vec<(String, Range<usize>)>,
    /// The runs that had a version. Such a word on its own is the same product.
    products: HashSet<String>,
    /// The end of the last run that was judged, name or not.
    read_to: usize,
}

impl NameFinder {
    /// Looks for a name at `word`, of which `key` is the part that [`Word::as_key`] gives.
    pub(super) fn read(&mut self, word: Word<'_>, key: Word<'_>) {
        if word.start < self.read_to {
            return;
        }
        if let Some(range) = stated::in_field(key).or_else(|| stated::in_lower_case(word)) {
            self.accept(word.text, range);
        } else if spelling::is_name_word(word) && !word.has(Roles::TITLE) && !things::is_opening_verb(word) {
            let run = NameRun::starting_at(word);
            let range = word.start..run.last.end;
            self.read_to = range.end;
            let since_last_name = self.found.last().and_then(|name| word.text.get(name.end..word.start));
            match run.verdict() {
                NameVerdict::Name if run.is_bare() && self.products.contains(&word.text[range.clone()]) => {}
                NameVerdict::Name => self.accept(word.text, range),
                NameVerdict::Possible if matches!(since_last_name, Some(" and " | " y " | " & ")) => {
                    self.accept(word.text, range);
                }
                NameVerdict::Possible => self.undecided.push((plain_lowercase(run.last.as_str()), range)),
                // A given name may stand before a mark or a price too.
                NameVerdict::Product if !word.has(Roles::GIVEN_NAME) => {
                    self.products.extend([word.text[range].to_owned()])
                }
                NameVerdict::Product | NameVerdict::Other => {}
            }
        }
    }

    fn accept(&mut self, text: &str, range: Range<usize>) {
        self.known.extend(text[range.clone()].split(' ').map(plain_lowercase));
        self.read_to = range.end;
        self.found.push(range);
    }

    pub(super) fn into_findings(self) -> impl Iterator<Item = Finding> {
        let repeats = self.undecided.into_iter().filter(move |(last, _)| self.known.contains(last));
        self.found.into_iter().chain(repeats.map(|(_, range)| range)).map(|range| (DataKind::Person, range))
    }
}
