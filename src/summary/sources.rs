//! Finds in a conversation the values and quotes that a model gives.

use std::borrow::Cow;
use std::cell::OnceCell;

use regex::RegexBuilder;

use super::answer::bare;
use crate::domain::{History, Part, Place, Role, TextSpan};
use crate::text::clip;

const MAX_BYTES: usize = 8 << 20;
const MAX_QUOTE_BYTES: usize = 200;
/// Words and values are gathered from this much of each author's texts, and from this much of each one.
const SEARCHED_BYTES: usize = 256 << 10;
const SEARCHED_BYTES_EACH: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextAuthor {
    User,
    Assistant,
    /// Calls and their results, and the client's instructions.
    Tool,
}

struct SourceText<'h> {
    place: Place,
    author: TextAuthor,
    text: Cow<'h, str>,
    padded: OnceCell<String>,
}

/// The texts of a history, newest first.
pub(super) struct SourceTexts<'h>(Vec<SourceText<'h>>);

impl<'h> SourceTexts<'h> {
    pub(super) fn of(history: &'h History) -> Self {
        let (mut texts, mut left) = (Vec::new(), MAX_BYTES);
        for (message, said) in history.messages.iter().enumerate().rev() {
            for (part, content) in said.parts.iter().enumerate() {
                let author = match (content, said.role) {
                    (Part::Text(_), Role::User | Role::Tool) => TextAuthor::User,
                    (Part::Text(_), Role::Assistant) => TextAuthor::Assistant,
                    _ => TextAuthor::Tool,
                };
                let text = content.start(left);
                left = left.saturating_sub(text.len());
                texts.push(SourceText { place: Place { message, part }, author, text, padded: OnceCell::new() });
            }
        }
        Self(texts)
    }

    /// The starts of one author's newest texts.
    pub(super) fn starts(&self, author: TextAuthor) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |source| source.author == author).scan(SEARCHED_BYTES, |left, source| {
            let start = clip(&source.text, SEARCHED_BYTES_EACH);
            *left = left.checked_sub(start.len())?;
            Some(start)
        })
    }

    /// Where `value` stands: letter for letter, or else in another case.
    pub(super) fn place_of(&self, value: &str) -> Option<TextSpan> {
        let exact = |source: &SourceText<'_>| {
            source.text.find(value).map(|at| TextSpan::at(source.place, at..at + value.len()))
        };
        self.0.iter().find_map(exact).or_else(|| {
            let pattern = RegexBuilder::new(&regex::escape(value)).case_insensitive(true).build().ok()?;
            self.0.iter().find_map(|source| Some(TextSpan::at(source.place, pattern.find(&source.text)?.range())))
        })
    }

    /// The message that `quote` is from, with its author: the user's latest that says just that, or else their latest
    /// that holds it, or else anyone's.
    pub(super) fn message_of(&self, quote: &Quote) -> Option<(usize, TextAuthor)> {
        let users = || self.0.iter().filter(|source| source.author == TextAuthor::User);
        let holds = |source: &&SourceText<'_>| source.padded().contains(&quote.0);
        let found = users().find(|source| source.padded() == quote.0).or_else(|| users().chain(&self.0).find(holds))?;
        Some((found.place.message, found.author))
    }
}

impl SourceText<'_> {
    fn padded(&self) -> &str {
        self.padded.get_or_init(|| padded(&self.text))
    }
}

/// Words that a model says it copied. They match whole words, whatever their case, accents and punctuation.
pub(super) struct Quote(String);

impl Quote {
    /// None if it is empty. Of a quote with gaps, the longest piece counts.
    pub(super) fn new(written: &str) -> Option<Self> {
        let pieces = without_speaker(written).split('…').flat_map(|piece| piece.split("..."));
        let quote = padded(clip(pieces.max_by_key(|piece| piece.len())?, MAX_QUOTE_BYTES));
        (!quote.trim().is_empty()).then_some(Self(quote))
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        padded(text).contains(&self.0)
    }

    pub(super) fn holds(&self, text: &str) -> bool {
        self.0.contains(&padded(text))
    }
}

/// The bare words between two spaces, so that only whole words match. A text with no words, such as a thumbs-up,
/// stands for itself.
fn padded(text: &str) -> String {
    let words = bare(text);
    format!(" {} ", if words.is_empty() { text.trim() } else { &words })
}

/// `quote` without the journal's number and speaker, which models tend to copy along with the words.
fn without_speaker(quote: &str) -> &str {
    let unnumbered = quote.trim_start().strip_prefix('[').and_then(|rest| Some(rest.split_once("] ")?.1));
    let words = unnumbered.unwrap_or(quote);
    ["user: ", "you: "].iter().find_map(|speaker| words.strip_prefix(speaker)).unwrap_or(words)
}
