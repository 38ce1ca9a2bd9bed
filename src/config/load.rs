//! Builds a policy from the defaults, then a file, then the environment.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use secrecy::SecretString;
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use super::context::ContextOverrides;
use super::document::{PolicyDocument, PolicyKey, TomlTree, fill_in};
use super::encoding::read_text;
use super::facts::FactsOverrides;
use super::models::{ByModel, ModelEntry, ModelTable, PriceEntry};
use super::privacy::PrivacyOverrides;
use super::server::PROVIDERS;
use super::tenancy::{credentials, variable_names};
use super::{
    ConfigError, DistillPolicy, MemoryPolicy, Policy, ReportPolicy, Rules, ServerPolicy, SessionsPolicy, StorePolicy,
    TenancyPolicy, TenantPolicy, UpstreamPolicy,
};

const MAX_FILE_MIB: u64 = 16;
/// The sections whose keys a tenant's table is given before it is deserialized. `context`, `facts` and `privacy`
/// are overrides, which are applied afterwards.
const INHERITED: [&str; 3] = ["distill", "memory", "sessions"];

/// The policy as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PolicyFile {
    server: ServerPolicy,
    store: StorePolicy,
    report: ReportPolicy,
    upstreams: BTreeMap<String, UpstreamPolicy>,
    context: ContextOverrides,
    distill: DistillPolicy,
    facts: FactsOverrides,
    memory: MemoryPolicy,
    privacy: PrivacyOverrides,
    sessions: SessionsPolicy,
    tenants: BTreeMap<String, TenantSection>,
    tenancy: TenancyPolicy,
    models: ByModel<ModelEntry>,
    prices: ByModel<PriceEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TenantSection {
    #[serde(deserialize_with = "credentials")]
    keys: Vec<SecretString>,
    #[serde(deserialize_with = "variable_names")]
    keys_env: Vec<String>,
    context: ContextOverrides,
    distill: DistillPolicy,
    facts: FactsOverrides,
    memory: MemoryPolicy,
    privacy: PrivacyOverrides,
    sessions: SessionsPolicy,
}

impl Default for Policy {
    fn default() -> Self {
        Self::from_toml("").expect("the tests load the empty policy")
    }
}

impl Policy {
    /// Loads the policy. Of two variables with one name the later wins, so a caller can chain its own overrides on.
    pub fn load(
        file: Option<&Path>,
        environment: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, ConfigError> {
        let text = file.map(|path| read_text(path, "policy", MAX_FILE_MIB)).transpose()?.unwrap_or_default();
        build(&PolicyDocument::parse(&text, file, &Vec::from_iter(environment))?)
    }

    /// Reads a policy from text alone, with no environment. Relative paths start at the current folder.
    pub fn from_toml(text: &str) -> Result<Self, ConfigError> {
        build(&PolicyDocument::parse(text, None, &[])?)
    }
}

/// Deserializes the document, and then checks the keys that depend on each other.
fn build(document: &PolicyDocument<'_>) -> Result<Policy, ConfigError> {
    let mut file: PolicyFile = document.deserialize(with_inherited_keys(document.tree.clone()))?;
    let root = document.root();
    file.server.check(&root.at("server"))?;
    root.at("store").at("dir").resolve(&mut file.store.dir)?;
    for (name, upstream) in &mut file.upstreams {
        let key = root.at("upstreams").at_plain_name(name)?;
        upstream.ca_file.iter_mut().try_for_each(|path| key.at("ca_file").resolve(path))?;
    }

    let rules_at = |key: &PolicyKey<'_>, section: TenantSection, below: &Rules| {
        let TenantSection { context, distill, facts, memory, privacy, sessions, .. } = section;
        distill.check(&key.at("distill"), &file.upstreams)?;
        memory.check(&key.at("memory"), &file.upstreams)?;
        let facts = facts.apply(&key.at("facts"), &below.facts)?;
        let privacy = privacy.apply(&key.at("privacy"), below.privacy.clone())?;
        Ok(Arc::new(Rules { context: context.apply(below.context), distill, facts, memory, privacy, sessions }))
    };
    let PolicyFile { context, distill, facts, memory, privacy, sessions, .. } = file;
    let everyone = TenantSection { context, distill, facts, memory, privacy, sessions, ..TenantSection::default() };
    let rules = rules_at(&root, everyone, &Rules::default())?;

    let (mut tenants, mut tenant_rules) = (BTreeMap::new(), BTreeMap::new());
    for (name, section) in file.tenants {
        let key = root.at("tenants").at_plain_name(&name)?;
        let tenant = TenantPolicy::new(&key, &section.keys, &section.keys_env, document, &tenants)?;
        tenant_rules.insert(name.clone(), rules_at(&key, section, &rules)?);
        tenants.insert(name, tenant);
    }
    file.tenancy.check(&root.at("tenancy"), &tenants)?;

    let price_file = file.report.read_price_file(&root.at("report"))?;
    let models = ModelTable::new(file.models, file.prices, price_file, &root.at("prices"))?;
    let PolicyFile { server, upstreams, store, report, tenancy, .. } = file;
    Ok(Policy { server, upstreams, store, report, tenancy, tenants, rules, tenant_rules, models })
}

/// Adds the built-in upstreams, and gives each tenant the global keys that it does not set itself.
fn with_inherited_keys(mut tree: TomlTree<'_>) -> TomlTree<'_> {
    fill_in(tree.get_mut(), DeTable::parse(PROVIDERS).expect("the tests load the empty policy").get_ref());
    if let DeValue::Table(root) = tree.get_mut() {
        let global = INHERITED.iter().filter_map(|name| root.get_key_value(*name));
        let global: DeTable<'_> = global.map(|(name, section)| (name.clone(), section.clone())).collect();
        if let Some(DeValue::Table(tenants)) = root.get_mut("tenants").map(TomlTree::get_mut) {
            tenants.iter_mut().for_each(|(_, tenant)| fill_in(tenant.get_mut(), &global));
        }
    }
    tree
}
