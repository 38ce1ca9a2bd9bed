//! The summary that a model writes of a thread.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::TextSpan;
use crate::privacy::Redacted;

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
