//! The words of a text, each with its shape and roles, and a cursor over them.

use std::borrow::Cow;
use std::ops::Range;

use super::lexicon::{self, MAX_WORD_BYTES, Roles};
use crate::text::{is_unspaced, plain_lowercase, words};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WordShape {
    Lower,
    /// One capital, at the start. A lone capital is one too.
    Title,
    Upper,
    /// `firstName`, `McKay`.
    Camel,
    Digits,
    /// Letters and digits together.
    Code,
}

impl WordShape {
    fn of(word: &str) -> Self {
        if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Self::Lower;
        }
        let (capitals, digits) = (word.chars().filter(|c| c.is_uppercase()).count(), count_digits(word));
        match (capitals, digits) {
            (0, 0) => Self::Lower,
            _ if digits == word.len() => Self::Digits,
            (_, 1..) => Self::Code,
            (1, _) if word.starts_with(char::is_uppercase) => Self::Title,
            _ if word.contains(char::is_lowercase) => Self::Camel,
            _ => Self::Upper,
        }
    }
}

/// A text with its words looked up once, so that recognisers can step through them either way.
pub(super) struct TaggedText<'t> {
    pub(super) text: &'t str,
    words: Vec<(Range<usize>, WordShape, Roles)>,
}

impl<'t> TaggedText<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let tag = |range: Range<usize>| {
            let word = &text[range.clone()];
            // Each character of such a script counts as a word, which would put a cue out of reach of its value.
            (!word.starts_with(is_unspaced)).then(|| (range, WordShape::of(word), lexicon::roles(word)))
        };
        Self { text, words: words(text).filter_map(tag).collect() }
    }

    pub(super) fn words(&self) -> impl Iterator<Item = Word<'_>> {
        (0..).map_while(|index| self.word(index))
    }

    fn word(&self, index: usize) -> Option<Word<'_>> {
        let &(Range { start, end }, shape, roles) = self.words.get(index)?;
        Some(Word { text: self.text, start, end, shape, roles, tagged: self, index })
    }
}

/// One word in its place in the text. Punctuation separates words, so `first_name` is two.
#[derive(Clone, Copy)]
pub(super) struct Word<'t> {
    pub(super) text: &'t str,
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) shape: WordShape,
    roles: Roles,
    tagged: &'t TaggedText<'t>,
    index: usize,
}

/// Whether `c` can carry a value on. Only Latin, Greek and Cyrillic do: other scripts may touch a value.
pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || matches!(c, 'À'..='\u{2af}' | '\u{300}'..='\u{52f}' | 'Ḁ'..='ỿ') && !matches!(c, '×' | '÷')
}

/// How many bytes at the start of `text`, up to `limit`, pass `test`.
pub(super) fn run_len(text: &str, limit: usize, test: impl Fn(char) -> bool) -> usize {
    text.char_indices().find(|&(at, c)| at >= limit || !test(c)).map_or(text.len(), |(at, _)| at)
}

/// How many bytes at the end of `text`, in up to `limit` characters, pass `test`.
pub(super) fn run_len_back(text: &str, limit: usize, test: impl Fn(char) -> bool) -> usize {
    text.chars().rev().take(limit).take_while(|&c| test(c)).map(char::len_utf8).sum()
}

pub(super) fn count_digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

impl<'t> Word<'t> {
    pub(super) fn next(self) -> Option<Self> {
        self.tagged.word(self.index + 1)
    }

    pub(super) fn previous(self) -> Option<Self> {
        self.tagged.word(self.index.checked_sub(1)?)
    }

    pub(super) fn following(self) -> impl Iterator<Item = Self> {
        (self.index + 1..).map_while(move |index| self.tagged.word(index))
    }

    pub(super) fn preceding(self) -> impl Iterator<Item = Self> {
        (0..self.index).rev().map_while(move |index| self.tagged.word(index))
    }

    /// The whole word up to `end`, which for a key is what comes before it: `api` in `apiKey`.
    pub(super) fn head(self, end: usize) -> Option<Self> {
        let whole = self.tagged.word(self.index)?;
        let head = self.text.get(whole.start..end).filter(|head| !head.is_empty())?;
        Some(Self { end, shape: WordShape::of(head), roles: lexicon::roles(head), ..whole })
    }

    /// The part that says what a key holds: `Password` in `dbPassword`, `address` in `address1`.
    #[inline]
    pub(super) fn as_key(self) -> Self {
        if !matches!(self.shape, WordShape::Camel | WordShape::Code) || self.len() > 40 {
            return self;
        }
        let letters = self.as_str().trim_end_matches(|c: char| c.is_ascii_digit());
        if self.len() - letters.len() > 1 {
            return self;
        }
        let stem = letters.trim_end_matches(|c: char| c.is_ascii_lowercase());
        let hump = if stem.len() < letters.len() {
            stem.strip_suffix(|c: char| c.is_ascii_uppercase()).unwrap_or(stem).len()
        } else {
            letters.trim_end_matches(|c: char| c.is_ascii_uppercase()).len()
        };
        Self { start: self.start + hump, roles: lexicon::roles(&letters[hump..]), ..self }
    }

    /// Whether the word has any of `roles`.
    pub(super) fn has(self, roles: Roles) -> bool {
        self.roles.intersects(roles)
    }

    /// Whether the word is one of the space-separated `list`, whatever its case and accents.
    pub(super) fn is(self, list: &str) -> bool {
        let written = self.as_str();
        if written.len() > MAX_WORD_BYTES {
            return false;
        }
        let plain = if written.is_ascii() { Cow::Borrowed(written) } else { Cow::Owned(plain_lowercase(written)) };
        let (word, list) = (plain.as_bytes(), list.as_bytes());
        let Some(initial) = word.first() else { return false };
        let is_gap = |at: usize| list.get(at).is_none_or(u8::is_ascii_whitespace);
        memchr::memchr_iter(initial.to_ascii_lowercase(), list).any(|at| {
            is_gap(at.wrapping_sub(1))
                && is_gap(at + word.len())
                && list.get(at..at + word.len()).is_some_and(|listed| listed.eq_ignore_ascii_case(word))
        })
    }

    /// Whether a dot and more digits follow, as in `3.12`, but not in `5.2°` for a house and its floor.
    pub(super) fn opens_a_version(self) -> bool {
        let is_minor = |next: Self| next.shape == WordShape::Digits && !next.after().starts_with('°');
        self.after().starts_with('.') && self.next().is_some_and(|next| self.gap_to(next) == "." && is_minor(next))
    }

    /// Whether the word is the first of a sentence or a line.
    pub(super) fn opens_a_sentence(self) -> bool {
        self.previous().is_none_or(|word| word.gap_to(self).contains(['.', '!', '?', '\n']))
    }

    pub(super) fn as_str(self) -> &'t str {
        &self.text[self.start..self.end]
    }

    pub(super) fn len(self) -> usize {
        self.end - self.start
    }

    pub(super) fn before(self) -> &'t str {
        &self.text[..self.start]
    }

    pub(super) fn after(self) -> &'t str {
        &self.text[self.end..]
    }

    /// What stands between this word and a later one.
    pub(super) fn gap_to(self, later: Self) -> &'t str {
        self.text.get(self.end..later.start).unwrap_or_default()
    }
}
