//! The words and numbers of some texts, against which what a model wrote is checked. A true quote does not make any
//! claim true.

use std::collections::HashSet;

use crate::memory::rules::{is_small_talk, share_read};
use crate::text::{Term, identifiers, is_listed, numbers, plain_lowercase, sentences, terms, words};

/// What a model calls the person that it writes about.
const THE_USER: &str = "user users usuario usuaria customer cliente clienta";
/// The rules read no more than this share of words in another language, where any number may be spelt out.
const MAX_FOREIGN_SHARE_READ: f32 = 0.34;
/// Where they read more but not all, a number up to this may still be: a typing slip, slang, "one for each of us".
const MAX_SPELT_NUMBER: f64 = 20.0;
const BACK_REFERENCES: &str =
    "same usual again last before home mismo misma mismos mismas igual siempre vez anterior ultimo ultima casa";
const MAX_SUMMANDS: usize = 8;

#[derive(Default)]
pub(super) struct Vocabulary {
    terms: HashSet<Term>,
    /// Sorted.
    numbers: Vec<f64>,
}

impl Vocabulary {
    pub(super) fn of<'t>(texts: impl IntoIterator<Item = &'t str>) -> Self {
        let mut vocabulary = Self::default();
        for text in texts {
            vocabulary.terms.extend(terms(text));
            vocabulary.numbers.extend(numbers(text));
        }
        vocabulary.numbers.sort_by(f64::total_cmp);
        vocabulary.numbers.dedup();
        vocabulary
    }

    /// The share of `text`'s terms that are here. It is 1 for a text with none.
    pub(super) fn share_of(&self, text: &str) -> f32 {
        let (mut said, the_user) = (terms(text), terms(THE_USER));
        said.retain(|term| !the_user.contains(term));
        let missing = said.iter().filter(|term| !self.terms.contains(term)).count();
        1.0 - missing as f32 / said.len().max(1) as f32
    }

    pub(super) fn has_figures_of(&self, text: &str) -> bool {
        let mut figures = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        figures.all(|figure| self.has_number(figure))
    }

    /// Whether all of `text` that no rewording could have brought in is here: its figures, names and addresses.
    pub(super) fn has_specifics_of(&self, text: &str) -> bool {
        let mut specifics = sentences(text).map(|at| &text[at]).flat_map(|sentence| {
            let names = words(sentence).skip(1).filter(|at| sentence[at.clone()].starts_with(char::is_uppercase));
            names.chain(identifiers(sentence)).map(|at| &sentence[at])
        });
        let is_here = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) || self.share_of(word) >= 1.0;
        self.has_figures_of(text) && specifics.all(is_here)
    }

    /// Whether `number` was said, can be worked out with `quote`, or may be spelt there in a way that Tersa cannot read.
    pub(super) fn accounts_for(&self, number: f64, quote: &str) -> bool {
        let may_be_spelt = || match share_read(quote) {
            ..=MAX_FOREIGN_SHARE_READ => true,
            // "I'll take it".
            1.0.. => number == 1.0,
            _ => number <= MAX_SPELT_NUMBER,
        };
        let has_sign = number >= 0.0 || ["-", "minus", "menos"].iter().any(|sign| quote.contains(sign));
        let is_there = self.has_number(number.abs()) || self.leads_to(number.abs(), quote);
        has_sign && (is_there || (numbers(quote).is_empty() && number.fract() == 0.0 && may_be_spelt()))
    }

    /// Whether `number` is a sum of those in `words`, or one step by one of them from a number that was said:
    /// "twice that", "two more", "add 10%", "3 boxes of 12 and 4 loose".
    pub(super) fn leads_to(&self, number: f64, words: &str) -> bool {
        let steps = numbers(words);
        let percent = |step: &f64| [1.0 + step / 100.0, 1.0 - step / 100.0].map(|factor| number / factor);
        let before = |step: &f64| [number - step, number + step, number / step, number * step];
        let mut earlier =
            steps.iter().flat_map(before).chain(steps.iter().filter(|_| words.contains('%')).flat_map(percent));
        let add = |sums: Vec<f64>, step: &f64| sums.iter().flat_map(|&sum| [sum, sum + step]).collect();
        let summands = &steps[..steps.len().min(MAX_SUMMANDS)];
        let places = || 0..summands.len();
        let is_packs_and_loose = |one: usize, other: usize| {
            let packs = [summands[one] * summands[other], summands[one] / summands[other]];
            let mut rest = places().filter(|&loose| loose != one && loose != other);
            one != other && rest.any(|loose| packs.iter().any(|packs| packs + summands[loose] == number))
        };
        earlier.any(|earlier| self.has_number(earlier))
            || summands.iter().fold(vec![0.0], add)[1..].contains(&number)
            || places().any(|one| places().any(|other| is_packs_and_loose(one, other)))
    }

    fn has_number(&self, number: f64) -> bool {
        const ROUNDING: f64 = 1e-6;
        let nearest = self.numbers.get(self.numbers.partition_point(|&known| known < number - ROUNDING));
        nearest.is_some_and(|known| (known - number).abs() <= ROUNDING)
    }
}

/// Whether `quote` may mean something that is only remembered. It says so, as "the same but 20" does, or it is more
/// than a greeting and holds none of the `settled` values itself, like "reorder, please".
pub(super) fn points_back(quote: &str, settled: &Vocabulary) -> bool {
    let plain = plain_lowercase(quote);
    let settles_nothing = numbers(quote).is_empty() && !terms(quote).iter().any(|term| settled.terms.contains(term));
    words(&plain).any(|at| is_listed(BACK_REFERENCES, &plain[at])) || (settles_nothing && !is_small_talk(quote))
}
