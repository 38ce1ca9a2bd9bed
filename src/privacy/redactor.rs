//! Replaces values with labels, and gathers the vault entries that the labels point to.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use super::detect::{Known, detect_knowing};
use super::{Hasher, Redacted, Span};
use crate::privacy::{PrivacyPolicy, Treatment};

/// How far past a clip the text is still searched, so that a value on the edge is seen whole.
const CLIP_MARGIN: usize = 256;
const MAX_KNOWN: usize = 64;

/// A label and the value that it stands for. The store seals it under its owner's key.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct VaultEntry {
    pub label: String,
    pub value: String,
}

impl fmt::Debug for VaultEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

/// Redacts for one owner. A value always gets the same label there, and another one elsewhere.
pub struct Redactor<'a> {
    policy: &'a PrivacyPolicy,
    hasher: &'a Hasher,
    owner: &'a [u8],
    vault: BTreeMap<String, String>,
    known: Vec<Known<'a>>,
}

impl<'a> Redactor<'a> {
    pub fn new(policy: &'a PrivacyPolicy, hasher: &'a Hasher, owner: &'a [u8]) -> Self {
        Self { policy, hasher, owner, vault: BTreeMap::new(), known: Vec::new() }
    }

    /// From now on it also hides the secrets in `said`, and the values with which that answers `asked`.
    /// Returns how many of those there were.
    pub fn hear(&mut self, asked: &str, said: &str) -> usize {
        let mut found = 0;
        for new in Known::all_in(asked, said, self.policy) {
            found += 1;
            if self.known.len() < MAX_KNOWN && !self.known.iter().any(|known| known.is(&new)) {
                self.known.push(new);
            }
        }
        found
    }

    pub fn redact(&mut self, text: &str) -> Redacted {
        self.redact_start(text, text.len())
    }

    /// Redacts about the first `max_bytes` of `text`, in time that does not depend on the rest.
    pub fn redact_start(&mut self, text: &str, max_bytes: usize) -> Redacted {
        let end = crate::text::clip(text, max_bytes).len();
        let searched = &text[..text.floor_char_boundary(end.saturating_add(CLIP_MARGIN))];
        self.replace(text, end, &detect_knowing(searched, self.policy, &self.known))
    }

    /// Redacts `text`, and tells what was replaced.
    pub fn redact_with_spans(&mut self, text: &str) -> (Redacted, Vec<Span<'a>>) {
        let spans = detect_knowing(text, self.policy, &self.known);
        (self.replace(text, text.len(), &spans), spans)
    }

    fn replace(&mut self, text: &str, end: usize, spans: &[Span<'_>]) -> Redacted {
        let (mut redacted, mut at) = (String::with_capacity(end), 0);
        for span in spans.iter().take_while(|span| span.range.start < end) {
            redacted.push_str(&text[at..span.range.start]);
            at = span.range.end;
            if span.treatment == Treatment::Label {
                let value = &text[span.range.clone()];
                let hash = self.hasher.hash("label", &[self.owner, value.as_bytes()]);
                let label = format!("<{}_{}>", span.name, hex::encode(&hash[..4]));
                redacted.push_str(&label);
                self.vault.insert(label, value.to_owned());
            } else {
                let _ = write!(redacted, "<{}>", span.name);
            }
        }
        redacted.push_str(&text[at..end.max(at)]);
        if end.max(at) < text.len() {
            redacted.push('…');
        }
        Redacted(redacted)
    }

    /// The value behind a label that this redactor made.
    pub fn value_of(&self, label: &str) -> Option<&str> {
        self.vault.get(label).map(String::as_str)
    }

    pub fn into_vault(self) -> Vec<VaultEntry> {
        self.vault.into_iter().map(|(label, value)| VaultEntry { label, value }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::privacy::{Key, resolve};

    #[test]
    fn labels_resolve_and_differ_between_owners() {
        let (policy, hasher) = (PrivacyPolicy::default(), Hasher::new(Key::from_secret("s")));
        let text = "Write to ana@example.com today.";
        let mut redactor = Redactor::new(&policy, &hasher, b"one");
        let redacted = redactor.redact(text);
        assert!(!redacted.as_str().contains("example.com"));
        assert_eq!(resolve(redacted.as_str(), |label| redactor.value_of(label)), text);
        assert_ne!(redacted, Redactor::new(&policy, &hasher, b"two").redact(text));
    }

    #[test]
    fn a_reply_is_read_under_its_question() {
        let (policy, hasher) = (PrivacyPolicy::default(), Hasher::new(Key::from_secret("s")));
        for (asked, reply, start) in [
            ("What is your password?", "hunter2Xy!", "<PASSWORD>"),
            ("What is your password?", "open sesame", "<PASSWORD>"),
            ("Please enter your password.", "Sure. hunter2Xy9", "Sure. <PASSWORD>"),
            ("What's your password? Is there anything else?", "hunter2Xy9", "<PASSWORD>"),
            ("What is your PIN?", "It is 4821", "It is <PASSWORD>"),
            ("Dime tu contraseña.", "Es «gato77azul»", "Es «<PASSWORD>"),
            ("Paste the API key here.", "Here: q8Zr41LmT0vx", "Here: <SECRET>"),
            ("When were you born?", "On March 12, 1985", "On <BIRTH_DATE_"),
            ("What's your date of birth?", "12/03/1985", "<BIRTH_DATE_"),
            ("What is your phone number?", "612345678", "<PHONE_"),
            ("What is your password?", "I forgot it", "I forgot it"),
            ("Did you reset your password?", "Yesterday", "Yesterday"),
            ("What is your order number?", "612345678", "612345678"),
        ] {
            let mut redactor = Redactor::new(&policy, &hasher, b"one");
            redactor.hear(asked, reply);
            let redacted = redactor.redact(reply);
            assert!(redacted.as_str().starts_with(start), "{asked} {redacted}");
        }
    }

    #[test]
    fn a_secret_is_hidden_when_repeated_even_escaped_but_not_inside_another_number() {
        let (policy, hasher) = (PrivacyPolicy::default(), Hasher::new(Key::from_secret("s")));
        let mut redactor = Redactor::new(&policy, &hasher, b"one");
        redactor.hear("", "My password is Tr0ub4dor&3 and my PIN is 4821.");
        let redacted = redactor.redact(r#"["Tr0ub4dor\u00263", 4821, 148210]"#);
        assert_eq!(redacted.as_str(), r#"["<PASSWORD>", <PASSWORD>, 148210]"#);
    }

    #[test]
    fn a_value_on_the_edge_of_a_clip_is_still_hidden() {
        let (policy, hasher) = (PrivacyPolicy::default(), Hasher::new(Key::from_secret("s")));
        let redacted = Redactor::new(&policy, &hasher, b"one").redact_start("to:anabel@example.com and more", 10);
        assert!(redacted.as_str().starts_with("to:<EMAIL_") && redacted.as_str().ends_with(">…"), "{redacted}");
    }
}
