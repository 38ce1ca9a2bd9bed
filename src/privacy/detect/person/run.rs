//! A run of capitalised words, and whether it names a person.

use std::iter::{once, successors};

use super::context::{self, Cue};
use super::spelling::{is_foreign, is_initial, is_listed, is_name_word, is_surname, is_unfamiliar};
use crate::privacy::detect::lexicon::Role;
use crate::privacy::detect::word::{Shape, Word, is_word_char};

/// Initials and particles included.
const MAX_WORDS: usize = 9;

pub(super) enum Verdict {
    Name,
    /// Nothing speaks for it or against it.
    Possible,
    Other,
}

/// Capitalised words with the initials and particles between them.
pub(super) struct Run<'t> {
    first: Word<'t>,
    pub(super) last: Word<'t>,
    /// Not counting initials and particles.
    pub(super) words: usize,
    initials: usize,
}

impl<'t> Run<'t> {
    pub(super) fn starting_at(first: Word<'t>) -> Self {
        let mut run = Self { first, last: first, words: 0, initials: 0 };
        let (mut previous, mut initials) = (first, 0);
        for word in once(first).chain(first.following()).take(MAX_WORDS) {
            if word.start > first.start && !run.goes_on(previous, word) {
                break;
            }
            let in_capitals = word.shape == Shape::Upper && first.shape == Shape::Upper && !word.has(Role::Ordinary);
            if is_initial(word) && (!word.is("i a") || word.after().starts_with('.') || run.words == 1) {
                initials += 1;
            } else if is_name_word(word) || in_capitals || word.start == first.start && word.shape != Shape::Lower {
                run = Self { last: word, words: run.words + 1, initials, ..run };
            } else if !word.has(Role::Particle) || word.is("do dos das i") && !is_listed(first) {
                break;
            }
            previous = word;
        }
        run
    }

    fn goes_on(&self, previous: Word<'_>, word: Word<'_>) -> bool {
        let joined = match previous.gap_to(word) {
            " " | "\u{a0}" | "-" => true,
            "  " => previous.has(Role::GivenName) || is_surname(word) || word.has(Role::GivenName),
            "'" | "’" => is_initial(previous) && word.shape == Shape::Title,
            ". " | "." | "ª " | ".ª " => is_initial(previous),
            _ => false,
        };
        // After a full name, a signature or a form goes on with a workplace, a street or the next field.
        let starts_something_else = || {
            let is_marked = word.after().starts_with(':') || word.has(Role::Workplace) || word.has(Role::StreetBefore);
            self.words >= 2 && is_marked && !is_listed(word) && !is_initial(word)
        };
        // "Ortega y Gasset" is one person, and "Ana y Luis" two.
        let is_second_person =
            || previous.shape == Shape::Lower && previous.is("y i") && (self.words < 2 || word.has(Role::GivenName));
        joined && !word.has(Role::Title) && !starts_something_else() && !is_second_person()
    }

