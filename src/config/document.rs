//! The policy before it has types: a file's TOML with the environment's variables laid over it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::error::{ConfigError, NOT_A_TABLE, nearest, reword, syntax_problem, unknown_name};

/// More parts than any key has.
const MAX_KEY_PARTS: usize = 8;

pub(super) type TomlTree<'a> = Spanned<DeValue<'a>>;

/// Whether a variable set this value. Its span is then empty, as none in a file is, and holds the variable's index.
pub(super) fn is_from_variable<T>(value: &Spanned<T>) -> bool {
    value.span().is_empty()
}

pub(super) struct PolicyDocument<'a> {
    pub(super) tree: TomlTree<'a>,
    text: &'a str,
    file: Option<&'a Path>,
    variables: &'a [(String, String)],
}

impl<'a> PolicyDocument<'a> {
    /// A variable such as `TERSA_CONTEXT__MAX_TOKENS` sets a key, with a double underscore for each dot.
    pub(super) fn parse(
        text: &'a str,
        file: Option<&'a Path>,
        variables: &'a [(String, String)],
    ) -> Result<Self, ConfigError> {
        let table = DeTable::parse(text).map_err(|error| {
            let number = line_number(text, error.span().unwrap_or_default().start);
            let line = text.lines().nth(number - 1).unwrap_or_default();
            ConfigError { place: place_of_line(file, number), problem: syntax_problem(line, error.message()) }
        })?;
        let mut tree = Spanned::new(0..text.len().max(1), DeValue::Table(table.into_inner()));
        for (index, (name, value)) in variables.iter().enumerate() {
            let Some(key) = name.strip_prefix("TERSA_").filter(|key| key.contains("__")) else { continue };
            let mut node = &mut tree;
            for part in key.splitn(MAX_KEY_PARTS, "__") {
                let DeValue::Table(table) = node.get_mut() else {
                    let problem = "it names a key inside one that holds a plain value".to_owned();
                    return Err(ConfigError { place: format!("environment variable {name}"), problem });
                };
                let written = table.keys().find(|written| spells(part, written.get_ref())).cloned();
                let key = written.unwrap_or_else(|| Spanned::new(index..index, part.to_lowercase().into()));
                node = table.entry(key).or_insert(Spanned::new(index..index, DeValue::Table(DeTable::new())));
            }
            *node = Spanned::new(index..index, DeValue::String(value.trim().into()));
        }
        Ok(Self { tree, text, file, variables })
    }

    /// The value of a variable. Of two with one name, the later wins.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().rev().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn root(&self) -> PolicyKey<'_> {
        PolicyKey { document: self, dotted: String::new(), nearest: &self.tree, is_set: true }
    }

    /// Deserializes `tree`, which is this document's with what its tables inherit filled in.
    pub(super) fn deserialize<T: DeserializeOwned>(&self, tree: TomlTree<'_>) -> Result<T, ConfigError> {
        serde_path_to_error::deserialize(ValueDeserializer::from(tree)).map_err(|error| {
            let (mut parent, mut key, message) = (self.root(), self.root(), error.inner().message());
            for segment in error.path() {
                match segment {
                    Segment::Map { key: name } if key.at(name).is_set => (key, parent) = (key.at(name), key),
                    // Lists are read whole, so this one stands where a table should.
                    Segment::Seq { .. } => return key.error(NOT_A_TABLE),
                    _ => break,
                }
            }
            if let Some((written, known)) = unknown_name(message, "field") {
                return key.error(&format!("is not a known key; {}", parent.advice(written, &known)));
            }
            match message.strip_prefix("missing field ").map(|name| name.trim_matches('`')) {
                Some("url") => key.at("url").missing("give the base URL that its SDK would take"),
                Some("above") => key.at("above").missing("give the tokens at which the price rises"),
                Some(name) => key.at(name).missing("`tersa config show default` has an example"),
                None => key.error(&reword(message)),
            }
        })
    }
}

/// A key of the policy, set or not, which can say where it was written.
pub(super) struct PolicyKey<'a> {
    document: &'a PolicyDocument<'a>,
    dotted: String,
    /// The key's value or, if it is not set, the nearest table around it that is.
    nearest: &'a TomlTree<'a>,
    pub(super) is_set: bool,
}

