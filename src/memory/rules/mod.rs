//! The rules of memory, by grammar, in English and Spanish. They do no I/O and read no clock.

mod choice;
mod clause;
mod cue;
mod forget;
mod gate;
mod layout;
mod lexicon;
mod make_believe;
mod presupposed;
mod proposition;
mod reader;
mod subject;
mod suffix;
mod tagger;
mod taking_back;
#[cfg(test)]
mod tests;
mod token;
mod tools;
mod verdict;
mod weigh;

pub(crate) use forget::Forget;
pub use gate::judge;
pub(crate) use gate::{is_private, reach};
pub(super) use gate::{judge_reply, screen};
pub(crate) use make_believe::Footing;
pub(super) use proposition::Relation;
pub(crate) use proposition::{Proposition, covers};
pub(crate) use subject::{is_about_health, is_small_talk, names_a_limit, share_read, without_dates};
pub(super) use subject::{is_about_speaker, is_about_this_project};
pub(crate) use taking_back::{
    is_about_forgetting_all, is_about_own_data, is_change_of_order, is_off_the_record, plainly_takes_back,
    speaks_of_forgetting, takes_back,
};
pub(super) use tools::from_tools;
pub(crate) use verdict::{Judgement, MemoryCandidate, Reach, Refusal, Verdict};
