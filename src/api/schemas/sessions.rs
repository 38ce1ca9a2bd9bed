//! The schemas of sessions.

use std::collections::BTreeMap;

use serde_json::Value;
use utoipa::openapi::Object;

use super::macros::{enums, objects};
use super::report::{Figures, Shadow};
use crate::{domain, prompts, state};

objects! {
    /// A field that is left out stays as it is, and `null` removes one.
    #[serde(deny_unknown_fields)]
    SessionPatch = state::SessionPatch {
        /// Shown to the model from its next call on.
        facts as Option<Object>,
        /// Never shown to the model.
        private as Option<Object>,
        task as Option<String>,
        step as Option<String>,
        status as Option<SessionStatus>,
        /// Gives the session to this user, so that no other's calls see its facts. It cannot be changed later.
        user: Option<String>,
    }

    SessionList = state::SessionList {
        /// The most recently used first.
        sessions as Vec<SessionRow>,
        /// Pass it as `offset` for the next page.
        next_offset: Option<u64>,
    }

    SessionRow = state::SessionRow { #[serde(flatten)] head as SessionHead, task: Option<String>, step: Option<String>, usage as SessionUsage }

    /// The totals of all of a session's calls, Tersa's own included.
    SessionUsage = state::SessionUsage {
        #[serde(flatten)]
        figures as Figures,
        folded_calls: i64,
        recalls: i64,
        shadow as Option<Shadow>,
        /// The one that the client sent most tokens to.
        model: Option<String>,
        project: Option<String>,
    }

    /// Which of the things that a session lists were in the prompt of its latest call.
    SentItems = state::SentView {
        /// When that call was made.
        at: String,
        /// It was only measured, so it went out whole and with nothing added.
        shadow: bool,
        /// A brief stood for its earlier messages.
        folded: bool,
        summary: bool,
        /// The names of those that it had with their present values.
        facts: Vec<String>,
        derived: Vec<String>,
        /// For each of the user's sentences in `facts._conversation`, what became of its message. Null if that was
        /// not among the user's last 100 in the request.
        conversation as Vec<Option<MessageFate>>,
    }

    SessionPrompt = prompts::PromptView {
        /// There is text only if this is `shown`.
        state as PromptState,
        explanation: String,
        /// When the latest call was made.
        at: Option<String>,
        /// The text is what would have been sent.
        shadow: bool,
        brief: Option<String>,
        notes as Vec<PromptNote>,
    }

    PromptNote = prompts::NoteView {
        /// The message that it was added to, counted from 1 after the system prompt.
        message: usize,
        text: String,
    }

    /// What both a list and a single view say of a session.
    SessionHead = state::SessionHead {
        name: String,
        /// Its name, or else its id.
        tenant: String,
        user: Option<String>,
        status as SessionStatus,
        /// Of the application state; the same as the `ETag`. Traffic does not move it.
        version: u64,
        used_at: String,
        expires_at: String,
    }

    SessionView = state::SessionView {
        #[serde(flatten)]
        head as SessionHead,
        /// The newest that a model wrote.
        summary: Option<String>,
        /// The operational facts, by name.
        derived as BTreeMap<String, DerivedFact>,
        #[serde(flatten)]
        state as SessionState,
        /// The latest, oldest first.
        tools as Vec<ToolView>,
        /// The latest, oldest first.
        calls as Vec<SessionCall>,
        usage as SessionUsage,
        /// Null before the first call.
        sent as Option<SentItems>,
        /// Only in the answer to a patch: the paths at which it held a card, key or password, which was not kept.
        #[serde(default)]
        dropped: Vec<String>,
    }

    DerivedFact = state::DerivedView {
        /// Of the field's type. A personal value is a label.
        value: Value,
        /// The message that settled it, counted from 1 after the system prompt.
        message: usize,
        /// Only where the application has written a fact of the same name, which the model is shown instead.
        #[serde(default)]
        overridden: bool,
    }

    SessionState = state::StateView {
        task: Option<String>,
        step: Option<String>,
        facts as SessionFacts,
        private: BTreeMap<String, Value>,
        events as Vec<EventView>,
        actions as Vec<ActionView>,
    }

    SessionFacts = state::FactsView {
        /// What the application wrote, by name.
        #[serde(flatten)]
        application: BTreeMap<String, Value>,
        /// What the user settled, oldest first, and then the summary's facts.
        #[serde(rename = "_conversation", default)]
        conversation: Vec<String>,
    }

    EventView = state::EventView {
        name: String,
        kind as EventKind,
        state as EventState,
        description: Option<String>,
        data: Value,
        expected_at: String,
        deadline: Option<String>,
        resolved_at: Option<String>,
    }

    ActionView = state::ActionView {
        key: String,
        state as ActionState,
        tries: u32,
        result: Value,
        claimed_at: Option<String>,
        ended_at: Option<String>,
    }

    ToolView = state::ToolView {
        name: String,
        /// Their start, with labels.
        arguments: String,
        /// Its start, with labels.
        result: Option<String>,
        outcome as ToolOutcome,
        /// Which try this is, counting the same call's earlier tries that did not succeed.
        tries: u32,
        /// When the request began that the model answered with this call.
        called_at: Option<String>,
        ended_at: Option<String>,
    }

    SessionCall = state::CallView {
        /// Among all the client's calls in the session. Null for a call of Tersa's own.
        number: Option<u64>,
        at: String,
        model: String,
        original_tokens: u32,
        forwarded_tokens: u32,
        /// In shadow mode, what `auto` would have forwarded.
        would_forward_tokens: Option<u32>,
        /// How many calls of the recall tool it answered.
        recalls: u32,
        action as String,
        reason as String,
        explanation as String,
    }

    SessionAudit = state::VersionPage {
        /// Newest first.
        versions as Vec<SessionVersion>,
        /// Pass it as `before` for the next page.
        next_before: Option<u64>,
    }

    SessionVersion = state::VersionView {
        version: u64,
        at: String,
        change as SessionChange,
        /// The event's name or the action's key.
        subject: Option<String>,
        /// As the application left it, whatever the traffic showed.
        status as SessionStatus,
        #[serde(flatten)]
        state as SessionState,
    }
}

enums! {
    SessionStatus = state::Status {
        Running, WaitingForTool, WaitingForUser, WaitingForEvent, Completed, Cancelled, Failed,
    }
    SessionChange = state::ChangeKind {
        Patched, EventExpected, EventDelivered, EventExpired, ActionClaimed, ActionReported,
    }
    MessageFate = domain::Fate { Sent, Quoted, Shortened, LeftOut }
    PromptState = prompts::PromptState { Shown, NothingAdded, NoCall, NotHeld, Forgotten }
    EventKind = state::EventKind { Event, Approval }
    EventState = state::EventState { Waiting, Delivered, Approved, Rejected, Expired, Cancelled }
    ActionState = state::ActionState { NotRun, Running, Unconfirmed, Failed, Done }
    ToolOutcome = state::ToolOutcome { Pending, Succeeded, Failed, Unconfirmed }
}
