//! What one run saved. It is read from this process's metrics, because other runs may be writing to the same ledger.

use crate::billing::report::{Figures, Report};
use crate::domain::Action;
use crate::telemetry::MetricTotals;

const NO_CALLS: &str = "No model call came through.";
const UNREACHABLE: &str = "Calls reached Tersa, but it could not reach the upstream.";
const UNANSWERED: &str =
    "Requests reached Tersa, but the upstream answered no model call. Check the key and the model.";

pub(super) fn describe(totals: &MetricTotals, posts_sent: u64, reason_for_silence: &str) -> Vec<String> {
    let client_calls = totals.calls.iter().filter(|(action, ..)| *action != Action::Background);
    let total = Figures::from(totals);
    let mut lines = vec![match (total.calls, totals.unreachable, posts_sent) {
        (1.., _, _) => Report { total, ..Report::default() }.outcome(),
        (_, 1.., _) => UNREACHABLE.to_owned(),
        (_, _, 1..) => UNANSWERED.to_owned(),
        _ => format!("{NO_CALLS} {reason_for_silence}"),
    }];
    let did = |wanted: Action| totals.calls.iter().any(|(action, ..)| *action == wanted);
    if did(Action::Shadow) {
        lines.push("Shadow mode only measured. `tersa report` shows what would have been saved.".to_owned());
    } else if !did(Action::Folded)
        && let Some(&(action, reason, _)) = client_calls.max_by_key(|(.., count)| count)
    {
        lines.push(format!("Why: {}", reason.explanation_for(action)));
    }
    if total.unpriced_calls > 0 {
        lines.push(format!(
            "No price is known for {} of the calls. Add their model under [prices].",
            total.unpriced_calls
        ));
    }
    if totals.faults > 0 {
        lines.push(format!("Faults: {}. Run with TERSA_LOG=warn to see them.", totals.faults));
    }
    lines
}
