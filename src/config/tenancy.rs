//! `[tenancy]` and `[tenants]`: whose data is whose.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::read::value::{choice, list, parsed, variable_name};
use super::read::{ConfigError, Environment, Node, Section};

/// How callers are told apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TenancyMode {
    /// Each credential is a tenant, unless `[tenants]` names it.
    Credential,
    /// Everyone is one tenant.
    Single,
    /// Only the credentials in `[tenants]` are served.
    Configured,
}

#[derive(Debug, Clone, Copy)]
pub struct TenancyPolicy {
    pub mode: TenancyMode,
}

impl Default for TenancyPolicy {
    fn default() -> Self {
        Self { mode: TenancyMode::Credential }
    }
}

impl TenancyPolicy {
    pub(super) fn read(
        &mut self,
        section: &mut Section<'_>,
        tenants: &BTreeMap<String, TenantPolicy>,
    ) -> Result<(), ConfigError> {
        section.set("mode", &mut self.mode, choice)?;
        if self.mode == TenancyMode::Configured && tenants.is_empty() {
            return Err(section.error("mode", "would refuse every caller; add `tenants.NAME.keys`"));
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Default)]
pub struct TenantPolicy {
    /// The provider credentials that belong to this tenant.
    pub keys: Vec<SecretString>,
}

impl TenantPolicy {
    pub(super) fn read(
        section: &mut Section<'_>,
        environment: &Environment,
        others: &BTreeMap<String, Self>,
    ) -> Result<Self, ConfigError> {
        let from_variable = |node: &Node| {
            let name = variable_name(node)?;
            let value = environment.get(&name).ok_or_else(|| format!("names {name}, which is not set"))?;
            credential(value).ok_or_else(|| format!("names {name}, which must hold {CREDENTIAL}"))
        };
        let written = section.get("keys", list(|node: &Node| parsed(node, CREDENTIAL, credential)))?;
        let named = section.get("keys_env", list(from_variable))?;

        let mut tenant = Self::default();
        for (key, credentials) in [("keys", written), ("keys_env", named)] {
            for credential in credentials.into_iter().flatten() {
                if let Some((owner, _)) = others.iter().find(|(_, other)| other.holds(&credential)) {
                    let problem = format!("has a credential that `tenants.{owner}` has too; give it to one tenant");
                    return Err(section.error(key, &problem));
                }
                tenant.keys.push(credential);
            }
        }
        Ok(tenant)
    }

    fn holds(&self, credential: &SecretString) -> bool {
        self.keys.iter().any(|key| key.expose_secret() == credential.expose_secret())
    }
}

const CREDENTIAL: &str = "one API key, with no spaces and no `Bearer`";

fn credential(text: &str) -> Option<SecretString> {
    let text = text.trim();
    (!text.is_empty() && !text.contains(char::is_whitespace)).then(|| text.into())
}
