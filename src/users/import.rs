//! Reads a file of memories: an export, a JSON array or JSON Lines, as any editor may have saved it.

use serde::Deserialize;
use serde_json::Value;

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
    match item {
        Value::String(text) => Ok(NewMemory { text, ..NewMemory::default() }),
        item if item["text"].is_string() => NewMemory::deserialize(item).map_err(|_| {
            "a `kind` and `reach` as an export writes them, a `valid_from` such as 2026-01-31T09:00:00Z, \
             and text in `id`, `project` and `superseded_by`; each can be left out"
        }),
        _ => Err("a `text`"),
    }
}
