//! One scope as it stood at one version, with labels resolved.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use super::record::{Memory, Tombstone};
use super::rules::Gist;
use crate::domain::{OwnerId, RecordId, Time};
use crate::privacy::resolve;
use crate::store::{Owner, OwnerState, Page, StoreError, TenantStore};
use crate::text::{Term, terms};

/// What an entry takes besides its texts, its gist included.
const ENTRY_BYTES: usize = 600;
const DATE_PREFIX: usize = "[2000-01-01] ".len();

pub(super) struct Entry {
    pub id: RecordId,
    pub memory: Memory,
    /// The date and the text with real values, as a prompt shows them.
    pub line: String,
    pub terms: Vec<Term>,
    /// Only writers need it.
    gist: OnceLock<Gist>,
}

impl Entry {
    pub(super) fn new(id: RecordId, memory: Memory, vault: &HashMap<String, String>) -> Self {
        let text = resolve(memory.text.as_str(), |label| vault.get(label));
        let line = format!("[{}] {}", memory.valid_from.date(), on_one_line(&text));
        Self { id, memory, line, terms: terms(&text), gist: OnceLock::new() }
    }

    pub(super) fn text(&self) -> &str {
        self.line.get(DATE_PREFIX..).unwrap_or_default()
    }

    pub(super) fn gist(&self) -> &Gist {
        self.gist.get_or_init(|| Gist::of(self.text()))
    }

    pub(super) fn in_force(&self, now: Time) -> bool {
        self.memory.superseded_by.is_none() && self.memory.expires > now
    }
}

/// `text` as an entry holds it.
pub(super) fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Default)]
pub(super) struct Index {
    pub version: u64,
    /// The user whose erasure takes the scope with it.
    pub user: Option<OwnerId>,
    pub erased_at: Option<Time>,
    pub entries: BTreeMap<RecordId, Arc<Entry>>,
    pub tombstones: BTreeMap<RecordId, Tombstone>,
    pub vault: HashMap<String, String>,
}

impl Index {
    pub(super) fn empty(owner: &Owner, state: Option<&OwnerState>) -> Self {
        let (version, erased_at) = state.map_or((0, None), |state| (state.version, state.erased_at));
        Self { version, erased_at, user: owner.user, ..Self::default() }
    }

    /// Fills an empty index from the store. What has not changed since `stale` is not worked out again.
    pub(super) async fn load(
        &mut self,
        store: &TenantStore,
        owner: OwnerId,
        stale: Option<&Index>,
    ) -> Result<(), StoreError> {
        let (memories, tombstones) =
            tokio::try_join!(store.list::<Memory>(owner, Page::all()), store.list::<Tombstone>(owner, Page::all()))?;
        // Read after the memories, so that it holds the labels of all of them.
        if memories.iter().any(|stored| stored.value.labels().next().is_some()) {
            self.vault = store.vault(owner).await?;
        }
        self.tombstones = tombstones.into_iter().map(|stored| (stored.id, stored.value)).collect();
        for stored in memories {
            let known = stale.and_then(|index| index.entries.get(&stored.id)).filter(|old| old.memory == stored.value);
            let entry = known.cloned().unwrap_or_else(|| Arc::new(Entry::new(stored.id, stored.value, &self.vault)));
            self.entries.insert(stored.id, entry);
        }
        Ok(())
    }

    /// Whether it shows the owner as stored. An owner that is not stored has no memories.
    pub(super) fn shows(&self, state: Option<&OwnerState>) -> bool {
        (self.version, self.erased_at) == state.map_or((0, None), |state| (state.version, state.erased_at))
    }

    pub(super) fn in_force(&self, now: Time) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.values().filter(move |entry| entry.in_force(now))
    }

    /// Superseded ones too.
    pub(super) fn get(&self, id: RecordId, now: Time) -> Option<&Arc<Entry>> {
        self.entries.get(&id).filter(|entry| entry.memory.expires > now)
    }

    /// About how much memory it holds.
    pub(super) fn bytes(&self) -> usize {
        let entries: usize = self.entries.values().map(|entry| ENTRY_BYTES + 4 * entry.line.len()).sum();
        ENTRY_BYTES + entries + 128 * (self.tombstones.len() + self.vault.len())
    }
}
