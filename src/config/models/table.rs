//! Entries by name: the bundled table, a price file over it, and the operator's own over both.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::entry::{ModelEntry, PriceEntry};
use super::lineage::Lineage;
use super::name::{ModelName, ModelPattern};
use super::{Model, PriceFile};
use crate::cache::Cache;
use crate::config::document::PolicyKey;
use crate::config::{ConfigError, ContextPolicy};

/// Clients choose the names, so each weighs its length.
const MAX_RESOLVED_BYTES: usize = 64 << 10;

static BUNDLED: LazyLock<ModelTable> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../config/models.toml")).expect("the tests load the bundled table")
});

/// Entries from the least specific name to the most, which is the order in which they are laid over each other.
pub(in crate::config) type ByModel<T> = BTreeMap<ModelPattern, T>;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct ModelTable {
    models: ByModel<ModelEntry>,
    prices: ByModel<PriceEntry>,
    #[serde(skip)]
    file: PriceFile,
    /// Every call asks for its model, which means a pass over all the entries.
    #[serde(skip, default = "none_resolved")]
    resolved: Arc<Cache<String, Model>>,
}

impl ModelTable {
    /// The operator's table. It refuses a name that ends up with only half a price.
    pub(in crate::config) fn new(
        models: ByModel<ModelEntry>,
        prices: ByModel<PriceEntry>,
        file: PriceFile,
        prices_key: &PolicyKey<'_>,
    ) -> Result<Self, ConfigError> {
        let table = Self { models, prices, file, resolved: none_resolved() };
        for (pattern, _) in
            table.prices.iter().filter(|(_, entry)| entry.prices().is_none() && !entry.is_only_a_factor())
        {
            let known = table.price(&ModelName::new(pattern.written.trim_end_matches('*')));
            if known.prices().is_none() {
                let key = prices_key.at(&pattern.written).at(if known.input.is_none() { "input" } else { "output" });
                return Err(key.missing("give it in US dollars for a million tokens"));
            }
        }
        Ok(table)
    }

    fn price(&self, name: &ModelName) -> PriceEntry {
        let scaled = |(pattern, entry): (&ModelPattern, &PriceEntry)| Some(entry.times(pattern.factor_for(name)?));
        let laid_over = |below: PriceEntry, entry: PriceEntry| entry.over(&below);
        let listed = BUNDLED.prices.iter().filter_map(scaled).chain(self.file.get(name));
        let listed = listed.fold(PriceEntry::default(), laid_over);
        let listed = self.file.resold(name).filter(|_| listed.input.is_none()).into_iter().fold(listed, laid_over);
        self.prices.iter().filter_map(scaled).fold(listed, laid_over)
    }

    /// The price of the newest listed model of the same family that is no newer than this one.
    fn price_of_relative(&self, name: &ModelName) -> Option<PriceEntry> {
        let lineage = name.lineage()?;
        let patterns = BUNDLED.prices.keys().chain(self.prices.keys());
        let listed = patterns.filter_map(|pattern| Some((pattern.lineage.clone()?, pattern.written.as_str())));
        // Of equals the last counts, so a plain name follows its dated spellings.
        let filed =
            BTreeSet::from_iter(self.file.paid_models()).into_iter().rev().map(|name| (Lineage::of(name), name));
        let mut earlier: Vec<_> = filed.chain(listed).filter(|(its, _)| its.precedes(&lineage)).collect();
        earlier.sort_by(|a, b| a.0.cmp(&b.0));
        let mut prices = earlier.iter().rev().map(|(_, name)| self.price(&ModelName::new(name)));
        let nearest = prices.find(|price| price.prices().is_some())?;
        Some(nearest.times(name.regional_factor))
    }

    pub(in crate::config) fn model(&self, name: &str) -> Model {
        self.resolved.get(name).unwrap_or_else(|| {
            let model = self.resolve(name);
            self.resolved.insert_weighted(name.to_owned(), model, name.len() + size_of::<Model>());
            model
        })
    }

    fn resolve(&self, name: &str) -> Model {
        let name = ModelName::new(name);
        let own = self.price(&name);
        let assumed = own.prices().is_none().then(|| self.price_of_relative(&name)).flatten();
        let (price, unlisted) = (assumed.map_or(own, |relative| own.over(&relative)), Model::default());
        let priced = Model {
            prices: price.prices(),
            prices_assumed: assumed.is_some(),
            prices_are_own: matching(&self.prices, &name).any(|entry| entry.input.is_some()),
            regional_factor: name.pinned_factor(),
            priority_factor: price.priority_factor.unwrap_or(unlisted.priority_factor),
            long_context: price.long_context(),
            ..unlisted
        };
        let mut bundled = matching(&BUNDLED.models, &name).fold(priced, |model, entry| entry.apply(model));
        bundled.window = name.window.or(bundled.window);
        matching(&self.models, &name).fold(bundled, |model, entry| entry.apply(model))
    }

    pub(in crate::config) fn context(&self, name: &str, mut general: ContextPolicy) -> ContextPolicy {
        if self.models.is_empty() {
            return general;
        }
        let name = ModelName::new(name);
        // The operator's window for this model outranks their window for all.
        let own_window = matching(&self.models, &name).filter_map(|entry| entry.window).last();
        general.window = general.window.map(|window| own_window.unwrap_or(window));
        matching(&self.models, &name).fold(general, |policy, entry| entry.context.apply(policy))
    }
}

fn none_resolved() -> Arc<Cache<String, Model>> {
    Arc::new(Cache::new(MAX_RESOLVED_BYTES))
}

fn matching<'a, T>(entries: &'a ByModel<T>, name: &'a ModelName) -> impl Iterator<Item = &'a T> {
    entries.iter().filter(|(pattern, _)| pattern.matches(name)).map(|(_, entry)| entry)
}