    /// Its words, less initials and particles.
    fn all(&self) -> impl Iterator<Item = Word<'t>> {
        let last = self.last;
        let words = successors(Some(self.first), move |word| if word.end < last.end { word.next() } else { None });
        words.filter(|word| word.shape != Shape::Lower && !is_initial(*word))
    }

    pub(super) fn verdict(&self) -> Verdict {
        if self.words == 0 || self.is_code() {
            return Verdict::Other;
        }
        let before = self.first.previous();
        let cue = before.map_or(Cue::None, |word| context::cue(word, self.first));
        let is_dotted = self.first.before().strip_suffix('.').is_some_and(|before| before.ends_with(is_word_char));
        if cue == Cue::Certain {
            return Verdict::Name;
        }
        if is_dotted || self.is_institution(before) {
            return Verdict::Other;
        }
        let is_name =
            if self.words == 1 && self.initials == 0 { self.is_lone_name(cue) } else { self.is_full_name(cue) };
        if is_name {
            Verdict::Name
        } else if cue != Cue::Thing && self.all().all(is_unfamiliar) {
            Verdict::Possible
        } else {
            Verdict::Other
        }
    }

    fn is_lone_name(&self, cue: Cue) -> bool {
        let word = self.first;
        if word.shape == Shape::Upper || word.has(Role::GivenName) {
            return word.shape != Shape::Upper;
        }
        let unfamiliar = is_unfamiliar(word);
        let could_be = unfamiliar || is_listed(word) && !word.has(Role::ProperNoun);
        match cue {
            Cue::Likely => could_be,
            Cue::Thing => false,
            _ if !could_be => false,
            _ => {
                unfamiliar && is_surname(word) && word.shape != Shape::Camel && !word.after().starts_with('-')
                    || context::acts(word)
                    || (word.has(Role::AmbiguousName) || unfamiliar && is_foreign(word)) && context::is_addressed(word)
            }
        }
    }

    fn is_full_name(&self, cue: Cue) -> bool {
        let mut words = self.all();
        let Some(head) = words.next() else { return false };
        // Dishes, products and places are often named after someone.
        if self.all().filter(|word| word.has(Role::Vocabulary) && !word.has(Role::Surname)).count() >= 2 {
            return false;
        }
        if head.has(Role::GivenName) {
            return true;
        }
        if self.all().any(|word| word.has(Role::ProperNoun) && !is_listed(word)) {
            return false;
        }
        // "Santiago de Compostela", "Tarta de Santiago".
        if self.words == 2 && self.first.after().starts_with(" de") && !self.last.has(Role::Surname) {
            return cue == Cue::Likely;
        }
        let has_middle_initial = self.initials > 0 && self.words >= 2 && !is_initial(self.first);
        let heads_a_name = is_listed(head) && !head.has(Role::Vocabulary) || is_unfamiliar(head);
        let has_known_part = words.any(|word| {
            word.has(Role::GivenName) && (heads_a_name || cue != Cue::Thing)
                || is_surname(word)
                    && (is_unfamiliar(word)
                        || is_listed(head) && heads_a_name
                        || heads_a_name && cue != Cue::Thing && !self.ends_like_a_place())
                || head.has(Role::AmbiguousName) && is_unfamiliar(word) && cue != Cue::Thing
        });
        let has_initial_and_surname = is_initial(self.first) && is_surname(head);
        let is_all_unfamiliar = || self.words <= 3 && self.all().all(is_unfamiliar);
        let looks_personal = || {
            self.all().any(|word| is_foreign(word) || is_surname(word))
                || context::owns(self.last)
                || context::is_presented(self.first)
        };
        let is_eponym = cue == Cue::Thing && self.first.after().starts_with('-');
        cue == Cue::Likely && (heads_a_name || is_listed(head))
            || has_middle_initial && heads_a_name
            || has_initial_and_surname
            || has_known_part && !is_eponym
            || cue != Cue::Thing
                && (heads_a_name && context::acts(self.last) || is_all_unfamiliar() && looks_personal())
    }

    fn ends_like_a_place(&self) -> bool {
        self.last.has(Role::StreetAfter) || self.last.is("hall west")
    }

    /// Part of an identifier, a path, a call or an address on the web.
    pub(super) fn is_code(&self) -> bool {
        let (before, after) = (self.first.before(), self.last.after());
        before.ends_with(['_', '/', '\\', '@', '$'])
            || after.starts_with(['_', '(', '@', '=', '[', '®', '™'])
            || after.strip_prefix('.').is_some_and(|after| after.starts_with(char::is_lowercase))
            || before.ends_with("class ")
            || before.ends_with("import ")
    }

    /// "San Diego", "Universidad de Murcia", "John Lewis Ltd".
    fn is_institution(&self, before: Option<Word<'_>>) -> bool {
        let is_marker = |word: Word<'_>| word.has(Role::Institution) || word.has(Role::Workplace);
        let is_capital_marker = |word: Word<'_>| is_marker(word) && word.shape != Shape::Lower;
        let introduced = before.is_some_and(|word| match word.gap_to(self.first) {
            " " if word.is("de") => word.previous().is_some_and(is_marker),
            " " => is_capital_marker(word),
            ". " => word.is("st"),
            _ => false,
        });
        let closed = || {
            let after = self.last.next().filter(|&word| self.last.gap_to(word) == " ");
            after.is_some_and(|word| {
                word.has(Role::Ordinary) && word.has(Role::Institution) && word.shape != Shape::Lower
            })
        };
        introduced || self.all().any(is_capital_marker) || closed()
    }
}
