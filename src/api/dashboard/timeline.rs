//! The ledger over time, in hours, days or weeks, whichever gives a chart that can be read.

use super::chart::{Chart, ChartSlot, Plot, Series};
use super::scale::Unit;
use crate::billing::report::DateRange;
use crate::domain::{TenantId, Time};
use crate::store::{LedgerFilter, LedgerSums, Store, StoreError};

const HOUR: i64 = 3_600_000_000;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;
const MAX_SLOTS: i64 = 100;

pub(super) struct Timeline {
    start: i64,
    end: i64,
    /// The length of one slot. All three are in microseconds.
    width: i64,
    sums: Vec<(Time, LedgerSums)>,
}

impl Timeline {
    /// Reads the ledger's sums, or gives None if there was no call in the range.
    pub(super) async fn read(
        store: &Store,
        tenant: Option<TenantId>,
        range: &DateRange,
    ) -> Result<Option<Self>, StoreError> {
        let selection = LedgerFilter { tenant, times: range.times() };
        let Some(mut timeline) = Self::over(&selection.times, store.sum_by_day(&selection).await?) else {
            return Ok(None);
        };
        if timeline.width == HOUR {
            timeline.sums = store.sum_by_hour(&selection).await?;
        }
        Ok(Some(timeline))
    }

    /// An end that is open, or far from any call, is moved to the nearest day with calls.
    fn over(asked: &std::ops::Range<Time>, days: Vec<(Time, LedgerSums)>) -> Option<Self> {
        let starts = || days.iter().map(|(start, _)| start.0);
        let near = |asked: Time, used: i64| if asked.0.abs_diff(used) < 366 * DAY as u64 { asked.0 } else { used };
        let (start, end) = (near(asked.start, starts().min()?), near(asked.end, starts().max()? + DAY));
        let width = match (end - start) / DAY {
            ..=1 => HOUR,
            2..=MAX_SLOTS => DAY,
            _ => WEEK * (1 + (end - start - 1) / (WEEK * MAX_SLOTS)),
        };
        Some(Self { start, end, width, sums: days })
    }

    pub(super) fn money(&self) -> Chart {
        let saved = self.series("Saved", "saved", |sums| sums.baseline_cost - sums.actual_cost);
        let shadow = self.in_shadow(self.series("Would have saved", "shadow", |sums| sums.shadow_saved_cost));
        let is_assumed = self.sums.iter().any(|(_, sums)| sums.assumed > 0);
        let subject = if is_assumed { "Net saving, at assumed prices," } else { "Net saving" };
        self.plot(subject, Unit::Dollars, shadow.into_iter().chain([saved]).collect())
    }

    pub(super) fn tokens(&self) -> Chart {
        let original = self.series("Original", "original", |sums| sums.original_tokens as f64);
        let forwarded = self.series("Forwarded", "forwarded", |sums| sums.forwarded_tokens as f64);
        let unsent = |sums: &LedgerSums| (sums.forwarded_tokens - sums.shadow_saved_tokens) as f64;
        let shadow = self.in_shadow(self.series("Would have forwarded", "shadow", unsent));
        // Where all was only measured, it would just cover the original.
        let forwarded = (shadow.is_none() || forwarded.values != original.values).then_some(forwarded);
        self.plot("Input tokens", Unit::Tokens, [Some(original), forwarded, shadow].into_iter().flatten().collect())
    }

    fn in_shadow(&self, series: Series) -> Option<Series> {
        self.sums.iter().any(|(_, sums)| sums.shadowed > 0).then_some(series)
    }

    fn starts(&self) -> impl Iterator<Item = i64> {
        (self.start..self.end).step_by(self.width as usize)
    }

    fn series(&self, name: &'static str, class: &'static str, value: fn(&LedgerSums) -> f64) -> Series {
        let within = |start: i64| self.sums.iter().filter(move |(at, _)| (start..start + self.width).contains(&at.0));
        let values = self.starts().map(|start| within(start).map(|(_, sums)| value(sums)).sum()).collect();
        Series { name, class, values }
    }

    fn plot(&self, subject: &str, unit: Unit, series: Vec<Series>) -> Chart {
        let (across, period) = match self.width {
            HOUR => ("Hour", "hour".to_owned()),
            DAY => ("Day", "day".to_owned()),
            WEEK => ("Days", "week".to_owned()),
            weeks => ("Days", format!("{} weeks", weeks / WEEK)),
        };
        let slots = self.starts().map(|start| self.slot(start)).collect();
        Plot { title: format!("{subject} per {period}"), unit, across, slots, series }.bars()
    }

    fn slot(&self, start: i64) -> ChartSlot {
        let at = |time: i64, format: &str| Time(time).timestamp().strftime(format).to_string();
        let (day, last) = ("%-d %b %Y", (start + self.width).min(self.end) - DAY);
        let (short, name) = match self.width {
            HOUR => ("%H:%M", at(start, "%-d %b %Y, %H:%M UTC")),
            DAY => ("%-d %b", at(start, day)),
            _ if self.end - self.start > 366 * DAY => ("%b ’%y", format!("{} to {}", at(start, day), at(last, day))),
            _ => ("%-d %b", format!("{} to {}", at(start, day), at(last, day))),
        };
        ChartSlot { short: at(start, short), name, ..ChartSlot::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_span_has_few_slots_that_add_up() {
        let one_call = LedgerSums { calls: 1, ..LedgerSums::default() };
        for (days, slots) in [(1, 24), (2, 2), (100, 100), (101, 15), (400, 58), (3000, 86)] {
            let sums = (0..days).map(|day| (Time((20_000 + day) * DAY), one_call)).collect();
            let timeline = Timeline::over(&DateRange::default().times(), sums).unwrap();
            let calls = timeline.series("", "", |sums| sums.calls as f64).values;
            assert_eq!((calls.len(), calls.iter().sum::<f64>()), (slots, days as f64));
        }
    }
}
