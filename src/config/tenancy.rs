//! `[tenancy]` and `[tenants]`: whose data is whose.

use std::collections::BTreeMap;

use http::HeaderName;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, Serialize};

use super::ConfigError;
use super::document::{PolicyDocument, PolicyKey};
use super::value::{list, parsed, variable_name};

const CREDENTIAL: &str = "one API key, with no spaces and no `Bearer`";

/// How callers are told apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TenancyMode {
    /// Each credential is a tenant, unless `[tenants]` names it.
    #[default]
    Credential,
    /// Everyone is one tenant.
    Single,
    /// Only the credentials in `[tenants]` are served.
    Configured,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TenancyPolicy {
    pub mode: TenancyMode,
    /// More headers that hold a caller's key.
    #[serde(deserialize_with = "field_names")]
    pub key_headers: Vec<String>,
    /// More query parameters that hold a caller's key.
    #[serde(deserialize_with = "field_names")]
    pub key_parameters: Vec<String>,
}

impl TenancyPolicy {
    pub(super) fn check(
        &self,
        key: &PolicyKey<'_>,
        tenants: &BTreeMap<String, TenantPolicy>,
    ) -> Result<(), ConfigError> {
        if self.mode == TenancyMode::Configured && tenants.is_empty() {
            return Err(key.at("mode").error("would refuse every caller; add `tenants.NAME.keys`"));
        }
        Ok(())
    }
}

#[derive(Debug, Clone)]
pub struct TenantPolicy {
    /// The keys that belong to this tenant: providers', gateways' or tenant keys.
    pub keys: Vec<SecretString>,
}

impl TenantPolicy {
    /// A tenant with the credentials that are `written` and those that the `variables` hold.
    pub(super) fn new(
        key: &PolicyKey<'_>,
        written: &[SecretString],
        variables: &[String],
        document: &PolicyDocument<'_>,
        others: &BTreeMap<String, Self>,
    ) -> Result<Self, ConfigError> {
        let (mut keys, keys_env) = (written.to_vec(), key.at("keys_env"));
        for name in variables {
            let error = |problem: &str| keys_env.error(&format!("names {name}, which {problem}"));
            let value = document.variable(name).ok_or_else(|| error("is not set"))?;
            keys.push(credential(value).ok_or_else(|| error(&format!("must hold {CREDENTIAL}")))?);
        }
        if keys.is_empty() {
            return Err(key.at("keys").missing("list the tenant's API keys there, or their variables in `keys_env`"));
        }
        for (index, credential) in keys.iter().enumerate() {
            if let Some((owner, _)) = others.iter().find(|(_, other)| other.holds(credential)) {
                let problem = format!("has a credential that `tenants.{owner}` has too; give it to one tenant");
                return Err(key.at(if index < written.len() { "keys" } else { "keys_env" }).error(&problem));
            }
        }
        Ok(Self { keys })
    }

    fn holds(&self, credential: &SecretString) -> bool {
        self.keys.iter().any(|key| key.expose_secret() == credential.expose_secret())
    }
}

pub(super) fn credentials<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<SecretString>, D::Error> {
    list(input, |item| parsed(item, CREDENTIAL, credential))
}

pub(super) fn variable_names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    list(input, variable_name)
}

fn field_names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let name = |text: &str| HeaderName::try_from(text.trim()).ok().map(|name| name.to_string());
    list(input, |item| parsed(item, r#"a name with no value, such as "x-gateway-key""#, name))
}

fn credential(text: &str) -> Option<SecretString> {
    let text = text.trim();
    (!text.is_empty() && !text.contains(char::is_whitespace)).then(|| text.into())
}
