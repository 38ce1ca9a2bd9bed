//! `[facts]`: the fields of a session's operational facts.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::ConfigError;
use super::document::PolicyKey;
use super::value::{parsed, text_up_to, texts, whole};
use crate::text::plain_lowercase;

/// Every field is named in each of the summariser's prompts, and shown in each brief.
const MAX_FIELDS: usize = 32;
const MAX_NAME_BYTES: usize = 64;
const MAX_ABOUT_BYTES: usize = 500;
const MAX_CHOICES: usize = 200;
const MAX_VALUE_BYTES: usize = 500;
/// Past this, a float cannot tell whole numbers apart.
const MAX_EXACT_INTEGER: f64 = 9e15;

pub(crate) type FactFields = BTreeMap<String, FactField>;

#[derive(Debug, Clone, PartialEq)]
pub struct FactsPolicy {
    /// With none, the model names the facts.
    pub fields: Arc<FactFields>,
    /// The model reads the declared fields anew after this many turns of the user's.
    pub refresh_turns: u32,
}

impl Default for FactsPolicy {
    fn default() -> Self {
        Self { fields: Arc::default(), refresh_turns: 4 }
    }
}

impl FactsPolicy {
    /// The declared fields that a model sets.
    pub(crate) fn model_fields(&self) -> impl Iterator<Item = (&String, &FactField)> {
        self.fields.iter().filter(|(_, field)| field.from_tool.is_none() || field.about.is_some())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FactField {
    #[serde(rename = "type")]
    pub kind: FactType,
    /// What the model is told that the field holds.
    #[serde(deserialize_with = "text_up_to::<MAX_ABOUT_BYTES, _, _>")]
    pub about: Option<String>,
    /// The only values that a string may have, if there are any.
    #[serde(deserialize_with = "texts")]
    pub choices: Vec<String>,
    /// A tool's name, a dot, and the path of one of its arguments.
    #[serde(deserialize_with = "tool_argument")]
    pub from_tool: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FactType {
    #[default]
    String,
    Integer,
    Number,
    Boolean,
    Date,
}

impl FactField {
    /// `value` as this field's type, if it has it. Models and tools often put a number or a flag in quotes.
    pub(crate) fn typed(&self, value: &Value) -> Option<Value> {
        let text = match value {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            Value::Null | Value::Array(_) | Value::Object(_) => return None,
        };
        match self.kind {
            _ if text.is_empty() || text.len() > MAX_VALUE_BYTES => None,
            FactType::String if self.choices.is_empty() => Some(text.into()),
            FactType::String => {
                let plain = plain_lowercase(&text);
                self.choices.iter().find(|choice| plain_lowercase(choice) == plain).map(|choice| choice.as_str().into())
            }
            FactType::Integer | FactType::Number => match text.parse::<f64>().ok()? {
                whole if whole.fract() == 0.0 && whole.abs() < MAX_EXACT_INTEGER => Some((whole as i64).into()),
                other => serde_json::Number::from_f64(other).filter(|_| self.kind == FactType::Number).map(Value::from),
            },
            FactType::Boolean => text.to_lowercase().parse::<bool>().ok().map(Value::from),
            FactType::Date => text.parse::<jiff::civil::Date>().ok().map(|date| date.to_string().into()),
        }
    }

    /// The JSON pointer to the argument that sets this field, if it is bound to `tool`.
    pub(crate) fn argument_of(&self, tool: &str) -> Option<String> {
        // A client puts its server's name before an MCP tool's own, as in `mcp__shop__create_quote`.
        let mut names = [tool].into_iter().chain(tool.rsplit("__").next());
        let path =
            names.find_map(|name| self.from_tool.as_ref()?.strip_prefix(name).filter(|at| at.starts_with('.')))?;
        Some(path.replace('.', "/"))
    }
}

/// The section as it is written. A tenant's own `fields` replace everyone's, since they are another business's.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct FactsOverrides {
    fields: Option<BTreeMap<String, FieldDeclaration>>,
    #[serde(deserialize_with = "whole::<1, 1000, _, _>")]
    refresh_turns: Option<u32>,
}

impl FactsOverrides {
    pub(super) fn apply(self, key: &PolicyKey<'_>, below: &FactsPolicy) -> Result<FactsPolicy, ConfigError> {
        let fields = self.fields.map(|declared| checked(&key.at("fields"), declared)).transpose()?;
        Ok(FactsPolicy {
            fields: fields.map_or_else(|| below.fields.clone(), Arc::new),
            refresh_turns: self.refresh_turns.unwrap_or(below.refresh_turns),
        })
    }
}

fn checked(key: &PolicyKey<'_>, declared: BTreeMap<String, FieldDeclaration>) -> Result<FactFields, ConfigError> {
    if declared.len() > MAX_FIELDS {
        return Err(key.error(&format!("may have {MAX_FIELDS} fields at most")));
    }
    for (name, FieldDeclaration(field)) in &declared {
        let key = key.at_plain_name(name)?;
        if name.len() > MAX_NAME_BYTES {
            return Err(key.error(&format!("must have a name of {MAX_NAME_BYTES} characters at most")));
        }
        if !field.choices.is_empty() && field.kind != FactType::String {
            return Err(key.at("choices").error("is only for a field whose type is string"));
        }
        if field.choices.len() > MAX_CHOICES {
            return Err(key.at("choices").error(&format!("may list {MAX_CHOICES} values at most")));
        }
    }
    Ok(declared.into_iter().map(|(name, FieldDeclaration(field))| (name, field)).collect())
}

/// A table, or just the text of `about`.
struct FieldDeclaration(FactField);

impl<'de> Deserialize<'de> for FieldDeclaration {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(DeclarationVisitor).map(Self)
    }
}

struct DeclarationVisitor;

impl<'de> Visitor<'de> for DeclarationVisitor {
    type Value = FactField;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"what the field holds, in quotes, or a table such as { type = "integer", about = "how many" }"#)
    }

    fn visit_str<E: Error>(self, about: &str) -> Result<FactField, E> {
        let about = serde::de::IntoDeserializer::into_deserializer(about);
        Ok(FactField { about: text_up_to::<MAX_ABOUT_BYTES, _, _>(about)?, ..FactField::default() })
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<FactField, A::Error> {
        FactField::deserialize(MapAccessDeserializer::new(table))
    }
}

fn tool_argument<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    parsed(input, r#"a tool and its argument, as in "create_quote.quantity""#, |path| {
        let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
        (path.contains('.') && path.split('.').all(is_name)).then(|| Some(path.to_owned()))
    })
}
