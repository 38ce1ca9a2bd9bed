//! Whose memories a call may see.

use super::statement::Statement;
use crate::domain::{OwnerId, ScopeKind, TenantId};
use crate::identity::user_id;
use crate::privacy::Hasher;
use crate::store::{Owner, OwnerKind};

/// One set of memories, with a key of its own.
#[derive(Debug, Clone)]
pub(super) struct MemoryScope {
    pub kind: ScopeKind,
    pub owner: Owner,
}

/// The scopes of a call, narrowest first: the user within the project, the user, the project, the agent and the
/// organisation. The API writes to the first.
#[derive(Debug, Clone)]
pub struct ScopeSet {
    pub(super) tenant: TenantId,
    pub(super) user: Option<OwnerId>,
    /// Never empty.
    pub(super) all: Vec<MemoryScope>,
    /// Nobody named the project: it is only the folder that an agent works in.
    pub(crate) project_is_folder: bool,
}

impl ScopeSet {
    pub fn new(
        hasher: &Hasher,
        tenant: TenantId,
        user: Option<&str>,
        project: Option<&str>,
        agent: Option<&str>,
    ) -> Self {
        let id = |purpose, name: &str| OwnerId(hasher.hash(purpose, &[&tenant.0, name.as_bytes()]));
        let scope = |kind, id, name: &str, user| MemoryScope {
            kind,
            owner: Owner { id, kind: OwnerKind::Scope, name: name.into(), user },
        };
        let user = user.map(|name| Owner {
            id: user_id(hasher, tenant, name),
            kind: OwnerKind::User,
            name: name.into(),
            user: None,
        });
        let parent = user.as_ref().map(|owner| owner.id);
        let within_project = parent.zip(project).map(|(user, project)| {
            let id = OwnerId(hasher.hash("user in project", &[&user.0, project.as_bytes()]));
            scope(ScopeKind::User, id, project, Some(user))
        });
        let scopes = [
            within_project,
            user.map(|owner| MemoryScope { kind: ScopeKind::User, owner }),
            project.map(|name| scope(ScopeKind::Project, id("project", name), name, None)),
            agent.map(|name| scope(ScopeKind::Agent, id("agent", name), name, None)),
            Some(scope(ScopeKind::Organisation, id("organisation", ""), "", None)),
        ];
        Self { tenant, user: parent, all: scopes.into_iter().flatten().collect(), project_is_folder: false }
    }

    pub fn tenant(&self) -> TenantId {
        self.tenant
    }

    /// The id of the scope that the API writes to.
    pub fn subject(&self) -> OwnerId {
        self.narrowest().owner.id
    }

    pub(super) fn narrowest(&self) -> &MemoryScope {
        &self.all[0]
    }

    /// Where a statement that was learned in a call is kept. What is personal follows its user out of a folder, and
    /// what is about a project that nobody has named has no place.
    pub(super) fn home_of(&self, statement: &Statement) -> Option<OwnerId> {
        match self.personal() {
            [_, user] if self.project_is_folder && statement.is_personal() => Some(user.owner.id),
            [_] if statement.needs_project() => None,
            _ => Some(self.subject()),
        }
    }

    /// The scopes that belong to the user alone.
    pub(super) fn personal(&self) -> &[MemoryScope] {
        &self.all[..self.all.iter().take_while(|scope| scope.kind == ScopeKind::User).count()]
    }
}
