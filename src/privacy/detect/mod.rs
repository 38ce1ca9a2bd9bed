//! Finds personal data and secrets in text.
//!
//! The text is normalised and then read once, word by word. A word's shape and its roles in the lexicon decide
//! which recognisers look at it. Each looks only a bounded way around the word, which keeps the time linear.

mod address;
mod birth;
mod characters;
mod checksums;
mod commands;
mod cookies;
mod cues;
mod email;
mod fields;
mod identity;
mod inline_tables;
mod ip;
mod known;
mod layouts;
mod lexicon;
mod normalised;
mod numbers;
mod passwords;
mod person;
mod questions;
mod replies;
mod rows;
mod scan;
mod search;
mod span;
mod tables;
mod tokens;
mod word;

pub(super) use known::KnownValue;
pub(super) use replies::confided_values;
pub use search::detect;
pub(super) use search::detect_with_known;
pub(crate) use span::Span;
pub(super) use span::kind_named;
