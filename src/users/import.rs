//! Reads a file of memories: an export, a JSON array or JSON Lines, as any editor may have saved it.

use jiff::Timestamp;
use jiff::tz::Offset;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::config::{NotText, decode_text};
use crate::memory::NewMemory;

pub(crate) const MAX_IMPORT_BYTES: usize = 32 << 20;

/// Why a file of memories was refused. No message quotes the file.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ImportError {
    #[error("line {line} is {NotText}")]
    Encoding { line: usize },
    #[error("line {line}, column {column} is not JSON; give an export, an array or one object a line")]
    NotJson { line: usize, column: usize },
    #[error("memory {number} needs {needs}")]
    Shape { number: usize, needs: &'static str },
    #[error("the file is empty")]
    Empty,
}

/// Reads the memories in a file. Each is an object with a `text`, or just its text.
pub(crate) fn read_memories(bytes: &[u8]) -> Result<Vec<NewMemory>, ImportError> {
    let text = decode_text(bytes).map_err(|line| ImportError::Encoding { line })?;
    // DOS tools end a file with Ctrl-Z.
    let text = text.trim_end_matches('\u{1a}');
    if text.trim().is_empty() {
        return Err(ImportError::Empty);
    }
    let mut memories = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter() {
        let mut document: Value =
            document.map_err(|error| ImportError::NotJson { line: error.line(), column: error.column() })?;
        let items = match document.get_mut("memories").map(Value::take).unwrap_or(document) {
            Value::Array(items) => items,
            item => vec![item],
        };
        for item in items {
            let number = memories.len() + 1;
            memories.push(memory(item).map_err(|needs| ImportError::Shape { number, needs })?);
        }
    }
    Ok(memories)
}

fn memory(item: Value) -> Result<NewMemory, &'static str> {
    const KIND: &str = "a `kind` of semantic, episodic or procedural, or none";
    const REACH: &str = "a `reach` of topical, taste, preference, instruction or constraint, or none";
    const VALID_FROM: &str = "a `valid_from` such as 2026-01-31 or 2026-01-31T09:00:00Z, or none";
    let fields: Map<_, _> = match item {
        Value::String(text) => return Ok(NewMemory { text, ..NewMemory::default() }),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect(),
        _ => Map::new(),
    };
    Ok(NewMemory {
        text: fields.get("text").and_then(Value::as_str).ok_or("a `text`")?.to_owned(),
        kind: optional(fields.get("kind"), variant).ok_or(KIND)?,
        reach: optional(fields.get("reach"), variant).ok_or(REACH)?,
        valid_from: optional(fields.get("valid_from"), instant).ok_or(VALID_FROM)?,
        project: optional(fields.get("project"), name).ok_or("text in `project`, or none")?,
        id: optional(fields.get("id"), name).ok_or("text in `id`, or none")?,
        superseded_by: optional(fields.get("superseded_by"), name).ok_or("text in `superseded_by`, or none")?,
    })
}

/// What `read` makes of a field. An empty one, as a spreadsheet leaves it, is left out. None if it is wrong.
fn optional<T>(field: Option<&Value>, read: fn(&str) -> Option<T>) -> Option<Option<T>> {
    match field.unwrap_or(&Value::Null) {
        Value::Null => Some(None),
        Value::String(text) if text.trim().is_empty() => Some(None),
        Value::String(text) => read(text.trim()).map(Some),
        Value::Number(number) => read(&number.to_string()).map(Some),
        _ => None,
    }
}

fn name(text: &str) -> Option<String> {
    Some(text.to_owned())
}

fn variant<T: DeserializeOwned>(name: &str) -> Option<T> {
    T::deserialize(Value::from(name.to_lowercase())).ok()
}

/// A date or a time with no zone is in UTC.
fn instant(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse().ok()?).ok())
}
