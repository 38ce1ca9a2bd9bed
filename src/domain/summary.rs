//! The summary that a model writes of a thread.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{History, TextSpan};
use crate::privacy::{Redacted, resolve};

/// A model's account of the first messages of a thread.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many messages it covers.
    pub covers: usize,
    pub text: Redacted,
    pub facts: Vec<Redacted>,
    /// Where the value behind each label stands in the history, so that rendering needs no vault.
    pub values: BTreeMap<String, TextSpan>,
}

impl Summary {
    /// Its text, then its facts.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        [&self.text].into_iter().chain(&self.facts).map(Redacted::as_str)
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

    /// What stands in a stored checkpoint for a summary that was dropped, so that the thread's next call knows that
    /// its brief has changed.
    pub(crate) fn blanked(&self) -> Self {
        Self { covers: self.covers, text: Redacted::default(), facts: Vec::new(), values: BTreeMap::new() }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.text.as_str().is_empty()
    }
}
