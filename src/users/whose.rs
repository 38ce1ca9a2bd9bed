//! The scope that a request or a command names.

use serde::Deserialize;
use utoipa::IntoParams;

use crate::domain::TenantId;
use crate::memory::ScopeSet;
use crate::privacy::Hasher;

/// No `Debug`: a user's id is often an e-mail address.
#[derive(Clone, Default, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct ScopeSelector {
    /// A user's memories, in every project unless one is named too
    #[arg(long, value_name = "ID")]
    pub user: Option<String>,
    /// A project's shared memories, or with a user, theirs within it
    #[arg(long, value_name = "NAME")]
    pub project: Option<String>,
    /// An agent's shared memories
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// The memories that the whole tenant shares
    #[arg(long)]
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

    /// The organisation has to be asked for: a misspelt `user` must not share someone's memory with everyone.
    pub fn audience(&self, hasher: &Hasher, tenant: TenantId) -> Result<ScopeSet, NoSingleScope> {
        let names @ [user, project, agent] = [&self.user, &self.project, &self.agent].map(Option::as_deref);
        let chosen = [user.or(project).is_some(), agent.is_some(), self.organisation];
        if chosen.iter().filter(|&&is| is).count() != 1 || names.iter().flatten().any(|name| name.trim().is_empty()) {
            return Err(NoSingleScope);
        }
        Ok(ScopeSet::new(hasher, tenant, user, project, agent))
    }
}
