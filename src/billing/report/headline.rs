//! The report in a few sentences.

use super::numbers::{calls, count, several, without_noise};
use super::{DateRange, Figures, MemoryCost, Report};
use crate::domain::{Action, Reason};

impl Report {
    /// Says what was saved or lost. Where nothing was saved, it says why and which key changes that.
    pub fn headline(&self) -> String {
        if self.is_empty() {
            return self.empty_state().to_owned();
        }
        let mut sentences = vec![self.outcome()];
        sentences.extend(self.compaction_assumed());
        if without_noise(self.total.baseline_cost_usd - self.total.direct_cost_usd) != 0.0
            || self.total.baseline_input_tokens != self.total.original_input_tokens
        {
            let outcome = self.total.against_direct().outcome();
            sentences.push(format!("Against the direct cost, of every call with its whole history, it {outcome}."));
        }
        sentences.extend(self.marker_outcome());
        if !self.total.saved_anything() {
            sentences.extend(self.causes());
        }
        sentences.extend(self.shadow_outcome());
        sentences.extend(self.not_understood());
        sentences.extend(self.memory_outcome());
        sentences.join("\n")
    }

    fn empty_state(&self) -> &'static str {
        if self.range == DateRange::default() {
            "No calls yet.\nStart `tersa serve`, give your client the base URL that it prints, and make a call."
        } else {
            "No calls on those days.\nDays are in UTC. Widen the range, or leave it out."
        }
    }

    pub(crate) fn is_priced(&self) -> bool {
        self.unpriced_share < 1.0
    }

    /// The first sentence of the headline: what was saved or lost against the baseline.
    pub(crate) fn outcome(&self) -> String {
        let against = if self.client_compaction.is_empty() { "" } else { ", against the client's own compaction" };
        format!("Over {}, Tersa {}{against}.", calls(self.total.calls), self.total.outcome())
    }

    /// The share of the saving against the direct bill that is owed to cache markers.
    fn marker_outcome(&self) -> Option<String> {
        let (saving, marked) = (without_noise(self.marker_saving_usd), calls(self.marked_calls));
        let rest = without_noise(self.total.net_saving_usd - saving);
        let outcome =
            |usd: f64| format!("{} {}", if usd < 0.0 { "cost" } else { "saved" }, self.total.amount(usd.abs()));
        let advice = if saving < 0.0 { " context.cache_markers = false turns them off." } else { "" };
        (self.marked_calls > 0).then(|| {
            format!("Cache markers on {marked} {}; folding and the rest {}.{advice}", outcome(saving), outcome(rest))
        })
    }

    fn not_understood(&self) -> Option<String> {
        let (number, were) = (self.not_understood_calls, if self.not_understood_calls == 1 { "was" } else { "were" });
        (number > 0).then(|| format!("{} {were} not understood, and went out unchanged.", calls(number)))
    }

    fn memory_outcome(&self) -> Option<String> {
        let MemoryCost { readings, embedding_calls, cost_usd, unpriced_calls, assumed_price_calls, unread_sessions } =
            self.memory;
        let made =
            [(readings, "reading"), (embedding_calls, "embedding call")].into_iter().filter(|&(number, _)| number > 0);
        let made = Vec::from_iter(made.map(|(number, noun)| several(number, noun))).join(" and ");
        let figures = Figures { actual_cost_usd: cost_usd, unpriced_calls, assumed_price_calls, ..Figures::default() };
        let cost = (!made.is_empty()).then(|| match figures.is_priced() {
            true => format!("Memory cost {} in {made}.", figures.amount(cost_usd)),
            false => format!("Memory took {made}, with no price."),
        });
        let unread = (unread_sessions > 0).then(|| {
            format!("{} went unread; raise distill.budget to read more.", several(unread_sessions, "session"))
        });
        cost.into_iter().chain(unread).reduce(|cost, unread| format!("{cost} {unread}"))
    }

    fn compaction_assumed(&self) -> Option<String> {
        let sizes = || self.client_compaction.iter().map(|assumed| assumed.at_tokens);
        let at = match (sizes().min()?, sizes().max()?) {
            (least, most) if least == most => count(most),
            (least, most) => format!("{} to {}", count(least), count(most)),
        };
        let compactions = several(self.client_compaction.iter().map(|assumed| assumed.compactions).sum(), "compaction");
        Some(format!(
            "This baseline assumes that without Tersa a coding agent compacts at {at} tokens, and pays for \
             {compactions}. report.compact_window sets its window."
        ))
    }

    fn causes(&self) -> Vec<String> {
        let (loss, mut causes) = (-without_noise(self.total.baseline_saving_usd), Vec::new());
        if loss > 0.0 && 2.0 * self.background_cost_usd >= loss {
            let cost = self.total.amount(self.background_cost_usd);
            causes.push(format!("Its own calls cost {cost}. Lower distill.budget, or set distill.model = \"none\"."));
        } else if loss > 0.0 && 2.0 * self.recall_cost_usd >= loss {
            let cost = self.total.amount(self.recall_cost_usd);
            causes.push(format!("Recalls cost {cost}. Raise context.journal_tokens, so that the model needs fewer."));
        } else if !self.client_compaction.is_empty() && self.total.against_direct().saved_anything() {
            causes.push("The client would have kept its prompts as short. Lower context.max_tokens.".to_owned());
        } else if self.folded_calls > 0 {
            causes.push(self.cost_of_folding().to_owned());
        } else if self.total.saved_input_tokens() < 0 && self.reasons.iter().any(|entry| entry.action == Action::Edited)
        {
            causes
                .push("Recalled memories and facts add to a prompt. memory.max_tokens limits the memories.".to_owned());
        }
        let unfolded = self.reasons.iter().find(|entry| match entry.action {
            Action::Passed | Action::Edited => self.folded_calls == 0 && entry.reason != Reason::Unreadable,
            // The reason may be that of a fold which was only measured.
            Action::Shadow => self.shadow.is_some_and(|shadow| shadow.would_save_input_tokens <= 0),
            Action::Folded | Action::Background => false,
        });
        causes.extend(unfolded.map(|entry| format!("Why, for {}: {}", calls(entry.count), entry.explanation)));
        causes
    }

    fn cost_of_folding(&self) -> &'static str {
        match self.reasons.iter().find(|entry| entry.action == Action::Folded).map(|entry| entry.reason) {
            Some(Reason::Always) => {
                "Each fold empties the provider's cache. context.mode = \"auto\" folds only when it pays."
            }
            Some(Reason::Ceiling | Reason::Overflow) => {
                "The ceiling forced folds, and each empties the provider's cache. Raise context.max_tokens if the model allows."
            }
            _ => {
                "The conversations have not run long enough since their folds to pay for them. Raise context.min_tokens."
            }
        }
    }

    fn shadow_outcome(&self) -> Option<String> {
        let shadow = self.shadow?;
        let (tokens, usd) = (shadow.would_save_input_tokens, without_noise(shadow.would_save_usd));
        let in_tokens =
            format!("{} {} input tokens", if tokens < 0 { "added" } else { "saved" }, count(tokens.saturating_abs()));
        let outcome = match usd {
            0.0 if tokens == 0 => "saved nothing".to_owned(),
            0.0 => in_tokens,
            0.0.. => format!("{in_tokens} and cut the bill by {}", self.total.amount(usd)),
            _ => format!("{in_tokens} and raised the bill by {}", self.total.amount(-usd)),
        };
        Some(format!(
            "Shadow mode only measured {}. context.mode = \"auto\" would have {outcome}, not counting cache markers.",
            calls(shadow.calls)
        ))
    }
}
