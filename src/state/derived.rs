//! A session's operational facts as the application reads them: one record for each field, which a later one replaces.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json_redactor::{field_text, redact_field};
use super::redacted_json::RedactedJson;
use crate::context::fact_text;
use crate::domain::{DerivedFact, OwnerId, RecordId};
use crate::privacy::{Hasher, Redacted, Redactor};
use crate::store::Record;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FactRecord {
    name: Redacted,
    /// Null once the fact is withdrawn, since a deletion could not outrank a slower write of an older value.
    value: RedactedJson,
    /// The message that settled it, counted from 1.
    message: usize,
}

impl Record for FactRecord {
    const KIND: &'static str = "derived";
}

#[derive(Debug, Clone, Serialize)]
pub struct DerivedView {
    pub value: Value,
    pub message: usize,
    /// The application has written a fact of the same name, which the model is shown instead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overridden: bool,
}

impl FactRecord {
    /// Redacts `value` as it reads under its field's name, which may show that it is personal, or that a
    /// name is a town's.
    pub(crate) fn new(name: &str, value: &Value, message: usize, redactor: &mut Redactor<'_>) -> Self {
        let text = fact_text(value);
        redactor.learn_repeated(&field_text(name, &text).0, &text);
        let redacted = redact_field(name, &text, redactor);
        let value = match value {
            Value::Null => RedactedJson::Null,
            Value::Bool(flag) => RedactedJson::Bool(*flag),
            Value::Number(number) if redacted.as_str() == text => RedactedJson::Number(number.clone()),
            _ => RedactedJson::Text(redacted),
        };
        Self { name: redactor.redact(name), value, message }
    }

    pub(crate) fn id(&self, hasher: &Hasher, session: OwnerId) -> RecordId {
        RecordId(hasher.hash(Self::KIND, &[&session.0, self.name.as_str().as_bytes()]))
    }

    pub(crate) fn name(&self) -> &Redacted {
        &self.name
    }

    /// Its value with labels, which is empty if it was withdrawn.
    pub(crate) fn text(&self) -> String {
        if self.value == RedactedJson::Null { String::new() } else { fact_text(&self.value.value()) }
    }

    /// The same for a brief. None if it was withdrawn.
    pub(crate) fn for_prompt(&self, redactor: &mut Redactor<'_>) -> Option<DerivedFact> {
        let value = redact_field(self.name.as_str(), &self.text(), redactor);
        (self.value != RedactedJson::Null).then(|| DerivedFact {
            name: self.name.clone(),
            value,
            message: self.message,
        })
    }

    /// None if it was withdrawn.
    pub(super) fn view(&self, overridden: bool) -> Option<(String, DerivedView)> {
        let view = DerivedView { value: self.value.value(), message: self.message, overridden };
        (!view.value.is_null()).then(|| (self.name.to_string(), view))
    }
}
