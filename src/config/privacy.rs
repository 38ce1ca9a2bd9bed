//! `[privacy]`: what is done with each kind of personal data.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::document::PolicyKey;
use super::error::{ConfigError, reword};
use super::value::{text, texts};
use crate::privacy::{DataKind, Pattern, PrivacyPolicy, Treatment};

/// Bounds the memory and the time that one of the operator's patterns can take.
const MAX_COMPILED_BYTES: usize = 2 << 20;

/// The keys that one `privacy` table sets: the global one or a tenant's.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PrivacyOverrides {
    kinds: BTreeMap<String, Treatment>,
    #[serde(deserialize_with = "texts")]
    allow: Option<Vec<String>>,
    patterns: BTreeMap<String, PatternOverrides>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PatternOverrides {
    #[serde(deserialize_with = "regex")]
    regex: Option<Regex>,
    treatment: Option<Treatment>,
}

impl PrivacyOverrides {
    pub(super) fn apply(self, key: &PolicyKey<'_>, mut policy: PrivacyPolicy) -> Result<PrivacyPolicy, ConfigError> {
        for (name, treatment) in self.kinds {
            let key = key.at("kinds").at(&name);
            let kind = DataKind::deserialize(toml::Value::from(name))
                .map_err(|error| key.error(&format!("is not a kind: it {}", reword(error.message()))))?;
            if kind.is_never_stored() && treatment != Treatment::Drop {
                return Err(key.error(r#"can only be "drop": cards, passwords and secrets are never stored"#));
            }
            policy.kinds.insert(kind, treatment);
        }
        for (name, PatternOverrides { regex, treatment }) in self.patterns {
            let key = key.at("patterns").at(&name);
            let letters = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
            if !letters || name.len() > 32 || !name.starts_with(char::is_alphabetic) {
                return Err(key.error("must be named with up to 32 letters and underscores, a letter first"));
            }
            let name = name.to_ascii_uppercase();
            let inherited = policy.patterns.extract_if(.., |pattern| pattern.name == name).next();
            let treatment = treatment.or(inherited.as_ref().map(|pattern| pattern.treatment));
            let Some(regex) = regex.or(inherited.map(|pattern| pattern.regex)) else {
                return Err(key.at("regex").missing(r"give one, such as 'EMP-\d{6}'"));
            };
            let treatment = treatment.unwrap_or(policy.treatment(DataKind::Custom));
            policy.patterns.push(Pattern { name, regex, treatment });
        }
        policy.allow = self.allow.unwrap_or(policy.allow);
        Ok(policy)
    }
}

fn regex<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Regex>, D::Error> {
    compile(&text::<String, D>(input)?).map(Some).map_err(Error::custom)
}

fn compile(source: &str) -> Result<Regex, String> {
    if source.contains('\u{8}') {
        return Err(r"has a \b that double quotes made a backspace; put the pattern in single quotes".to_owned());
    }
    let regex = RegexBuilder::new(source).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| match error {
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
