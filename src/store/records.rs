//! Reading records and the vault.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use serde::de::DeserializeOwned;

use super::batch::vault_id;
use super::error::Result;
use super::master_key::associated_data;
use super::sql::{MAX_IDS, Sql, sql};
use super::{Record, TenantStore};
use crate::domain::{OwnerId, RecordId, Time};
use crate::privacy::VaultEntry;

/// A record as it was read from the store.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored<R> {
    pub id: RecordId,
    pub owner: OwnerId,
    /// When the work that last wrote it began.
    pub at: Time,
    pub expires: Option<Time>,
    pub value: R,
}

/// A page of a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Page {
    order: PageOrder,
    pub limit: u64,
    pub(super) offset: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum PageOrder {
    OldestFirst,
    NewestFirst,
}

impl Page {
    /// Everything, oldest first.
    pub fn all() -> Self {
        Self::oldest(u64::MAX)
    }

    pub fn oldest(limit: u64) -> Self {
        Self { order: PageOrder::OldestFirst, limit, offset: 0 }
    }

    pub fn newest(limit: u64) -> Self {
        Self { order: PageOrder::NewestFirst, limit, offset: 0 }
    }

    pub fn skip(self, offset: u64) -> Self {
        Self { offset, ..self }
    }
}

impl TenantStore {
    /// Those of the records that exist, in no order.
    pub async fn get<R: Record>(&self, ids: &[RecordId]) -> Result<Vec<Stored<R>>> {
        let mut found = Vec::new();
        for ids in ids.chunks(MAX_IDS) {
            found.extend(self.select_records(sql!("r.id").in_list(ids)).await?);
        }
        Ok(found)
    }

    /// An owner's records of one kind, by time and then by id.
    pub async fn list<R: Record>(&self, owner: OwnerId, page: Page) -> Result<Vec<Stored<R>>> {
        let order = match page.order {
            PageOrder::OldestFirst => sql!("ORDER BY r.at, r.id"),
            PageOrder::NewestFirst => sql!("ORDER BY r.at DESC, r.id DESC"),
        };
        let range = sql!("LIMIT ? OFFSET ?", page.limit, page.offset);
        self.select_records(sql!("r.owner = ?", owner).then(order).then(range)).await
    }

    /// The values behind those of the labels that the owner's vault holds.
    pub async fn resolve(
        &self,
        owner: OwnerId,
        labels: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<HashMap<String, String>> {
        let ids: Vec<_> =
            labels.into_iter().map(|label| vault_id(&self.engine().hasher, owner, label.as_ref())).collect();
        Ok(by_label(self.get(&ids).await?))
    }

    /// Every label of an owner, with its value.
    pub async fn vault(&self, owner: OwnerId) -> Result<HashMap<String, String>> {
        Ok(by_label(self.list(owner, Page::all()).await?))
    }

    /// All of an owner's records, by kind. It knows no kind, so that an export cannot miss one that is added later.
    pub async fn dump(&self, owner: OwnerId) -> Result<BTreeMap<String, Vec<serde_json::Value>>> {
        let kinds = "SELECT DISTINCT kind FROM records WHERE owner = ? AND tenant = ? AND sealed IS NOT NULL";
        let mut records = BTreeMap::new();
        for row in self.engine().database.fetch(sql!(kinds, owner, self.tenant)).await? {
            let kind: String = row.get(0)?;
            let stored = self.select_kind(&kind, sql!("r.owner = ? ORDER BY r.at, r.id", owner)).await?;
            records.insert(kind, stored.into_iter().map(|stored| stored.value).collect());
        }
        Ok(records)
    }

    async fn select_records<R: Record>(&self, condition: Sql) -> Result<Vec<Stored<R>>> {
        self.select_kind(R::KIND, condition).await
    }

    async fn select_kind<R: DeserializeOwned>(&self, kind: &str, condition: Sql) -> Result<Vec<Stored<R>>> {
        // The key comes with the row, so no replica holds one that was erased. CROSS JOIN fixes SQLite's join order.
        let query = "SELECT r.id, r.owner, r.at, r.expires_at, r.sealed, o.wrapped_key FROM records r CROSS JOIN owners o \
                     WHERE o.id = r.owner AND o.tenant = r.tenant AND o.expires_at > ? \
                     AND r.tenant = ? AND r.kind = ? AND (r.expires_at IS NULL OR r.expires_at > ?) AND";
        let now = self.engine().clock.now();
        let rows = self.engine().database.fetch(sql!(query, now, self.tenant, kind, now).then(condition)).await?;
        let (mut keys, mut records) = (HashMap::new(), Vec::with_capacity(rows.len()));
        for row in rows {
            let (id, owner) = (RecordId(row.id(0)?), OwnerId(row.id(1)?));
            let key = match keys.entry(owner) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    slot.insert(self.engine().keys()?.owner_key(self.tenant, owner, &row.bytes(5)?)?)
                }
            };
            let value = key.open(&associated_data(self.tenant, id.0), &row.bytes(4)?)?;
            records.push(Stored { id, owner, at: row.time(2)?, expires: row.optional_time(3)?, value });
        }
        Ok(records)
    }
}

fn by_label(entries: Vec<Stored<VaultEntry>>) -> HashMap<String, String> {
    entries.into_iter().map(|entry| (entry.value.label, entry.value.value)).collect()
}
