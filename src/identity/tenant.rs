//! Maps a caller's credential to a tenant.

use std::fmt;

use http::HeaderMap;
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;

use crate::config::{Policy, TenancyMode};
use crate::domain::TenantId;
use crate::privacy::Hasher;

pub(crate) const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
/// The tenant of `tersa run`. Every command knows this name, though no policy file holds it.
pub(crate) const LOCAL_TENANT: &str = "local";
/// The shortest start of an id that names a tenant. A shorter one is more likely a slip than a choice.
const MIN_ID_PREFIX_LENGTH: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tenant {
    pub id: TenantId,
    /// Its name under `[tenants]` or [`LOCAL_TENANT`], if it has one.
    pub name: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("this credential belongs to no tenant, and tenancy.mode is \"configured\"; add it under [tenants]")]
pub struct UnknownTenant;

/// The bare credentials of a request, whichever headers carry them, sorted and each once.
pub(crate) fn credentials(headers: &HeaderMap) -> Vec<&[u8]> {
    let values =
        CREDENTIAL_HEADERS.iter().flat_map(|name| headers.get_all(*name)).map(|value| value.as_bytes().trim_ascii());
    let bare = values.map(|value| match value.split_at_checked(6) {
        Some((scheme, rest))
            if scheme.eq_ignore_ascii_case(b"bearer") && rest.first().is_none_or(u8::is_ascii_whitespace) =>
        {
            rest.trim_ascii()
        }
        _ => value,
    });
    let mut credentials: Vec<_> = bare.filter(|value| !value.is_empty()).collect();
    credentials.sort_unstable();
    credentials.dedup();
    credentials
}

impl Tenant {
    /// The tenant of a request. All its credentials count, since Tersa cannot know which one the provider checks.
    pub fn of(policy: &Policy, hasher: &Hasher, credentials: &[&[u8]]) -> Result<Self, UnknownTenant> {
        let fingerprint = |credential: &[u8]| hasher.hash("credential", &[credential]);
        let presented: Vec<_> =
            if policy.tenants.is_empty() { Vec::new() } else { credentials.iter().map(|c| fingerprint(c)).collect() };
        let configured = policy.tenants.iter().find(|(_, tenant)| {
            let mut keys = tenant.keys.iter().map(|key| fingerprint(key.expose_secret().as_bytes()));
            keys.any(|key| presented.iter().any(|given| bool::from(given.ct_eq(&key))))
        });
        match (policy.tenancy.mode, configured) {
            (TenancyMode::Single, _) => Ok(Self::single(hasher)),
            (_, Some((name, _))) => Ok(Self::named(hasher, name)),
            (TenancyMode::Configured, None) => Err(UnknownTenant),
            (TenancyMode::Credential, None) => {
                Ok(Self { id: TenantId(hasher.hash("tenant", credentials)), name: None })
            }
        }
    }

    pub fn single(hasher: &Hasher) -> Self {
        Self { id: TenantId(hasher.hash("single tenant", &[])), name: None }
    }

    pub fn named(hasher: &Hasher, name: &str) -> Self {
        Self { id: TenantId(hasher.hash("named tenant", &[name.as_bytes()])), name: Some(name.to_owned()) }
    }

    /// The tenant that an operator means by a name, or by a whole id from the log or the report.
    pub fn called(policy: &Policy, hasher: &Hasher, name: &str) -> Option<Self> {
        if policy.tenants.contains_key(name) || name == LOCAL_TENANT {
            return Some(Self::named(hasher, name));
        }
        Some(Self::with_id(policy, hasher, name.parse().ok()?))
    }

    /// The tenant with this id, with its name if it has one.
    pub fn with_id(policy: &Policy, hasher: &Hasher, id: TenantId) -> Self {
        let mut configured =
            policy.tenants.keys().map(String::as_str).chain([LOCAL_TENANT]).map(|name| Self::named(hasher, name));
        configured.find(|tenant| tenant.id == id).unwrap_or(Self { id, name: None })
    }

    /// Whether `text` is its name, its id or the start of its id.
    pub fn answers_to(&self, text: &str) -> bool {
        self.name.as_deref() == Some(text)
            || text.len() >= MIN_ID_PREFIX_LENGTH && self.id.to_string().starts_with(&text.to_ascii_lowercase())
    }
}

/// Its name, or else its id.
impl fmt::Display for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => name.fmt(f),
            None => self.id.fmt(f),
        }
    }
}
