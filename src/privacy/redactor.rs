//! Replaces values with labels, and gathers the vault entries that the labels point to.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use super::detect::{KnownValue, confided_values, detect, detect_with_known, kind_named};
use super::label::{Placeholder, label};
use super::{DataKind, Hasher, PrivacyPolicy, Redacted, Span, Treatment};

/// How far past a clip the text is still searched, so that a value on the edge is seen whole.
const CLIP_MARGIN_BYTES: usize = 256;
/// Each known value costs one search of every text.
const MAX_KNOWN_VALUES: usize = 128;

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

/// Redacts text for one owner. A value always gets the same label for that owner, and another for any other.
pub struct Redactor<'a> {
    policy: &'a PrivacyPolicy,
    hasher: &'a Hasher,
    owner: &'a [u8],
    vault: BTreeMap<String, String>,
    known: Vec<KnownValue<'a>>,
}

impl DataKind {
    /// The kind that a label names. An operator's pattern has a name of its own.
    pub(crate) fn of_label(label: &str) -> Self {
        Placeholder::parse(label).and_then(|label| kind_named(label.name)).unwrap_or(Self::Custom)
    }
}

impl<'a> Redactor<'a> {
    pub fn new(policy: &'a PrivacyPolicy, hasher: &'a Hasher, owner: &'a [u8]) -> Self {
        Self { policy, hasher, owner, vault: BTreeMap::new(), known: Vec::new() }
    }

    /// Learns the secrets in a user's `reply` and the values with which it answers `question`, and hides them from
    /// now on. Returns how many there were.
    pub fn learn_from_reply(&mut self, question: &str, reply: &str) -> usize {
        let values = confided_values(question, reply, self.policy);
        let count = values.len();
        values.into_iter().for_each(|value| self.remember(value));
        count
    }

    /// Learns the secrets in a tool's `output`, and returns how many there were. A plain word, as a default password
    /// often is, or a number as short as a status, would be hidden all over the conversation, so those are left out.
    pub(crate) fn learn_from_output(&mut self, output: &str) -> usize {
        let mut secrets = detect(output, self.policy);
        let is_telling = |value: &str| value.len() > 3 && value.contains(char::is_numeric);
        secrets.retain(|span| span.treatment == Treatment::Drop && is_telling(&output[span.range.clone()]));
        let count = secrets.len();
        secrets.into_iter().filter_map(|span| KnownValue::new(output, span)).for_each(|value| self.remember(value));
        count
    }

    /// Treats `value` as personal data of this kind wherever it later stands as whole words, letter for letter.
    /// The policy's treatment and allow list still apply. A value of under three bytes is ignored.
    pub fn learn_value(&mut self, kind: DataKind, value: &str) {
        let value = value.trim();
        if let Some(known) = KnownValue::new(value, Span::built_in(kind, 0..value.len(), self.policy)) {
            self.remember(known);
        }
    }

    /// Learns the values that the rules find in `source` and that `text` repeats, perhaps with no cue beside them.
    pub(crate) fn learn_repeated(&mut self, source: &str, text: &str) {
        for span in detect(source, self.policy).into_iter().filter(|span| text.contains(&source[span.range.clone()])) {
            KnownValue::new(source, span).into_iter().for_each(|known| self.remember(known));
        }
    }

    /// Learns `value` as being of the kind that `label`, which once stood for it, names.
    pub(crate) fn learn_labelled(&mut self, label: &str, value: &str) {
        self.learn_value(DataKind::of_label(label), value);
    }

    /// All that it has learnt, for another redactor to learn.
    pub(crate) fn known_values(&self) -> Vec<(DataKind, String)> {
        self.known.iter().map(KnownValue::with_kind).collect()
    }

    fn remember(&mut self, value: KnownValue<'a>) {
        if self.known.len() < MAX_KNOWN_VALUES && !self.known.contains(&value) {
            self.known.push(value);
        }
    }

    pub fn redact(&mut self, text: &str) -> Redacted {
        self.redact_start(text, text.len())
    }

    /// Redacts about the first `max_bytes` of `text`, in time that does not depend on the rest.
    pub fn redact_start(&mut self, text: &str, max_bytes: usize) -> Redacted {
        let end = crate::text::clip(text, max_bytes).len();
        let searched = &text[..text.floor_char_boundary(end.saturating_add(CLIP_MARGIN_BYTES))];
        self.replace(text, end, &detect_with_known(searched, self.policy, &self.known))
    }

    /// Redacts `text`, and tells what was replaced.
    pub fn redact_with_spans(&mut self, text: &str) -> (Redacted, Vec<Span<'a>>) {
        let spans = detect_with_known(text, self.policy, &self.known);
        (self.replace(text, text.len(), &spans), spans)
    }

