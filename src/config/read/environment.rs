//! Overrides such as `TERSA_CONTEXT__MAX_TOKENS=9000`, in which a double underscore is a dot.

use super::error::{ConfigError, Origin};
use super::tree::{Node, Value};

/// More parts than any key has.
const MAX_DEPTH: usize = 8;

/// Variables in order; of two with one name, the later wins.
#[derive(Default)]
pub(in crate::config) struct Environment(pub(in crate::config) Vec<(String, String)>);

impl Environment {
    pub(in crate::config) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub(in crate::config) fn lay_over(&self, root: &mut Node) -> Result<(), ConfigError> {
        for (name, text) in &self.0 {
            let Some(key) = name.strip_prefix("TERSA_").filter(|key| key.contains("__")) else { continue };
            let origin = Origin::Variable(name.as_str().into());
            let mut node = &mut *root;
            for part in key.splitn(MAX_DEPTH, "__") {
                let Value::Table(entries) = &mut node.value else {
                    return Err(origin.error("it names a key inside one that holds a plain value"));
                };
                let written = entries.keys().find(|written| spells(part, written)).cloned();
                let name = written.unwrap_or_else(|| part.to_lowercase());
                node = entries.entry(name).or_insert_with(|| Node::table(origin.clone()));
            }
            *node = Node { origin, value: Value::Untyped(text.trim().to_owned()) };
        }
        Ok(())
    }
}

/// A shell allows no punctuation in a name, so `GPT_5_5` stands for the file's `gpt-5.5`.
fn spells(part: &str, written: &str) -> bool {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    part.chars().map(plain).eq(written.chars().map(plain))
}
