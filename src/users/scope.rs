//! The scope that a request or a command names.

use serde::Deserialize;

use crate::domain::TenantId;
use crate::memory::ScopeSet;
use crate::privacy::Hasher;

/// The names that select one scope of memories. It has no `Debug`, since a user's id is often an e-mail address.
#[derive(Default, Deserialize)]
pub struct ScopeSelector {
    pub user: Option<String>,
    pub project: Option<String>,
    pub agent: Option<String>,
    #[serde(default)]
    pub organisation: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("name one scope: a user, a project, a user and a project, an agent, or the organisation")]
pub struct NoSingleScope;

impl ScopeSelector {
    pub fn user(name: &str) -> Self {
        Self { user: Some(name.to_owned()), ..Self::default() }
    }

    /// Resolves the names. The organisation is no default, or a misspelt `user` would share a memory with everyone.
    pub fn scope_set(&self, hasher: &Hasher, tenant: TenantId) -> Result<ScopeSet, NoSingleScope> {
        let names @ [user, project, agent] = [&self.user, &self.project, &self.agent].map(Option::as_deref);
        let chosen = [user.or(project).is_some(), agent.is_some(), self.organisation];
        if chosen.iter().filter(|&&is| is).count() != 1 || names.iter().flatten().any(|name| name.trim().is_empty()) {
            return Err(NoSingleScope);
        }
        Ok(ScopeSet::new(hasher, tenant, user, project, agent))
    }
}
