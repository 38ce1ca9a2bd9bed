//! Owners: each user, memory scope and session has a key of its own, and a version.

use std::fmt;
use std::sync::Arc;

use super::error::Result;
use super::master::place;
use super::sql::{MAX_IDS, Row, Sql, sql};
use super::{Page, TenantStore};
use crate::domain::{OwnerId, Time};
use crate::privacy::KeyError;

#[derive(Clone, PartialEq, Eq)]
pub struct Owner {
    pub id: OwnerId,
    pub kind: OwnerKind,
    /// Stored sealed.
    pub name: Arc<str>,
    /// The user whose erasure takes this owner with it.
    pub user: Option<OwnerId>,
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({})", self.kind, self.id)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum OwnerKind {
    User,
    Scope,
    Session,
}

impl OwnerKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Scope => "scope",
            Self::Session => "session",
        }
    }

    fn from_name(name: &str) -> Option<Self> {
        [Self::User, Self::Scope, Self::Session].into_iter().find(|kind| kind.name() == name)
    }
}

/// Enough to tell whether a cached copy still holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OwnerState {
    pub id: OwnerId,
    pub user: Option<OwnerId>,
    /// Zero until the first commit.
    pub version: u64,
    pub erased_at: Option<Time>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredOwner {
    pub owner: Owner,
    pub used_at: Time,
    pub expires: Time,
    pub version: u64,
}

impl TenantStore {
    /// Those of the owners that exist or were erased, in no order. Nothing is unsealed.
    pub async fn owners(&self, ids: &[OwnerId]) -> Result<Vec<OwnerState>> {
        let (now, mut states) = (self.core().clock.now(), Vec::new());
        for ids in ids.chunks(MAX_IDS) {
            let query = "SELECT id, user_id, version, erased_at, expires_at FROM owners WHERE tenant = ? AND id";
            for row in self.core().database.fetch(sql!(query, self.tenant).among(ids)).await? {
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
        Ok(!self.core().database.fetch(sql!(query, user, self.tenant, user, self.tenant)).await?.is_empty())
    }

    /// None if it is unknown, expired or erased.
    pub async fn owner(&self, id: OwnerId) -> Result<Option<StoredOwner>> {
        Ok(self.named_owners(&[id]).await?.pop())
    }

    /// [`Self::owner`] for many, in no order.
    pub async fn named_owners(&self, ids: &[OwnerId]) -> Result<Vec<StoredOwner>> {
        let mut owners = Vec::new();
        for ids in ids.chunks(MAX_IDS) {
            owners.extend(self.select_owners(sql!("id").among(ids)).await?);
        }
        Ok(owners)
    }

    /// The most recently used first, whatever the page's order. With a `parent`, only that user's.
    pub async fn list_owners(&self, kind: OwnerKind, parent: Option<OwnerId>, page: Page) -> Result<Vec<StoredOwner>> {
        let chosen = match parent {
            // Without `+ 0`, SQLite walks all the tenant's owners to be spared the sorting.
            Some(user) => sql!("kind = ? AND user_id = ? ORDER BY used_at + 0 DESC, id DESC", kind.name(), user),
            None => sql!("kind = ? ORDER BY used_at DESC, id DESC", kind.name()),
        };
        self.select_owners(chosen.then(sql!("LIMIT ? OFFSET ?", page.limit, page.offset))).await
    }

    async fn select_owners(&self, condition: Sql) -> Result<Vec<StoredOwner>> {
        let query = "SELECT id, kind, user_id, wrapped_key, sealed_name, used_at, expires_at, version FROM owners \
                     WHERE tenant = ? AND wrapped_key IS NOT NULL AND expires_at > ? AND";
        let query = sql!(query, self.tenant, self.core().clock.now()).then(condition);
        self.core().database.fetch(query).await?.iter().map(|row| self.unseal_owner(row)).collect()
    }

    fn unseal_owner(&self, row: &Row) -> Result<StoredOwner> {
        let id = OwnerId(row.id(0)?);
        let key = self.core().keys.owner_key(self.tenant, id, row.get(3)?)?;
        let owner = Owner {
            id,
            kind: OwnerKind::from_name(row.get(1)?).ok_or(KeyError::Shape)?,
            name: key.open(&place(self.tenant, id.0), row.get(4)?)?,
            user: row.optional_owner(2)?,
        };
        Ok(StoredOwner { owner, used_at: row.time(5)?, expires: row.time(6)?, version: row.count(7)? })
    }
}
