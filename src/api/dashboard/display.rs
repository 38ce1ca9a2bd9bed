//! Values as a page shows them.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::billing::report::{Figures, ShadowSaving, count, percent, without_noise};
use crate::identity::Tenant;

const SHORT_ID_LENGTH: usize = 8;

/// A headline figure.
pub(super) struct Figure {
    pub(super) label: &'static str,
    pub(super) value: String,
    pub(super) detail: String,
    pub(super) tone: &'static str,
}

impl Figure {
    /// One of the amounts of `figures`, or a word on why they have none.
    fn money(label: &'static str, figures: &Figures, usd: f64, detail: String, tone: &'static str) -> Self {
        match figures.is_priced() {
            true => Self { label, value: figures.amount(usd), detail: detail + &figures.unpriced_note(), tone },
            false => {
                Self { label, value: "No price".to_owned(), detail: "Add one under [prices]".to_owned(), tone: "" }
            }
        }
    }

    /// What was saved and spent, after what shadow mode would have saved. `calls` describes the calls.
    pub(super) fn headline(total: &Figures, shadow: Option<ShadowSaving>, calls: String) -> Vec<Self> {
        let (saving, tokens) = (total.baseline_saving_usd, total.saved_input_tokens());
        let shadow = shadow.map(|ShadowSaving { would_save_input_tokens: tokens, would_save_usd: usd, .. }| {
            let (value, detail) = match total.is_priced() {
                true => (
                    total.amount(usd),
                    format!("and {} tokens, in shadow mode{}", count(tokens), total.unpriced_note()),
                ),
                false => (count(tokens), "input tokens, in shadow mode".to_owned()),
            };
            Self { label: "Would have saved", value, detail, tone: "measured" }
        });
        let of_bill = format!("{} of the bill, after all costs", percent(saving, total.baseline_cost_usd));
        let without = format!("{} without Tersa", total.amount(total.baseline_cost_usd));
        let of_tokens = percent(tokens as f64, total.baseline_input_tokens as f64);
        let of_tokens = format!("{of_tokens} of {}", count(total.baseline_input_tokens));
        let usual = [
            Self::money("Net saving", total, saving, of_bill, tone(saving)),
            Self::money("Cost", total, total.actual_cost_usd, without, ""),
            Self { label: "Input tokens saved", value: count(tokens), detail: of_tokens, tone: "" },
            Self { label: "Calls", value: count(total.calls), detail: calls, tone: "" },
        ];
        shadow.into_iter().chain(usual).collect()
    }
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

/// A long name that may wrap after its underscores, rather than within a word.
#[derive(Template)]
#[template(ext = "html", source = "{% for piece in name.split_inclusive('_') %}{{ piece }}<wbr>{% endfor %}")]
pub(super) struct BreakableName<'a> {
    name: &'a str,
}

impl HtmlSafe for BreakableName<'_> {}

pub(super) fn breakable(name: &str) -> BreakableName<'_> {
    BreakableName { name }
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

/// `25 Dec, 10:18:07 UTC`, since calls come seconds apart.
pub(super) fn instant(time: &str) -> String {
    formatted(time, "%-d %b, %H:%M:%S UTC")
}

pub(super) fn date(time: &str) -> String {
    formatted(time, "%-d %b %Y")
}

fn formatted(time: &str, format: &str) -> String {
    time.parse::<Timestamp>().map_or_else(|_| time.to_owned(), |time| time.strftime(format).to_string())
}

pub(super) fn tenant_name(tenant: &Tenant) -> String {
    tenant.name.clone().unwrap_or_else(|| tenant.id.to_string()[..SHORT_ID_LENGTH].to_owned())
}
