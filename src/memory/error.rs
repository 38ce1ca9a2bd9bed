//! Why an operation on memories failed. No message holds a memory's text.

use super::rules::Refusal;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    #[error("there is no such memory")]
    NotFound,
    #[error("this memory has been superseded; correct the one that replaced it")]
    Superseded,
    #[error("a memory needs some text")]
    Empty,
    #[error("a memory can be {limit} bytes long at most")]
    TooLong { limit: usize },
    #[error("the text holds a label that is unknown in this scope; write the value itself")]
    UnknownLabel,
    #[error("the text cannot be remembered: {0}")]
    Refused(Refusal),
    #[error("the scope keeps being changed by others; try again")]
    Contended,
    /// The only one that is not the caller's fault.
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(super) type Result<T, E = MemoryError> = std::result::Result<T, E>;

/// Turns an erasure into success, since work that it overtook is meant to be lost.
pub(super) fn ignore_erased<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(MemoryError::Store(StoreError::Erased)) => Ok(T::default()),
        other => other,
    }
}
