//! A length of time, written as `90s`, `15m`, `24h` or `30d`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period(pub Duration);

impl Period {
    /// A hundred years, which can be added to the present without overflowing any clock.
    const MAX: Self = Self::days(36_525);

    pub fn parse(text: &str) -> Option<Self> {
        let length = text.trim().parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Some(Self(length.try_into().ok()?)).filter(|period| *period <= Self::MAX)
    }

    pub const fn seconds(count: u64) -> Self {
        Self(Duration::from_secs(count))
    }

    pub const fn minutes(count: u64) -> Self {
        Self::seconds(count * 60)
    }

    pub const fn hours(count: u64) -> Self {
        Self::minutes(count * 60)
    }

    pub const fn days(count: u64) -> Self {
        Self::hours(count * 24)
    }
}
