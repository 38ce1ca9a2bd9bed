//! What the proxy hands over once a provider has answered.

use std::sync::Arc;

use http::HeaderMap;

use crate::billing::PromptEstimate;
use crate::config::{Mode, Model, Policy, Rules};
use crate::domain::{Action, Answer, Checkpoint, Reason, Time};
use crate::identity::{CallerNames, Tenant};
use crate::memory::ScopeSet;
use crate::privacy::Hasher;
use crate::thread::{Published, Thread};
use crate::upstream::Target;
use crate::wire;

/// Who made a call, under which policy, and where it went. It lives in memory only.
pub struct CallContext {
    pub policy: Arc<Policy>,
    pub rules: Arc<Rules>,
    pub tenant: Tenant,
    pub names: CallerNames,
    pub target: Target,
    /// As forwarded, credentials included.
    pub headers: HeaderMap,
    pub began: Time,
}

impl CallContext {
    /// Whose memories the call may see and add to.
    pub fn audience(&self, hasher: &Hasher) -> ScopeSet {
        let names = &self.names;
        ScopeSet::new(hasher, self.tenant.id, names.user.as_deref(), names.project.as_deref(), names.agent.as_deref())
    }
}

pub struct CompletedCall {
    pub origin: CallContext,
    pub model_name: String,
    pub model: Model,
    pub action: Action,
    pub reason: Reason,
    pub rescued: bool,
    /// The size of the request's body.
    pub request_bytes: usize,
    /// None if the call had no history that Tersa could plan.
    pub planned: Option<PlannedCall>,
    pub answer: Answer,
}

impl CompletedCall {
    /// Whether its new messages may add to a user's memories. A subagent's "user" is a model.
    pub fn teaches(&self) -> bool {
        let origin = &self.origin;
        let learns = origin.rules.memory.enabled && origin.names.user.is_some() && origin.names.subagent.is_none();
        let is_read = |planned: &PlannedCall| matches!(planned.mode, Mode::Auto | Mode::Always) && !planned.is_retry();
        learns && self.planned.as_ref().is_some_and(is_read)
    }
}

pub struct PlannedCall {
    pub request: wire::Request,
    pub thread: Thread,
    pub published: Published,
    pub mode: Mode,
    /// The checkpoint that the call left, with what its usage showed.
    pub checkpoint: Checkpoint,
    pub prompt: PromptEstimate,
    /// In shadow mode, what `auto` would have sent.
    pub shadow: Option<PromptEstimate>,
    pub fold_is_near: bool,
}

impl PlannedCall {
    /// Whether the very same history was answered before. An opening counts only in a named session, since many
    /// conversations share one.
    pub fn is_retry(&self) -> bool {
        let history = &self.request.history;
        (history.new_from() > 0 || self.thread.named_session().is_some())
            && self.thread.previous.as_ref().is_some_and(|previous| previous.length == history.messages.len())
    }
}
