//! People's names: a run of capitalised words, with a cue, a listed name or the form of a name as evidence.

mod context;
mod run;
mod spelling;

use std::ops::Range;

use foldhash::HashSet;

use self::run::{Run, Verdict};
use super::Finding;
use super::lexicon::{Role, Roles, Spelling};
use super::word::{Shape, Word};
use crate::privacy::DataKind;

/// The words that matter even without a capital.
pub(super) const CUES: Roles = Roles::of(&[Role::NameField, Role::PersonCue, Role::GivenName, Role::Title]);

/// Gathers the names of one text.
#[derive(Default)]
pub(super) struct CallerNames {
    found: Vec<Range<usize>>,
    /// The words of those names. One of them on its own, anywhere in the text, is the same person.
    known: HashSet<Spelling>,
    undecided: Vec<(Spelling, Range<usize>)>,
    /// The end of the last run that was judged, name or not.
    read_to: usize,
}

impl CallerNames {
    /// `key` is the word as [`Word::as_key`] gives it.
    #[inline]
    pub(super) fn read(&mut self, word: Word<'_>, key: Word<'_>) {
        if word.start >= self.read_to && (word.shape != Shape::Lower || word.has_any(CUES)) {
            self.judge(word, key);
        }
    }

    fn judge(&mut self, word: Word<'_>, key: Word<'_>) {
        if let Some(range) = context::in_field(key).or_else(|| context::in_lower_case(word)) {
            self.accept(word.text, range);
        } else if spelling::is_name_word(word) && !word.has(Role::Title) {
            let run = Run::starting_at(word);
            let range = word.start..run.last.end;
            self.read_to = range.end;
            let since_last_name = self.found.last().and_then(|name| word.text.get(name.end..word.start));
            match run.verdict() {
                Verdict::Name => self.accept(word.text, range),
                Verdict::Possible if matches!(since_last_name, Some(" and " | " y " | " & ")) => {
                    self.accept(word.text, range);
                }
                Verdict::Possible => self.undecided.push((Spelling::of(run.last.as_str()), range)),
                Verdict::Other => {}
            }
        }
    }

    fn accept(&mut self, text: &str, range: Range<usize>) {
        self.known.extend(text[range.clone()].split(' ').map(Spelling::of));
        self.read_to = range.end;
        self.found.push(range);
    }

    pub(super) fn into_findings(self) -> impl Iterator<Item = Finding> {
        let repeats = self.undecided.into_iter().filter(move |(spelling, _)| self.known.contains(spelling));
        self.found.into_iter().chain(repeats.map(|(_, range)| range)).map(|range| (DataKind::Person, range))
    }
}
