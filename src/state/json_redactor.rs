//! Redacts an application's JSON. A value is read together with the keys above it, which may show that it is a secret.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Number, Value};

use super::error::{Result, SessionError};
use super::redacted_json::{RedactedJson, RedactedObject};
use crate::domain::OwnerId;
use crate::privacy::{Hasher, PrivacyPolicy, Redacted, Redactor, Treatment, VaultEntry, detect};

const MAX_DEPTH: usize = 8;
/// Each value is searched once for every key above it, so this bounds the time that a write takes.
const MAX_VALUES: usize = 2000;
pub(super) const MAX_NAME_BYTES: usize = 200;
/// Stand-ins that are harmless alone. If one is found under a key, it is the key that gave it away.
const ANY_WORDS: &str = "plain words";
const ANY_DIGITS: &str = "5550100";

pub(super) fn check_size(what: &'static str, value: &impl Serialize, max: usize) -> Result<()> {
    let bytes = serde_json::to_vec(value).map_or(usize::MAX, |json| json.len());
    if bytes > max { Err(SessionError::TooLarge { what, max, unit: "bytes" }) } else { Ok(()) }
}

/// Redacts what the application sends to one session.
pub(super) struct JsonRedactor<'a> {
    policy: &'a PrivacyPolicy,
    redactor: Redactor<'a>,
    values_seen: usize,
    /// The keys above each value that was dropped, each after a dot.
    dropped: BTreeSet<String>,
}

impl<'a> JsonRedactor<'a> {
    pub(super) fn new(policy: &'a PrivacyPolicy, hasher: &'a Hasher, session: &'a OwnerId) -> Self {
        Self { policy, redactor: Redactor::new(policy, hasher, &session.0), values_seen: 0, dropped: BTreeSet::new() }
    }

    pub(super) fn into_vault(self) -> Vec<VaultEntry> {
        self.redactor.into_vault()
    }

    /// The paths, from `root`, of the values dropped since the last call.
    pub(super) fn take_dropped(&mut self, root: &str) -> Vec<String> {
        std::mem::take(&mut self.dropped).into_iter().map(|path| format!("{root}{path}")).collect()
    }

    pub(super) fn text(&mut self, what: &'static str, text: &str, max: usize) -> Result<Redacted> {
        if text.len() > max {
            return Err(SessionError::TooLarge { what, max, unit: "bytes" });
        }
        Ok(self.redact_at(&[], text))
    }

    pub(super) fn value(&mut self, what: &'static str, value: &Value, max: usize) -> Result<RedactedJson> {
        check_size(what, value, max)?;
        self.nested(value, &mut Vec::new(), 0)
    }

    pub(super) fn fields(
        &mut self,
        what: &'static str,
        fields: &Map<String, Value>,
        max: usize,
    ) -> Result<RedactedObject> {
        check_size(what, fields, max)?;
        self.object(fields, &mut Vec::new(), 0)
    }

    /// Renders a value as the text that the model reads.
    pub(super) fn line(&mut self, value: &RedactedJson) -> Redacted {
        match value {
            RedactedJson::Text(text) => text.clone(),
            other => self.redactor.redact(&other.value().to_string()),
        }
    }

    fn object(
        &mut self,
        fields: &Map<String, Value>,
        keys: &mut Vec<Redacted>,
        depth: usize,
    ) -> Result<RedactedObject> {
        let mut redacted = RedactedObject::new();
        for (key, value) in fields {
            keys.push(self.text("a key", key, MAX_NAME_BYTES)?);
            let value = self.nested(value, keys, depth + 1)?;
            redacted.extend(keys.pop().map(|key| (key, value)));
        }
        Ok(redacted)
    }

    fn nested(&mut self, value: &Value, keys: &mut Vec<Redacted>, depth: usize) -> Result<RedactedJson> {
        if depth > MAX_DEPTH {
            return Err(SessionError::TooLarge { what: "nesting", max: MAX_DEPTH, unit: "levels" });
        }
        self.values_seen += 1;
        if self.values_seen > MAX_VALUES {
            return Err(SessionError::TooLarge { what: "one write", max: MAX_VALUES, unit: "JSON values" });
        }
        Ok(match value {
            Value::Null => RedactedJson::Null,
            Value::Bool(value) => RedactedJson::Bool(*value),
            Value::String(text) => RedactedJson::Text(self.leaf(text, keys)),
            Value::Number(number) => {
                let digits = digits(number);
                let redacted = self.leaf(&digits, keys);
                if redacted.as_str() == digits {
                    RedactedJson::Number(number.clone())
                } else {
                    RedactedJson::Text(redacted)
                }
            }
            Value::Array(items) => match self.number_in_groups(items, keys) {
                Some(number) => RedactedJson::Text(self.leaf(&number, keys)),
                None => RedactedJson::List(
                    items.iter().map(|item| self.nested(item, keys, depth + 1)).collect::<Result<_>>()?,
                ),
            },
            Value::Object(fields) => RedactedJson::Object(self.object(fields, keys, depth)?),
        })
    }

