//! The tokens and money of some calls, and what they come to in words.

use std::ops::{AddAssign, Sub};

use serde::Serialize;

use super::numbers::{count, money, percent, several, without_noise};
use crate::domain::Action;
use crate::store::LedgerSums;
use crate::telemetry::MetricTotals;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Figures {
    pub calls: i64,
    pub original_input_tokens: i64,
    pub forwarded_input_tokens: i64,
    pub direct_cost_usd: f64,
    pub actual_cost_usd: f64,
    pub net_saving_usd: f64,
    pub baseline_input_tokens: i64,
    pub baseline_cost_usd: f64,
    pub baseline_saving_usd: f64,
    pub unpriced_calls: i64,
    pub assumed_price_calls: i64,
}

impl Figures {
    /// Works out the two savings from the three costs.
    pub(crate) fn with_savings(self) -> Self {
        Self {
            net_saving_usd: self.direct_cost_usd - self.actual_cost_usd,
            baseline_saving_usd: self.baseline_cost_usd - self.actual_cost_usd,
            ..self
        }
    }

    /// False if the costs are zero only for want of a price.
    pub(crate) fn is_priced(&self) -> bool {
        self.unpriced_calls == 0 || without_noise(self.direct_cost_usd + self.actual_cost_usd) != 0.0
    }

    /// One of these calls' amounts for a table, with a `~` where any of their prices is assumed.
    pub(crate) fn amount(&self, usd: f64) -> String {
        match (self.is_priced(), self.assumed_price_calls) {
            (false, _) => "no price".to_owned(),
            (true, 0) => money(usd),
            (true, _) => format!("~{}", money(usd)),
        }
    }

    /// What must follow an amount that leaves some calls out.
    pub(crate) fn unpriced_note(&self) -> String {
        let is_partial = self.is_priced() && self.unpriced_calls > 0;
        if is_partial { format!("; {} had no price", several(self.unpriced_calls, "call")) } else { String::new() }
    }

    /// The baseline's input tokens less those forwarded, which may be negative.
    pub fn saved_input_tokens(&self) -> i64 {
        self.baseline_input_tokens.saturating_sub(self.forwarded_input_tokens)
    }

    /// The figures with the direct bill as their baseline.
    pub(crate) fn against_direct(self) -> Self {
        Self { baseline_input_tokens: self.original_input_tokens, baseline_cost_usd: self.direct_cost_usd, ..self }
            .with_savings()
    }

    pub(super) fn saved_anything(&self) -> bool {
        match without_noise(self.baseline_saving_usd) {
            0.0 => self.saved_input_tokens() > 0,
            saving => saving > 0.0,
        }
    }

    /// What was saved or lost against the baseline, such as `saved $1.25 (50%)`.
    pub(crate) fn outcome(&self) -> String {
        let (saving, tokens) = (without_noise(self.baseline_saving_usd), self.saved_input_tokens());
        let assumed = if self.assumed_price_calls > 0 { ", at assumed prices" } else { "" };
        let in_money = format!("{} ({}{assumed})", money(saving.abs()), percent(saving.abs(), self.baseline_cost_usd));
        let token_share = percent(tokens.saturating_abs() as f64, self.baseline_input_tokens as f64);
        let in_tokens = format!("{} input tokens ({token_share})", count(tokens.saturating_abs()));
        match (saving, tokens) {
            (0.0, 0) => "saved nothing".to_owned(),
            (0.0, 1..) => format!("saved {in_tokens}"),
            (0.0, _) => format!("saved nothing and added {in_tokens}"),
            (0.0.., 1..) => format!("saved {in_money} and {in_tokens}"),
            (0.0.., _) => format!("saved {in_money}"),
            (_, 1..) => format!("saved {in_tokens} but added {in_money} to the bill"),
            _ => format!("saved nothing and added {in_money} to the bill"),
        }
    }

    fn plus(self, other: Self, sign: i64) -> Self {
        let count = |of: fn(&Self) -> i64| of(&self) + sign * of(&other);
        let amount = |of: fn(&Self) -> f64| of(&self) + sign as f64 * of(&other);
        let sum = Self {
            calls: count(|of| of.calls),
            original_input_tokens: count(|of| of.original_input_tokens),
            forwarded_input_tokens: count(|of| of.forwarded_input_tokens),
            baseline_input_tokens: count(|of| of.baseline_input_tokens),
            unpriced_calls: count(|of| of.unpriced_calls),
            assumed_price_calls: count(|of| of.assumed_price_calls),
            direct_cost_usd: amount(|of| of.direct_cost_usd),
            actual_cost_usd: amount(|of| of.actual_cost_usd),
            baseline_cost_usd: amount(|of| of.baseline_cost_usd),
            ..self
        };
        sum.with_savings()
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        *self = self.plus(other, 1);
    }
}

impl Sub for Figures {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.plus(other, -1)
    }
}

impl From<&LedgerSums> for Figures {
    fn from(sums: &LedgerSums) -> Self {
        let figures = Self {
            calls: sums.calls,
            original_input_tokens: sums.original_tokens,
            forwarded_input_tokens: sums.forwarded_tokens,
            baseline_input_tokens: sums.baseline_tokens,
            direct_cost_usd: sums.direct_cost,
            actual_cost_usd: sums.actual_cost,
            baseline_cost_usd: sums.baseline_cost,
            unpriced_calls: sums.unpriced,
            assumed_price_calls: sums.assumed,
            ..Self::default()
        };
        figures.with_savings()
    }
}

impl From<&MetricTotals> for Figures {
    fn from(totals: &MetricTotals) -> Self {
        let of_clients = totals.calls.iter().filter(|(action, ..)| *action != Action::Background);
        let figures = Self {
            calls: of_clients.map(|(.., count)| count.cast_signed()).sum(),
            original_input_tokens: totals.original_tokens.cast_signed(),
            forwarded_input_tokens: totals.forwarded_tokens.cast_signed(),
            baseline_input_tokens: totals.baseline_tokens.cast_signed(),
            direct_cost_usd: totals.direct_cost,
            actual_cost_usd: totals.actual_cost,
            baseline_cost_usd: totals.baseline_cost,
            unpriced_calls: totals.unpriced_calls.cast_signed(),
            assumed_price_calls: totals.assumed_price_calls.cast_signed(),
            ..Self::default()
        };
        figures.with_savings()
    }
}
