//! `[privacy]`: what is done with each kind of personal data.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::read::value::{choice, list, text, variant};
use super::read::{ConfigError, Node, Section};

/// Bounds the memory and the time that one of the operator's patterns can take.
const MAX_COMPILED_BYTES: usize = 2 << 20;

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
    fn is_never_stored(self) -> bool {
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

    pub(super) fn read(&mut self, section: &mut Section<'_>) -> Result<(), ConfigError> {
        section.table("kinds", |kinds| self.read_kinds(kinds))?;
        section.set("allow", &mut self.allow, list(text))?;
        section.named_tables("patterns", |name, section| {
            let pattern = self.read_pattern(name, section)?;
            self.patterns.retain(|inherited| inherited.name != pattern.name);
            self.patterns.push(pattern);
            Ok(())
        })
    }

    fn read_kinds(&mut self, section: &mut Section<'_>) -> Result<(), ConfigError> {
        for (name, treatment) in section.pairs(choice)? {
            let kind: DataKind =
                variant(name).map_err(|fix| section.error(name, &format!("is not a kind: it {fix}")))?;
            if kind.is_never_stored() && treatment != Treatment::Drop {
                return Err(section.error(name, r#"can only be "drop": cards, passwords and secrets are never stored"#));
            }
            self.kinds.insert(kind, treatment);
        }
        Ok(())
    }

    fn read_pattern(&self, name: &str, section: &mut Section<'_>) -> Result<Pattern, ConfigError> {
        let letters = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        if !letters || name.len() > 32 || !name.starts_with(char::is_alphabetic) {
            return Err(section.name_error("must be named with up to 32 letters and underscores, a letter first"));
        }
        let name = name.to_ascii_uppercase();
        let inherited = self.patterns.iter().find(|pattern| pattern.name == name);
        let regex = section.get("regex", regex)?.or_else(|| Some(inherited?.regex.clone()));
        let treatment = section.get("treatment", choice)?.or_else(|| Some(inherited?.treatment));
        Ok(Pattern {
            name,
            regex: regex.ok_or_else(|| section.missing("regex", r"give one, such as 'EMP-\d{6}'"))?,
            treatment: treatment.unwrap_or(self.treatment(DataKind::Custom)),
        })
    }
}

fn regex(node: &Node) -> Result<Regex, String> {
    let source = text(node)?;
    if source.contains('\u{8}') {
        return Err(r"has a \b that double quotes made a backspace; put the pattern in single quotes".to_owned());
    }
    let regex = RegexBuilder::new(&source).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| match error {
        // The lines before the last quote the pattern.
        regex::Error::Syntax(report) => {
            let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("is not a regular expression: {cause}")
        }
        _ => r"is too large; lower its counts, or write [A-Za-z0-9] in place of \w".to_owned(),
    })?;
    // The sample catches what is empty only beside a word, such as `\b\d*`.
    if regex.is_match("") || regex.find_iter("a Z 0 -").any(|found| found.is_empty()) {
        return Err("matches empty text; make it need a character, for example with + in place of *".to_owned());
    }
    Ok(regex)
}
