//! The ids and records that the other modules pass around.

mod answer;
mod call;
mod checkpoint;
mod edit;
mod erasure;
mod exchange;
mod format;
mod history;
mod ids;
mod memory;
mod period;
mod span;
mod summary;
mod text;
mod time;

pub(crate) use answer::ToolCall;
pub use answer::{Answer, Ending, Refusal, Usage};
pub use call::{Action, CallRecord, Cost, Reason};
pub use checkpoint::Checkpoint;
pub(crate) use checkpoint::{Backoff, UsageCalibration};
pub use edit::Item;
pub(crate) use edit::{CallOutcome, Edit, Entry, Extract, Fold, Insertion, Note, RecallNotice, Splice, WORDING};
pub(crate) use erasure::{ErasedUsers, HoldsUserData};
pub(crate) use exchange::Exchange;
pub use format::Format;
pub(crate) use history::{Caching, Message, Part, Place};
pub use history::{History, Role};
pub(crate) use ids::Prefix;
pub use ids::{OwnerId, RecordId, TenantId};
pub(crate) use memory::Topic;
pub use memory::{MemoryKind, ScopeKind};
pub use period::Period;
pub(crate) use span::TextSpan;
pub use summary::Summary;
pub(crate) use text::{Passages, Text};
pub use time::{Clock, Time};
