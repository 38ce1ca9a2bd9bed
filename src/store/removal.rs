//! Erasing and removing owners.

use std::collections::{BTreeSet, HashMap};

use super::database::Durability;
use super::error::Result;
use super::locks::LockScope;
use super::schema::version_floor;
use super::sql::{MAX_IDS, Sql, SqlValue, sql};
use super::transaction::Transaction;
use super::{Store, TenantStore};
use crate::domain::{OwnerId, Period, TenantId, Time};

/// A tombstone has to outlive every queued write and cached copy, on every replica.
const TOMBSTONE_LIFE: Period = Period::days(90);

impl Store {
    /// Clears the database's files of the old copies of what was erased.
    pub async fn scrub(&self) -> Result<()> {
        self.engine.database.scrub().await
    }

    /// The owners of all tenants that were erased after `since`, each with the time.
    pub async fn erased_since(&self, since: Time) -> Result<HashMap<OwnerId, Time>> {
        let rows =
            self.engine.database.fetch(sql!("SELECT id, erased_at FROM owners WHERE erased_at > ?", since)).await?;
        rows.iter().map(|row| Ok((OwnerId(row.id(0)?), row.time(1)?))).collect()
    }
}

impl TenantStore {
    /// Deletes the keys and records of a user and of their sessions, scopes and projects, and takes their ids off the
    /// ledger. Work that began earlier is refused from now on. Follow it with [`Store::scrub`].
    pub async fn erase(&self, user: OwnerId) -> Result<()> {
        let mut transaction =
            self.engine().begin(&LockScope::Tenant(self.tenant), Durability::SurvivesPowerLoss).await?;
        let children = sql!("SELECT id FROM owners WHERE user_id = ? AND tenant = ?", user, self.tenant);
        let children = transaction.fetch(children).await?;
        let mut owners = children.iter().map(|row| row.id(0).map(OwnerId)).collect::<Result<Vec<_>>>()?;
        super::ledger::disown_lines(&mut transaction, self.tenant, user, &owners).await?;
        let blank = "UPDATE calls SET user_id = NULL, session_id = NULL, project_id = NULL WHERE tenant = ? AND";
        transaction.run(sql!(blank, self.tenant).then(sql!("user_id = ?", user))).await?;
        // What is left of a session are the calls that named no user. Their project is nobody's child.
        let of_sessions = |start: &str| {
            let for_some = |ids| sql!(start, self.tenant).then(sql!("session_id")).in_list(ids);
            owners.chunks(MAX_IDS).map(for_some).collect()
        };
        let mut projects = BTreeSet::new();
        for row in
            transaction.fetch_all(of_sessions("SELECT DISTINCT project_id FROM calls WHERE tenant = ? AND")).await?
        {
            projects.extend(row.optional_owner(0)?);
        }
        transaction.defer(of_sessions(blank)).await?;
        for project in projects {
            let in_use = sql!("SELECT 1 FROM calls WHERE tenant = ? AND project_id = ? LIMIT 1", self.tenant, project);
            if !owners.contains(&project) && transaction.fetch(in_use).await?.is_empty() {
                owners.push(project);
            }
        }
        owners.retain(|&child| child != user);
        owners.push(user);
        self.replace_with_tombstones(transaction, &owners).await
    }

    /// Deletes the key and records of one session or scope. Work on it that began earlier is refused from now on.
    pub async fn remove_owner(&self, id: OwnerId) -> Result<()> {
        let scope = LockScope::Owners([(self.tenant, id)].into());
        let mut transaction = self.engine().begin(&scope, Durability::SurvivesPowerLoss).await?;
        super::ledger::detach_lines(&mut transaction, self.tenant, id).await?;
        self.replace_with_tombstones(transaction, &[id]).await?;
        self.store.scrub().await
    }

    async fn replace_with_tombstones(&self, mut transaction: Transaction, owners: &[OwnerId]) -> Result<()> {
        transaction.defer(owners.chunks(MAX_IDS).flat_map(|ids| strip_owners(self.tenant, ids)).collect()).await?;
        let (now, version) = (self.engine().clock.now(), version_floor(&mut transaction).await? + 1);
        let tombstone = |&id: &OwnerId| -> [SqlValue; 6] {
            [self.tenant.into(), id.into(), version.into(), now.into(), now.into(), (now + TOMBSTONE_LIFE).into()]
        };
        let into = "owners (tenant, id, version, erased_at, used_at, expires_at)";
        let replace = "(id, tenant) DO UPDATE SET version = excluded.version, erased_at = excluded.erased_at, \
                       used_at = excluded.used_at, expires_at = excluded.expires_at";
        transaction.defer(Sql::inserts(into, owners.iter().map(tombstone).collect(), replace)).await?;
        transaction.commit().await
    }
}

/// The statements that remove owners which expired or were evicted. One that was lately erased stays as a tombstone.
pub(super) fn discard(tenant: TenantId, ids: &[OwnerId], now: Time) -> impl Iterator<Item = Sql> + use<> {
    let delete = "DELETE FROM owners WHERE tenant = ? AND (erased_at IS NULL OR erased_at <= ?) AND id";
    let keep = "UPDATE owners SET version = 0, expires_at = erased_at + ? WHERE tenant = ? AND id";
    strip_owners(tenant, ids).into_iter().chain([
        sql!(delete, tenant, now - TOMBSTONE_LIFE).in_list(ids),
        sql!(keep, Time(0) + TOMBSTONE_LIFE, tenant).in_list(ids),
    ])
}

/// The statements that delete the owners' records, keys and names, and leave their bare rows.
fn strip_owners(tenant: TenantId, ids: &[OwnerId]) -> [Sql; 3] {
    let highest =
        || sql!("(SELECT MAX(version) FROM owners WHERE tenant = ? AND id", tenant).in_list(ids).then(sql!(")"));
    let strip = "UPDATE owners SET kind = NULL, user_id = NULL, wrapped_key = NULL, sealed_name = NULL \
                 WHERE tenant = ? AND id";
    [
        sql!("UPDATE meta SET version_floor =").then(highest()).then(sql!("WHERE version_floor <")).then(highest()),
        sql!("DELETE FROM records WHERE tenant = ? AND owner", tenant).in_list(ids),
        sql!(strip, tenant).in_list(ids),
    ]
}
