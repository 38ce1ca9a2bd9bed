//! The schemas of the report.

use super::macros::objects;
use crate::billing::report;

objects! {
    Report = report::Report {
        #[serde(flatten)]
        range as Range,
        #[serde(flatten)]
        total as Figures,
        folded_calls: i64,
        /// Tersa's own calls, for summaries and for memory.
        background_calls: i64,
        /// What those cost. It is part of `actual_cost_usd`.
        background_cost_usd: f64,
        memory as MemoryCost,
        /// Calls with a price to which Tersa added a cache marker.
        marked_calls: i64,
        /// What those markers saved. It is part of `net_saving_usd`, and may be negative.
        marker_saving_usd: f64,
        /// Model calls that Tersa could not read, and passed on unchanged. They are part of `calls`.
        not_understood_calls: i64,
        /// Calls of the recall tool that were answered.
        recalls: i64,
        /// The clients' calls that carried those answers. The baseline has nothing for them.
        recall_calls: i64,
        /// What those cost. It is part of `actual_cost_usd`.
        recall_cost_usd: f64,
        /// What the baseline assumes of the clients that compact by themselves. Empty if none has called.
        client_compaction as Vec<AssumedCompaction>,
        /// Calls that the provider refused at first, and accepted with a second plan.
        rescued_calls: i64,
        /// Calls that named no user, and so had no memory between sessions.
        calls_without_user: i64,
        /// The share of all calls, from 0 to 1, for which no usage came back, so that Tersa counted the tokens.
        estimated_share: f64,
        /// The share of all calls, from 0 to 1, whose model has no price. They count in tokens but not in money.
        unpriced_share: f64,
        /// Present if any call was made in shadow mode.
        shadow as Option<Shadow>,
        /// The most frequent first.
        reasons as Vec<ReasonCount>,
        /// Oldest first.
        by_day as Vec<Group>,
        /// The costliest first, as in the lists below. Where calls remain, a last group named `(other)` holds them.
        by_model as Vec<Group>,
        by_user as Vec<Group>,
        by_session as Vec<Group>,
        by_project as Vec<Group>,
    }

    /// Days in UTC, both ends included.
    Range = report::DateRange {
        #[schema(format = Date)]
        from as Option<String>,
        #[schema(format = Date)]
        to as Option<String>,
    }

    Figures = report::Figures {
        /// Clients' calls.
        calls: i64,
        /// What the clients sent.
        original_input_tokens: i64,
        /// What the providers got, Tersa's own calls included.
        forwarded_input_tokens: i64,
        /// What the same calls would have cost without Tersa.
        direct_cost_usd: f64,
        /// What they cost, Tersa's own calls included.
        actual_cost_usd: f64,
        /// Direct less actual cost. It may be negative.
        net_saving_usd: f64,
        /// What the providers would have got without Tersa: coding agents compact, and nobody recalls.
        baseline_input_tokens: i64,
        /// What that would have cost, the compactions included. For other calls it is the direct cost.
        baseline_cost_usd: f64,
        /// Baseline less actual cost. It may be negative.
        baseline_saving_usd: f64,
        /// Calls with no price, Tersa's own included. They add nothing to the costs, so a zero may mean "unknown".
        unpriced_calls: i64,
        /// Calls whose model is not listed, and which are priced as its nearest relative.
        assumed_price_calls: i64,
    }

    /// The calls that Tersa made for memory alone. They are part of `background_calls`.
    MemoryCost = report::MemoryCost {
        /// Calls in which a model read a session for memories.
        readings: i64,
        embedding_calls: i64,
        /// What both kinds cost.
        cost_usd: f64,
        unpriced_calls: i64,
        assumed_price_calls: i64,
        /// Sessions that no model read, for lack of `distill.budget`.
        unread_sessions: i64,
    }

    /// The calls of clients that are taken to compact at one size of prompt.
    AssumedCompaction = report::AssumedCompaction {
        at_tokens: i64,
        calls: i64,
        /// About how often they would have compacted without Tersa.
        compactions: i64,
    }

    /// What `auto` would have saved on the calls that were only measured.
    Shadow = report::ShadowSaving { calls: i64, would_save_input_tokens: i64, would_save_usd: f64 }

    /// How often Tersa did one thing for one reason.
    ReasonCount = report::ReasonCount {
        #[schema(example = "passed")]
        action as String,
        #[schema(example = "too_short")]
        reason as String,
        count: i64,
        explanation: String,
    }

    /// A day, a model, a user, a session or a project.
    Group = report::ReportGroup {
        /// For a user or session that has gone, the start of its id.
        name: String,
        /// Only for a user or a session.
        id: Option<String>,
        /// Only for a user, a session or a project.
        tenant: Option<String>,
        #[serde(flatten)]
        figures as Figures,
    }
}
