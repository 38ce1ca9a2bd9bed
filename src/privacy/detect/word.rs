//! A cursor over the words of a text. A word is a run of letters and digits, so `first_name` is two.

use super::lexicon::{self, Role, Roles, Spelling};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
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

#[derive(Clone, Copy)]
pub(super) struct Word<'t> {
    pub(super) text: &'t str,
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) shape: Shape,
    roles: Roles,
}

/// Scripts written without spaces are left out, so that a value in the middle of them still starts a word.
pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || matches!(c, 'À'..='\u{2af}' | '\u{300}'..='\u{52f}' | 'Ḁ'..='ỿ') && !matches!(c, '×' | '÷')
}

/// How many bytes at the start of `text`, up to `limit`, pass `test`.
pub(super) fn run_len(text: &str, limit: usize, test: impl Fn(char) -> bool) -> usize {
    text.char_indices().find(|&(at, c)| at >= limit || !test(c)).map_or(text.len(), |(at, _)| at)
}

/// The same, counted back from the end.
pub(super) fn run_len_back(text: &str, limit: usize, test: impl Fn(char) -> bool) -> usize {
    text.chars().rev().take(limit).take_while(|&c| test(c)).map(char::len_utf8).sum()
}

pub(super) fn count_digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

impl<'t> Word<'t> {
    /// The first word that starts at or after `from`.
    #[inline]
    pub(super) fn first(text: &'t str, from: usize) -> Option<Self> {
        let bytes = text.as_bytes();
        let mut start = from;
        // Most text is ASCII, which needs no decoding.
        loop {
            start += bytes.get(start..)?.iter().position(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())?;
            match text.get(start..)?.chars().next()? {
                c if is_word_char(c) => break,
                c => start += c.len_utf8(),
            }
        }
        let (mut end, mut spelling) = (start, Spelling::default());
        let (mut capitals, mut small, mut digits) = (0_usize, 0_usize, 0_usize);
        loop {
            while let Some(&byte @ b'a'..=b'z') = bytes.get(end) {
                spelling.push(char::from(byte));
                (small, end) = (small + 1, end + 1);
            }
            let Some(c) = text[end..].chars().next() else { break };
            match c {
                'A'..='Z' => capitals += 1,
                '0'..='9' => digits += 1,
                _ if c.is_ascii() || !is_word_char(c) => break,
                _ if c.is_uppercase() => capitals += 1,
                _ => small += 1,
            }
            spelling.push(c);
            end += c.len_utf8();
        }
        let shape = match (capitals, small, digits) {
            (0, _, 0) => Shape::Lower,
            (0, 0, _) => Shape::Digits,
            (_, _, 1..) => Shape::Code,
            (1, _, _) if text[start..].starts_with(char::is_uppercase) => Shape::Title,
            (_, 0, _) => Shape::Upper,
            _ => Shape::Camel,
        };
        let roles = if digits == 0 { lexicon::roles(spelling) } else { Roles::default() };
        Some(Self { text, start, end, shape, roles })
    }

    #[inline]
    pub(super) fn next(self) -> Option<Self> {
        Self::first(self.text, self.end)
    }

    pub(super) fn previous(self) -> Option<Self> {
        let before = self.before().trim_end_matches(|c| !is_word_char(c));
        let start = before.trim_end_matches(is_word_char).len();
        Self::first(self.text, start).filter(|_| start < before.len())
    }

    pub(super) fn following(self) -> impl Iterator<Item = Self> {
        self.walk(Self::next)
    }

    pub(super) fn preceding(self) -> impl Iterator<Item = Self> {
        self.walk(Self::previous)
    }

    /// Unlike `successors`, this reads no word before it is asked for.
    fn walk(mut self, step: impl Fn(Self) -> Option<Self>) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || step(self).inspect(|&word| self = word))
    }

    /// The part that says what a key holds: `Password` in `dbPassword`, `address` in `address1`.
    #[inline]
    pub(super) fn as_key(self) -> Self {
        if !matches!(self.shape, Shape::Camel | Shape::Code) || self.len() > 40 {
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
        Self { start: self.start + hump, roles: lexicon::roles(Spelling::of(&letters[hump..])), ..self }
    }

    pub(super) fn has(self, role: Role) -> bool {
        self.roles.contains(role)
    }

    pub(super) fn has_any(self, roles: Roles) -> bool {
        self.roles.overlaps(roles)
    }

    /// Whether it is one of the space-separated `words`, whatever its case and accents.
    #[inline]
    pub(super) fn is(self, words: &str) -> bool {
        let written = self.as_str();
        if self.len() > 24 {
            false
        } else if written.is_ascii() {
            let initial = written.bytes().next().unwrap_or_default().to_ascii_lowercase();
            let words = words.as_bytes();
            let is_gap = |at: usize| words.get(at).is_none_or(|&byte| byte <= b' ');
            memchr::memchr_iter(initial, words).any(|at| {
                is_gap(at.wrapping_sub(1))
                    && is_gap(at + written.len())
                    && words
                        .get(at..at + written.len())
                        .is_some_and(|word| word.eq_ignore_ascii_case(written.as_bytes()))
            })
        } else {
            let spelling = Spelling::of(written);
            words.split_ascii_whitespace().any(|word| Spelling::of(word) == spelling)
        }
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
