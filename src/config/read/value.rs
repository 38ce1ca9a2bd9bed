//! Readers for each type of value. A reader's error ends the sentence that starts with the key.

use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;
use url::Url;

use super::error::{Origin, nearest};
use super::tree::{Node, Value};
use crate::domain::Period;

/// Far above any model's window, and low enough that sums of counts fit a `u32`.
pub(in crate::config) const MAX_TOKENS: u32 = 1_000_000_000;

/// A short name for the readers' signature.
pub(in crate::config) trait Reader<T>: Fn(&Node) -> Result<T, String> {}
impl<T, F: Fn(&Node) -> Result<T, String>> Reader<T> for F {}

fn as_text(node: &Node) -> Option<&str> {
    match &node.value {
        Value::Text(text) | Value::Untyped(text) => Some(text),
        _ => None,
    }
}

/// Text that `parse` accepts; anything else must be `expected`.
pub(in crate::config) fn parsed<T>(
    node: &Node,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<T, String> {
    as_text(node).and_then(parse).ok_or_else(|| format!("must be {expected}"))
}

pub(in crate::config) fn text(node: &Node) -> Result<String, String> {
    parsed(node, "text in quotes, and not empty", |text| (!text.trim().is_empty()).then(|| text.to_owned()))
}

pub(in crate::config) fn flag(node: &Node) -> Result<bool, String> {
    match &node.value {
        Value::Flag(flag) => Some(*flag),
        Value::Untyped(text) => text.to_lowercase().parse().ok(),
        _ => None,
    }
    .ok_or_else(|| "must be true or false, without quotes".to_owned())
}

pub(in crate::config) fn whole<T: TryFrom<i64> + PartialOrd + Display>(range: RangeInclusive<T>) -> impl Reader<T> {
    move |node: &Node| {
        let number = match &node.value {
            Value::Integer(number) => Some(*number),
            Value::Untyped(text) => text.replace('_', "").parse().ok(),
            _ => None,
        };
        within(node, "a whole number", number.and_then(|number| T::try_from(number).ok()), &range)
    }
}

pub(in crate::config) fn number(range: RangeInclusive<f64>) -> impl Reader<f64> {
    move |node: &Node| {
        let number = match &node.value {
            Value::Float(number) => Some(*number),
            Value::Integer(number) => Some(*number as f64),
            Value::Untyped(text) => text.parse().ok(),
            _ => None,
        };
        within(node, "a number", number, &range)
    }
}

fn within<T: PartialOrd + Display>(
    node: &Node,
    sort: &str,
    number: Option<T>,
    range: &RangeInclusive<T>,
) -> Result<T, String> {
    number.filter(|number| range.contains(number)).ok_or_else(|| {
        let quotes = if matches!(node.value, Value::Text(_)) { ", without quotes" } else { "" };
        format!("must be {sort} from {} to {}{quotes}", range.start(), range.end())
    })
}

pub(in crate::config) fn period_or_zero(node: &Node) -> Result<Period, String> {
    parsed(node, r#"a time such as "90s", "15m", "24h" or "30d", of 100 years at most"#, Period::parse)
}

pub(in crate::config) fn period(node: &Node) -> Result<Period, String> {
    let period = period_or_zero(node)?;
    if period.0.is_zero() { Err("must be longer than zero".to_owned()) } else { Ok(period) }
}

pub(in crate::config) fn address(node: &Node) -> Result<SocketAddr, String> {
    parsed(node, r#"an IP address and a port, such as "127.0.0.1:8484""#, |text| {
        text.replacen("localhost:", "127.0.0.1:", 1).parse().ok()
    })
}

pub(in crate::config) fn http_url(node: &Node) -> Result<Url, String> {
    parsed(node, "a URL that starts with http:// or https://", |text| {
        Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    })
}

/// Only capitals pass, so a key pasted here by mistake is never quoted back as a name.
pub(in crate::config) fn variable_name(node: &Node) -> Result<String, String> {
    parsed(node, r#"the name of an environment variable in capitals, such as "ACME_KEY", not its value"#, |name| {
        let plain = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        (plain && name.starts_with(|c: char| !c.is_ascii_digit())).then(|| name.to_owned())
    })
}

/// A relative path starts at the policy file's folder, and `~` is the home folder.
pub(in crate::config) fn path(node: &Node) -> Result<PathBuf, String> {
    let text = text(node)?;
    if text.contains(char::is_control) {
        return Err(r"has a backslash that was read as an escape; put the path in single quotes: 'C:\data'".to_owned());
    }
    if let Ok(rest) = Path::new(&text).strip_prefix("~") {
        return Ok(dirs::home_dir().ok_or("starts with ~, but there is no home folder; write it in full")?.join(rest));
    }
    let path = match &node.origin {
        Origin::File { path: Some(file), .. } => file.parent().unwrap_or(file).join(text),
        _ => text.into(),
    };
    std::path::absolute(path).map_err(|cause| format!("cannot be resolved: {cause}"))
}

pub(in crate::config) fn some<T>(reader: impl Reader<T>) -> impl Reader<Option<T>> {
    move |node: &Node| reader(node).map(Some)
}

/// In a variable, a list is written as in TOML or with bare commas.
pub(in crate::config) fn list<T>(reader: impl Reader<T>) -> impl Reader<Vec<T>> {
    move |node: &Node| {
        let read = |(index, item): (usize, &Node)| reader(item).map_err(|fix| format!("item {} {fix}", index + 1));
        match &node.value {
            Value::List(items) => items.iter().enumerate().map(read).collect(),
            Value::Untyped(text) => {
                let item = |text| Node { origin: node.origin.clone(), value: Value::Untyped(text) };
                let items: Vec<_> = split(text).ok_or(r#"must be a list: a,b or ["a", "b"]"#)?;
                items.into_iter().map(item).enumerate().map(|(index, item)| read((index, &item))).collect()
            }
            _ => Err(r#"must be a list, such as ["a", "b"]"#.to_owned()),
        }
    }
}

fn split(text: &str) -> Option<Vec<String>> {
    if text.starts_with('[') {
        return text.parse::<toml::Value>().ok()?.try_into().ok();
    }
    Some(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect())
}

/// One of an enum's variants.
pub(in crate::config) fn choice<T: DeserializeOwned>(node: &Node) -> Result<T, String> {
    variant(as_text(node).unwrap_or_default())
}

pub(in crate::config) fn variant<T: DeserializeOwned>(word: &str) -> Result<T, String> {
    T::deserialize(StrDeserializer::<NoVariant>::new(word)).map_err(|error| error.0)
}

/// Catches serde's list of variants, to word the error without the value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NoVariant(String);

impl serde::de::Error for NoVariant {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_variant(written: &str, known: &'static [&'static str]) -> Self {
        let guess = nearest(written, known).map(|word| format!(r#"; did you mean "{word}"?"#)).unwrap_or_default();
        Self(format!(r#"must be one of "{}"{guess}"#, known.join(r#"", ""#)))
    }
}
