//! Chooses what the brief says: whole things, in the order in which they happened.
//!
//! The parts take their room in the order in which they must outlive a tight ceiling, which is not the order in
//! which the model reads them.

mod actions;
mod answers;
mod blocks;
mod folded;
mod gaps;
mod preface;
mod records;
mod remarks;
mod runs;
mod steering;
mod user_words;
mod working_set;
mod write;

pub(super) use write::write;
