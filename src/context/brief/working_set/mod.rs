//! The working set: the current text of what the agent is editing, and of the output that it keeps returning to.

mod select;
mod views;

pub(super) use select::choose;
