//! Reading owners.

use std::collections::BTreeSet;

use super::error::Result;
use super::sql::{MAX_IDS, Sql, SqlRow, sql};
use super::{Owner, OwnerKind, OwnerState, Page, Store, StoredOwner, TenantStore};
use crate::domain::{OwnerId, TenantId};
use crate::privacy::KeyError;

impl Store {
    /// Every tenant that has anything stored.
    pub async fn tenants(&self) -> Result<Vec<TenantId>> {
        let mut tenants: BTreeSet<_> = self.ledger_tenants().await?.into_iter().map(|(tenant, _)| tenant).collect();
        let with_owners = sql!("SELECT DISTINCT tenant FROM owners WHERE kind IS NOT NULL");
        for row in self.engine.database.fetch(with_owners).await? {
            tenants.insert(TenantId(row.id(0)?));
        }
        Ok(tenants.into_iter().collect())
    }
}

impl TenantStore {
    /// Those of the owners that exist or were erased, in no order. Nothing is unsealed.
    pub async fn owners(&self, ids: &[OwnerId]) -> Result<Vec<OwnerState>> {
        let (now, mut states) = (self.engine().clock.now(), Vec::new());
        for ids in ids.chunks(MAX_IDS) {
            let query = "SELECT id, user_id, version, erased_at, expires_at FROM owners WHERE tenant = ? AND id";
            for row in self.engine().database.fetch(sql!(query, self.tenant).in_list(ids)).await? {
                let (id, erased_at) = (OwnerId(row.id(0)?), row.optional_time(3)?);
                if row.time(4)? > now {
                    states.push(OwnerState { id, user: row.optional_owner(1)?, version: row.count(2)?, erased_at });
                } else if erased_at.is_some() {
                    states.push(OwnerState { id, user: None, version: 0, erased_at });
                }
            }
        }
        Ok(states)
    }

    /// Whether anything of the user is stored: their own scope, one within a project, or a session.
    pub async fn knows_user(&self, user: OwnerId) -> Result<bool> {
        let query = "SELECT 1 FROM owners WHERE id = ? AND tenant = ? AND wrapped_key IS NOT NULL \
                     UNION ALL SELECT 1 FROM owners WHERE user_id = ? AND tenant = ? LIMIT 1";
        Ok(!self.engine().database.fetch(sql!(query, user, self.tenant, user, self.tenant)).await?.is_empty())
    }

    /// An owner with its name unsealed, or None if it is unknown, expired or erased.
    pub async fn owner(&self, id: OwnerId) -> Result<Option<StoredOwner>> {
        Ok(self.named_owners(&[id]).await?.pop())
    }

    /// Those of the owners that exist, with their names unsealed, in no order.
    pub async fn named_owners(&self, ids: &[OwnerId]) -> Result<Vec<StoredOwner>> {
        let mut owners = Vec::new();
        for ids in ids.chunks(MAX_IDS) {
            owners.extend(self.select_owners(sql!("id").in_list(ids)).await?);
        }
        Ok(owners)
    }

    /// Owners of one kind, the most recently used first whatever the page's order. A `parent` keeps only that user's.
    pub async fn list_owners(&self, kind: OwnerKind, parent: Option<OwnerId>, page: Page) -> Result<Vec<StoredOwner>> {
        let chosen = match parent {
            // Without `+ 0`, SQLite walks all the tenant's owners to be spared the sorting.
            Some(user) => sql!("kind = ? AND user_id = ? ORDER BY used_at + 0 DESC, id DESC", kind.name(), user),
            None => sql!("kind = ? ORDER BY used_at DESC, id DESC", kind.name()),
        };
        self.select_owners(chosen.then(sql!("LIMIT ? OFFSET ?", page.limit, page.offset))).await
    }

    async fn select_owners(&self, condition: Sql) -> Result<Vec<StoredOwner>> {
        let rows = self.engine().database.fetch(self.owners_query(condition)).await?;
        rows.iter().map(|row| self.unseal_owner(row)).collect()
    }

    pub(super) fn owners_query(&self, condition: Sql) -> Sql {
        let query = "SELECT id, kind, user_id, wrapped_key, sealed_name, used_at, expires_at, version FROM owners \
                     WHERE tenant = ? AND wrapped_key IS NOT NULL AND expires_at > ? AND";
        sql!(query, self.tenant, self.engine().clock.now()).then(condition)
    }

    pub(super) fn unseal_owner(&self, row: &SqlRow) -> Result<StoredOwner> {
        let id = OwnerId(row.id(0)?);
        let name = self.engine().keys()?.owner_name(self.tenant, id, &row.bytes(3)?, &row.bytes(4)?)?;
        let owner = Owner {
            id,
            kind: row.get::<&str>(1)?.parse().map_err(|_| KeyError::Shape)?,
            name: name.into(),
            user: row.optional_owner(2)?,
        };
        Ok(StoredOwner { owner, used_at: row.time(5)?, expires: row.time(6)?, version: row.count(7)? })
    }
}
