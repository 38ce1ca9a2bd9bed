//! Why a session could not be read or changed.

use super::claim::ActionView;
use super::status::Status;
use crate::store::StoreError;

pub(super) type Result<T> = std::result::Result<T, SessionError>;

/// An error of the session API. No message repeats anything that the application wrote.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error("there is no such session; it may have expired or been deleted")]
    NoSession,
    #[error("the session has no such event")]
    NoEvent,
    #[error("the session has no such version, or it is past store.audit_retention")]
    NoVersion,
    #[error("several tenants have a session of this name; choose one with ?tenant= or --tenant: {0}")]
    SeveralTenants(String),
    #[error("{0}")]
    Invalid(&'static str),
    #[error("{what} may have at most {max} {unit}")]
    TooLarge { what: &'static str, max: usize, unit: &'static str },
    #[error("the session is at version {current}, which If-Match does not name; read it again")]
    Stale { current: u64 },
    #[error("{what} cannot go from {from} to {to}")]
    Transition { what: &'static str, from: String, to: String },
    #[error("the session is {0}, so it takes no such change")]
    Ended(Status),
    #[error("the action is {}, so it cannot be claimed", .0.state)]
    Claimed(Box<ActionView>),
    #[error("the approval that the action requires is {0}, so it cannot be claimed")]
    NotApproved(String),
    #[error("the action has been claimed again, and is at try {current}")]
    OtherTry { current: u32 },
    #[error("the action is at try {current}, so a report of failure must give the `tries` of its own claim")]
    WhichTry { current: u32 },
    #[error("the action has already been reported with another result")]
    OtherResult,
    #[error("this Idempotency-Key was used with another body")]
    KeyReused,
    #[error("the session belongs to another user")]
    OtherUser,
    #[error("too many writers are changing this session at once; try again")]
    Contended,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl SessionError {
    pub(super) fn transition(what: &'static str, from: impl ToString, to: impl ToString) -> Self {
        Self::Transition { what, from: from.to_string(), to: to.to_string() }
    }
}
