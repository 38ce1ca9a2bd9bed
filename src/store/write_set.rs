//! One transaction's batches, judged against their owners and merged into the rows to write. No I/O happens here.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::{Batch, Record, RecordChange, vault_id};
use super::engine::Engine;
use super::error::{Result, StoreError};
use super::locks::TenantOwner;
use super::master_key::associated_data;
use super::sql::{MAX_IDS, Sql, SqlRow, SqlValue, sql};
use crate::domain::{CallRecord, OwnerId, Period, RecordId, TenantId, Time};
use crate::privacy::{Key, KeyError, VaultEntry};

/// How long a deletion is remembered, against older writes that are still queued somewhere.
const DELETION_LIFE: Period = Period::days(1);

const OWNER_COLUMNS: &str =
    "owners (tenant, id, kind, user_id, version, erased_at, used_at, expires_at, wrapped_key, sealed_name)";
const REPLACE_OWNER: &str = "(id, tenant) DO UPDATE SET kind = excluded.kind, user_id = excluded.user_id, \
    version = excluded.version, used_at = excluded.used_at, expires_at = excluded.expires_at, \
    wrapped_key = excluded.wrapped_key, sealed_name = excluded.sealed_name";
const RECORD_COLUMNS: &str = "records (tenant, id, owner, kind, at, expires_at, sealed)";
const REPLACE_RECORD: &str = "(id, tenant) DO UPDATE SET owner = excluded.owner, kind = excluded.kind, \
    expires_at = excluded.expires_at, sealed = excluded.sealed, \
    at = CASE WHEN excluded.at > records.at THEN excluded.at ELSE records.at END";
const EXTEND_EXPIRY: &str = "(id, tenant) DO UPDATE SET expires_at = excluded.expires_at \
    WHERE records.expires_at IS NOT NULL AND (excluded.expires_at IS NULL OR excluded.expires_at > records.expires_at)";

/// Which write stands when a record is already stored.
#[derive(Clone, Copy)]
pub(super) enum Precedence {
    /// Queued work arrives in any order, so the write that began last stands.
    Latest,
    /// A commit always stands, since its version proves that it saw what is stored.
    Incoming,
}

#[derive(Default)]
struct OwnerRow {
    user: Option<OwnerId>,
    version: u64,
    erased_at: Option<Time>,
    used_at: Time,
    expires: Time,
    /// The wrapped key and the sealed name. A tombstone has none.
    sealed: Option<(Vec<u8>, Vec<u8>)>,
    /// Set once a batch is written to it.
    opened: Option<(Key, &'static str)>,
}

pub(super) struct WriteSet<'a> {
    engine: &'a Engine,
    owners: BTreeMap<TenantOwner, OwnerRow>,
    /// A record can pass from one owner to another, so two transactions may want its row. Each writes in this order.
    changes: BTreeMap<(TenantId, RecordId), (&'a Batch, &'a RecordChange)>,
    vault: BTreeMap<(TenantOwner, &'a str), (&'a VaultEntry, Option<Time>)>,
    /// Owners that had expired and start again, each with the version that it had reached.
    pub(super) restarted: Vec<(TenantOwner, u64)>,
    /// Sessions that turned out to have been a user's since some time, so that what others wrote later has to go.
    claimed: Vec<(TenantOwner, Time)>,
}

impl<'a> WriteSet<'a> {
    /// The queries that read `owners`. They ask by id alone, so that one serves many tenants. Each row is then
    /// filed under its own tenant.
    pub(super) fn queries(owners: &BTreeSet<TenantOwner>) -> Vec<Sql> {
        let query = "SELECT id, user_id, version, erased_at, used_at, expires_at, wrapped_key, sealed_name, tenant \
                     FROM owners WHERE id";
        let ids: Vec<_> = owners.iter().map(|&(_, id)| id).collect();
        ids.chunks(MAX_IDS).map(|ids| sql!(query).in_list(ids)).collect()
    }

