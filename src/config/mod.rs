//! The policy: one TOML file in which every key has a default, and the table of models.
//!
//! Each section is a serde struct with a `Default`, so a new key is a field and its default. `value` has the checks
//! for single values, and `load` runs those between keys.

mod context;
mod distill;
mod document;
mod encoding;
mod error;
mod facts;
mod live;
mod load;
mod memory;
mod models;
mod privacy;
mod report;
mod server;
mod sessions;
mod store;
mod tenancy;
mod value;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use context::{ContextPolicy, Mode};
pub(crate) use distill::{DistillModel, DistillPolicy};
pub(crate) use encoding::{NotText, TextLines, decode_text};
pub(crate) use error::ConfigError;
pub(crate) use facts::{FactField, FactFields, FactType, FactsPolicy};
pub(crate) use live::LivePolicy;
pub(crate) use memory::EmbeddingsPolicy;
pub use memory::MemoryPolicy;
pub use models::{Model, Prices};
pub(crate) use report::ReportPolicy;
pub(crate) use server::{LogFormat, ServerPolicy, UpstreamPolicy, parse_http_url};
pub(crate) use sessions::SessionsPolicy;
pub use store::StorePolicy;
pub(crate) use tenancy::{TenancyMode, TenancyPolicy, TenantPolicy};

use crate::privacy::PrivacyPolicy;

/// Everything that the operator can set.
#[derive(Debug, Clone)]
pub struct Policy {
    pub server: ServerPolicy,
    /// Always holds `openai`, `anthropic`, `gemini` and `ollama`.
    pub upstreams: BTreeMap<String, UpstreamPolicy>,
    pub store: StorePolicy,
    pub report: ReportPolicy,
    pub tenancy: TenancyPolicy,
    pub tenants: BTreeMap<String, TenantPolicy>,
    rules: Arc<Rules>,
    tenant_rules: BTreeMap<String, Arc<Rules>>,
    models: models::ModelTable,
}

/// The sections that a configured tenant can override.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub context: ContextPolicy,
    pub distill: DistillPolicy,
    pub facts: FactsPolicy,
    pub memory: MemoryPolicy,
    pub privacy: PrivacyPolicy,
    pub sessions: SessionsPolicy,
}

impl Policy {
    /// The rules for the configured tenant of that name, or for everyone else.
    pub fn rules(&self, tenant: Option<&str>) -> &Arc<Rules> {
        tenant.and_then(|name| self.tenant_rules.get(name)).unwrap_or(&self.rules)
    }

    /// The tenant's context policy, with the overrides for `model` laid over it.
    pub fn context(&self, tenant: Option<&str>, model: &str) -> ContextPolicy {
        self.models.context(model, self.rules(tenant).context)
    }

    /// What is known of a model. An unknown one gets cautious defaults and no price.
    pub fn model(&self, name: &str) -> Model {
        self.models.model(name)
    }
}

#[cfg(test)]
mod tests;
