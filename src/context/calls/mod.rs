//! What a tool call is for. Every framework names its tools differently, so the shape of the arguments comes first,
//! and the words of the name only settle what the shape leaves open.

mod changes;
mod purpose;
mod shell;
mod tool_call;

pub(super) use changes::{Change, ChangeKind};
pub(super) use purpose::Purpose;
pub(crate) use purpose::{asks_the_user, only_reads};
pub(super) use tool_call::ToolUse;
