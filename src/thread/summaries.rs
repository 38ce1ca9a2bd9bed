//! Finds the stored summaries of a thread. Each is kept under the prefix that it covers.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Thread;
use super::lookup::MAX_LOOKUPS;
use crate::domain::{Checkpoint, History, Role, Summary};
use crate::store::{Record, StoreError, Stored};

impl Record for Summary {
    const KIND: &'static str = "summary";
}

impl Thread {
    /// The summary that covers most of this history, if it is newer than the one in the brief.
    pub async fn summary(&self, history: &History) -> Result<Option<Arc<Summary>>, StoreError> {
        let adopted = self.previous.as_ref().and_then(|previous| previous.edit.summary());
        let newer = self.summaries(history, adopted.map_or(0, |summary| summary.covers)).await?;
        Ok(newer.into_iter().next().map(|stored| Arc::new(stored.value)))
    }

    /// Those that cover more than `beyond` messages of this history, the longest first.
    pub async fn summaries(&self, history: &History, beyond: usize) -> Result<Vec<Stored<Summary>>, StoreError> {
        let mut lengths: Vec<_> = history.call_lengths().take(MAX_LOOKUPS).collect();
        if self.rewritten_call(history).is_some() {
            let stems = (1..history.messages.len()).rev().filter(|&length| is_stem(history, length));
            lengths.extend(stems.take(MAX_LOOKUPS));
        }
        lengths.retain(|&length| length > beyond);
        let ids: Vec<_> = lengths.into_iter().map(|length| self.chain.record_id::<Summary>(length)).collect();
        let mut stored = self.store().get::<Summary>(&ids).await?;
        stored.sort_by_key(|stored| Reverse(stored.value.covers));
        Ok(stored)
    }

    /// The previous call, if the client did not keep its newest messages as it sent them. It is likely to change
    /// this call's too, so only a summary that stops short of them would be found again.
    pub fn rewritten_call(&self, history: &History) -> Option<&Checkpoint> {
        self.previous.as_ref().filter(|previous| is_stem(history, previous.length))
    }
}

/// Whether the first `length` messages end with a reply, and the history goes on after it.
fn is_stem(history: &History, length: usize) -> bool {
    let around = length.checked_sub(1).and_then(|last| history.messages.get(last..=length));
    matches!(around, Some([reply, next]) if reply.role == Role::Assistant && next.role != Role::Assistant)
}
