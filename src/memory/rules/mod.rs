//! The rules of memory, by grammar, in English and Spanish. They do no I/O and read no clock.

mod clause;
mod cue;
mod forget;
mod gate;
mod lexicon;
mod personal;
mod presupposed;
mod proposition;
mod reader;
mod suffix;
mod tagger;
#[cfg(test)]
mod tests;
mod token;
mod tools;
mod verdict;
mod weigh;

pub(crate) use forget::{Forget, covers};
pub use gate::judge;
pub(crate) use gate::{reach, screen};
pub(crate) use personal::is_about_speaker;
pub(crate) use proposition::{Proposition, Relation};
pub(crate) use tools::from_tools;
pub(crate) use verdict::{MemoryCandidate, Reach, Refusal, Verdict};
