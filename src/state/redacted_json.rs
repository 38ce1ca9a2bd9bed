//! An application's JSON as it is stored, with every key, string and number redacted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use crate::privacy::Redacted;

pub(super) type RedactedObject = BTreeMap<Redacted, RedactedJson>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum RedactedJson {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Redacted),
    List(Vec<RedactedJson>),
    Object(RedactedObject),
}

impl RedactedJson {
    pub(super) fn value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

/// JSON merge patch, as in RFC 7396.
pub(super) fn merge(target: &mut RedactedObject, patch: &RedactedObject) {
    for (key, change) in patch {
        let old = target.remove(key);
        let new = match change {
            RedactedJson::Null => continue,
            RedactedJson::Object(patch) => {
                let mut fields =
                    if let Some(RedactedJson::Object(fields)) = old { fields } else { RedactedObject::new() };
                merge(&mut fields, patch);
                RedactedJson::Object(fields)
            }
            other => other.clone(),
        };
        target.insert(key.clone(), new);
    }
}
