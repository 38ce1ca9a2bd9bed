//! `[tenancy]` and `[tenants]`: whose data is whose.

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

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

#[derive(Debug, Clone, Default)]
pub struct TenantPolicy {
    /// The provider credentials that belong to this tenant.
    pub keys: Vec<SecretString>,
}
