//! A run of capitalised words, and whether it names a person.

use std::iter::{once, successors};

use super::context::{self, NameCue};
use super::spelling::{is_initial, is_listed, is_name_word, is_surname, is_unfamiliar, is_unlike_english};
use super::things;
use crate::privacy::detect::lexicon::Roles;
use crate::privacy::detect::word::{Word, WordShape, is_word_char};

/// The most words in a name, with its initials and particles.
const MAX_WORDS: usize = 9;

pub(super) enum NameVerdict {
    Name,
    /// Nothing speaks for it or against it.
    Possible,
    /// It has a version.
    Product,
    Other,
}

/// Capitalised words with the initials and particles between them.
pub(super) struct NameRun<'t> {
    first: Word<'t>,
    pub(super) last: Word<'t>,
    /// How many words it has, not counting initials and particles.
    words: usize,
    initials: usize,
}

impl<'t> NameRun<'t> {
    pub(super) fn starting_at(first: Word<'t>) -> Self {
        let mut run = Self { first, last: first, words: 0, initials: 0 };
        let (mut previous, mut initials) = (first, 0);
        for word in once(first).chain(first.following()).take(MAX_WORDS) {
            if word.start > first.start && !run.goes_on(previous, word) {
                break;
            }
            let in_capitals =
                word.shape == WordShape::Upper && first.shape == WordShape::Upper && !word.has(Roles::ORDINARY);
            if is_initial(word) && (!word.is("i a") || word.after().starts_with('.') || run.words == 1) {
                initials += 1;
            } else if is_name_word(word) || in_capitals || word.start == first.start && word.shape != WordShape::Lower {
                run = Self { last: word, words: run.words + 1, initials, ..run };
            } else if !word.has(Roles::PARTICLE) || word.is("do dos das i") && !is_listed(first) {
                break;
            }
            previous = word;
        }
        run
    }

    fn goes_on(&self, previous: Word<'_>, word: Word<'_>) -> bool {
        let joined = match previous.gap_to(word) {
            " " | "-" => true,
            "'" | "’" => is_initial(previous) && word.shape == WordShape::Title,
            ". " | "." | "° " => is_initial(previous),
            _ => false,
        };
        // After a full name, a signature or a form goes on with a street or the next field.
        let starts_something_else = || {
            let is_marked = word.after().starts_with(':') || word.has(Roles::STREET_BEFORE);
            self.words >= 2 && is_marked && !is_listed(word) && !is_initial(word)
        };
        // "Ortega y Gasset" is one person, and "Ana y Luis" two.
        let is_second_person = || {
            previous.shape == WordShape::Lower && previous.is("y i") && (self.words < 2 || word.has(Roles::GIVEN_NAME))
        };
        joined && !word.has(Roles::TITLE) && !starts_something_else() && !is_second_person()
    }

