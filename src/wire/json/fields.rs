//! The values of any JSON text, such as a tool's arguments or its result, each with the key that names it.

use std::ops::Range;

use super::{JsonKind, JsonRef, Tape};

/// A string, number or boolean in a JSON text. The ranges leave out quotes, and what is in them is still escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct JsonField {
    /// The nearest key above it, which for an element of an array is the array's.
    pub key: Range<usize>,
    pub value: Range<usize>,
    /// Where the object that holds the key starts, which is equal for the fields of one object.
    pub object: usize,
}

/// The fields of `text` in order. There are none unless it is a JSON object or array.
pub(crate) fn json_fields(text: &str) -> Vec<JsonField> {
    let (mut tape, mut fields) = (Tape::default(), Vec::new());
    if text.trim_start().starts_with(['{', '['])
        && let Ok(root) = tape.scan(text)
    {
        collect(root, &(0..0), 0, &mut fields);
    }
    fields
}

/// The scanner has bounded the depth.
fn collect(value: JsonRef<'_>, key: &Range<usize>, object: usize, fields: &mut Vec<JsonField>) {
    let unquoted = |string: JsonRef<'_>| string.span().start + 1..string.span().end - 1;
    match value.kind() {
        JsonKind::Object => {
            value.members().for_each(|(key, inner)| collect(inner, &unquoted(key), value.span().start, fields))
        }
        JsonKind::Array => value.items().for_each(|inner| collect(inner, key, object, fields)),
        JsonKind::String => fields.push(JsonField { key: key.clone(), value: unquoted(value), object }),
        _ if value.is_null() => {}
        _ => fields.push(JsonField { key: key.clone(), value: value.span(), object }),
    }
}
