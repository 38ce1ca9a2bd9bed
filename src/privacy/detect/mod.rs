//! Finds personal data and secrets in text.
//!
//! The text is unescaped and then read once, word by word. A word's shape and its roles in the lexicon decide
//! which recognisers look at it. Each looks only a bounded way around the word, which keeps the time linear.

mod address;
mod birth;
mod checksums;
mod cues;
mod email;
mod fields;
mod identity;
mod ip;
mod known;
mod lexicon;
mod numbers;
mod passwords;
mod person;
mod replies;
mod scan;
mod search;
mod span;
mod tokens;
mod unescaped;
mod word;

pub(super) use known::KnownValue;
pub(super) use replies::confided_values;
pub use search::detect;
pub(super) use search::detect_with_known;
pub(crate) use span::Span;
pub(super) use span::kind_named;
