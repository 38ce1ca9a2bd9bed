//! Maps a caller's credential to a tenant.

use std::fmt;

use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;

use super::credentials::{Credentials, TENANT_KEY_HEADER, is_short_lived};
use crate::config::{Policy, TenancyMode};
use crate::domain::TenantId;
use crate::privacy::Hasher;

/// The tenant of `tersa run`. Every command knows this name, though no policy file holds it.
pub(crate) const LOCAL_TENANT: &str = "local";
/// What an operator calls the tenant of the calls that have no key that Tersa knows of.
const KEYLESS_TENANT: &str = "keyless";
/// No provider checks a tenant key, so only its length keeps a stranger from guessing it.
const MIN_TENANT_KEY_BYTES: usize = 16;
/// The shortest start of an id that names a tenant. A shorter one is more likely a slip than a choice.
const MIN_ID_PREFIX_LENGTH: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tenant {
    pub id: TenantId,
    /// Its name under `[tenants]` or [`LOCAL_TENANT`], if it has one.
    pub name: Option<String>,
    /// It was made from a token that will be renewed, and then no call will reach it again.
    pub is_short_lived: bool,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum UnknownTenant {
    #[error("this credential belongs to no tenant, and tenancy.mode is \"configured\"; add it under [tenants]")]
    Unlisted,
    #[error(
        "{TENANT_KEY_HEADER} is a secret of at least {MIN_TENANT_KEY_BYTES} characters; `openssl rand -hex 24` makes one"
    )]
    WeakKey,
}

impl Tenant {
    /// The tenant of a request. It follows only from secrets that the caller holds. What a token claims about its
    /// bearer never counts, since Tersa cannot verify it and reads memories before the provider has seen it.
    pub(crate) fn of(policy: &Policy, hasher: &Hasher, credentials: &Credentials<'_>) -> Result<Self, UnknownTenant> {
        let fingerprint = |credential: &[u8]| hasher.hash("credential", &[credential]);
        let presented: Vec<_> = if policy.tenants.is_empty() {
            Vec::new()
        } else {
            credentials.presented().into_iter().map(fingerprint).collect()
        };
        let configured = policy.tenants.iter().find(|(_, tenant)| {
            let mut keys = tenant.keys.iter().map(|key| fingerprint(key.expose_secret().as_bytes()));
            keys.any(|key| presented.iter().any(|given| bool::from(given.ct_eq(&key))))
        });
        match (policy.tenancy.mode, configured) {
            (TenancyMode::Single, _) => Ok(Self::single(hasher)),
            (_, Some((name, _))) => Ok(Self::named(hasher, name)),
            (TenancyMode::Configured, None) => Err(UnknownTenant::Unlisted),
            _ if credentials.tenant_key.is_some_and(|key| key.len() < MIN_TENANT_KEY_BYTES) => {
                Err(UnknownTenant::WeakKey)
            }
            (TenancyMode::Credential, None) => Ok(Self::with_keys(hasher, &credentials.identifying())),
        }
    }

    fn with_keys(hasher: &Hasher, keys: &[&[u8]]) -> Self {
        let is_short_lived = keys.iter().any(|key| is_short_lived(key));
        Self { is_short_lived, ..Self::unnamed(TenantId(hasher.hash("tenant", keys))) }
    }

    fn unnamed(id: TenantId) -> Self {
        Self { id, name: None, is_short_lived: false }
    }

    pub fn single(hasher: &Hasher) -> Self {
        Self::unnamed(TenantId(hasher.hash("single tenant", &[])))
    }

    pub fn named(hasher: &Hasher, name: &str) -> Self {
        let id = TenantId(hasher.hash("named tenant", &[name.as_bytes()]));
        Self { name: Some(name.to_owned()), ..Self::unnamed(id) }
    }

    /// The tenant that an operator means by a name, or by a whole id from the log or the report.
    pub fn called(policy: &Policy, hasher: &Hasher, name: &str) -> Option<Self> {
        if policy.tenants.contains_key(name) || name == LOCAL_TENANT {
            return Some(Self::named(hasher, name));
        }
        if name == KEYLESS_TENANT {
            return Some(Self::with_keys(hasher, &[]));
        }
        Some(Self::with_id(policy, hasher, name.parse().ok()?))
    }

    /// The tenant with this id, with its name if it has one.
    pub fn with_id(policy: &Policy, hasher: &Hasher, id: TenantId) -> Self {
        let mut configured =
            policy.tenants.keys().map(String::as_str).chain([LOCAL_TENANT]).map(|name| Self::named(hasher, name));
        configured.find(|tenant| tenant.id == id).unwrap_or(Self::unnamed(id))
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

#[cfg(test)]
mod tests {
    use http::HeaderMap;

    use super::*;
    use crate::privacy::Key;

    /// Stores hold these ids, so the way that they are made can never change.
    #[test]
    fn an_id_is_the_hash_of_the_keys_that_count() {
        const ISSUED: &str = "sk-made-up-7Hq2Lx9Vb4Nc1Zr8Tk3Wm6Yd5Fs0";
        let (policy, hasher) = (Policy::default(), Hasher::new(Key::from_secret("s")));
        for (headers, keys) in [
            (&[][..], &[][..]),
            (&[("authorization", "Bearer b"), ("api-key", "a")], &["a", "b"]),
            (&[("x-api-key", ISSUED), ("helicone-auth", "Bearer g")], &[ISSUED]),
            (
                &[("api-key", "not-needed-but-the-sdk-wants-a-key-here"), ("apikey", "g")],
                &["g", "not-needed-but-the-sdk-wants-a-key-here"],
            ),
            (
                &[("api-key", "sk-111111111111111111111111111111111111"), ("apikey", "g")],
                &["g", "sk-111111111111111111111111111111111111"],
            ),
            (&[("authorization", "a"), ("idempotency-key", "i"), ("x-tersa-api-key", "t")], &["a"]),
        ] {
            let headers: HeaderMap =
                headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let keys: Vec<_> = keys.iter().map(|key: &&str| key.as_bytes()).collect();
            let tenant = Tenant::of(&policy, &hasher, &Credentials::of(&policy.tenancy, &headers, None)).unwrap();
            assert_eq!(tenant.id.0, hasher.hash("tenant", &keys), "{headers:?}");
        }
    }
}
