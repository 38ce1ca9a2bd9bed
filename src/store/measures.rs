//! What is summed over the ledger's lines.

use std::ops::AddAssign;

use super::error::Result;
use super::sql::{SqlRow, SqlValue};

/// Each sum's column in the roll-ups, with its term over a line of `calls`.
const COUNTS: [(&str, &str); 18] = [
    ("lines", "1"),
    ("calls", "CASE WHEN action = 'background' THEN 0 ELSE 1 END"),
    ("original_tokens", "original_tokens"),
    ("forwarded_tokens", "input_tokens"),
    ("baseline_tokens", "COALESCE(baseline_tokens, original_tokens)"),
    ("unpriced", "CASE WHEN actual_cost IS NULL AND reason <> 'unread' THEN 1 ELSE 0 END"),
    ("assumed", "price_assumed"),
    ("background_calls", "CASE WHEN action = 'background' AND reason <> 'unread' THEN 1 ELSE 0 END"),
    ("folded", "CASE WHEN action = 'folded' THEN 1 ELSE 0 END"),
    ("shadowed", "CASE WHEN action = 'shadow' THEN 1 ELSE 0 END"),
    ("rescued", "rescued"),
    ("estimated", "estimated"),
    ("without_user", "CASE WHEN action = 'background' THEN 0 ELSE 1 - named_user END"),
    ("shadow_saved_tokens", "CASE WHEN action = 'shadow' THEN input_tokens - shadow_tokens ELSE 0 END"),
    ("compactions", "compacted"),
    ("recalls", "recalls"),
    ("recall_calls", "CASE WHEN recalls > 0 THEN 1 ELSE 0 END"),
    ("marked", "CASE WHEN marker_saving IS NULL THEN 0 ELSE 1 END"),
];
const COSTS: [(&str, &str); 7] = [
    ("direct_cost", "direct_cost"),
    ("actual_cost", "actual_cost"),
    ("baseline_cost", "COALESCE(baseline_cost, direct_cost)"),
    ("background_cost", "CASE WHEN action = 'background' THEN actual_cost END"),
    ("shadow_saved_cost", "CASE WHEN action = 'shadow' THEN actual_cost - shadow_cost END"),
    ("recall_cost", "CASE WHEN recalls > 0 THEN actual_cost END"),
    ("marker_saving", "marker_saving"),
];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LedgerSums {
    /// Calls of both kinds, and unread sessions.
    pub lines: i64,
    /// Clients' calls.
    pub calls: i64,
    pub original_tokens: i64,
    pub forwarded_tokens: i64,
    pub baseline_tokens: i64,
    pub unpriced: i64,
    /// Calls at another model's prices.
    pub assumed: i64,
    /// Tersa's own calls.
    pub background_calls: i64,
    pub folded: i64,
    pub shadowed: i64,
    pub rescued: i64,
    pub estimated: i64,
    pub without_user: i64,
    pub shadow_saved_tokens: i64,
    pub compactions: i64,
    pub recalls: i64,
    /// The calls that answered those recalls.
    pub recall_calls: i64,
    /// Calls to which Tersa added a cache marker.
    pub marked: i64,
    pub direct_cost: f64,
    pub actual_cost: f64,
    pub baseline_cost: f64,
    pub background_cost: f64,
    pub shadow_saved_cost: f64,
    pub recall_cost: f64,
    pub marker_saving: f64,
}

/// The first so many of the counts and of the costs.
#[derive(Clone, Copy)]
pub(super) struct Measures {
    counts: usize,
    costs: usize,
}

/// The value of each measure.
#[derive(Clone, Copy, Default)]
pub(super) struct Amounts {
    counts: [i64; COUNTS.len()],
    costs: [f64; COSTS.len()],
}

impl Measures {
    pub(super) const ALL: Self = Self { counts: COUNTS.len(), costs: COSTS.len() };
    /// Those that are kept for each user, session and project.
    pub(super) const OF_OWNERS: Self = Self { counts: 7, costs: 3 };

    pub(super) const fn len(self) -> usize {
        self.counts + self.costs
    }

    pub(super) fn columns(self) -> impl Iterator<Item = &'static str> {
        COUNTS[..self.counts].iter().chain(&COSTS[..self.costs]).map(|&(column, _)| column)
    }

    /// The select list of one line's values.
    pub(super) fn of_line(self) -> String {
        self.select(|_, term| term.to_owned())
    }

    /// The select list of the sums over lines.
    pub(super) fn over_lines(self) -> String {
        self.select(|_, term| format!("SUM({term})"))
    }

    /// The select list of the sums over a roll-up's rows.
    pub(super) fn over_roll_up(self) -> String {
        self.select(|column, _| format!("SUM({column})"))
    }

    fn select(self, value: impl Fn(&str, &str) -> String) -> String {
        let count = |&(column, term): &(&str, &str)| format!("CAST({} AS BIGINT) AS {column}", value(column, term));
        let cost = |&(column, term): &(&str, &str)| format!("COALESCE({}, 0.0) AS {column}", value(column, term));
        Vec::from_iter(COUNTS[..self.counts].iter().map(count).chain(COSTS[..self.costs].iter().map(cost))).join(", ")
    }

    /// Reads a row that starts with one of the select lists. The other measures are zero.
    pub(super) fn read(self, row: &SqlRow) -> Result<Amounts> {
        let mut amounts = Amounts::default();
        for (column, count) in amounts.counts[..self.counts].iter_mut().enumerate() {
            *count = row.get(column)?;
        }
        for (column, cost) in amounts.costs[..self.costs].iter_mut().enumerate() {
            *cost = row.get(self.counts + column)?;
        }
        Ok(amounts)
    }

    pub(super) fn values(self, amounts: Amounts) -> impl Iterator<Item = SqlValue> {
        let counts = amounts.counts.into_iter().take(self.counts).map(SqlValue::from);
        counts.chain(amounts.costs.into_iter().take(self.costs).map(SqlValue::from))
    }
}

impl Amounts {
    pub(super) fn negated(self) -> Self {
        Self { counts: self.counts.map(|count| -count), costs: self.costs.map(|cost| -cost) }
    }
}

impl AddAssign for Amounts {
    fn add_assign(&mut self, other: Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(sum, count)| *sum += count);
        self.costs.iter_mut().zip(other.costs).for_each(|(sum, cost)| *sum += cost);
    }
}

impl From<Amounts> for LedgerSums {
    fn from(Amounts { counts, costs }: Amounts) -> Self {
        let [
            lines,
            calls,
            original_tokens,
            forwarded_tokens,
            baseline_tokens,
            unpriced,
            assumed,
            background_calls,
            folded,
            shadowed,
            rescued,
            estimated,
            without_user,
            shadow_saved_tokens,
            compactions,
            recalls,
            recall_calls,
            marked,
        ] = counts;
        let [direct_cost, actual_cost, baseline_cost, background_cost, shadow_saved_cost, recall_cost, marker_saving] =
            costs.map(rounded);
        Self {
            lines,
            calls,
            original_tokens,
            forwarded_tokens,
            baseline_tokens,
            unpriced,
            assumed,
            background_calls,
            folded,
            shadowed,
            rescued,
            estimated,
            without_user,
            shadow_saved_tokens,
            compactions,
            recalls,
            recall_calls,
            marked,
            direct_cost,
            actual_cost,
            baseline_cost,
            background_cost,
            shadow_saved_cost,
            recall_cost,
            marker_saving,
        }
    }
}

/// To a billionth of a cent, so that the order in which the same costs were added or taken away does not show.
fn rounded(usd: f64) -> f64 {
    (usd * 1e11).round() / 1e11 + 0.0
}
