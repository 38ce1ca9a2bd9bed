//! The pieces with which a dialect reads and edits the entries of a history.

mod blocks;
mod breakpoint;
mod builder;
mod digest;
mod head;
mod links;
mod media;
mod named_calls;
mod patch;
mod rules;
mod slot;

pub(super) use blocks::{is_programmatic, is_thinking};
pub(super) use breakpoint::{add_breakpoint, breakpoint, caches_only_at_breakpoints};
pub(super) use builder::{MessageBuilder, with_marker};
pub(super) use digest::DigestTag;
pub(super) use head::{HeadBuilder, is_instruction};
pub(super) use links::{LinkHint, Linker, MessageLink, apply_links};
pub(super) use media::ImageCost;
pub(super) use patch::{Patch, remove_members};
pub(super) use rules::HistoryRules;
pub(super) use slot::{Side, TextSlot, append_paragraph};
