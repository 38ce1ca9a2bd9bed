//! One call, as the proxy hands it to the work that follows it. It lives in memory only.

use std::sync::Arc;

use http::HeaderMap;

use crate::billing::PromptEstimate;
use crate::config::{ContextPolicy, Mode, Model, Policy, Rules};
use crate::context::{Plan, Planner};
use crate::domain::{Action, Answer, Checkpoint, Edit, Reason, Splice, Time};
use crate::identity::{CallerNames, Tenant};
use crate::memory::ScopeSet;
use crate::privacy::{Hasher, Redactor};
use crate::text::{plain_lowercase, words};
use crate::thread::{PublishedCheckpoint, Thread};
use crate::upstream::Target;
use crate::wire;

/// How much of what the user said is searched for values that other text may repeat with no cue.
const SECRET_SEARCH_BYTES: usize = 512 << 10;

/// Who made a call, under which policy, and where it went.
pub struct CallContext {
    pub policy: Arc<Policy>,
    pub rules: Arc<Rules>,
    pub tenant: Tenant,
    pub names: CallerNames,
    pub target: Target,
    /// As forwarded, credentials included.
    pub headers: HeaderMap,
    pub began: Time,
    /// Empty if the body names none, or could not be read.
    pub model_name: String,
    pub model: Model,
    /// The size of the request's body, unpacked.
    pub request_bytes: usize,
}

impl CallContext {
    /// Whose memories the call may see and add to.
    pub fn scopes(&self, hasher: &Hasher) -> ScopeSet {
        let names = &self.names;
        let mut scopes = ScopeSet::new(
            hasher,
            self.tenant.id,
            names.user.as_deref(),
            names.project.as_deref(),
            names.agent.as_deref(),
        );
        scopes.project_is_folder = names.project_is_folder;
        scopes
    }
}

/// A call that a provider accepted, with its answer as far as that came.
pub struct CompletedCall {
    pub context: CallContext,
    pub action: Action,
    pub reason: Reason,
    pub rescued: bool,
    /// None if the call had no history that Tersa could plan.
    pub conversation: Option<Conversation>,
    pub answer: Answer,
}

impl CompletedCall {
    /// The conversation's redactor for its session, which knows the secrets in all that the user has typed.
    pub fn redactor<'a>(&'a self, conversation: &'a Conversation) -> Redactor<'a> {
        let Conversation { thread, published, request, .. } = conversation;
        thread.redactor(&self.context.rules.privacy, &published.session.id, &request.history, 0, SECRET_SEARCH_BYTES)
    }

    /// The planner as it stood when the call came in.
    pub(crate) fn planner<'a>(&'a self, conversation: &'a Conversation) -> Planner<'a> {
        Planner {
            history: &conversation.request.history,
            previous: conversation.thread.previous.as_ref(),
            edits_lost: conversation.thread.edits_lost,
            policy: &conversation.policy,
            model: &self.context.model,
            summarises: true,
            now: self.context.began,
        }
    }

    /// Whether it folded, or in shadow mode would have.
    pub fn folds(&self) -> bool {
        let shadow = self.conversation.as_ref().and_then(|conversation| conversation.shadow.as_ref());
        shadow.map_or(self.action, |shadow| shadow.plan.action) == Action::Folded
    }

    /// Whether it is the one by which its session's status and prompt are shown. A subagent shares a named session.
    pub fn leads_session(&self, conversation: &Conversation) -> bool {
        self.context.names.is_from_user() || conversation.thread.named_session().is_none()
    }

    /// Whether its new messages may add to a user's memories. Those under another speaker's `name` may not.
    pub fn teaches(&self) -> bool {
        let (context, Some(conversation)) = (&self.context, &self.conversation) else { return false };
        let Some(user) = context.names.user.as_ref().filter(|_| context.names.is_from_user()) else { return false };
        let request = &conversation.request;
        context.rules.memory.enabled
            && matches!(conversation.mode, Mode::Auto | Mode::Always)
            && !conversation.is_retry()
            && request.speakers(request.history.new_from()).all(|name| is_name_of(&name, user))
    }
}

/// Whether a message's `name` is the role's, or a word of the user's id, as `Ana` is of `ana@example.com`.
fn is_name_of(name: &str, user: &str) -> bool {
    let (name, user) = (plain_lowercase(name), plain_lowercase(user));
    name == "user" || words(&name).all(|part| words(&user).any(|word| user[word] == name[part.clone()]))
}

/// The history that a call carried, its thread, and what was made of it.
pub struct Conversation {
    pub request: wire::Request,
    pub thread: Thread,
    pub published: PublishedCheckpoint,
    pub mode: Mode,
    /// The policy that the call was planned under.
    pub policy: ContextPolicy,
    /// How the forwarded body differed from the client's.
    pub splice: Option<Splice>,
    /// The checkpoint that the call left, with what its usage showed.
    pub checkpoint: Checkpoint,
    pub prompt: PromptEstimate,
    /// In shadow mode, what `auto` would have sent.
    pub shadow: Option<ShadowPlan>,
    pub fold_is_near: bool,
    /// How many calls of the recall tool it answered.
    pub recalls: u32,
}

/// What shadow mode planned and did not send.
pub struct ShadowPlan {
    pub prompt: PromptEstimate,
    pub plan: Plan,
}

impl Conversation {
    /// The edit and its text, which in shadow mode are those that would have been sent.
    pub fn planned(&self) -> (&Edit, Option<&Splice>) {
        match &self.shadow {
            Some(ShadowPlan { plan, .. }) => (&plan.checkpoint.edit, plan.splice.as_ref()),
            None => (&self.checkpoint.edit, self.splice.as_ref()),
        }
    }

    /// Whether the very same history was answered before. An opening counts only in a named session, since many
    /// conversations share one.
    pub fn is_retry(&self) -> bool {
        let history = &self.request.history;
        (history.new_from() > 0 || self.thread.named_session().is_some())
            && self.thread.previous.as_ref().is_some_and(|previous| previous.length == history.messages.len())
    }
}
