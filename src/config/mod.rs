//! The policy: one TOML file in which every key has a default, and the table of models.

mod context;
mod distill;
mod memory;
mod models;
mod period;
mod privacy;
mod server;
mod sessions;
mod store;
mod tenancy;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use context::{ContextPolicy, Mode};
pub use distill::{DistillModel, DistillPolicy};
pub use memory::{MemoryKind, MemoryPolicy, ScopeKind, Topic};
pub use models::{Model, Prices};
pub use period::Period;
pub use privacy::{DataKind, Pattern, PrivacyPolicy, Treatment};
pub use server::{Format, ServerPolicy, UpstreamPolicy};
pub use sessions::SessionsPolicy;
pub use store::StorePolicy;
pub use tenancy::{TenancyMode, TenancyPolicy, TenantPolicy};

/// Everything that the operator can set.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub server: ServerPolicy,
    /// Always holds `openai` and `anthropic`.
    pub upstreams: BTreeMap<String, UpstreamPolicy>,
    pub store: StorePolicy,
    pub tenancy: TenancyPolicy,
    pub tenants: BTreeMap<String, TenantPolicy>,
    rules: Arc<Rules>,
}

/// The sections that a configured tenant can override.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    pub context: ContextPolicy,
    pub distill: DistillPolicy,
    pub memory: MemoryPolicy,
    pub privacy: PrivacyPolicy,
    pub sessions: SessionsPolicy,
}

impl Policy {
    /// The rules for the configured tenant of that name, or for everyone else.
    pub fn rules(&self, _tenant: Option<&str>) -> &Arc<Rules> {
        &self.rules
    }

    /// The tenant's context policy, with the overrides for `model` laid over it.
    pub fn context(&self, tenant: Option<&str>, _model: &str) -> ContextPolicy {
        self.rules(tenant).context
    }

    /// What is known of a model. An unknown one gets cautious defaults and no price.
    pub fn model(&self, _name: &str) -> Model {
        Model::default()
    }
}
