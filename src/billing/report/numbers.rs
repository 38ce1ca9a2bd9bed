//! Numbers as a person reads them.

/// An amount below this is the rounding noise of summing, not money.
const MIN_AMOUNT: f64 = 5e-7;

/// `1,234,567`
pub(crate) fn count(number: i64) -> String {
    let sign = if number < 0 { "-" } else { "" };
    format!("{sign}{}", indicatif::HumanCount(number.unsigned_abs()))
}

/// `1 call`, `2 calls`
pub(crate) fn several(number: i64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub(super) fn calls(number: i64) -> String {
    several(number, "call")
}

/// `$1,234.50`, with more decimals for a small amount, which would otherwise look like nothing.
pub fn money(usd: f64) -> String {
    let amount = without_noise(usd).abs();
    let decimals = match amount {
        0.0 | 0.1.. => 2,
        0.0001.. => 4,
        _ => 6,
    };
    let digits = format!("{amount:.decimals$}");
    let (whole, fraction) = digits.split_once('.').unwrap_or_default();
    format!("{}${}.{fraction}", if without_noise(usd) < 0.0 { "-" } else { "" }, count(whole.parse().unwrap_or(0)))
}

/// `part` as a share of `whole`, such as `42%`. It shows 0% and 100% only where they are exact.
pub(crate) fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole {
        share if !share.is_finite() => "-".to_owned(),
        0.0 => "0%".to_owned(),
        0.0..1.0 => "<1%".to_owned(),
        -1.0..0.0 => ">-1%".to_owned(),
        99.5..100.0 => ">99%".to_owned(),
        share => format!("{share:.0}%"),
    }
}

/// The amount, or a plain zero if it is only noise.
pub(crate) fn without_noise(usd: f64) -> f64 {
    if usd.abs() < MIN_AMOUNT { 0.0 } else { usd }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_amounts_show_and_noise_does_not() {
        let shown = [1234.499, -0.25, 0.0123, 0.000_012, -1e-12, 999.999].map(money);
        assert_eq!(shown, ["$1,234.50", "-$0.25", "$0.0123", "$0.000012", "$0.00", "$1,000.00"]);
    }

    #[test]
    fn a_share_is_never_rounded_to_all_or_nothing() {
        let shown = [0.0, 1.0, -1.0, 424.0, 999.0, 1000.0].map(|part| percent(part, 1000.0));
        assert_eq!(shown, ["0%", "<1%", ">-1%", "42%", ">99%", "100%"]);
        assert_eq!(percent(0.0, 0.0), "-");
    }
}
