//! Builds a policy from the defaults, then a file, then the environment.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::context::ContextChanges;
use super::models::ModelTable;
use super::read::{self, ConfigError, Environment, Node, Section};
use super::{Policy, Rules, TenantPolicy, UpstreamPolicy};

impl Policy {
    /// Of two variables with one name the later wins, so a caller can chain its own overrides on.
    pub fn load(
        file: Option<&Path>,
        environment: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, ConfigError> {
        let root = file.map_or_else(|| Ok(Node::empty()), read::read_file)?;
        Self::from_tree(root, &Environment(environment.into_iter().collect()))
    }

    /// Reads no environment. Relative paths start at the current folder.
    pub fn from_toml(text: &str) -> Result<Self, ConfigError> {
        Self::from_tree(read::parse(text, None)?, &Environment::default())
    }

    fn from_tree(mut root: Node, environment: &Environment) -> Result<Self, ConfigError> {
        environment.lay_over(&mut root)?;
        let mut policy = Self::default();
        Section::document(&root, |root| policy.read(root, environment))?;
        Ok(policy)
    }

    /// Each section comes after those that it refers to.
    fn read(&mut self, root: &mut Section<'_>, environment: &Environment) -> Result<(), ConfigError> {
        root.table("server", |section| self.server.read(section))?;
        root.table("store", |section| self.store.read(section))?;
        root.named_tables("upstreams", |name, section| {
            self.upstreams.insert(name.to_owned(), UpstreamPolicy::read(name, section)?);
            Ok(())
        })?;
        Arc::make_mut(&mut self.rules).read(root, &self.upstreams)?;
        root.named_tables("tenants", |name, section| self.read_tenant(name, section, environment))?;
        root.table("tenancy", |section| self.tenancy.read(section, &self.tenants))?;
        self.models = ModelTable::read(root)?;
        Ok(())
    }

    fn read_tenant(
        &mut self,
        name: &str,
        section: &mut Section<'_>,
        environment: &Environment,
    ) -> Result<(), ConfigError> {
        section.check_name(name)?;
        let tenant = TenantPolicy::read(section, environment, &self.tenants)?;
        let mut rules = Rules::clone(&self.rules);
        rules.read(section, &self.upstreams)?;
        if tenant.keys.is_empty() {
            return Err(section.missing("keys", "list the tenant's API keys there, or their variables in `keys_env`"));
        }
        self.tenants.insert(name.to_owned(), tenant);
        self.tenant_rules.insert(name.to_owned(), Arc::new(rules));
        Ok(())
    }
}

impl Rules {
    fn read(
        &mut self,
        parent: &mut Section<'_>,
        upstreams: &BTreeMap<String, UpstreamPolicy>,
    ) -> Result<(), ConfigError> {
        parent.table("context", |section| {
            self.context = ContextChanges::read(section)?.apply(self.context);
            Ok(())
        })?;
        parent.table("distill", |section| self.distill.read(section, upstreams))?;
        parent.table("memory", |section| self.memory.read(section))?;
        parent.table("privacy", |section| self.privacy.read(section))?;
        parent.table("sessions", |section| self.sessions.read(section))
    }
}
