//! Which user an operator means by an alias, or by naming none.

use std::collections::BTreeSet;

use super::Users;
use crate::identity::{Tenant, looks_like_alias, user_alias};
use crate::store::{OwnerKind, Page, StoreError};
use crate::text::printable;

const MAX_USERS_NAMED: usize = 10;

#[derive(Debug, thiserror::Error)]
pub(crate) enum UserChoiceError {
    #[error("there are several users; choose one with --user: {0}")]
    Several(String),
    #[error("several users have this alias; give the whole id: {0}")]
    SharedAlias(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Users {
    /// The id of the user that `name` is the alias of, or else `name` itself.
    pub(crate) async fn expand_alias(&self, chosen: Option<&Tenant>, name: &str) -> Result<String, UserChoiceError> {
        let mut users = if looks_like_alias(name) { self.names(chosen, Page::all()).await? } else { BTreeSet::new() };
        if users.contains(name) {
            return Ok(name.to_owned());
        }
        users.retain(|user| user_alias(user).is_some_and(|alias| alias == name));
        if users.len() > 1 {
            return Err(UserChoiceError::SharedAlias(listed(users)));
        }
        Ok(users.pop_first().unwrap_or_else(|| name.to_owned()))
    }

    /// The only user that there is, or None if there is none.
    pub(crate) async fn lone_user(&self, chosen: Option<&Tenant>) -> Result<Option<String>, UserChoiceError> {
        let mut users = self.names(chosen, Page::newest(MAX_USERS_NAMED as u64)).await?;
        if users.len() > 1 {
            let aliases = users.into_iter().map(|user| user_alias(&user).unwrap_or(user));
            return Err(UserChoiceError::Several(listed(aliases)));
        }
        Ok(users.pop_first())
    }

    /// One `page` of the users of the `chosen` tenant, or of each tenant.
    async fn names(&self, chosen: Option<&Tenant>, page: Page) -> Result<BTreeSet<String>, StoreError> {
        let mut names = BTreeSet::new();
        for tenant in self.tenants.list(chosen).await? {
            let users = self.store.for_tenant(tenant.id).list_owners(OwnerKind::User, None, page).await?;
            names.extend(users.iter().map(|user| user.owner.name.to_string()));
        }
        Ok(names)
    }
}

fn listed(users: impl IntoIterator<Item = String>) -> String {
    printable(&users.into_iter().take(MAX_USERS_NAMED).collect::<Vec<_>>().join(", "))
}
