//! One table of the policy. A key is known because its section asks for it, so no list of keys is kept apart.

use std::collections::BTreeMap;

use super::error::{ConfigError, nearest};
use super::tree::{Node, Value};
use super::value::Reader;

pub(in crate::config) struct Section<'a> {
    /// The dotted key that leads here.
    path: String,
    node: &'a Node,
    entries: &'a BTreeMap<String, Node>,
    asked: Vec<&'static str>,
    asked_for_all: bool,
}

impl<'a> Section<'a> {
    /// Lets `read` take its keys from a document, and refuses any that it leaves.
    pub(in crate::config) fn document<T>(
        root: &'a Node,
        read: impl FnOnce(&mut Self) -> Result<T, ConfigError>,
    ) -> Result<T, ConfigError> {
        Self::open(String::new(), root, read)
    }

    fn open<T>(
        path: String,
        node: &'a Node,
        read: impl FnOnce(&mut Self) -> Result<T, ConfigError>,
    ) -> Result<T, ConfigError> {
        let Value::Table(entries) = &node.value else {
            return Err(node.origin.error(format!("`{path}` must be a table: set the keys inside it")));
        };
        let mut section = Self { path, node, entries, asked: Vec::new(), asked_for_all: false };
        let result = read(&mut section)?;
        section.refuse_unknown()?;
        Ok(result)
    }

    fn ask(&mut self, key: &'static str) -> Option<&'a Node> {
        self.asked.push(key);
        self.entries.get(key)
    }

    pub(in crate::config) fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub(in crate::config) fn get<T>(
        &mut self,
        key: &'static str,
        reader: impl Reader<T>,
    ) -> Result<Option<T>, ConfigError> {
        self.ask(key).map(reader).transpose().map_err(|fix| self.error(key, &fix))
    }

    /// Overwrites `field` if the key is there.
    pub(in crate::config) fn set<T>(
        &mut self,
        key: &'static str,
        field: &mut T,
        reader: impl Reader<T>,
    ) -> Result<(), ConfigError> {
        if let Some(value) = self.get(key, reader)? {
            *field = value;
        }
        Ok(())
    }

    /// Reads the table under `key`, if there is one.
    pub(in crate::config) fn table(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Self) -> Result<(), ConfigError>,
    ) -> Result<(), ConfigError> {
        self.ask(key).map_or(Ok(()), |node| Self::open(self.path_to(key), node, read))
    }

    /// Reads each table under `key`, whose names are the operator's to choose.
    pub(in crate::config) fn named_tables(
        &mut self,
        key: &'static str,
        mut read: impl FnMut(&str, &mut Self) -> Result<(), ConfigError>,
    ) -> Result<(), ConfigError> {
        self.table(key, |group| {
            for (name, node) in group.take_entries() {
                Self::open(group.path_to(name), node, |section| read(name, section))?;
            }
            Ok(())
        })
    }

    /// Every key with its value, for a table whose keys the caller checks.
    pub(in crate::config) fn pairs<T>(&mut self, reader: impl Reader<T>) -> Result<Vec<(&'a str, T)>, ConfigError> {
        let read =
            |(key, node): (&'a String, _)| Ok((key.as_str(), reader(node).map_err(|fix| self.error(key, &fix))?));
        let pairs = self.entries.iter().map(read).collect();
        self.asked_for_all = true;
        pairs
    }

    fn take_entries(&mut self) -> &'a BTreeMap<String, Node> {
        self.asked_for_all = true;
        self.entries
    }

    /// `problem` continues a sentence that starts with the key.
    pub(in crate::config) fn error(&self, key: &str, problem: &str) -> ConfigError {
        self.entries.get(key).unwrap_or(self.node).origin.error(format!("`{}` {problem}", self.path_to(key)))
    }

    pub(in crate::config) fn name_error(&self, problem: &str) -> ConfigError {
        self.node.origin.error(format!("`{}` {problem}", self.path))
    }

    /// For a key that must be there. Call it after asking for every key, since a misspelling is the likelier cause.
    pub(in crate::config) fn missing(&self, key: &str, fix: &str) -> ConfigError {
        self.refuse_unknown().err().unwrap_or_else(|| self.error(key, &format!("is missing; {fix}")))
    }

    fn refuse_unknown(&self) -> Result<(), ConfigError> {
        match self.entries.keys().find(|key| !self.asked_for_all && !self.asked.contains(&key.as_str())) {
            Some(key) => Err(self.error(key, &format!("is not a known key; {}", self.advice(key)))),
            None => Ok(()),
        }
    }

    fn advice(&self, unknown: &str) -> String {
        if let Some(known) = nearest(unknown, &self.asked) {
            format!("did you mean `{}`?", self.path_to(known))
        } else if unknown.starts_with(|c: char| c.is_ascii_digit()) {
            r#"put a name that holds a dot in quotes, as in prices."gpt-5.5""#.to_owned()
        } else if !self.path.is_empty() && matches!(self.entries[unknown].value, Value::Table(_)) {
            format!("a [header] holds every key below it, and the keys here are {}", self.asked.join(", "))
        } else {
            format!("the keys here are {}", self.asked.join(", "))
        }
    }

    fn path_to(&self, key: &str) -> String {
        let dot = if self.path.is_empty() { "" } else { "." };
        if is_bare(key) { format!("{}{dot}{key}", self.path) } else { format!("{}{dot}{key:?}", self.path) }
    }

    /// Refuses a name that could not stand in a URL, a header or a metric.
    pub(in crate::config) fn check_name(&self, name: &str) -> Result<(), ConfigError> {
        if is_bare(name) { Ok(()) } else { Err(self.name_error("must be named with letters, digits, - and _ only")) }
    }
}

fn is_bare(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}
