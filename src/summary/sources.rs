//! Finds in a conversation the values and quotes that a model gives.

use std::borrow::Cow;
use std::collections::HashSet;

use regex::RegexBuilder;

use crate::domain::{History, Part, Place, Role, TextSpan};
use crate::text::{clip, terms, words};

const MAX_BYTES: usize = 8 << 20;
pub(super) const MIN_QUOTE_BYTES: usize = 4;
const MAX_QUOTE_BYTES: usize = 200;
/// A fact may draw on this much of the text on each side of its quote.
const SURROUNDING_BYTES: usize = 300;

struct SourceText<'h> {
    place: Place,
    is_users: bool,
    text: Cow<'h, str>,
}

/// The texts of a history, newest first.
pub(super) struct SourceTexts<'h>(Vec<SourceText<'h>>);

impl<'h> SourceTexts<'h> {
    pub(super) fn of(history: &'h History) -> Self {
        let (mut texts, mut left) = (Vec::new(), MAX_BYTES);
        for (message, said) in history.messages.iter().enumerate().rev() {
            for (part, content) in said.parts.iter().enumerate() {
                let is_users = matches!(content, Part::Text(_)) && matches!(said.role, Role::User | Role::Tool);
                let text = content.start(left);
                left = left.saturating_sub(text.len());
                texts.push(SourceText { place: Place { message, part }, is_users, text });
            }
        }
        Self(texts)
    }

    /// The starts of the user's texts, or else of all the others, until `max_bytes` are given.
    pub(super) fn starts(&self, of_user: bool, each_bytes: usize, max_bytes: usize) -> impl Iterator<Item = &str> {
        let chosen = self.0.iter().filter(move |source| source.is_users == of_user);
        chosen.scan(max_bytes, move |left, source| {
            let start = clip(&source.text, each_bytes);
            *left = left.checked_sub(start.len())?;
            Some(start)
        })
    }

    /// Where `value` stands, letter for letter.
    pub(super) fn place_of(&self, value: &str) -> Option<TextSpan> {
        self.0
            .iter()
            .find_map(|source| source.text.find(value).map(|at| TextSpan::at(source.place, at..at + value.len())))
    }

    /// The latest message that has `quote`, whatever its case and punctuation, and that bears `statement` out.
    pub(super) fn message_behind(&self, statement: &str, quote: &str) -> Option<usize> {
        let quote = Some(clip(quote, MAX_QUOTE_BYTES)).filter(|quote| quote.len() >= MIN_QUOTE_BYTES)?;
        let quoted: Vec<_> = words(quote).map(|word| regex::escape(&quote[word])).collect();
        let pattern =
            Some(quoted.join(r"[[:punct:][:space:]’“”«»¿¡—–、，。]*")).filter(|pattern| !pattern.is_empty())?;
        let pattern = RegexBuilder::new(&pattern).case_insensitive(true).build().ok()?;
        let bears_out = |SourceText { text, .. }: &&SourceText<'_>| {
            pattern.find(text).is_some_and(|found| {
                let start = text.floor_char_boundary(found.start().saturating_sub(SURROUNDING_BYTES));
                rests_on(statement, &text[start..text.floor_char_boundary(found.end() + SURROUNDING_BYTES)])
            })
        };
        self.0.iter().find(bears_out).map(|source| source.place.message)
    }
}

/// `quote` without the journal's number and speaker, which models tend to copy along with the words.
pub(super) fn without_speaker(quote: &str) -> &str {
    let unnumbered = quote.trim_start().strip_prefix('[').and_then(|rest| Some(rest.split_once("] ")?.1));
    let words = unnumbered.unwrap_or(quote);
    ["user: ", "you: "].iter().find_map(|speaker| words.strip_prefix(speaker)).unwrap_or(words)
}

/// A true quote does not make any text true: a third of its terms, and all of its numbers, must be in the source.
pub(super) fn rests_on(text: &str, source: &str) -> bool {
    let (said, there) = (terms(text), terms(source));
    let shared = said.iter().filter(|term| there.contains(term)).count();
    let numbers = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).map(str::to_owned).collect()
    };
    shared > 0 && shared * 3 >= said.len() && numbers(text).is_subset(&numbers(source))
}
