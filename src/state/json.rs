//! An application's JSON, with every key, string and number redacted.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::error::{Result, SessionError};
use crate::domain::OwnerId;
use crate::privacy::{Hasher, PrivacyPolicy, Redacted, Redactor, Treatment, VaultEntry, detect};

const MAX_DEPTH: usize = 8;
/// Each is searched once for every key above it, so this bounds the time that a write takes.
const MAX_VALUES: usize = 2000;
pub(super) const NAME_BYTES: usize = 200;
/// Stand-ins that are harmless alone. If one is found under a key, it is the key that gave it away.
const ANY_WORDS: &str = "plain words";
const ANY_DIGITS: &str = "5550100";

pub(super) type Fields = BTreeMap<Redacted, Json>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Redacted),
    List(Vec<Json>),
    Object(Fields),
}

impl Json {
    pub(super) fn value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

/// JSON merge patch, as in RFC 7396.
pub(super) fn merge(target: &mut Fields, patch: &Fields) {
    for (key, change) in patch {
        let old = target.remove(key);
        let new = match change {
            Json::Null => continue,
            Json::Object(patch) => {
                let mut fields = if let Some(Json::Object(fields)) = old { fields } else { Fields::new() };
                merge(&mut fields, patch);
                Json::Object(fields)
            }
            other => other.clone(),
        };
        target.insert(key.clone(), new);
    }
}

pub(super) fn check_size(what: &'static str, value: &impl Serialize, most: usize) -> Result<()> {
    let bytes = serde_json::to_vec(value).map_or(usize::MAX, |json| json.len());
    if bytes > most { Err(SessionError::TooLarge { what, most, unit: "bytes" }) } else { Ok(()) }
}

/// Redacts what the application sends to one session.
pub(super) struct Scrubber<'a> {
    policy: &'a PrivacyPolicy,
    redactor: Redactor<'a>,
    values: usize,
    /// The keys above each value that was dropped, each after a dot.
    dropped: BTreeSet<String>,
}

impl<'a> Scrubber<'a> {
    pub(super) fn new(policy: &'a PrivacyPolicy, hasher: &'a Hasher, session: &'a OwnerId) -> Self {
        Self { policy, redactor: Redactor::new(policy, hasher, &session.0), values: 0, dropped: BTreeSet::new() }
    }

    pub(super) fn into_vault(self) -> Vec<VaultEntry> {
        self.redactor.into_vault()
    }

    /// The paths, from `root`, of the values dropped since it was last asked.
    pub(super) fn take_dropped(&mut self, root: &str) -> Vec<String> {
        std::mem::take(&mut self.dropped).into_iter().map(|path| format!("{root}{path}")).collect()
    }

    pub(super) fn text(&mut self, what: &'static str, text: &str, most: usize) -> Result<Redacted> {
        if text.len() > most {
            return Err(SessionError::TooLarge { what, most, unit: "bytes" });
        }
        Ok(self.redact_at(&[], text))
    }

    pub(super) fn value(&mut self, what: &'static str, value: &Value, most: usize) -> Result<Json> {
        check_size(what, value, most)?;
        self.nested(value, &mut Vec::new(), 0)
    }

    pub(super) fn fields(&mut self, what: &'static str, fields: &Map<String, Value>, most: usize) -> Result<Fields> {
        check_size(what, fields, most)?;
        self.object(fields, &mut Vec::new(), 0)
    }

    /// A value as the model reads it.
    pub(super) fn line(&mut self, value: &Json) -> Redacted {
        match value {
            Json::Text(text) => text.clone(),
            other => self.redactor.redact(&other.value().to_string()),
        }
    }

    fn object(&mut self, fields: &Map<String, Value>, keys: &mut Vec<Redacted>, depth: usize) -> Result<Fields> {
        let mut scrubbed = Fields::new();
        for (key, value) in fields {
            keys.push(self.text("a key", key, NAME_BYTES)?);
            let value = self.nested(value, keys, depth + 1)?;
            scrubbed.extend(keys.pop().map(|key| (key, value)));
        }
        Ok(scrubbed)
    }

    fn nested(&mut self, value: &Value, keys: &mut Vec<Redacted>, depth: usize) -> Result<Json> {
        if depth > MAX_DEPTH {
            return Err(SessionError::TooLarge { what: "nesting", most: MAX_DEPTH, unit: "levels" });
        }
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(SessionError::TooLarge { what: "one write", most: MAX_VALUES, unit: "JSON values" });
        }
        Ok(match value {
            Value::Null => Json::Null,
            Value::Bool(value) => Json::Bool(*value),
            Value::String(text) => Json::Text(self.leaf(text, keys)),
            Value::Number(number) => {
                let digits = digits(number);
                let redacted = self.leaf(&digits, keys);
                if redacted.as_str() == digits { Json::Number(number.clone()) } else { Json::Text(redacted) }
            }
            Value::Array(items) => match self.number_in_groups(items, keys) {
                Some(number) => Json::Text(self.leaf(&number, keys)),
                None => Json::List(items.iter().map(|item| self.nested(item, keys, depth + 1)).collect::<Result<_>>()?),
            },
            Value::Object(fields) => Json::Object(self.object(fields, keys, depth)?),
        })
    }

    /// Redacts a value as it reads under the key, of all those above it, that reveals most.
    fn leaf(&mut self, text: &str, path: &[Redacted]) -> Redacted {
        let keys = path.iter().map(Redacted::as_str);
        // Prose may say "password: test" and mean none. A field of that name holds one, whatever it looks like.
        if let Some(key) = keys.clone().find(|key| self.found(key, ANY_WORDS).dropped == ANY_WORDS.len()) {
            return self.redact_under(path, key, ANY_WORDS);
        }
        // A key such as `order` may excuse digits that look like a phone, but not those of a card.
        let no_key = (self.found("", text).dropped > 0).then_some("");
        let key = no_key.into_iter().chain(keys).max_by_key(|key| self.found(key, text));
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
        let (line, opening) = under(key, text);
        let redacted = self.redact_at(path, &line);
        let whole = redacted.as_str();
        let start = if whole.starts_with(&line[..opening]) { opening } else { 0 };
        redacted.part(start..whole.strip_suffix('"').map_or(whole.len(), str::len))
    }

    fn found(&self, key: &str, text: &str) -> Found {
        let (line, opening) = under(key, text);
        let mut found = Found::default();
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
        let found = self.found(key, &number);
        let is_one = found.hidden == number.len() && (found.dropped > 0 || self.found(key, ANY_DIGITS).hidden > 0);
        (items.len() > 1 && is_one).then_some(number)
    }
}

/// Bytes of a value.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    dropped: usize,
    hidden: usize,
}

/// A field as text, and where its value starts.
fn under(key: &str, text: &str) -> (String, usize) {
    let opening = format!("\"{key}\": \"");
    (format!("{opening}{text}\""), opening.len())
}

/// With no exponent and no `.0`, which would hide a card.
fn digits(number: &Number) -> String {
    number.as_f64().filter(|_| number.is_f64()).map_or_else(|| number.to_string(), |float| float.to_string())
}
