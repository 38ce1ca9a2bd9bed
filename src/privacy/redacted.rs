//! Text that is safe to store.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::label::labels;

/// Text in which personal values are labels and secrets are gone. Only a [`super::Redactor`] makes one.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Redacted(pub(super) String);

impl Redacted {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The text in `range`, which is empty if the range does not fall on character boundaries.
    pub fn part(&self, range: Range<usize>) -> Self {
        Self(self.0.get(range).unwrap_or_default().to_owned())
    }

    /// The start of the text. Clip after redacting, never before: half a value would not be recognised.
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

/// Runs `read` with leave to deserialise [`Redacted`] text.
pub(super) fn while_unsealing<T>(read: impl FnOnce() -> T) -> T {
    UNSEALING.set(true);
    let value = read();
    UNSEALING.set(false);
    value
}

/// Deserialising works only inside [`super::Key::open`], so that a request body cannot pose as redacted text.
impl<'de> Deserialize<'de> for Redacted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !UNSEALING.get() {
            return Err(de::Error::custom("redacted text comes only from a sealed record"));
        }
        String::deserialize(deserializer).map(Self)
    }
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
