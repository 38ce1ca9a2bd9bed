//! The many ways in which providers and gateways spell one model's name.

use serde::Deserialize;

use super::REGIONAL_FACTOR;
use super::lineage::Lineage;

/// The clouds charge more for one region from these versions of Claude and Gemini on.
const REGIONAL_SINCE: [u8; 2] = [4, 5];
const GEMINI_REGIONAL_SINCE: [u8; 2] = [3, 5];
const GOVERNMENT_FACTOR: f64 = 1.2;

/// A key of `[models]` or `[prices]`: a model's name, or the start of one and a `*`. The more specific sorts later.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::config) struct ModelPattern {
    is_exact: bool,
    length: usize,
    /// Folded, and without the `*`.
    stem: String,
    pub(super) written: String,
    /// None for a pattern with a `*`.
    pub(super) lineage: Option<Lineage>,
}

impl TryFrom<String> for ModelPattern {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let name = fold(&written);
        let stem = name.strip_suffix('*').unwrap_or(&name);
        if name.is_empty() || stem.contains('*') {
            return Err("must be a model's name, with a * only at its end");
        }
        let is_exact = stem == name;
        let lineage = is_exact.then(|| Lineage::of(stem));
        Ok(Self { is_exact, length: stem.len(), stem: stem.to_owned(), written, lineage })
    }
}

impl ModelPattern {
    pub(super) fn matches(&self, name: &ModelName) -> bool {
        self.factor_for(name).is_some()
    }

    /// What this pattern's prices are multiplied by for `name`. None if it does not match.
    pub(super) fn factor_for(&self, name: &ModelName) -> Option<f64> {
        let fits =
            |spelling: &str| if self.is_exact { spelling == self.stem } else { spelling.starts_with(&self.stem) };
        name.spellings().find(|(spelling, _)| fits(spelling)).map(|(_, factor)| factor)
    }
}

/// Case, and the choice of `4.6` or `4-6`, make no difference.
pub(super) fn fold(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace('.', "-")
}

/// The model that a call names.
pub(super) struct ModelName {
    /// Folded, from the barest to the one given: `gpt-4o`, `gpt-4o-2024-11-20`, `openai/gpt-4o-2024-11-20`.
    spellings: [String; 3],
    /// The window that a `[1m]` suffix asks for.
    pub(super) window: Option<u32>,
    /// What the region in the name multiplies the model's prices by.
    pub(super) regional_factor: f64,
}

impl ModelName {
    pub(super) fn new(given: &str) -> Self {
        let given = given.trim().to_ascii_lowercase();
        let without_window = given.strip_suffix("[1m]");
        let dated = without_vendor(without_window.unwrap_or(&given));
        let spellings = [without_date(dated), dated, &given].map(fold);
        let regional_factor = match region(&given).filter(|_| Lineage::of(&spellings[0]).is_at_least(&REGIONAL_SINCE)) {
            None | Some("global") => 1.0,
            Some("us-gov") => GOVERNMENT_FACTOR,
            Some(_) => REGIONAL_FACTOR,
        };
        Self { spellings, window: without_window.map(|_| 1_000_000), regional_factor }
    }

    /// From the one given to the barest, each with the factor for a price that is listed under it. A price that is
    /// listed under the region's own name has the surcharge in it.
    pub(super) fn spellings(&self) -> impl Iterator<Item = (&str, f64)> {
        self.spellings.iter().rev().map(String::as_str).zip([1.0, self.regional_factor, self.regional_factor])
    }

    /// What staying within one region multiplies its prices by, beyond what a region in its name has done.
    pub(super) fn pinned_factor(&self) -> f64 {
        let (name, lineage) = (&self.spellings[0], Lineage::of(&self.spellings[0]));
        let costs_more = match name.split('-').next() {
            Some("claude") => lineage.is_at_least(&REGIONAL_SINCE),
            Some("gemini") => lineage.is_at_least(&GEMINI_REGIONAL_SINCE) || name.starts_with("gemini-3-1-flash-lite"),
            _ => true,
        };
        if costs_more && self.regional_factor == 1.0 { REGIONAL_FACTOR } else { 1.0 }
    }

    /// None for a name with a tag, such as `mistral-small:latest`, which is a model on one's own machine.
    pub(super) fn lineage(&self) -> Option<Lineage> {
        let dated = self.spellings[1].split('@').next().filter(|name| !name.contains(':'))?;
        Some(Lineage::of(dated))
    }
}

/// The `us` of Bedrock's `us.anthropic.claude-…`.
fn region(name: &str) -> Option<&str> {
    name.split_once(".anthropic.")?.0.rsplit('/').next()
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
