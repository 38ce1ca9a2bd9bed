//! The one tokeniser, stemmer and ranker. None of them needs to know a text's language.

mod excerpt;
mod identifiers;
mod legacy_terms;
mod numbers;
mod rank;
mod sentences;
mod stem;
mod terms;
mod words;

pub(crate) use excerpt::{clip, estimate_tokens, printable};
pub(crate) use identifiers::identifiers;
pub(crate) use legacy_terms::legacy_terms;
pub(crate) use numbers::numbers;
pub(crate) use rank::{Query, bm25};
pub(crate) use sentences::{prose, sentences};
pub(crate) use stem::Term;
pub(crate) use terms::{terms, word_forms};
pub(crate) use words::{is_listed, is_unspaced, plain_lowercase, words};