    /// The words, less initials and particles.
    fn main_words(&self) -> impl Iterator<Item = Word<'t>> {
        let last = self.last;
        let words = successors(Some(self.first), move |word| if word.end < last.end { word.next() } else { None });
        words.filter(|word| word.shape != WordShape::Lower && !is_initial(*word))
    }

    pub(super) fn verdict(&self) -> NameVerdict {
        if self.words == 0 || self.is_code() {
            return NameVerdict::Other;
        }
        let before = self.first.previous();
        let cue = before.map_or(NameCue::None, |word| context::cue(word, self.first));
        let is_dotted = self.first.before().strip_suffix('.').is_some_and(|before| before.ends_with(is_word_char));
        if cue == NameCue::Certain {
            return NameVerdict::Name;
        }
        let is_town = self.words == 1 && before.is_some_and(|key| context::is_place_field(key, self.first));
        if is_dotted || is_town || self.is_institution(before) {
            return NameVerdict::Other;
        }
        if cue != NameCue::Likely && !self.main_words().skip(1).any(is_surname) {
            if things::has_version(self.first, self.last) {
                return NameVerdict::Product;
            }
            if things::is_goods(self.first, self.last) || things::is_verb(self.first, self.last) {
                return NameVerdict::Other;
            }
        }
        let is_name =
            if self.words == 1 && self.initials == 0 { self.is_lone_name(cue) } else { self.is_full_name(cue) };
        if is_name {
            NameVerdict::Name
        } else if cue != NameCue::Thing && self.main_words().all(is_unfamiliar) {
            NameVerdict::Possible
        } else {
            NameVerdict::Other
        }
    }

    /// Whether no word before the run says that it is a person's name.
    pub(super) fn is_bare(&self) -> bool {
        self.first
            .previous()
            .is_none_or(|word| matches!(context::cue(word, self.first), NameCue::None | NameCue::Thing))
    }

    fn is_lone_name(&self, cue: NameCue) -> bool {
        let word = self.first;
        if word.shape == WordShape::Upper || word.has(Roles::GIVEN_NAME) {
            return word.shape != WordShape::Upper;
        }
        let unfamiliar = is_unfamiliar(word);
        let could_be = unfamiliar || is_listed(word) && !word.has(Roles::PROPER_NOUN);
        match cue {
            NameCue::Likely => could_be,
            NameCue::Thing => false,
            _ if !could_be => false,
            _ => {
                unfamiliar && is_surname(word) && word.shape != WordShape::Camel && !word.after().starts_with('-')
                    || context::has_person_verb(word)
                    || word.has(Roles::AMBIGUOUS_NAME) && context::is_addressed(word)
            }
        }
    }

    fn is_full_name(&self, cue: NameCue) -> bool {
        let mut words = self.main_words();
        let Some(head) = words.next() else { return false };
        // Dishes, products and places are often named after someone.
        if self.main_words().filter(|word| word.has(Roles::VOCABULARY) && !word.has(Roles::SURNAME)).count() >= 2 {
            return false;
        }
        if head.has(Roles::GIVEN_NAME) {
            return true;
        }
        if self.main_words().any(|word| word.has(Roles::PROPER_NOUN) && !is_listed(word)) {
            return false;
        }
        // "Santiago de Compostela", "Tarta de Santiago".
        if self.words == 2 && self.first.after().starts_with(" de") && !self.last.has(Roles::SURNAME) {
            return cue == NameCue::Likely;
        }
        let has_middle_initial = self.initials > 0 && self.words >= 2 && !is_initial(self.first);
        let heads_a_name = is_listed(head) && !head.has(Roles::VOCABULARY) || is_unfamiliar(head);
        let has_known_part = words.any(|word| {
            word.has(Roles::GIVEN_NAME) && (heads_a_name || cue != NameCue::Thing)
                || is_surname(word)
                    && (is_unfamiliar(word)
                        || is_listed(head) && heads_a_name
                        || heads_a_name && cue != NameCue::Thing && !self.last.has(Roles::STREET_AFTER))
                || head.has(Roles::AMBIGUOUS_NAME) && is_unfamiliar(word) && cue != NameCue::Thing
        });
        let has_initial_and_surname = is_initial(self.first) && is_surname(head);
        let is_all_unfamiliar = || self.words <= 3 && self.main_words().all(is_unfamiliar);
        let looks_personal = || {
            self.main_words().any(|word| is_surname(word) || is_unlike_english(word))
                || context::is_possessive(self.last)
        };
        let is_eponym = cue == NameCue::Thing && self.first.after().starts_with('-');
        cue == NameCue::Likely && (heads_a_name || is_listed(head))
            || has_middle_initial && heads_a_name
            || has_initial_and_surname
            || has_known_part && !is_eponym
            || cue != NameCue::Thing
                && (heads_a_name && context::has_person_verb(self.last) || is_all_unfamiliar() && looks_personal())
    }

    /// Whether the run is part of an identifier, a path, a call or an address on the web.
    pub(super) fn is_code(&self) -> bool {
        let (before, after) = (self.first.before(), self.last.after());
        before.ends_with(['_', '/', '\\', '@', '$'])
            || after.starts_with(['_', '(', '@', '=', '[', '®', '™'])
            || after.strip_prefix('.').is_some_and(|after| after.starts_with(char::is_lowercase))
            || before.ends_with("class ")
            || before.ends_with("import ")
    }

    /// Whether the run names a place or a body: "San Diego", "Universidad de Murcia", "John Lewis Ltd".
    fn is_institution(&self, before: Option<Word<'_>>) -> bool {
        let is_marker = |word: Word<'_>| word.has(Roles::INSTITUTION) && word.shape != WordShape::Lower;
        let is_introduced = before.is_some_and(|word| match word.gap_to(self.first) {
            " " if word.is("de") => word.previous().is_some_and(|word| word.has(Roles::INSTITUTION)),
            " " => is_marker(word),
            ". " => word.is("st"),
            _ => false,
        });
        // A marker that is an ordinary word ends the run instead of joining it.
        let closes = |word: Word<'_>| self.last.gap_to(word) == " " && word.has(Roles::ORDINARY) && is_marker(word);
        is_introduced || self.main_words().any(is_marker) || self.last.next().is_some_and(closes)
    }
}
