//! What one run saved. It is read from this process's metrics, because other runs may be writing to the same ledger.

use crate::domain::{Action, Reason};
use crate::ledger::report::{Figures, Report};

const NO_CALLS: &str = "No answered model call came through. The program must take its base URL from the environment.";

pub(super) fn describe(metrics: &str) -> String {
    let calls = |label: &str| sum(metrics, "calls", label) as i64;
    let with = |action: Action| calls(&format!("action=\"{}\"", action.name()));
    let [direct, actual] = ["direct", "actual"].map(|bill| sum(metrics, "cost_usd", bill));
    let total = Figures {
        calls: calls("") - with(Action::Background),
        original_input_tokens: sum(metrics, "input_tokens", "original") as i64,
        forwarded_input_tokens: sum(metrics, "input_tokens", "forwarded") as i64,
        direct_cost_usd: direct,
        actual_cost_usd: actual,
        net_saving_usd: direct - actual,
    };
    let outcome = Report { total, ..Report::default() }.headline();
    let mut lines = vec![outcome.lines().next().filter(|_| total.calls > 0).unwrap_or(NO_CALLS).to_owned()];
    if with(Action::Shadow) > 0 {
        lines.push("Shadow mode only measured. `tersa report` shows what would have been saved.".to_owned());
    } else if total.calls > 0 && with(Action::Folded) == 0 {
        let commonest = Reason::ALL.iter().max_by_key(|reason| calls(&format!("reason=\"{}\"", reason.name())));
        lines.extend(commonest.map(|reason| format!("Why: {}", reason.explanation())));
    }
    let faults = sum(metrics, "faults", "");
    if faults > 0.0 {
        lines.push(format!("Faults: {faults}. Run with TERSA_LOG=warn to see them."));
    }
    lines.iter().map(|line| format!("tersa: {line}\n")).collect()
}

/// Of the counter's series whose labels hold `label`.
fn sum(metrics: &str, counter: &str, label: &str) -> f64 {
    let name = format!("tersa_{counter}_total");
    let series = metrics.lines().filter_map(|line| line.strip_prefix(&name)?.rsplit_once(' '));
    series.filter(|(labels, _)| labels.contains(label)).filter_map(|(_, value)| value.parse::<f64>().ok()).sum()
}