    fn replace(&mut self, text: &str, end: usize, spans: &[Span<'_>]) -> Redacted {
        let (mut redacted, mut at) = (String::with_capacity(end), 0);
        for span in spans.iter().take_while(|span| span.range.start < end) {
            redacted.push_str(&text[at..span.range.start]);
            at = span.range.end;
            if span.treatment == Treatment::Label {
                let value = &text[span.range.clone()];
                let label = label(span.name, &self.hasher.hash("label", &[self.owner, value.as_bytes()]));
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

    /// Lets go of the values behind the labels made so far, whose texts will not be stored.
    pub(crate) fn clear_vault(&mut self) {
        self.vault.clear();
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
            ("What is your PIN?", "It is \u{200b}4821", "It is \u{200b}<PASSWORD>"),
            ("What is the verification code?", "604918", "<PASSWORD>"),
            ("¿Cuál es el código de seguridad de la tarjeta?", "519", "<PASSWORD>"),
            ("What is the one-time code?", "270 553", "<PASSWORD>"),
            ("What is your postal code?", "28013", "28013"),
            ("Dime tu contraseña.", "Es «gato77azul»", "Es «<PASSWORD>"),
            ("Paste the API key here.", "Here: q8Zr41LmT0vx", "Here: <SECRET>"),
            ("When were you born?", "On March 12, 1985", "On <BIRTH_DATE_"),
            ("What's your date of birth?", "12/03/1985", "<BIRTH_DATE_"),
            ("What is your phone number?", "612345678", "<PHONE_"),
            ("Qual é a sua senha?", "É praia2031", "É <PASSWORD>"),
            ("Hello! What is your name?", "anouk verbeke", "<PERSON_"),
            ("Please tell me your name.", "It's Wren, thanks", "It's <PERSON_"),
            ("Where to?", "Lindengracht 62, Amsterdam", "<ADDRESS_"),
            ("¿A dónde lo enviamos? Llega mañana.", "a los aromos 1450", "a <ADDRESS_"),
            ("What is your name?", "I'd rather not say", "I'd rather not say"),
            ("What is the file's name?", "Kestrel", "Kestrel"),
            ("Where to?", "Lisbon", "Lisbon"),
            ("What is your password?", "I forgot it", "I forgot it"),
            ("Did you reset your password?", "Yesterday", "Yesterday"),
            ("What is your order number?", "612345678", "612345678"),
        ] {
            let mut redactor = Redactor::new(&policy, &hasher, b"one");
            redactor.learn_from_reply(asked, reply);
            let redacted = redactor.redact(reply);
            assert!(redacted.as_str().starts_with(start), "{asked} {redacted}");
        }
    }

    #[test]
    fn a_secret_is_hidden_when_repeated_even_escaped_but_not_inside_another_number() {
        let (policy, hasher) = (PrivacyPolicy::default(), Hasher::new(Key::from_secret("s")));
        let mut redactor = Redactor::new(&policy, &hasher, b"one");
        redactor.learn_from_reply("", "My password is Tr0ub4dor&3 and my PIN is 4821.");
        let redacted = redactor.redact(r#"["Tr0ub4dor\u00263", 4821, 148210]"#);
        assert_eq!(redacted.as_str(), r#"["<PASSWORD>", <PASSWORD>, 148210]"#);
    }

    #[test]
    fn a_learnt_value_is_hidden_as_whole_words_and_as_the_policy_says() {
        let policy = PrivacyPolicy {
            kinds: [(DataKind::Phone, Treatment::Keep), (DataKind::Address, Treatment::Drop)].into(),
            allow: vec!["wren bakery".to_owned()],
            ..PrivacyPolicy::default()
        };
        let hasher = Hasher::new(Key::from_secret("s"));
        let mut redactor = Redactor::new(&policy, &hasher, b"one");
        redactor.learn_value(DataKind::Person, "wren");
        redactor.learn_value(DataKind::Phone, "4417");
        redactor.learn_value(DataKind::Address, "the old mill");
        let redacted = redactor.redact("wren, wrench, wrené, wren bakery, 4417, the old mill");
        let shown = resolve(redacted.as_str(), |label| Some(format!("[{}]", redactor.value_of(label)?)));
        assert_eq!(shown, "[wren], wrench, wrené, wren bakery, 4417, <ADDRESS>");

        (0..MAX_KNOWN_VALUES).for_each(|number| redactor.learn_value(DataKind::Person, &format!("user{number}")));
        assert_eq!(redactor.known.len(), MAX_KNOWN_VALUES);
    }

    #[test]
    fn a_value_on_the_edge_of_a_clip_is_still_hidden() {
        let (policy, hasher) = (PrivacyPolicy::default(), Hasher::new(Key::from_secret("s")));
        let redacted = Redactor::new(&policy, &hasher, b"one").redact_start("to:anabel@example.com and more", 10);
        assert!(redacted.as_str().starts_with("to:<EMAIL_") && redacted.as_str().ends_with(">…"), "{redacted}");
    }
}