    /// An empty set, from the rows that [`Self::queries`] gave.
    pub(super) fn new(engine: &'a Engine, rows: &[SqlRow]) -> Result<Self> {
        let read = |row: &SqlRow| {
            let owner = OwnerRow {
                user: row.optional_owner(1)?,
                version: row.count(2)?,
                erased_at: row.optional_time(3)?,
                used_at: row.time(4)?,
                expires: row.time(5)?,
                sealed: row.get::<Option<_>>(6)?.zip(row.get::<Option<_>>(7)?),
                opened: None,
            };
            Ok(((TenantId(row.id(8)?), OwnerId(row.id(0)?)), owner))
        };
        let owners = rows.iter().map(read).collect::<Result<_>>()?;
        let (changes, vault, restarted, claimed) = Default::default();
        Ok(Self { engine, owners, changes, vault, restarted, claimed })
    }

    /// Checks that the batch may be written. An owner that had expired by `as_of` is emptied first.
    pub(super) fn admit(&mut self, tenant: TenantId, batch: &Batch, as_of: Time) -> Result<()> {
        let id = (tenant, batch.owner.id);
        if self.erased_since(tenant, [Some(batch.owner.id), batch.owner.user], batch.began) {
            return Err(StoreError::Erased);
        }
        let Some(row) = self.owners.get_mut(&id) else { return Ok(()) };
        if row.expires <= as_of {
            self.restarted.push((id, row.version));
            *row = OwnerRow { erased_at: row.erased_at, ..OwnerRow::default() };
            self.changes.retain(|&(tenant, _), (earlier, _)| (tenant, earlier.owner.id) != id);
            self.vault.retain(|(owner, _), _| *owner != id);
        }
        match (row.user, batch.owner.user) {
            (Some(stored), Some(named)) if stored != named => Err(StoreError::OtherUser),
            _ => Ok(()),
        }
    }

    /// Whether a call with no user wrote to a user's session, as it may while the store cannot be read.
    pub(super) fn is_from_a_stranger(&self, tenant: TenantId, batch: &Batch) -> bool {
        batch.owner.user.is_none() && self.owners.get(&(tenant, batch.owner.id)).is_some_and(|row| row.user.is_some())
    }

    /// The owner's version, if it is the one expected.
    pub(super) fn check_version(&self, id: TenantOwner, expected: Option<u64>) -> Result<u64> {
        let (current, exists) = self.owners.get(&id).map_or((0, false), |row| (row.version, row.sealed.is_some()));
        // To most reads a tombstone looks like no owner at all, so zero is right for it too.
        if expected.is_none_or(|expected| expected == current || (expected == 0 && !exists)) {
            Ok(current)
        } else {
            Err(StoreError::Conflict { current })
        }
    }

    pub(super) fn set_version(&mut self, id: TenantOwner, version: u64) {
        self.owners.entry(id).or_default().version = version;
    }

    /// Takes in a batch that was admitted.
    pub(super) fn add(&mut self, tenant: TenantId, batch: &'a Batch) -> Result<()> {
        let (owner, keys) = (&batch.owner, self.engine.keys()?);
        let row = self.owners.entry((tenant, owner.id)).or_default();
        if row.opened.is_none() {
            let key = match &row.sealed {
                Some((wrapped, _)) => keys.owner_key(tenant, owner.id, wrapped)?,
                None => {
                    let key = Key::random()?;
                    let name = key.seal(&associated_data(tenant, owner.id.0), &owner.name)?;
                    row.sealed = Some((keys.wrap(tenant, owner.id, &key)?, name));
                    // A tombstone's own life is not the new owner's.
                    row.expires = batch.owner_expires;
                    key
                }
            };
            row.opened = Some((key, owner.kind.name()));
        }
        // A version shows that the application wrote it, which needs no user.
        if row.user.is_none() && owner.user.is_some() && row.version == 0 && row.used_at > batch.began {
            let id = (tenant, owner.id);
            self.claimed.push((id, batch.began));
            self.changes
                .retain(|&(tenant, _), (other, _)| (tenant, other.owner.id) != id || other.began <= batch.began);
            self.vault.retain(|(owner, _), _| *owner != id);
        }
        row.user = row.user.or(owner.user);
        row.used_at = row.used_at.max(batch.began);
        row.expires = row.expires.max(batch.owner_expires);
        for (id, change) in &batch.changes {
            let standing = self.changes.entry((tenant, *id)).or_insert((batch, change));
            if standing.0.began <= batch.began {
                *standing = (batch, change);
            }
        }
        for (entry, expires) in &batch.vault {
            let (_, standing) = self.vault.entry(((tenant, owner.id), &entry.label)).or_insert((entry, *expires));
            *standing = standing.zip(*expires).map(|(one, other)| one.max(other));
        }
        Ok(())
    }

