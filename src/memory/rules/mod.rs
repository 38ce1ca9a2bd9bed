//! The rules of memory, by grammar, in English and Spanish. They do no I/O and read no clock.

mod clause;
mod cue;
mod forget;
mod gate;
mod lexicon;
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

pub use Proposition as Gist; // SHIM
pub use forget::{Forget, covers};
pub use gate::{judge, reach, screen};
pub use proposition::{Proposition, Relation};
pub use tools::from_tools;
pub use verdict::{MemoryCandidate, Reach, Refusal, Verdict};
