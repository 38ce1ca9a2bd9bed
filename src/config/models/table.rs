//! Entries by name: the bundled table, and the operator's own over it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Model;
use super::entry::Entry;
use super::name::{Name, fold};
use crate::config::ContextPolicy;
use crate::config::read::{self, ConfigError, Section};

static BUNDLED: LazyLock<ModelTable> = LazyLock::new(|| {
    let read = |root: &mut Section<'_>| ModelTable::read_over(root, &ModelTable::default());
    read::parse(include_str!("../../../config/models.toml"), None)
        .and_then(|root| Section::document(&root, read))
        .expect("the tests load the bundled table")
});

#[derive(Debug, Clone, Default)]
pub(in crate::config) struct ModelTable {
    exact: BTreeMap<String, Entry>,
    /// From names that end in `*`. The shortest comes first, so that a longer one is laid over it.
    prefixes: Vec<(String, Entry)>,
}

impl ModelTable {
    /// Reads `[models]` and `[prices]`.
    pub(in crate::config) fn read(root: &mut Section<'_>) -> Result<Self, ConfigError> {
        Self::read_over(root, &BUNDLED)
    }

    fn read_over(root: &mut Section<'_>, below: &Self) -> Result<Self, ConfigError> {
        let mut table = Self::default();
        root.named_tables("models", |name, section| table.entry(name, section)?.read_habits(section))?;
        root.named_tables("prices", |name, section| {
            table.entry(name, section)?.read_prices(section)?;
            if section.has("input") && section.has("output") {
                return Ok(());
            }
            let name = Name::new(name.trim_end_matches('*'));
            let known = table.find(&name).over(&below.find(&name));
            match [("input", known.input), ("output", known.output)].into_iter().find(|(_, price)| price.is_none()) {
                Some((key, _)) => Err(section.missing(key, "give it in US dollars for a million tokens")),
                None => Ok(()),
            }
        })?;
        Ok(table)
    }

    fn entry(&mut self, name: &str, section: &Section<'_>) -> Result<&mut Entry, ConfigError> {
        let name = fold(name);
        let prefix = name.strip_suffix('*');
        if name.is_empty() || prefix.unwrap_or(&name).contains('*') {
            return Err(section.name_error("must be a model's name, with a * only at its end"));
        }
        let Some(prefix) = prefix else { return Ok(self.exact.entry(name).or_default()) };
        let place = self.prefixes.binary_search_by(|(known, _)| (known.len(), &**known).cmp(&(prefix.len(), prefix)));
        let index = place.unwrap_or_else(|index| {
            self.prefixes.insert(index, (prefix.to_owned(), Entry::default()));
            index
        });
        Ok(&mut self.prefixes[index].1)
    }

    /// Every entry that matches, the more specific over the less.
    fn find(&self, name: &Name) -> Entry {
        let starts_with = |prefix: &str| name.spellings.iter().any(|spelling| spelling.starts_with(prefix));
        let families = self.prefixes.iter().filter(|(prefix, _)| starts_with(prefix)).map(|(_, entry)| entry);
        let exact = name.spellings.iter().filter_map(|spelling| self.exact.get(spelling));
        families.chain(exact).fold(Entry::default(), |below, entry| entry.over(&below))
    }

    pub(in crate::config) fn model(&self, name: &str) -> Model {
        let name = Name::new(name);
        let mut bundled = BUNDLED.find(&name);
        bundled.window = name.window.or(bundled.window);
        self.find(&name).over(&bundled).model()
    }

    pub(in crate::config) fn context(&self, name: &str, mut general: ContextPolicy) -> ContextPolicy {
        if self.exact.is_empty() && self.prefixes.is_empty() {
            return general;
        }
        let entry = self.find(&Name::new(name));
        // The operator's window for this model outranks their window for all.
        general.window = general.window.map(|window| entry.window.unwrap_or(window));
        entry.context.apply(general)
    }
}
