//! What one piece of work wants written, for one owner.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Owner;
use crate::domain::{CallRecord, OwnerId, RecordId, Time};
use crate::privacy::{Hasher, VaultEntry};

/// Something that is stored as sealed JSON. Its text fields are [`crate::privacy::Redacted`].
pub trait Record: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Its name in the store, which can never change.
    const KIND: &'static str;
}

impl Record for VaultEntry {
    const KIND: &'static str = "vault";
}

/// The id of the record that holds the value behind a label.
pub(crate) fn vault_id(hasher: &Hasher, owner: OwnerId, label: &str) -> RecordId {
    RecordId(hasher.hash("vault", &[&owner.0, label.as_bytes()]))
}

/// Changes to one owner's records, written whole or not at all. Its ledger lines are kept even if the rest is refused.
pub struct Batch {
    pub(super) owner: Owner,
    pub(super) began: Time,
    pub(super) owner_expires: Time,
    pub(super) changes: Vec<(RecordId, RecordChange)>,
    pub(super) vault: Vec<(VaultEntry, Option<Time>)>,
    pub(super) calls: Vec<CallRecord>,
}

pub(super) enum RecordChange {
    /// No JSON means that the record could not be serialised, which fails the batch when it is written.
    Put {
        kind: &'static str,
        json: Option<Vec<u8>>,
        expires: Option<Time>,
    },
    Delete,
}

impl Batch {
    /// An empty batch. `began` is when the work started, which orders it against other writes and against erasure.
    pub fn new(owner: Owner, began: Time, owner_expires: Time) -> Self {
        Self { owner, began, owner_expires, changes: Vec::new(), vault: Vec::new(), calls: Vec::new() }
    }

    /// Stores a record, which with no expiry lives as long as its owner.
    /// A queued write never replaces one that began later.
    pub fn put<R: Record>(&mut self, id: RecordId, record: R, expires: Option<Time>) {
        let json = serde_json::to_vec(&record).ok();
        self.changes.push((id, RecordChange::Put { kind: R::KIND, json, expires }));
    }

    pub fn delete(&mut self, id: RecordId) {
        self.changes.push((id, RecordChange::Delete));
    }

    /// Adds entries to the owner's vault. An entry's expiry only ever grows.
    pub fn vault(&mut self, entries: Vec<VaultEntry>, expires: Option<Time>) {
        self.vault.extend(entries.into_iter().map(|entry| (entry, expires)));
    }

    pub fn call(&mut self, call: CallRecord) {
        self.calls.push(call);
    }

    /// About how much memory it holds, without its ledger lines.
    pub(super) fn bytes(&self) -> usize {
        let changes = self.changes.iter().map(|(_, change)| match change {
            RecordChange::Put { json: Some(json), .. } => json.capacity(),
            _ => 0,
        });
        let vault = self.vault.iter().map(|(entry, _)| entry.label.len() + entry.value.len());
        self.owner.name.len() + changes.chain(vault).map(|bytes| bytes + 64).sum::<usize>()
    }
}