    /// Redacts a value as it reads under the key, of all those above it, that reveals most.
    fn leaf(&mut self, text: &str, path: &[Redacted]) -> Redacted {
        let keys = path.iter().map(Redacted::as_str);
        // Prose may say "password: test" and mean none. A field of that name holds one, whatever it looks like.
        if let Some(key) = keys.clone().find(|key| self.detect_under(key, ANY_WORDS).dropped == ANY_WORDS.len()) {
            return self.redact_under(path, key, ANY_WORDS);
        }
        // A key such as `order` may excuse digits that look like a phone, but not those of a card.
        let no_key = (self.detect_under("", text).dropped > 0).then_some("");
        let key = no_key.into_iter().chain(keys).max_by_key(|key| self.detect_under(key, text));
        self.redact_under(path, key.unwrap_or_default(), text)
    }

    fn redact_at(&mut self, path: &[Redacted], text: &str) -> Redacted {
        let (redacted, spans) = self.redactor.redact_with_spans(text);
        if spans.iter().any(|span| span.treatment == Treatment::Drop) {
            self.dropped.insert(path.iter().flat_map(|key| [".", key.as_str()]).collect());
        }
        redacted
    }

    fn redact_under(&mut self, path: &[Redacted], key: &str, text: &str) -> Redacted {
        field_value(key, text, |line| self.redact_at(path, line))
    }

    fn detect_under(&self, key: &str, text: &str) -> DetectedBytes {
        let (line, opening) = field_text(key, text);
        let mut found = DetectedBytes::default();
        for span in detect(&line, self.policy) {
            let bytes = span.range.end.saturating_sub(span.range.start.max(opening));
            found.hidden += bytes;
            found.dropped += if span.treatment == Treatment::Drop { bytes } else { 0 };
        }
        found
    }

    /// The items as one number, if they are the groups of a card, or of a phone by their key.
    fn number_in_groups(&self, items: &[Value], keys: &[Redacted]) -> Option<String> {
        let group = |item: &Value| {
            let group = item.as_number().map(digits).or_else(|| item.as_str().map(str::to_owned))?;
            (group.len() < ANY_DIGITS.len() && group.bytes().all(|b| b.is_ascii_digit() || b == b'+')).then_some(group)
        };
        let number = items.iter().map(group).collect::<Option<Vec<_>>>()?.join(" ");
        let key = keys.last().map_or("", Redacted::as_str);
        let found = self.detect_under(key, &number);
        let is_one_number =
            found.hidden == number.len() && (found.dropped > 0 || self.detect_under(key, ANY_DIGITS).hidden > 0);
        (items.len() > 1 && is_one_number).then_some(number)
    }
}

/// How many bytes of a value would be dropped, and how many hidden in any way.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct DetectedBytes {
    dropped: usize,
    hidden: usize,
}

/// Redacts `text` as it reads as the value of a field.
pub(super) fn redact_field(key: &str, text: &str, redactor: &mut Redactor<'_>) -> Redacted {
    field_value(key, text, |line| redactor.redact(line))
}

fn field_value(key: &str, text: &str, redact: impl FnOnce(&str) -> Redacted) -> Redacted {
    let (line, opening) = field_text(key, text);
    let redacted = redact(&line);
    let whole = redacted.as_str();
    let start = if whole.starts_with(&line[..opening]) { opening } else { 0 };
    redacted.part(start..whole.strip_suffix('"').map_or(whole.len(), str::len))
}

/// Writes a field as `"key": "text"`, and returns where its value starts.
pub(super) fn field_text(key: &str, text: &str) -> (String, usize) {
    let opening = format!("\"{key}\": \"");
    (format!("{opening}{text}\""), opening.len())
}

/// Writes a number with no exponent and no `.0`, either of which would hide a card.
fn digits(number: &Number) -> String {
    number.as_f64().filter(|_| number.is_f64()).map_or_else(|| number.to_string(), |float| float.to_string())
}