    /// Whether a ledger line may still name its user, session and project.
    pub(super) fn may_name(&self, tenant: TenantId, call: &CallRecord) -> bool {
        !self.erased_since(tenant, [call.user, call.session], call.at)
    }

    fn erased_since(&self, tenant: TenantId, ids: [Option<OwnerId>; 2], began: Time) -> bool {
        ids.iter()
            .flatten()
            .filter_map(|&id| self.owners.get(&(tenant, id))?.erased_at)
            .any(|erased_at| began <= erased_at)
    }

    pub(super) fn into_statements(self, precedence: Precedence) -> Result<Vec<Sql>> {
        let changes = self.changes.iter().map(|(&id, &(batch, change))| self.change_row(id, batch, change));
        let vault = self.vault.iter().map(|(&(owner, _), &(entry, expires))| self.vault_row(owner, entry, expires));
        let replace = match precedence {
            Precedence::Latest => &format!("{REPLACE_RECORD} WHERE excluded.at >= records.at"),
            Precedence::Incoming => REPLACE_RECORD,
        };
        let clear = |&((tenant, owner), since): &(TenantOwner, Time)| {
            sql!("DELETE FROM records WHERE owner = ? AND tenant = ? AND at > ?", owner, tenant, since)
        };
        let mut statements: Vec<_> = self.claimed.iter().map(clear).collect();
        statements.extend(Sql::inserts(RECORD_COLUMNS, changes.collect::<Result<_>>()?, replace));
        statements.extend(Sql::inserts(RECORD_COLUMNS, vault.collect::<Result<_>>()?, EXTEND_EXPIRY));
        let owners = self.owners.into_iter().filter_map(|(id, row)| owner_row(id, row));
        statements.extend(Sql::inserts(OWNER_COLUMNS, owners.collect(), REPLACE_OWNER));
        Ok(statements)
    }

    fn change_row(
        &self,
        (tenant, id): (TenantId, RecordId),
        batch: &Batch,
        change: &RecordChange,
    ) -> Result<[SqlValue; 7]> {
        let owner = batch.owner.id;
        let (kind, expires, sealed) = match change {
            RecordChange::Put { kind, json, expires } => {
                let json = json.as_ref().ok_or(KeyError::Shape)?;
                (*kind, *expires, Some(self.key_of((tenant, owner))?.seal_json(&associated_data(tenant, id.0), json)?))
            }
            // No record is of this kind, so no read finds it.
            RecordChange::Delete => ("", Some(batch.began + DELETION_LIFE), None),
        };
        Ok([tenant.into(), id.into(), owner.into(), kind.into(), batch.began.into(), expires.into(), sealed.into()])
    }

    fn vault_row(
        &self,
        (tenant, owner): TenantOwner,
        entry: &VaultEntry,
        expires: Option<Time>,
    ) -> Result<[SqlValue; 7]> {
        let id = vault_id(&self.engine.hasher, owner, &entry.label);
        let sealed = self.key_of((tenant, owner))?.seal(&associated_data(tenant, id.0), entry)?;
        let (kind, at) = (VaultEntry::KIND, self.engine.clock.now());
        Ok([tenant.into(), id.into(), owner.into(), kind.into(), at.into(), expires.into(), sealed.into()])
    }

    fn key_of(&self, owner: TenantOwner) -> Result<&Key> {
        Ok(&self.owners.get(&owner).and_then(|row| row.opened.as_ref()).ok_or(KeyError::WrongKey)?.0)
    }
}

/// The row to write, or None for an owner that was only looked at.
fn owner_row((tenant, id): TenantOwner, row: OwnerRow) -> Option<[SqlValue; 10]> {
    let ((_, kind), (wrapped_key, sealed_name)) = row.opened.zip(row.sealed)?;
    Some([
        tenant.into(),
        id.into(),
        kind.into(),
        row.user.into(),
        row.version.into(),
        row.erased_at.into(),
        row.used_at.into(),
        row.expires.into(),
        wrapped_key.into(),
        sealed_name.into(),
    ])
}
