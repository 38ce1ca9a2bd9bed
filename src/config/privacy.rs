//! `[privacy]`: what is done with each kind of personal data.

use regex::{Regex, RegexBuilder};

use super::read::value::{choice, list, text, variant};
use super::read::{ConfigError, Node, Section};
use crate::privacy::{DataKind, Pattern, PrivacyPolicy, Treatment};

/// Bounds the memory and the time that one of the operator's patterns can take.
const MAX_COMPILED_BYTES: usize = 2 << 20;

impl PrivacyPolicy {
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
