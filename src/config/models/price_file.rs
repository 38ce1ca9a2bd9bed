//! A price file in the format of LiteLLM's `model_prices_and_context_window.json`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::{Map, Value};

use super::entry::{MAX_PRICE, PriceEntry, Surcharge};
use super::name::{ModelName, fold};
use crate::config::ConfigError;
use crate::config::document::place_of_line;
use crate::config::encoding::read_text;

const MAX_FILE_MIB: u64 = 64;
/// The entry that documents the format.
const SAMPLE: &str = "sample_spec";
/// The file lists many models only as `provider/model`. A bare name takes the price of the first of these that has it.
const MAKERS: [&str; 10] =
    ["anthropic", "openai", "gemini", "xai", "deepseek", "moonshot", "zai", "minimax", "mistral", "dashscope"];

type Fields = Map<String, Value>;

/// The prices for each folded name.
#[derive(Debug, Clone, Default)]
pub(in crate::config) struct PriceFile {
    listed: HashMap<String, PriceEntry>,
    /// For bare names that only resellers offer, whose price may well not be the maker's.
    resold: HashMap<String, PriceEntry>,
}

impl PriceFile {
    pub(in crate::config) fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = read_text(path, "price file", MAX_FILE_MIB)?;
        let models: BTreeMap<String, Value> = serde_json::from_str(&text).map_err(|cause| ConfigError {
            place: place_of_line(Some(path), cause.line().max(1)),
            problem: match cause.is_data() {
                true => "a price file is one JSON object, with a key for each model".to_owned(),
                false => format!("the price file is not valid JSON ({cause})"),
            },
        })?;
        Self::of(&models).map_err(|problem| ConfigError { place: path.display().to_string(), problem })
    }

    fn of(models: &BTreeMap<String, Value>) -> Result<Self, String> {
        let mut prices = HashMap::new();
        for (name, fields) in models.iter().filter(|(name, _)| *name != SAMPLE) {
            let Some(fields) = fields.as_object() else { continue };
            let entry = entry(fields).map_err(|key| {
                format!("`{key}` of {name:?} must be a number, in US dollars for one token, such as 3e-06")
            })?;
            prices.extend(entry.map(|entry| (fold(name), entry)));
        }
        if prices.is_empty() {
            return Err("no model here has an `input_cost_per_token`; is this a price file in LiteLLM's format?".into());
        }
        let mut resold = HashMap::new();
        for (bare, offers) in offers(&prices) {
            let of_maker = MAKERS.iter().find_map(|maker| offers.iter().find(|(provider, _)| provider == maker));
            // A local server's models are listed as free, which says nothing of the same name elsewhere.
            let agreed = offers.first().filter(|(_, first)| first.input > Some(0.0));
            let agreed = agreed.filter(|(_, first)| offers.iter().all(|(_, entry)| entry == first));
            match of_maker {
                Some(&(_, entry)) => _ = prices.entry(bare).or_insert(entry),
                None => resold.extend(agreed.map(|&(_, entry)| (bare, entry))),
            }
        }
        Ok(Self { listed: prices, resold })
    }

    /// The models that a relative may take its prices from: not a provider's copy, and not a free trial.
    pub(super) fn paid_models(&self) -> impl Iterator<Item = &str> {
        let paid = self.listed.iter().filter(|(name, entry)| !name.contains('/') && entry.input > Some(0.0));
        paid.map(|(name, _)| name.as_str())
    }

    pub(super) fn get(&self, name: &ModelName) -> Option<PriceEntry> {
        by_fullest_spelling(&self.listed, name)
    }

    pub(super) fn resold(&self, name: &ModelName) -> Option<PriceEntry> {
        by_fullest_spelling(&self.resold, name)
    }
}

fn by_fullest_spelling(prices: &HashMap<String, PriceEntry>, name: &ModelName) -> Option<PriceEntry> {
    name.spellings().find_map(|(spelling, factor)| Some(prices.get(spelling)?.times(factor)))
}

/// For each name without its provider, who offers it and at what price.
fn offers(prices: &HashMap<String, PriceEntry>) -> HashMap<String, Vec<(String, PriceEntry)>> {
    let mut offers = HashMap::<_, Vec<_>>::new();
    for (name, &entry) in prices {
        if let Some((provider, bare)) = name.split_once('/') {
            offers.entry(bare.to_owned()).or_default().push((provider.to_owned(), entry));
        }
    }
    offers
}

/// None for a model that is not priced by the token. The error is the key whose value is no price.
fn entry(fields: &Fields) -> Result<Option<PriceEntry>, String> {
    let tier = |number: usize| fields.get("tiered_pricing")?.get(number)?.as_object();
    let base = tier(0).filter(|tier| tier.contains_key("input_cost_per_token")).unwrap_or(fields);
    let Some(input) = price(base, "input_cost_per_token")? else { return Ok(None) };
    let is_embedding = fields.get("mode").is_some_and(|mode| mode == "embedding");
    let output = price(base, "output_cost_per_token")?.or(is_embedding.then_some(0.0));
    let factor = |dearer: Option<f64>, usual: Option<f64>| Some(dearer? / usual?).filter(|factor| factor.is_finite());
    let surcharge = |above: u32, fields: &Fields, suffix: &str| -> Result<_, String> {
        let input_factor = factor(price(fields, &format!("input_cost_per_token{suffix}"))?, Some(input));
        let output_factor = factor(price(fields, &format!("output_cost_per_token{suffix}"))?, output);
        Ok(Surcharge { above, input_factor, output_factor })
    };
    let second_tier = tier(1).and_then(|tier| Some((tier.get("range")?.get(0)?.as_f64()? as u32, tier)));
    let long_context = match (second_tier, fields.keys().filter_map(|key| threshold(key)).min()) {
        (Some((above, tier)), _) => Some(surcharge(above, tier, "")?),
        (_, Some(thousands)) => {
            Some(surcharge(thousands.saturating_mul(1000), fields, &format!("_above_{thousands}k_tokens"))?)
        }
        _ => None,
    };
    Ok(Some(PriceEntry {
        input: Some(input),
        output,
        cache_read: price(base, "cache_read_input_token_cost")?,
        // The file has a zero where a write costs nothing beyond the input.
        cache_write: price(base, "cache_creation_input_token_cost")?.map(|write| write.max(input)),
        priority_factor: factor(price(fields, "input_cost_per_token_priority")?, Some(input)),
        long_context,
    }))
}

/// The 200 of `input_cost_per_token_above_200k_tokens`.
fn threshold(key: &str) -> Option<u32> {
    key.strip_prefix("input_cost_per_token_above_")?.strip_suffix("k_tokens")?.parse().ok()
}

/// US dollars for a million tokens. LiteLLM takes a number in quotes too.
fn price(fields: &Fields, key: &str) -> Result<Option<f64>, String> {
    let Some(value) = fields.get(key).filter(|value| !value.is_null()) else { return Ok(None) };
    let price = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).map(|for_one| for_one * 1e6);
    price.filter(|price| (0.0..=f64::from(MAX_PRICE)).contains(price)).map(Some).ok_or_else(|| key.to_owned())
}
