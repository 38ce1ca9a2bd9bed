//! Checked values, for `#[serde(deserialize_with)]`. Each error ends a sentence that starts with the key.
//!
//! Where a function returns `T: From<_>`, it serves both a plain field and an optional one.

use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};

use super::document::is_from_variable;
use super::error::reword;
use crate::domain::Period;

/// Far above any model's window, and low enough that sums of counts fit a `u32`.
pub(super) const MAX_TOKENS: u32 = 1_000_000_000;

/// Text that `parse` accepts; anything else must be `expected`.
pub(super) fn parsed<'de, T, D: Deserializer<'de>>(
    input: D,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<T, D::Error> {
    let value = String::deserialize(input).ok().and_then(|text| parse(&text));
    value.ok_or_else(|| Error::custom(format!("must be {expected}")))
}

/// A value other than text that `accept` takes. A variable can only hold text, which `from_variable` parses.
fn typed<'de, V: DeserializeOwned, T, D: Deserializer<'de>>(
    input: D,
    expected: &str,
    from_variable: impl FnOnce(&str) -> Option<V>,
    accept: impl FnOnce(V) -> Option<T>,
) -> Result<T, D::Error> {
    let value = Spanned::<Value>::deserialize(input).ok().map(|value| (is_from_variable(&value), value.into_inner()));
    let value = match value {
        Some((true, Value::String(text))) => from_variable(&text),
        Some((false, Value::String(_))) => return Err(Error::custom(format!("must be {expected}, without quotes"))),
        value => value.and_then(|(_, value)| value.try_into().ok()),
    };
    value.and_then(accept).ok_or_else(|| Error::custom(format!("must be {expected}")))
}

pub(super) fn text<'de, T: From<String>, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    parsed(input, "text in quotes, and not empty", |text| (!text.trim().is_empty()).then(|| text.to_owned().into()))
}

/// Text that goes into a prompt, and so has a limit.
pub(super) fn text_up_to<'de, const MAX_BYTES: usize, T: From<String>, D: Deserializer<'de>>(
    input: D,
) -> Result<T, D::Error> {
    let text: String = text(input)?;
    let is_too_long = text.len() > MAX_BYTES;
    if is_too_long { Err(Error::custom(format!("must be {MAX_BYTES} bytes long at most"))) } else { Ok(text.into()) }
}

pub(super) fn flag<'de, T: From<bool>, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    typed(input, "true or false", |text| text.to_lowercase().parse().ok(), |flag: bool| Some(flag.into()))
}

pub(super) fn whole<'de, const MIN: u32, const MAX: u32, T: TryFrom<u32>, D: Deserializer<'de>>(
    input: D,
) -> Result<T, D::Error> {
    let accept = |number: u32| T::try_from(number).ok().filter(|_| (MIN..=MAX).contains(&number));
    typed(input, &format!("a whole number from {MIN} to {MAX}"), |text| text.replace('_', "").parse().ok(), accept)
}

pub(super) fn number<'de, const MIN: u32, const MAX: u32, T: From<f64>, D: Deserializer<'de>>(
    input: D,
) -> Result<T, D::Error> {
    let accept = |number: f64| (f64::from(MIN)..=f64::from(MAX)).contains(&number).then(|| number.into());
    typed(input, &format!("a number from {MIN} to {MAX}"), |text| text.parse().ok(), accept)
}

pub(super) fn period_or_zero<'de, D: Deserializer<'de>>(input: D) -> Result<Period, D::Error> {
    parsed(input, r#"a time such as "90s", "15m", "24h" or "30d", of 100 years at most"#, Period::parse)
}

/// A period in the policy is longer than zero, unless its field is read with [`period_or_zero`].
impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let period = period_or_zero(input)?;
        if period.0.is_zero() { Err(Error::custom("must be longer than zero")) } else { Ok(period) }
    }
}

/// Only capitals pass, so a key pasted here by mistake is never quoted back as a name.
pub(super) fn variable_name<'de, T: From<String>, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    parsed(input, r#"the name of an environment variable in capitals, such as "ACME_KEY", not its value"#, |name| {
        let plain = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        (plain && name.starts_with(|c: char| !c.is_ascii_digit())).then(|| name.to_owned().into())
    })
}

/// A path in which `~` is the home folder. `PolicyKey::resolve` makes it absolute afterwards.
pub(super) fn path<'de, T: From<PathBuf>, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    let text: String = text(input)?;
    if text.contains(char::is_control) {
        let problem = r"has a backslash that was read as an escape; put the path in single quotes: 'C:\data'";
        return Err(Error::custom(problem));
    }
    match (Path::new(&text).strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => Ok(home.join(rest).into()),
        (Ok(_), None) => Err(Error::custom("starts with ~, but there is no home folder; write it in full")),
        (Err(_), _) => Ok(PathBuf::from(&text).into()),
    }
}

/// A list of texts, each of which `item` reads. In a variable it is written as in TOML, or with bare commas.
pub(super) fn list<'de, T, D: Deserializer<'de>>(
    input: D,
    item: impl Fn(Value) -> Result<T, toml::de::Error>,
) -> Result<Vec<T>, D::Error> {
    let from_variable = |text: &str| {
        if text.starts_with('[') {
            return text.parse::<Value>().ok()?.try_into().ok();
        }
        Some(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Value::from).collect())
    };
    let values: Vec<Value> = typed(input, "a list", from_variable, Some)
        .map_err(|_| D::Error::custom(r#"must be a list, such as ["a", "b"]"#))?;
    let read = |(value, number): (&Value, usize)| {
        item(value.as_str().unwrap_or_default().into())
            .map_err(|error| Error::custom(format!("item {number} {}", reword(error.message()))))
    };
    values.iter().zip(1..).map(read).collect()
}

pub(super) fn texts<'de, T: From<Vec<String>>, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    list::<String, D>(input, text).map(T::from)
}

/// A list of an enum's variants.
pub(super) fn choices<'de, T: DeserializeOwned, D: Deserializer<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    list(input, T::deserialize)
}
