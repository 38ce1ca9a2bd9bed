//! Values as a page shows them.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::billing::report::without_noise;
use crate::identity::Tenant;

const SHORT_ID_LENGTH: usize = 8;

/// A headline figure.
pub(super) struct Figure {
    pub(super) label: &'static str,
    pub(super) value: String,
    pub(super) detail: String,
    pub(super) tone: &'static str,
}

/// Stored text, with the labels that stand for personal data set apart.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% for (plain, label) in pieces %}{{ plain }}{% if !label.is_empty() %}<span class="label" title="A label in place of personal data">{{ label }}</span>{% endif %}{% endfor %}"#
)]
pub(super) struct LabelledText<'a> {
    pieces: Vec<(&'a str, &'a str)>,
}

impl HtmlSafe for LabelledText<'_> {}

pub(super) fn labelled(text: &str) -> LabelledText<'_> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for label in crate::privacy::labels(text) {
        pieces.push((&text[done..label.start], &text[label.clone()]));
        done = label.end;
    }
    pieces.push((&text[done..], ""));
    LabelledText { pieces }
}

/// The class that colours a gain or a loss.
pub(super) fn tone(saving: f64) -> &'static str {
    match without_noise(saving) {
        0.0 => "",
        0.0.. => "gain",
        _ => "loss",
    }
}

/// `Waiting for user`, from `waiting_for_user`.
pub(super) fn title(name: impl Display) -> String {
    capitalised(&name.to_string().replace('_', " "))
}

pub(super) fn sentence(message: &str) -> String {
    capitalised(message) + "."
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A string or a variant without its quotes, and anything else as JSON.
pub(super) fn plain(value: impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// `25 Dec 2026, 10:18 UTC`, from RFC 3339.
pub(super) fn date_time(time: &str) -> String {
    formatted(time, "%-d %b %Y, %H:%M UTC")
}

pub(super) fn date(time: &str) -> String {
    formatted(time, "%-d %b %Y")
}

fn formatted(time: &str, format: &str) -> String {
    time.parse::<Timestamp>().map_or_else(|_| time.to_owned(), |time| time.strftime(format).to_string())
}

pub(super) fn tenant_name(tenant: &Tenant) -> String {
    tenant.name.clone().unwrap_or_else(|| short_id(&tenant.id.to_string()).to_owned())
}

/// The start of an id, or a name as it is.
pub(super) fn short_id(name: &str) -> &str {
    if name.parse::<crate::domain::TenantId>().is_ok() { &name[..SHORT_ID_LENGTH] } else { name }
}
