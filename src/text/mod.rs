//! The one tokeniser, stemmer and ranker. None of them needs to know a text's language.

mod excerpt;
mod identifiers;
mod legacy_terms;
mod rank;
mod sentences;
mod stem;
mod terms;
mod words;

pub use excerpt::{clip, estimate_tokens, printable};
pub use identifiers::identifiers;
pub use legacy_terms::legacy_terms;
pub use rank::{Query, bm25};
pub use sentences::{prose, sentences};
pub use stem::Term;
pub use terms::terms;
pub use words::{is_unspaced, plain_lowercase, words};
