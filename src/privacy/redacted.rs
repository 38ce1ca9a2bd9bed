//! Text that is safe to store, and the labels in it.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, de};

/// Text in which personal values are labels and secrets are gone. Only a [`super::Redactor`] makes one.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Redacted(pub(super) String);

impl Redacted {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A stretch of it, or nothing if the range does not fall on characters.
    pub fn part(&self, range: Range<usize>) -> Self {
        Self(self.0.get(range).unwrap_or_default().to_owned())
    }

    /// Its start. Clip after redacting, never before: half a value would not be recognised.
    pub fn clipped(&self, max_bytes: usize) -> Self {
        if self.0.len() <= max_bytes {
            return self.clone();
        }
        let end = crate::text::clip(&self.0, max_bytes).len();
        let end = labels(&self.0).find(|label| label.contains(&end)).map_or(end, |label| label.start);
        Self(format!("{}…", &self.0[..end]))
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

thread_local!(static UNSEALING: Cell<bool> = const { Cell::new(false) });

pub(super) fn while_unsealing<T>(read: impl FnOnce() -> T) -> T {
    UNSEALING.set(true);
    let value = read();
    UNSEALING.set(false);
    value
}

/// Works only inside [`super::Key::open`], so that a request body cannot pose as redacted text.
impl<'de> Deserialize<'de> for Redacted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !UNSEALING.get() {
            return Err(de::Error::custom("redacted text comes only from a sealed record"));
        }
        String::deserialize(deserializer).map(Self)
    }
}

/// Byte ranges of the labels in `text`, such as `<EMAIL_7f3a9c01>`.
pub fn labels(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices('<').filter_map(|(start, _)| {
        let length = text.as_bytes()[start..].iter().take(80).position(|&b| b == b'>')?;
        let (name, digits) = text[start + 1..start + length].rsplit_once('_')?;
        let named = !name.is_empty() && name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_');
        (named && digits.len() == 8 && digits.bytes().all(|b| b.is_ascii_hexdigit()))
            .then_some(start..start + length + 1)
    })
}

/// `text` with its real values back. A label that `value_of` does not know stays as it is.
pub fn resolve<V: AsRef<str>>(text: &str, mut value_of: impl FnMut(&str) -> Option<V>) -> String {
    let (mut resolved, mut at) = (String::with_capacity(text.len()), 0);
    for label in labels(text) {
        if let Some(value) = value_of(&text[label.clone()]) {
            resolved.push_str(&text[at..label.start]);
            resolved.push_str(value.as_ref());
            at = label.end;
        }
    }
    resolved + &text[at..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_json_cannot_pose_as_redacted() {
        assert!(serde_json::from_str::<Redacted>("\"a@example.com\"").is_err());
    }

    #[test]
    fn clipping_never_splits_a_label() {
        assert_eq!(Redacted("to:<EMAIL_7f3a9c01> soon".into()).clipped(10).as_str(), "to:…");
    }
}
