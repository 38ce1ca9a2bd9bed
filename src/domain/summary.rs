//! The summary that a model writes of a thread.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{History, TextSpan};
use crate::privacy::{Redacted, Redactor, resolve};

/// A model's account of the first messages of a thread.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many messages it covers.
    pub covers: usize,
    pub text: Redacted,
    /// Facts in sentences, which only earlier releases wrote.
    pub facts: Vec<Redacted>,
    /// The operational facts as of its last message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<DerivedFact>,
    /// Where the value behind each label stands in the history, so that rendering needs no vault.
    pub values: BTreeMap<String, TextSpan>,
}

/// One operational fact, as a prompt shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DerivedFact {
    pub name: Redacted,
    pub value: Redacted,
    /// The message that settled it, counted from 1.
    pub message: usize,
}

impl fmt::Display for DerivedFact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} (message {})", self.name, self.value, self.message)
    }
}

impl Summary {
    /// Its text, then its facts.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        let derived = self.derived.iter().flat_map(|fact| [&fact.name, &fact.value]);
        [&self.text].into_iter().chain(&self.facts).chain(derived).map(Redacted::as_str)
    }

    /// The same with real values, as a brief for `history` shows them.
    pub(crate) fn real_texts<'a>(&'a self, history: &'a History) -> impl Iterator<Item = String> {
        self.texts().map(|text| resolve(text, |label| self.value_of(label, history)))
    }

    /// The value behind one of its labels.
    pub(crate) fn value_of<'h>(&self, label: &str, history: &'h History) -> Option<Cow<'h, str>> {
        let span = self.values.get(label)?;
        history.part(span.place())?.passages()?.get(span.range())
    }

    /// Has `redactor` hide all that is a label here, even what no rule finds.
    pub(crate) fn teach(&self, redactor: &mut Redactor<'_>, history: &History) {
        for label in self.values.keys() {
            redactor.learn_labelled(label, &self.value_of(label, history).unwrap_or_default());
        }
    }

    /// What stands in a stored checkpoint for a summary that was dropped, so that the thread's next call knows that
    /// its brief has changed.
    pub(crate) fn blanked(&self) -> Self {
        Self { covers: self.covers, ..Self::default() }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.text.as_str().is_empty() && self.derived.is_empty()
    }
}
