//! Owners: each user, memory scope, session and project has a key of its own, and a version.

use std::fmt;
use std::sync::Arc;

use crate::domain::{OwnerId, Time};

/// A user, memory scope, session or project, under whose key records are sealed.
#[derive(Clone, PartialEq, Eq)]
pub struct Owner {
    pub id: OwnerId,
    pub kind: OwnerKind,
    /// Its name, which is stored sealed.
    pub name: Arc<str>,
    /// The user whose erasure takes this owner with it.
    pub user: Option<OwnerId>,
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({})", self.kind, self.id)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum OwnerKind {
    User,
    Scope,
    Session,
    /// Holds only the name that the report shows for one user's calls in a project.
    Project,
}

impl OwnerKind {
    pub(super) fn name(self) -> &'static str {
        self.into()
    }
}

/// As much of an owner as tells whether a cached copy still holds.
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
