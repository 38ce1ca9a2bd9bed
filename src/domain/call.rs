//! One line of the ledger: what Tersa did with a call, why, and what it cost.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::{OwnerId, Time, Usage};

#[derive(Debug, Clone, PartialEq)]
pub struct CallRecord {
    pub at: Time,
    pub model: String,
    pub user: Option<OwnerId>,
    pub session: Option<OwnerId>,
    pub project: Option<OwnerId>,
    pub action: Action,
    pub reason: Reason,
    /// The provider refused the first try, and accepted a second plan.
    pub rescued: bool,
    /// What the provider billed.
    pub usage: Usage,
    /// No usage came back, so `usage` is Tersa's own count.
    pub estimated: bool,
    /// The prompt that the client sent. Zero for a background call.
    pub original_tokens: u32,
    /// The prompt that `auto` would have sent. Outside shadow mode, the same as `usage.input`.
    pub shadow_tokens: u32,
    /// None for a model with no price.
    pub cost: Option<Cost>,
    /// How many calls of the recall tool it answered.
    pub recalls: u32,
    /// None where it is the direct bill.
    pub baseline: Option<Baseline>,
}

/// What a client would really have paid for a call without Tersa. Unlike the direct bill, it allows for the client's
/// own compaction, and has nothing for a call that only Tersa gave rise to.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Baseline {
    pub input_tokens: u32,
    /// US dollars. None for a model with no price.
    pub cost: Option<f64>,
    /// The size of prompt at which the client is taken to compact, if it does.
    pub compacts_at: Option<u32>,
    /// It would have compacted just before this call, and the figures include that.
    pub compacted: bool,
}

/// What a call cost, in US dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Cost {
    pub actual: f64,
    /// The cost without Tersa.
    pub direct: f64,
    /// The cost had `auto` been in force. Outside shadow mode, the same as `actual`.
    pub shadow: f64,
    /// What the call would have cost without Tersa's cache marker, less `actual`. None if it had no such marker.
    pub marker_saving: Option<f64>,
    /// The prices are not the model's own.
    pub is_assumed: bool,
}

/// What Tersa did with a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, EnumString, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// The request went out as it came.
    Passed,
    /// A new brief replaced old history.
    Folded,
    /// Earlier edits were replayed, or a note or a cache marker was added.
    Edited,
    /// The request went out as it came, and a plan was only measured.
    Shadow,
    /// Tersa's own call, for a summary or for memory.
    Background,
}

/// Why a call was folded, or why not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, EnumString, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Ceiling,
    NoCache,
    CacheCold,
    CarryingCost,
    Always,
    Overflow,
    TooShort,
    NothingToFold,
    CacheCheaper,
    ClientTrims,
    WholeWanted,
    Repeated,
    BackingOff,
    Off,
    ProviderHistory,
    Unreadable,
    Fault,
    Summary,
    /// A background call that reads a session for memories alone.
    Memory,
    Embedding,
    /// No call: a session went unread for lack of budget.
    Unread,
}

impl CallRecord {
    /// One of Tersa's own calls, which names no user, session or project yet.
    pub fn background(at: Time, reason: Reason, model: String, usage: Usage, cost: Option<Cost>) -> Self {
        Self {
            at,
            model,
            user: None,
            session: None,
            project: None,
            action: Action::Background,
            reason,
            rescued: false,
            usage,
            estimated: false,
            original_tokens: 0,
            shadow_tokens: usage.input,
            cost,
            recalls: 0,
            baseline: None,
        }
    }

    /// The line for a session that no model read for lack of budget. It counts as no call.
    pub fn unread_session(at: Time) -> Self {
        Self::background(at, Reason::Unread, String::new(), Usage::default(), None)
    }
}

impl Action {
    /// The name in headers, reports and the store.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Reason {
    /// Those that lead to a fold, or in shadow mode would have.
    pub const FOR_FOLDS: [Self; 6] =
        [Self::Ceiling, Self::NoCache, Self::CacheCold, Self::CarryingCost, Self::Always, Self::Overflow];

    /// The name in headers, reports and the store.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The explanation for one action. A call that goes out under earlier edits gets no advice to change a key.
    pub fn explanation_for(self, action: Action) -> &'static str {
        match (action, self) {
            (Action::Edited, Self::NothingToFold) => {
                "An earlier fold, a note or a cache marker applies, and no new fold was due."
            }
            (Action::Edited, Self::CacheCheaper) => {
                "An earlier fold, a note or a cache marker applies, and no new fold was due: the cache was cheaper."
            }
            _ => self.explanation(),
        }
    }

    /// A sentence for the operator, with the key that changes it where there is one.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Ceiling => "The history would have passed context.max_tokens or the model's window.",
            Self::NoCache => "Cached input is no cheaper here, so folding pays at once.",
            Self::CacheCold => "The provider's cache was cold anyway.",
            Self::CarryingCost => "Carrying the old history had come to cost more than a fold.",
            Self::Always => "context.mode is \"always\".",
            Self::Overflow => "The provider said that the prompt was too long. Set context.window to spare that try.",
            Self::TooShort => "The history was too short. Lower context.min_tokens to fold sooner.",
            Self::NothingToFold => {
                "A fold would have left little out. Lower context.journal_tokens, keep_turns or keep_tool_results."
            }
            Self::CacheCheaper => {
                "Reading the history from the cache was cheaper than a fold. context.mode = \"always\" folds anyway."
            }
            Self::ClientTrims => {
                "The client already trims or rewrites its history. Let it send all, or set context.mode = \"always\"."
            }
            Self::WholeWanted => "The turn asked for a summary of the conversation, so the model got all of it.",
            Self::Repeated => "The request was a repeat, and got the same prompt again.",
            Self::BackingOff => "The provider refused an earlier edit of this thread, so new ones wait.",
            Self::Off => "context.mode or the x-tersa-mode header is \"off\".",
            Self::ProviderHistory => "The provider holds the history. Have the client send it with each call.",
            Self::Unreadable => "The request was not understood, and went out as it came.",
            Self::Fault => "Planning failed; the log has the cause.",
            Self::Summary => {
                "Tersa's own call for a summary and facts. distill.budget and facts.refresh_turns limit these."
            }
            Self::Memory => "Tersa's own call to read a session for memories. distill.budget limits these.",
            Self::Embedding => "Tersa's own call for embeddings. memory.embeddings turns these on.",
            Self::Unread => "No model read the session for memories. Raise distill.budget to read more.",
        }
    }
}
