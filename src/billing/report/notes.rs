//! What a reader should know before trusting the report's figures.

use super::Report;
use super::numbers::{calls, percent, several, without_noise};
use crate::text::printable;

const MAX_MODELS_NAMED: usize = 5;

impl Report {
    pub fn notes(&self) -> Vec<String> {
        let share = |share| percent(share, 1.0);
        let notes = [
            (self.background_calls > 0).then(|| {
                let (own, cost) = (calls(self.background_calls), self.for_cost(self.background_cost_usd));
                format!("The figures include {own} of Tersa's own{cost}.")
            }),
            (self.recall_calls > 0).then(|| {
                let (recalls, calls) = (several(self.recalls, "recall"), calls(self.recall_calls));
                let cost = self.for_cost(self.recall_cost_usd);
                format!("{recalls} took {calls}{cost}. Without Tersa there are none, so they count against the saving.")
            }),
            (self.rescued_calls > 0).then(|| {
                format!("The provider refused {} at first and took a second plan.", calls(self.rescued_calls))
            }),
            (self.estimated_share > 0.0).then(|| {
                format!(
                    "No usage came back for {} of calls, so their tokens are estimated.",
                    share(self.estimated_share)
                )
            }),
            (self.unpriced_share > 0.0).then(|| {
                let share = share(self.unpriced_share);
                format!("{share} of calls have no price, and count in tokens only. Add their model under [prices].")
            }),
            (self.total.assumed_price_calls > 0).then(|| self.assumed_prices()),
            (self.calls_without_user > 0).then(|| {
                let calls = calls(self.calls_without_user);
                format!("{calls} named no user. Send x-tersa-user to get memory between sessions.")
            }),
        ];
        notes.into_iter().flatten().collect()
    }

    /// `, for $0.25`, or nothing for an amount that may be zero only for want of a price.
    fn for_cost(&self, usd: f64) -> String {
        let is_known = without_noise(usd) != 0.0 || self.total.unpriced_calls == 0;
        if is_known { format!(", for {}", self.total.amount(usd)) } else { String::new() }
    }

    fn assumed_prices(&self) -> String {
        let models = self.by_model.iter().filter(|model| model.figures.assumed_price_calls > 0);
        let names = Vec::from_iter(models.take(MAX_MODELS_NAMED).map(|model| printable(model.label()))).join(", ");
        format!(
            "~ marks assumed prices, for {} to a model that is not listed ({names}). Set its own under [prices].",
            calls(self.total.assumed_price_calls)
        )
    }
}
