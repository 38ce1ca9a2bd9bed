//! Checks the values that a model gives for operational facts, against their types and the conversation as a whole.

use serde_json::Value;

use super::answer::{FactClaim, bare, loops};
use super::sources::{Quote, SourceTexts, TextAuthor};
use super::vocabulary::Vocabulary;
use crate::config::{FactField, FactType, FactsPolicy};
use crate::context::{BoundFact, fact_text, last_bound};
use crate::telemetry::DroppedFact;
use crate::text::terms;

/// The most that a model may name itself.
pub(super) const MAX_NAMED_FACTS: usize = 8;
const MAX_NAME_BYTES: usize = 48;
/// A value may add a word to tidy what was said, but not be made of other words.
const MIN_SHARE_SAID: f32 = 0.66;
/// A shortened word keeps this much of its letters, unless it is an abbreviation with no vowels.
const MIN_SHARE_TYPED: f32 = 0.4;

/// A value with its real text. Null withdraws the fact.
pub(super) struct SettledFact {
    pub(super) name: String,
    pub(super) value: Value,
    /// Counted from 1.
    pub(super) message: usize,
}

/// What the model's claims about facts are checked against.
pub(super) struct FactGrounds<'a> {
    pub(super) policy: &'a FactsPolicy,
    pub(super) sources: &'a SourceTexts<'a>,
    pub(super) conversation: &'a Vocabulary,
    /// The facts as they last stood, each value as text.
    pub(super) earlier: &'a [SettledFact],
    pub(super) from_tools: &'a [BoundFact<'a>],
}

impl FactGrounds<'_> {
    /// What a claim with real values settles. None if it says nothing that counts.
    pub(super) fn settle(&self, claim: &FactClaim) -> Result<Option<SettledFact>, DroppedFact> {
        let any_text = FactField::default();
        let (name, field) = match self.policy.model_fields().find(|(name, _)| bare(name) == bare(&claim.name)) {
            Some((name, field)) => (name.clone(), field),
            None if self.policy.fields.is_empty() => (plain_name(&claim.name)?, &any_text),
            None => return Ok(None),
        };
        let earlier = self.earlier.iter().find(|fact| fact.name == name);
        let source = Quote::new(&claim.quote).and_then(|quote| self.sources.message_of(&quote));
        let said_in = source.map(|(message, _)| message + 1);
        let (value, message) = if claim.value.is_null() || fact_text(&claim.value).trim().is_empty() {
            // Only the user takes a value back, and only after it was given.
            let is_theirs = source.is_some_and(|(_, author)| author == TextAuthor::User);
            let Some(message) = said_in.filter(|_| is_theirs && said_in > earlier.map(|fact| fact.message)) else {
                return Ok(None);
            };
            (Value::Null, message)
        } else {
            let value = field.typed(&claim.value).ok_or(DroppedFact::WrongType)?;
            let value = if self.policy.fields.is_empty() { as_number(value) } else { value };
            match earlier.filter(|fact| bare(&fact_text(&fact.value)) == bare(&fact_text(&value))) {
                Some(same) => (value, said_in.unwrap_or(0).max(same.message)),
                None => said_in
                    .filter(|_| self.is_borne_out(field, &value, &claim.quote))
                    .map(|message| (value, message))
                    .ok_or(DroppedFact::Unfounded)?,
            }
        };
        let is_overtaken =
            last_bound(self.from_tools, &name).is_some_and(|call| call.arguments.message() + 1 >= message);
        Ok((!is_overtaken).then_some(SettledFact { name, value, message }))
    }

    fn is_borne_out(&self, field: &FactField, value: &Value, quote: &str) -> bool {
        match value {
            Value::Number(number) => {
                number.as_f64().is_some_and(|number| self.conversation.accounts_for(number, quote))
            }
            Value::String(text) if field.kind == FactType::String && field.choices.is_empty() => {
                // A size such as "M" has no term, so it is looked for as it is.
                let has_words = !terms(text).is_empty()
                    || Quote::new(text).and_then(|text| self.sources.message_of(&text)).is_some();
                has_words
                    && !loops(text)
                    && (self.conversation.share_of(text) >= MIN_SHARE_SAID || is_spelt_out(text, quote))
                    && self.conversation.has_figures_of(text)
            }
            _ => true,
        }
    }
}

/// Whether `value` puts right a word of `quote` that was mistyped or shortened, as "Valparaíso" does "valpo".
fn is_spelt_out(value: &str, quote: &str) -> bool {
    let (value, quote) = (bare(value), bare(quote));
    let is_short_for = |word: &str| {
        let mut letters = value.chars();
        let is_long_enough = if word.contains(['a', 'e', 'i', 'o', 'u']) {
            word.len() >= 4 && word.len() as f32 >= MIN_SHARE_TYPED * value.len() as f32
        } else {
            word.len() >= 3
        };
        is_long_enough
            && value.chars().next() == word.chars().next()
            && word.chars().all(|letter| letters.any(|own| own == letter))
    };
    let mut typed =
        quote.split(' ').filter(|word| !terms(word).is_empty() && !value.split(' ').any(|own| own == *word));
    typed.any(|word| is_short_for(word) || strsim::damerau_levenshtein(word, &value) <= value.len() / 4)
}

fn plain_name(written: &str) -> Result<String, DroppedFact> {
    let name = bare(written).replace(' ', "_");
    if (1..=MAX_NAME_BYTES).contains(&name.len()) { Ok(name) } else { Err(DroppedFact::Unfounded) }
}

/// With no declared type, a value is a number if it is written just as JSON would write one.
fn as_number(value: Value) -> Value {
    let number =
        value.as_str().and_then(|text| text.parse::<serde_json::Number>().ok().filter(|n| n.to_string() == text));
    number.map_or(value, Value::from)
}
