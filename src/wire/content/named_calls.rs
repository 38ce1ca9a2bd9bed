//! Calls and results whose ids are optional, as in Gemini's and Ollama's formats.
//!
//! Clients add such ids and drop them as they please. So a call goes by its tool's name, and an id only helps to pair it.

use super::builder::MessageBuilder;
use super::links::LinkHint;
use crate::domain::Part;
use crate::wire::json::JsonRef;

impl<'a> MessageBuilder<'a> {
    pub(crate) fn add_named_call(&mut self, id: JsonRef<'a>, name: JsonRef<'a>, arguments: JsonRef) {
        let part = self.parts.len();
        self.add_call(name, name, arguments);
        self.hints.extend([id.escaped(), ""].map(|id| LinkHint::Call { id, part }));
    }

    /// Adds a result that is a string, or else any JSON. `holder` may say that it failed.
    pub(crate) fn add_named_result(
        &mut self,
        id: JsonRef<'a>,
        name: JsonRef<'a>,
        result: JsonRef<'a>,
        holder: JsonRef,
    ) {
        let part = self.parts.len();
        self.result_lines.extend(Some(result).filter(|string| string.text_len() > 0));
        self.finish_result(name, holder);
        let (id, name) = (id.escaped(), name.escaped());
        self.hints.pop();
        self.hints.push(LinkHint::ResultInRound { keys: [if id.is_empty() { name } else { id }, name, ""], part });
        if !result.is_string() && !result.is_null() {
            let sorted = self.add_sorted(result);
            if let Some(Part::Result { text, .. }) = self.parts.last_mut() {
                *text = sorted;
            }
        }
    }

    /// Adds a picture, a sound or a file. `data` is its base64, or else the address at which the provider has it.
    pub(crate) fn add_blob(&mut self, mime_type: &str, data: JsonRef) {
        self.size.add_blob(mime_type, data);
        self.digest.add_value(data);
        self.parts.push(Part::Media);
    }
}
