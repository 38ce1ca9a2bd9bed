//! The rules of memory, by grammar, in English and Spanish. They do no I/O and read no clock.

mod clause;
mod cue;
mod forget;
mod gate;
mod lexicon;
mod presupposed;
mod reader;
mod relation;
#[cfg(test)]
mod tests;
mod token;
mod tools;
mod verdict;
mod weigh;

pub use forget::{Forget, covers};
pub use gate::{judge, reach, screen};
pub use relation::{Gist, Relation};
pub use tools::from_tools;
pub use verdict::{Candidate, Judgement, Reach, Refusal, Verdict};
