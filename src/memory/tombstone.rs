//! The trace of a forgotten memory, which keeps earlier words from bringing it back.

use serde::{Deserialize, Serialize};

use super::rules::covers;
use crate::domain::{OwnerId, Time};
use crate::privacy::Hasher;
use crate::store::Record;
use crate::text::{Term, legacy_terms, terms};

/// A record of what was forgotten. It holds no text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Tombstone {
    /// Keyed hashes of the terms that were forgotten. None at all stands for everything.
    pub marks: Vec<Term>,
    #[serde(default)]
    pub stemmer: StemmerVersion,
    pub at: Time,
    pub expires: Time,
}

impl Record for Tombstone {
    const KIND: &'static str = "forgotten";
}

/// What made a tombstone's terms. Hashes cannot be stemmed again, so new text is stemmed as they were.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StemmerVersion {
    /// Version 0.1.0, which did not write this field.
    #[default]
    Legacy,
    Snowball,
}

/// Hashes terms under one owner's id.
pub(super) struct Marker<'a> {
    pub hasher: &'a Hasher,
    pub owner: OwnerId,
}

impl Marker<'_> {
    pub(super) fn marks(&self, terms: &[Term]) -> Vec<Term> {
        let mark = |term: &Term| {
            let [a, b, c, d, ..] = self.hasher.hash("forgotten", &[&self.owner.0, &term.to_le_bytes()]);
            Term::from_le_bytes([a, b, c, d])
        };
        terms.iter().map(mark).collect()
    }

    /// Whether `text` says what one of `tombstones` stands for.
    pub(super) fn is_forgotten<'t>(&self, text: &str, tombstones: impl Iterator<Item = &'t Tombstone>) -> bool {
        self.matches(text, tombstones, covers)
    }

    /// Whether a tool's arguments or result hold it. They have a bare value, so of a fact in two words either is enough.
    pub(super) fn holds_forgotten_value<'t>(
        &self,
        text: &str,
        tombstones: impl Iterator<Item = &'t Tombstone>,
    ) -> bool {
        self.matches(text, tombstones, |said, gone| {
            covers(said, gone) || (gone.len() == 2 && gone.iter().any(|mark| said.contains(mark)))
        })
    }

    fn matches<'t>(
        &self,
        text: &str,
        mut tombstones: impl Iterator<Item = &'t Tombstone>,
        says: fn(&[Term], &[Term]) -> bool,
    ) -> bool {
        let (mut legacy, mut current) = (None, None);
        tombstones.any(|tombstone| {
            let marks = match tombstone.stemmer {
                StemmerVersion::Legacy => legacy.get_or_insert_with(|| self.marks(&legacy_terms(text))),
                StemmerVersion::Snowball => current.get_or_insert_with(|| self.marks(&terms(text))),
            };
            tombstone.marks.is_empty() || says(marks, &tombstone.marks)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::privacy::Key;

    #[test]
    fn stored_tombstones_of_each_version_still_hold() {
        let marker = Marker { hasher: &Hasher::new(Key::from_secret("s")), owner: OwnerId([1; 16]) };
        for (text, stored) in [
            ("I am happily studying", r#"{"marks": [799789599, 2667774111], "at": 0, "expires": 1}"#),
            ("Estudié en Besançon", r#"{"marks": [2210102319, 34523529], "at": 0, "expires": 1}"#),
            ("住在上海", r#"{"marks": [2002933864, 3140089146, 226430898], "at": 0, "expires": 1}"#),
            (
                "I am happily studying",
                r#"{"marks": [702008522, 4151537175], "stemmer": "snowball", "at": 0, "expires": 1}"#,
            ),
        ] {
            let tombstone: Tombstone = serde_json::from_str(stored).unwrap();
            assert!(marker.is_forgotten(text, [&tombstone].into_iter()), "{text}");
            assert!(!marker.is_forgotten("I own a kayak", [&tombstone].into_iter()), "{text}");
        }
    }
}
