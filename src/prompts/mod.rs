//! The brief and the notes of each session's latest call, for an operator to read. They are never stored.

mod cache;
mod redaction;
mod view;

pub(crate) use cache::PromptCache;
pub(crate) use view::{NoteView, PromptError, PromptState, PromptView};
