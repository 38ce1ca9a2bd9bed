//! One scope as it stood at one version, with labels resolved.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use super::embedding::Embedding;
use super::record::Memory;
use super::rules::Proposition;
use super::tombstone::Tombstone;
use crate::domain::{OwnerId, RecordId, Time};
use crate::privacy::resolve;
use crate::store::{Owner, OwnerState, Page, StoreError, TenantStore};
use crate::text::{Term, terms};

/// What an entry takes besides its texts, its proposition included.
const ENTRY_BYTES: usize = 600;
/// A memory that was replaced more often than this is not followed further.
const MAX_REPLACEMENTS: usize = 32;
const DATE_PREFIX_BYTES: usize = "[2000-01-01] ".len();

/// A memory, with what recall and consolidation need of it.
pub(super) struct IndexedMemory {
    pub id: RecordId,
    pub memory: Memory,
    /// The date and the text with real values, as a prompt shows them.
    pub line: String,
    /// Those of its text and of its cue words.
    pub terms: Vec<Term>,
    /// Parsed on first use, since only writers need it.
    proposition: OnceLock<Proposition>,
}

impl IndexedMemory {
    pub(super) fn new(id: RecordId, memory: Memory, vault: &HashMap<String, String>) -> Self {
        let text = resolve(memory.text.as_str(), |label| vault.get(label));
        let line = format!("[{}] {}", memory.valid_from.date(), on_one_line(&text));
        let mut found = terms(&text);
        // A cue that repeats a word of the text would count it twice.
        let cues = memory.cues.iter().flat_map(|cues| terms(cues.as_str()));
        found.extend(cues.filter(|cue| !found.contains(cue)).collect::<BTreeSet<_>>());
        Self { id, memory, line, terms: found, proposition: OnceLock::new() }
    }

    pub(super) fn text(&self) -> &str {
        self.line.get(DATE_PREFIX_BYTES..).unwrap_or_default()
    }

    pub(super) fn proposition(&self) -> &Proposition {
        self.proposition.get_or_init(|| Proposition::of(self.text()))
    }

    pub(super) fn in_force(&self, now: Time) -> bool {
        self.memory.superseded_by.is_none() && self.memory.expires > now
    }
}

/// `text` as an entry holds it.
pub(super) fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// All that one scope holds, at one version.
#[derive(Clone, Default)]
pub(super) struct ScopeIndex {
    pub version: u64,
    /// The owner whose erasure takes the scope with it: its user, or else the scope itself.
    pub erased_with: Option<OwnerId>,
    pub erased_at: Option<Time>,
    pub entries: BTreeMap<RecordId, Arc<IndexedMemory>>,
    pub tombstones: BTreeMap<RecordId, Tombstone>,
    pub vault: HashMap<String, String>,
}

impl ScopeIndex {
    pub(super) fn empty(owner: &Owner, state: Option<&OwnerState>) -> Self {
        let (version, erased_at) = state.map_or((0, None), |state| (state.version, state.erased_at));
        Self { version, erased_at, erased_with: owner.user.or(Some(owner.id)), ..Self::default() }
    }

    /// Fills an empty index from the store. What has not changed since `stale` is not worked out again.
    pub(super) async fn load(
        &mut self,
        store: &TenantStore,
        owner: OwnerId,
        stale: Option<&ScopeIndex>,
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
            let entry =
                known.cloned().unwrap_or_else(|| Arc::new(IndexedMemory::new(stored.id, stored.value, &self.vault)));
            self.entries.insert(stored.id, entry);
        }
        Ok(())
    }

    /// Whether the index matches the owner as stored. An owner that is not stored has no memories.
    pub(super) fn is_current(&self, state: Option<&OwnerState>) -> bool {
        (self.version, self.erased_at) == state.map_or((0, None), |state| (state.version, state.erased_at))
    }

    pub(super) fn in_force(&self, now: Time) -> impl Iterator<Item = &Arc<IndexedMemory>> {
        self.entries.values().filter(move |entry| entry.in_force(now))
    }

    /// The memory with this id, even if it is superseded.
    pub(super) fn get(&self, id: RecordId, now: Time) -> Option<&Arc<IndexedMemory>> {
        self.entries.get(&id).filter(|entry| entry.memory.expires > now)
    }

    /// The memory in force that has taken the place of `id`, if one has.
    pub(super) fn successor(&self, id: RecordId, now: Time) -> Option<&IndexedMemory> {
        let line = std::iter::successors(self.get(id, now), |entry| self.get(entry.memory.superseded_by?, now));
        line.skip(1).take(MAX_REPLACEMENTS).find(|entry| entry.in_force(now)).map(Arc::as_ref)
    }

    /// An estimate of the index's size.
    pub(super) fn bytes(&self) -> usize {
        let vector = |entry: &IndexedMemory| entry.memory.embedding.as_ref().map_or(0, Embedding::dimensions);
        let entries: usize =
            self.entries.values().map(|entry| ENTRY_BYTES + 4 * entry.line.len() + vector(entry)).sum();
        ENTRY_BYTES + entries + 128 * (self.tombstones.len() + self.vault.len())
    }
}
