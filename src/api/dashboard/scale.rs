//! A chart's vertical axis: it holds zero and every value, and is marked at round numbers.

use crate::billing::report::{count, money};

const ROUGH_STEPS: f64 = 5.0;

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Dollars,
    Tokens,
}

impl Unit {
    pub(super) fn exact(self, value: f64) -> String {
        match self {
            Self::Dollars => money(value),
            Self::Tokens => count(value as i64),
        }
    }
}

pub(super) struct Scale {
    unit: Unit,
    step: f64,
    /// The ends, in steps.
    low: i32,
    high: i32,
}

impl Scale {
    pub(super) fn fitting(unit: Unit, values: impl Iterator<Item = f64>) -> Self {
        let (min, max) = values.fold((0f64, 0f64), |(min, max), value| (min.min(value), max.max(value)));
        let (finest, when_flat) = match unit {
            Unit::Dollars => (1e-6, 0.01),
            Unit::Tokens => (1.0, 1.0),
        };
        let rough = if max - min < finest { when_flat } else { ((max - min) / ROUGH_STEPS).max(finest) };
        let magnitude = 10f64.powf(rough.log10().floor());
        let step = magnitude * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * magnitude >= rough).unwrap_or(10.0);
        // The margin keeps the noise of summing from adding a step.
        let (low, high) = ((min / step + 1e-3).floor() as i32, (max / step - 1e-3).ceil() as i32);
        Self { unit, step, low, high: high.max(low + 1) }
    }

    /// How far below the top `value` lies, in percent.
    pub(super) fn depth(&self, value: f64) -> f64 {
        100.0 * (f64::from(self.high) - value / self.step) / f64::from(self.high - self.low)
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = (f64, String)> {
        (self.low..=self.high).map(|steps| f64::from(steps) * self.step).map(|at| (self.depth(at), self.short(at)))
    }

    fn short(&self, value: f64) -> String {
        let (sign, size) = (if value < 0.0 { "-" } else { "" }, value.abs());
        let symbol = if matches!(self.unit, Unit::Dollars) { "$" } else { "" };
        let large = [(1e9, "B"), (1e6, "M"), (1e3, "k")].into_iter().find(|&(unit, _)| size >= unit);
        let digits = match large {
            Some((unit, suffix)) => format!("{}{suffix}", (10.0 * size / unit).round() / 10.0),
            None if self.step >= 1.0 || size == 0.0 => format!("{size:.0}"),
            None => format!("{size:.*}", ((-self.step.log10() - 1e-9).ceil() as usize).max(2)),
        };
        format!("{sign}{symbol}{digits}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marks(unit: Unit, values: &[f64]) -> String {
        Scale::fitting(unit, values.iter().copied()).marks().map(|(_, text)| text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_axis_holds_zero_and_every_value() {
        assert_eq!(marks(Unit::Dollars, &[-0.3, 1.2]), "-$0.50 $0 $0.50 $1.00 $1.50");
        assert_eq!(marks(Unit::Dollars, &[-0.0031]), "-$0.004 -$0.003 -$0.002 -$0.001 $0");
        assert_eq!(marks(Unit::Dollars, &[0.0, -1e-12]), "$0 $0.01");
        assert_eq!(marks(Unit::Tokens, &[1_400_000.0]), "0 500k 1M 1.5M");
        assert_eq!(marks(Unit::Tokens, &[]), "0 1");
    }
}
