//! The kinds of personal data, and what the operator wants done with each.

use std::collections::BTreeMap;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// A kind of personal data or secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DataKind {
    Email,
    Phone,
    Card,
    Iban,
    /// SSN, DNI, NIE, NUSS, CURP, RFC and the like.
    NationalId,
    Ip,
    BirthDate,
    Address,
    Person,
    Password,
    /// API keys, tokens, private keys and credentials in URLs.
    Secret,
    /// A match of one of the operator's patterns.
    Custom,
}

impl DataKind {
    pub fn is_never_stored(self) -> bool {
        matches!(self, Self::Card | Self::Password | Self::Secret)
    }
}

/// What is stored in place of a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Treatment {
    /// A label, with the value in the vault.
    Label,
    /// Only its kind.
    Drop,
    /// The value itself, sealed like all stored text.
    Keep,
}

/// One of the operator's own patterns.
#[derive(Debug, Clone)]
pub struct Pattern {
    /// Upper-case letters and underscores; it starts the label.
    pub name: String,
    pub regex: Regex,
    pub treatment: Treatment,
}

#[derive(Debug, Clone, Default)]
pub struct PrivacyPolicy {
    /// Departures from the default treatment.
    pub kinds: BTreeMap<DataKind, Treatment>,
    pub patterns: Vec<Pattern>,
    /// Values that are never redacted, whatever their case.
    pub allow: Vec<String>,
}

impl PrivacyPolicy {
    pub fn treatment(&self, kind: DataKind) -> Treatment {
        let default = if kind.is_never_stored() { Treatment::Drop } else { Treatment::Label };
        self.kinds.get(&kind).copied().unwrap_or(default)
    }
}
