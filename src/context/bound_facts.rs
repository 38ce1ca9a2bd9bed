//! The operational facts that tools' arguments set, with no model.

use serde_json::Value;

use crate::config::FactFields;
use crate::domain::{History, Part, TextSpan};

/// A brief reads the arguments again on every call, so longer ones set no fact.
const MAX_ARGUMENT_BYTES: usize = 64 << 10;

/// What one successful call gives for one field.
pub(crate) struct BoundFact<'f> {
    pub name: &'f str,
    /// All of the call's arguments.
    pub arguments: TextSpan,
    pub pointer: String,
    /// None if the argument is not of the field's type.
    pub value: Option<Value>,
}

/// What the successful calls from message `from` on give for `fields`, oldest first.
pub(crate) fn bound_facts<'f>(history: &History, fields: &'f FactFields, from: usize) -> Vec<BoundFact<'f>> {
    let mut facts = Vec::new();
    if fields.values().all(|field| field.from_tool.is_none()) {
        return facts;
    }
    for exchange in history.exchanges(from..history.messages.len()) {
        let Some(Part::Call { name: tool, arguments, .. }) = history.part(exchange.call) else { continue };
        let tool = tool.decode();
        let bound: Vec<_> = fields.iter().filter_map(|entry| Some((entry, entry.1.argument_of(&tool)?))).collect();
        if bound.is_empty() || exchange.result.and_then(|place| history.part(place)).is_none_or(Part::failed) {
            continue;
        }
        let text = arguments.start(MAX_ARGUMENT_BYTES);
        let (json, arguments) = (text.parse::<Value>().unwrap_or_default(), TextSpan::at(exchange.call, 0..text.len()));
        for ((name, field), pointer) in bound {
            if let Some(given) = json.pointer(&pointer).filter(|given| !given.is_null()) {
                facts.push(BoundFact { name, arguments, value: field.typed(given), pointer });
            }
        }
    }
    facts
}

/// The last good value that a call gave for the field `name`.
pub(crate) fn last_bound<'a, 'f>(facts: &'a [BoundFact<'f>], name: &str) -> Option<&'a BoundFact<'f>> {
    facts.iter().rfind(|fact| fact.name == name && fact.value.is_some())
}

/// A fact's value as a prompt shows it: a string without its quotes.
pub(crate) fn fact_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(super) fn argument_text(history: &History, arguments: TextSpan, pointer: &str) -> Option<String> {
    history.part(arguments.place())?.text().parse::<Value>().ok()?.pointer(pointer).map(fact_text)
}
