//! Instants, and a clock that tests can set.

use std::fmt;
use std::ops::{Add, Sub};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Period;

/// Microseconds since 1970. Arithmetic saturates. It displays as RFC 3339, to the second.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(if self.0 < 0 { Timestamp::MIN } else { Timestamp::MAX })
    }

    /// The day in UTC.
    pub fn date(self) -> jiff::civil::Date {
        jiff::tz::Offset::UTC.to_datetime(self.timestamp()).date()
    }

    /// The time since `earlier`, or zero if that is in fact later.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_microsecond())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}", self.timestamp())
    }
}

impl Add<Period> for Time {
    type Output = Time;

    fn add(self, period: Period) -> Time {
        Time(self.0.saturating_add(micros(period)))
    }
}

impl Sub<Period> for Time {
    type Output = Time;

    fn sub(self, period: Period) -> Time {
        Time(self.0.saturating_sub(micros(period)))
    }
}

fn micros(period: Period) -> i64 {
    period.0.as_micros().try_into().unwrap_or(i64::MAX)
}

/// The system's clock, plus whatever it was advanced by. Clones share the advance.
#[derive(Debug, Clone, Default)]
pub struct Clock {
    ahead: Arc<AtomicI64>,
}

impl Clock {
    pub fn now(&self) -> Time {
        Time(Timestamp::now().as_microsecond().saturating_add(self.ahead.load(Ordering::Relaxed)))
    }

    pub fn advance(&self, period: Period) {
        self.ahead.fetch_add(micros(period), Ordering::Relaxed);
    }
}
