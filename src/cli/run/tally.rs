//! What one run saved. It is read from this process's metrics, because other runs may be writing to the same ledger.

use crate::billing::report::Report;
use crate::domain::Action;
use crate::telemetry::Totals;

const NO_CALLS: &str = "No model call came through. The program must take its base URL from the environment.";
const UNREACHABLE: &str = "Calls reached Tersa, but it could not reach the upstream.";
const UNANSWERED: &str =
    "Requests reached Tersa, but the upstream answered no model call. Check the key and the model.";

pub(super) fn describe(totals: &Totals, requests_sent: u64) -> Vec<String> {
    let did = |action: Action| totals.outcomes.iter().any(|outcome| outcome.action == action);
    let headline = Report { total: totals.figures, ..Report::default() }.headline();
    let outcome = match (totals.figures.calls, totals.unreachable, requests_sent) {
        (1.., _, _) => headline.lines().next().unwrap_or_default(),
        (_, 1.., _) => UNREACHABLE,
        (_, _, 1..) => UNANSWERED,
        _ => NO_CALLS,
    };
    let mut lines = vec![outcome.to_owned()];
    if did(Action::Shadow) {
        lines.push("Shadow mode only measured. `tersa report` shows what would have been saved.".to_owned());
    } else if !did(Action::Folded) {
        let clients = totals.outcomes.iter().filter(|outcome| outcome.action != Action::Background);
        lines.extend(clients.max_by_key(|outcome| outcome.count).map(|most| format!("Why: {}", most.explanation)));
    }
    if totals.faults > 0 {
        lines.push(format!("Faults: {}. Run with TERSA_LOG=warn to see them.", totals.faults));
    }
    lines
}