impl PolicyKey<'_> {
    pub(super) fn at(&self, name: &str) -> Self {
        let value = self.nearest.get_ref().get(name).filter(|_| self.is_set);
        let dot = if self.dotted.is_empty() { "" } else { "." };
        let name = if is_bare(name) { name.to_owned() } else { format!("{name:?}") };
        let dotted = format!("{}{dot}{name}", self.dotted);
        Self { document: self.document, dotted, nearest: value.unwrap_or(self.nearest), is_set: value.is_some() }
    }

    /// The same as [`Self::at`] for a name that has to stand in URLs, headers and metrics.
    pub(super) fn at_plain_name(&self, name: &str) -> Result<Self, ConfigError> {
        let key = self.at(name);
        if is_bare(name) { Ok(key) } else { Err(key.error("must be named with letters, digits, - and _ only")) }
    }

    /// `problem` continues a sentence that starts with the key.
    pub(super) fn error(&self, problem: &str) -> ConfigError {
        let (document, start) = (self.document, self.nearest.span().start);
        let place = match document.variables.get(start).filter(|_| is_from_variable(self.nearest)) {
            Some((name, _)) => format!("environment variable {name}"),
            None => place_of_line(document.file, line_number(document.text, start)),
        };
        ConfigError { place, problem: format!("`{}` {problem}", self.dotted) }
    }

    pub(super) fn missing(&self, fix: &str) -> ConfigError {
        self.error(&format!("is missing; {fix}"))
    }

    /// Checks that this key's value, `name`, is one of `upstreams`.
    pub(super) fn check_upstream<U>(&self, name: &str, upstreams: &BTreeMap<String, U>) -> Result<(), ConfigError> {
        if upstreams.contains_key(name) {
            return Ok(());
        }
        let known = upstreams.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        Err(self.error(&format!("must name an upstream ({known}); add others as `upstreams.NAME.url`")))
    }

    /// Makes this key's path absolute. One that the file gives starts at the file's folder.
    pub(super) fn resolve(&self, path: &mut PathBuf) -> Result<(), ConfigError> {
        if self.is_set {
            let folder = self.document.file.filter(|_| !is_from_variable(self.nearest)).and_then(Path::parent);
            let absolute = std::path::absolute(folder.unwrap_or(Path::new("")).join(&path));
            *path = absolute.map_err(|cause| self.error(&format!("cannot be resolved: {cause}")))?;
        }
        Ok(())
    }

    /// What to do about an unknown key in this table.
    fn advice(&self, unknown: &str, known: &[&str]) -> String {
        if let Some(name) = nearest(unknown, known) {
            format!("did you mean `{}`?", self.at(name).dotted)
        } else if unknown.starts_with(|c: char| c.is_ascii_digit()) {
            r#"put a name that holds a dot in quotes, as in prices."gpt-5.5""#.to_owned()
        } else if !self.dotted.is_empty() && self.at(unknown).nearest.get_ref().is_table() {
            format!("a [header] holds every key below it, and the keys here are {}", known.join(", "))
        } else {
            format!("the keys here are {}", known.join(", "))
        }
    }
}

/// Gives `table`, and each table inside it, the keys of `defaults` that it lacks.
pub(super) fn fill_in<'a>(table: &mut DeValue<'a>, defaults: &DeTable<'a>) {
    let DeValue::Table(table) = table else { return };
    for (key, default) in defaults {
        let value = table.entry(key.clone()).or_insert_with(|| default.clone());
        if let DeValue::Table(defaults) = default.get_ref() {
            fill_in(value.get_mut(), defaults);
        }
    }
}

/// A shell allows no punctuation in a name, so `GPT_5_5` stands for the file's `gpt-5.5`.
fn spells(part: &str, written: &str) -> bool {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    part.chars().map(plain).eq(written.chars().map(plain))
}

fn is_bare(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn line_number(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

pub(super) fn place_of_line(file: Option<&Path>, number: usize) -> String {
    file.map_or_else(|| format!("line {number}"), |file| format!("{}, line {number}", file.display()))
}
