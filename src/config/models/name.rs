//! The many ways in which providers and gateways spell one model's name.

use serde::Deserialize;

/// A key of `[models]` or `[prices]`: a model's name, or the start of one and a `*`. The more specific sorts later.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::config) struct ModelPattern {
    is_exact: bool,
    length: usize,
    /// Folded, and without the `*`.
    stem: String,
    pub(super) written: String,
}

impl TryFrom<String> for ModelPattern {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let name = fold(&written);
        let stem = name.strip_suffix('*').unwrap_or(&name);
        if name.is_empty() || stem.contains('*') {
            return Err("must be a model's name, with a * only at its end");
        }
        Ok(Self { is_exact: stem == name, length: stem.len(), stem: stem.to_owned(), written })
    }
}

impl ModelPattern {
    pub(super) fn matches(&self, name: &ModelName) -> bool {
        let fits =
            |spelling: &String| if self.is_exact { *spelling == self.stem } else { spelling.starts_with(&self.stem) };
        name.spellings.iter().any(fits)
    }
}

/// Case, and the choice of `4.6` or `4-6`, make no difference.
fn fold(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace('.', "-")
}

/// The model that a call names.
pub(super) struct ModelName {
    /// Folded, from the barest to the one given: `gpt-4o`, `gpt-4o-2024-11-20`, `openai/gpt-4o-2024-11-20`.
    spellings: [String; 3],
    /// The window that a `[1m]` suffix asks for.
    pub(super) window: Option<u32>,
}

impl ModelName {
    pub(super) fn new(given: &str) -> Self {
        let given = given.trim().to_ascii_lowercase();
        let without_window = given.strip_suffix("[1m]");
        let dated = without_vendor(without_window.unwrap_or(&given));
        Self { spellings: [without_date(dated), dated, &given].map(fold), window: without_window.map(|_| 1_000_000) }
    }
}

/// Drops a gateway's `openai/`, and Bedrock's `us.anthropic.` with its `-v1:0`.
fn without_vendor(name: &str) -> &str {
    let whole = name.rsplit('/').next().unwrap_or(name);
    let mut name = whole;
    while let Some((vendor, rest)) = name.split_once('.')
        && vendor.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
        && rest.starts_with(|c: char| c.is_ascii_alphabetic())
    {
        name = rest;
    }
    match name.rsplit_once("-v") {
        Some((model, revision)) if name != whole && revision.bytes().all(|b| b.is_ascii_digit() || b == b':') => model,
        _ => name,
    }
}

fn without_date(name: &str) -> &str {
    let name = name.split('@').next().unwrap_or(name);
    ["-latest", ":latest", "-20######", "-20##-##-##"]
        .into_iter()
        .find_map(|shape| strip_shape(name, shape))
        .unwrap_or(name)
}

/// Strips a suffix in which `#` is any digit.
fn strip_shape<'a>(name: &'a str, shape: &str) -> Option<&'a str> {
    let (rest, suffix) = name.split_at_checked(name.len().checked_sub(shape.len())?)?;
    let fits = |(byte, wanted): (u8, u8)| if wanted == b'#' { byte.is_ascii_digit() } else { byte == wanted };
    suffix.bytes().zip(shape.bytes()).all(fits).then_some(rest)
}
