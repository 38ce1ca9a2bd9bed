//! Finds and drops the stored summaries of a thread. Each is kept under the prefix that it covers.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Thread;
use super::checkpoints::StoredCheckpoint;
use super::lookup::MAX_LOOKUPS;
use crate::domain::{Checkpoint, History, Item, Role, Summary};
use crate::privacy::resolve;
use crate::store::{Batch, Page, Record, Store, StoreError, Stored, StoredOwner, TenantStore};

/// Each checkpoint holds a brief, so a long session's are read a few at a time.
const CHECKPOINTS_AT_ONCE: u64 = 32;

impl Record for Summary {
    const KIND: &'static str = "summary";
}

impl Thread {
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

/// Deletes the summaries of `session` that have a text for which `is_barred` holds, and blanks the copies that its
/// checkpoints hold. The writes are queued, so that they raise no version that an application has read.
pub(crate) async fn drop_summaries(
    store: &Store,
    tenant: &TenantStore,
    session: &StoredOwner,
    is_barred: impl Fn(&str) -> bool,
) -> Result<(), StoreError> {
    let id = session.owner.id;
    let vault = tenant.vault(id).await?;
    let goes = |summary: &Summary| summary.texts().any(|text| is_barred(&resolve(text, |label| vault.get(label))));
    let batch = |written_at| Batch::new(session.owner.clone(), written_at, session.expires);
    for stored in tenant.list::<Summary>(id, Page::all()).await?.iter().filter(|stored| goes(&stored.value)) {
        let mut batch = batch(stored.at);
        batch.delete(stored.id);
        tenant.queue(batch);
    }
    for page in 0.. {
        let page = Page::oldest(CHECKPOINTS_AT_ONCE).skip(page * CHECKPOINTS_AT_ONCE);
        let checkpoints = tenant.list::<StoredCheckpoint>(id, page).await?;
        let is_last = (checkpoints.len() as u64) < CHECKPOINTS_AT_ONCE;
        for mut stored in checkpoints {
            let StoredCheckpoint { real, shadow, .. } = &mut stored.value;
            let folds = [real].into_iter().chain(shadow).filter_map(|checkpoint| checkpoint.edit.fold.as_mut());
            let mut is_changed = false;
            for item in folds.flat_map(|fold| &mut Arc::make_mut(fold).brief) {
                if let Item::Summary(summary) = item
                    && goes(summary)
                {
                    (*summary, is_changed) = (summary.blanked().into(), true);
                }
            }
            if is_changed {
                let mut batch = batch(stored.at);
                batch.put(stored.id, stored.value, stored.expires);
                tenant.queue(batch);
            }
        }
        store.flush().await?;
        if is_last {
            break;
        }
    }
    Ok(())
}

/// Whether the first `length` messages end with a reply, and the history goes on after it.
fn is_stem(history: &History, length: usize) -> bool {
    let around = length.checked_sub(1).and_then(|last| history.messages.get(last..=length));
    matches!(around, Some([reply, next]) if reply.role == Role::Assistant && next.role != Role::Assistant)
}
