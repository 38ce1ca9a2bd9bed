//! Keeps what was forgotten out of summaries: those being written, those in a brief, and those in the store.

use std::sync::Arc;

use super::index::ScopeIndex;
use super::scope::MemoryScope;
use super::snapshot::MemorySnapshot;
use super::tombstone::Marker;
use crate::domain::{History, ScopeKind, Summary, TenantId, Time};
use crate::privacy::Hasher;
use crate::store::{OwnerKind, Page, Store, StoreError};
use crate::text::sentences;
use crate::thread::drop_summaries;

/// Any session may have seen a shared memory. Older ones than these keep their summary, which no brief then takes.
const MAX_SHARED_SESSIONS: u64 = 256;

impl MemorySnapshot {
    /// Whether a sentence of `text` says what one of these scopes has forgotten.
    pub(crate) fn mentions_forgotten(&self, hasher: &Hasher, text: &str) -> bool {
        self.indexes.iter().any(|index| {
            // Forgetting everything leaves a tombstone for each memory too, and only those say what went.
            let named = || index.tombstones.values().filter(|gone| gone.expires > self.now && !gone.marks.is_empty());
            let Some(owner) = index.erased_with.filter(|_| named().next().is_some()) else { return false };
            let mut said = text.lines().flat_map(|line| sentences(line).map(|range| &line[range]));
            said.any(|sentence| Marker { hasher, owner }.is_forgotten(sentence, named()))
        })
    }

    /// Whether a summary of `history` may no longer be shown to a model.
    pub(crate) fn withdraws(&self, hasher: &Hasher, summary: &Summary, history: &History) -> bool {
        let has_forgotten = self.indexes.iter().any(|index| !index.tombstones.is_empty());
        summary.is_blank()
            || (has_forgotten && summary.real_texts(history).any(|text| self.mentions_forgotten(hasher, &text)))
    }
}

/// Drops the stored summaries that mention what `scope`, which now stands as `index`, has forgotten.
pub(super) async fn drop_stored_summaries(
    store: &Store,
    tenant: TenantId,
    scope: &MemoryScope,
    index: Arc<ScopeIndex>,
    now: Time,
) -> Result<(), StoreError> {
    // A summary or a checkpoint that is still in the queue would be missed.
    store.flush().await?;
    let (user, page) = match scope.kind {
        ScopeKind::User => (index.erased_with, Page::all()),
        _ => (None, Page::newest(MAX_SHARED_SESSIONS)),
    };
    let (tenant, snapshot) = (store.for_tenant(tenant), MemorySnapshot { indexes: vec![index], now });
    for session in tenant.list_owners(OwnerKind::Session, user, page).await? {
        drop_summaries(store, &tenant, &session, |text| snapshot.mentions_forgotten(store.hasher(), text)).await?;
    }
    Ok(())
}
