//! Splits a sentence into tokens, with what their spelling and the punctuation around them tell.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::cue::*;
use super::suffix::{Suffix, suffix};
use crate::text::{plain_lowercase, words};

/// The punctuation before a token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pause {
    None,
    Comma,
    /// A semicolon or a dash.
    Break,
    Colon,
    /// The Spanish opening question mark.
    Asks,
}

/// A word, or a phrase that the lexicon knows.
#[derive(Debug, Clone)]
pub(super) struct Token {
    pub at: Range<usize>,
    pub cues: Cues,
    pub facet: Option<Facet>,
    pub pause: Pause,
    /// The hash of its first word, for looking it up in the lexicon.
    pub key: u64,
    pub suffix: Suffix,
}

impl Token {
    pub(super) fn is(&self, cues: Cues) -> bool {
        self.cues.any(cues)
    }
}

/// All the cues of `tokens`.
pub(super) fn cues_of(tokens: &[Token]) -> Cues {
    tokens.iter().fold(Cues::default(), |all, token| all | token.cues)
}

/// How many of `tokens` carry meaning of their own.
pub(super) fn content_words(tokens: &[Token]) -> usize {
    tokens.iter().filter(|token| token.cues != I && !token.is(FUNCTION_WORD)).count()
}

/// Whether a quotation is open. One in double quotes carries over from one sentence to the next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum QuoteState {
    #[default]
    Closed,
    Open,
}

/// A token for each word of `sentence`, with contractions spelt out.
pub(super) fn word_tokens(sentence: &str, quote: &mut QuoteState) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::with_capacity(sentence.len() / 4);
    let (mut single_quote, mut gap_start) = (QuoteState::Closed, 0);
    for at in whole_words(sentence) {
        let mut pause = read_gap(sentence, gap_start..at.start, quote, &mut single_quote);
        let written = &sentence[at.clone()];
        let plain = plain_lowercase(written);
        let (first, second) = expand_contraction(&plain);
        let mut cues = spelling_cues(written);
        if written.starts_with(char::is_uppercase) && first != "i" && !tokens.is_empty() && pause < Pause::Colon {
            cues |= NAME;
        }
        cues.set(QUOTED, *quote == QuoteState::Open || single_quote == QuoteState::Open);
        for word in [first].into_iter().chain(second) {
            let (key, suffix) = (xxh3_64(word.as_bytes()), suffix(written, word));
            tokens.push(Token { at: at.clone(), cues, facet: None, pause, key, suffix });
            pause = Pause::None;
        }
        gap_start = at.end;
    }
    read_gap(sentence, gap_start..sentence.len(), quote, &mut single_quote);
    tokens
}

/// The words of `sentence`, joined so that contractions, addresses, paths and amounts stay whole.
fn whole_words(sentence: &str) -> impl Iterator<Item = Range<usize>> {
    let joins = |word: &Range<usize>, next: &Range<usize>| match &sentence[word.end..next.start] {
        "" | "." | "@" | "/" | "_" | "'" | "’" => true,
        "," | ":" => sentence[next.start..].starts_with(|c: char| c.is_ascii_digit()),
        _ => false,
    };
    let mut words = words(sentence).peekable();
    std::iter::from_fn(move || {
        let mut word = words.next()?;
        while let Some(next) = words.next_if(|next| joins(&word, next)) {
            word.end = next.end;
        }
        Some(word)
    })
}

/// The pause that the punctuation in `gap` makes. Its quotation marks open and close the two kinds of quote.
fn read_gap(sentence: &str, gap: Range<usize>, double: &mut QuoteState, single: &mut QuoteState) -> Pause {
    let mut pause = Pause::None;
    for (offset, c) in sentence[gap.clone()].char_indices() {
        let (before, after) = (&sentence[..gap.start + offset], &sentence[gap.start + offset + c.len_utf8()..]);
        let opens_word = (before.is_empty() || before.ends_with(' ')) && after.starts_with(char::is_alphabetic);
        let means_inches = before.ends_with(|c: char| c.is_ascii_digit());
        match c {
            ',' | '(' | ')' => pause = pause.max(Pause::Comma),
            ';' | '—' | '–' => pause = pause.max(Pause::Break),
            '-' if before.ends_with([' ', '-']) && after.starts_with(' ') => pause = pause.max(Pause::Break),
            ':' => pause = pause.max(Pause::Colon),
            '¿' => pause = Pause::Asks,
            '"' if *double == QuoteState::Open || means_inches => *double = QuoteState::Closed,
            '"' | '“' | '«' => *double = QuoteState::Open,
            '”' | '»' => *double = QuoteState::Closed,
            '\'' | '‘' | '`' if opens_word => *single = QuoteState::Open,
            '\'' | '’' | '`' => *single = QuoteState::Closed,
            _ => {}
        }
    }
    pause
}

fn spelling_cues(word: &str) -> Cues {
    if word.contains('@') {
        NAME
    } else if word.bytes().any(|b| b.is_ascii_digit()) {
        NUMBER
    } else if word.contains('_') || (word.contains('/') && word.contains('.')) || is_file(word) || is_camel(word) {
        CODE
    } else {
        Cues::default()
    }
}

/// "main.rs", but not "Node.js".
fn is_file(word: &str) -> bool {
    const KINDS: [&str; 14] =
        ["py", "rs", "js", "ts", "tsx", "go", "rb", "sh", "md", "json", "toml", "yaml", "yml", "txt"];
    word.starts_with(char::is_lowercase) && word.rsplit_once('.').is_some_and(|(_, kind)| KINDS.contains(&kind))
}

/// "getUser", but not "iPhone" or "macOS".
fn is_camel(word: &str) -> bool {
    let lower = word.bytes().take_while(u8::is_ascii_lowercase).count();
    lower > 1 && matches!(&word.as_bytes()[lower..], [b'A'..=b'Z', b'a'..=b'z', ..])
}

fn expand_contraction(word: &str) -> (&str, Option<&str>) {
    match word {
        "im" => return ("i", Some("am")),
        "ive" => return ("i", Some("have")),
        "can't" | "cant" | "cannot" => return ("can", Some("not")),
        "won't" => return ("will", Some("not")),
        "let's" => return ("let", Some("us")),
        "dont" | "doesnt" | "didnt" | "isnt" => return (&word[..word.len() - 2], Some("not")),
        _ => {}
    }
    match word.split_once('\'') {
        Some((start, "t")) => (start.strip_suffix('n').unwrap_or(start), Some("not")),
        Some((start, "m")) => (start, Some("am")),
        Some((start, "ve")) => (start, Some("have")),
        Some((start, "ll")) => (start, Some("will")),
        Some((start, "d")) => (start, Some("would")),
        Some((start, "re")) => (start, Some("are")),
        Some((start @ ("it" | "that" | "he" | "she" | "there" | "here" | "what" | "name"), "s")) => (start, Some("is")),
        _ => (word, None),
    }
}
