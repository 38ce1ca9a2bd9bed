//! What is taken for granted in playing a recording, in sentences for the reader.

use std::collections::BTreeSet;

use super::recording::Recording;
use super::scenario::ComparedPolicy;
use crate::billing::report::{count, percent};
use crate::config::Mode;
use crate::domain::Caching;
use crate::text::clip;

const MAX_MODEL_NAME_BYTES: usize = 80;
const OWN_COUNT: &str = "Where there is no log, tokens are Tersa's own count and the cache never goes cold.";
const FROM_LOGS: &str = "Models, sizes and times are those in the logs. Costs are at list prices, whatever your plan.";
const UNBILLED: &str =
    "Where a log has no usage that fits its history, as behind Tersa, the whole prompt is estimated.";
const LOGGED_COMPACTIONS: &str = "The compactions that the logs record stay in place, and every side pays for them.";

pub(super) fn assumptions(recording: &Recording, compared: &ComparedPolicy) -> Vec<String> {
    let is_log = recording.client.is_some();
    let mut plain = vec![if is_log { FROM_LOGS } else { OWN_COUNT }];
    plain.extend((is_log && recording.own_calls().any(|call| call.billed_tokens.is_none())).then_some(UNBILLED));
    plain.extend(recording.own_calls().any(|call| call.then_compacted).then_some(LOGGED_COMPACTIONS));
    let mut sentences: Vec<_> = plain.into_iter().map(str::to_owned).collect();
    sentences.push(summariser(compared));
    sentences.extend(compaction(recording, compared));
    for model in recording.own_calls().map(|call| call.model.as_str()).collect::<BTreeSet<_>>() {
        sentences.extend(of_model(model, recording.request.history.caching, compared));
    }
    sentences
}

fn summariser(compared: &ComparedPolicy) -> String {
    let Some(summariser) = compared.summariser() else {
        return "There are no memories, recalls or summariser.".to_owned();
    };
    let budget = percent(summariser.budget, 1.0);
    format!("Tersa pays for one summary for each fold, within {budget} of the cost. There are no memories or recalls.")
}

fn compaction(recording: &Recording, compared: &ComparedPolicy) -> Option<String> {
    let flag = "--compact-window sets its window";
    match (compared.compaction(recording), recording.client) {
        (Some(compaction), _) => {
            let (at, summary) = (count(compaction.threshold.into()), count(compaction.summary_tokens().into()));
            Some(format!("The client compacts at {at} tokens, and pays for a summary of {summary}; {flag}."))
        }
        (None, Some(_)) => {
            Some(format!("A client that ran past its usual window compacts only where its log says; {flag}."))
        }
        (None, None) => None,
    }
}

fn of_model(model: &str, caching: Caching, compared: &ComparedPolicy) -> impl Iterator<Item = String> {
    let (scenario, stand_in) = (compared.scenario(model), &compared.stand_in);
    let price = match clip(model, MAX_MODEL_NAME_BYTES) {
        "" => Some(format!("Where no model is named, {stand_in} is assumed; --model changes that.")),
        name if compared.has_price(model) && scenario.model.prices_assumed => {
            Some(format!("{name:?} is not listed, so the prices of its nearest relative are assumed, and marked ~."))
        }
        _ if compared.has_price(model) => None,
        name => Some(format!("{name:?} has no price, so those of {stand_in} are assumed; --model changes that.")),
    };
    let no_discount = scenario.model.prices.is_some_and(|prices| prices.cache_read >= prices.input);
    let cache = match caching {
        _ if no_discount => Some("Where a model's cached input is no cheaper, \"cached\" is the same as \"uncached\"."),
        Caching::Unmarked => Some("Where a Messages recording has no cache markers, \"cached\" assumes them."),
        _ => None,
    };
    let mode =
        (scenario.policy.mode == Mode::Shadow).then_some("Shadow mode is played as \"auto\", which it measures.");
    price.into_iter().chain(cache.into_iter().chain(mode).map(str::to_owned))
}
