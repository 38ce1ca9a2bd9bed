//! Keeps what was forgotten out of sessions: their summaries, wherever those are, and their facts.

use std::sync::Arc;

use super::index::ScopeIndex;
use super::scope::MemoryScope;
use super::snapshot::MemorySnapshot;
use super::tombstone::{Marker, Tombstone};
use crate::domain::{History, ScopeKind, Summary, TenantId, Time};
use crate::privacy::Hasher;
use crate::state::{TextForm, drop_mentions};
use crate::store::{OwnerKind, Page, Store, StoreError};
use crate::text::sentences;
use crate::thread::drop_summaries;

/// Any session may have seen a shared memory. Older ones than these keep their summary, which no brief then takes.
const MAX_SHARED_SESSIONS: u64 = 256;

impl MemorySnapshot {
    /// Whether a sentence of `text` says what one of these scopes has forgotten `since` some time.
    pub(crate) fn mentions_forgotten(&self, hasher: &Hasher, text: &str, since: Time) -> bool {
        // Forgetting everything leaves a tombstone for each memory too, and only those say what went.
        self.is_barred(hasher, (text, TextForm::Statement), |gone| !gone.marks.is_empty() && gone.at >= since)
    }

    /// Whether `text` says what one of the tombstones that `counts` stands for.
    fn is_barred(&self, hasher: &Hasher, (text, form): (&str, TextForm), counts: impl Fn(&Tombstone) -> bool) -> bool {
        self.indexes.iter().any(|index| {
            let tombstones = || index.tombstones.values().filter(|gone| gone.expires > self.now && counts(gone));
            let Some(owner) = index.erased_with.filter(|_| tombstones().next().is_some()) else { return false };
            let marker = Marker { hasher, owner };
            let mut said = text.lines().flat_map(|line| sentences(line).map(|range| &line[range]));
            match form {
                TextForm::Statement => said.any(|sentence| marker.is_forgotten(sentence, tombstones())),
                TextForm::ToolData => marker.holds_forgotten_value(text, tombstones()),
            }
        })
    }

    /// Whether a summary of `history` may no longer be shown to a model.
    pub(crate) fn withdraws(&self, hasher: &Hasher, summary: &Summary, history: &History) -> bool {
        let has_forgotten = self.indexes.iter().any(|index| !index.tombstones.is_empty());
        summary.is_blank()
            || (has_forgotten
                && summary.real_texts(history).any(|text| self.mentions_forgotten(hasher, &text, Time::default())))
    }
}

/// Drops from stored sessions all that mentions what `scope`, which now stands as `index`, has forgotten.
pub(super) async fn clear_sessions(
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
    let newest = index.tombstones.values().max_by_key(|gone| (gone.at, gone.marks.is_empty()));
    let forgot_everything = newest.is_some_and(|gone| gone.marks.is_empty());
    let (tenant, hasher, snapshot) = (store.for_tenant(tenant), store.hasher(), MemorySnapshot::new(vec![index], now));
    for session in tenant.list_owners(OwnerKind::Session, user, page).await? {
        let is_mentioned = |text: &str| forgot_everything || snapshot.mentions_forgotten(hasher, text, Time::default());
        drop_summaries(store, &tenant, &session, is_mentioned).await?;
        // A session's facts are its own user's words, which a shared memory's end does not take back.
        if user.is_some() {
            let is_barred =
                |text: &str, said_at, form| snapshot.is_barred(hasher, (text, form), |gone| gone.at >= said_at);
            drop_mentions(store, &tenant, &session, is_barred).await?;
        }
    }
    store.flush().await
}
