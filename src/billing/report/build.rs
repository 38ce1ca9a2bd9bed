//! From the ledger's sums to a report.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::civil::Date;

use super::{DateRange, Figures, ReasonCount, Report, ReportGroup, ShadowSaving};
use crate::domain::{OwnerId, Period, TenantId, Time};
use crate::store::{LedgerFilter, LedgerSums, Store, StoreError};

/// How many models, users and sessions are listed by name.
const MAX_GROUPS: u64 = 200;
const SHORT_ID_LENGTH: usize = 8;

/// The report of one tenant or, with None, of all.
pub async fn build(store: &Store, tenant: Option<TenantId>, range: &DateRange) -> Result<Report, StoreError> {
    let selection = &LedgerFilter { tenant, times: range.times() };

    let mut days = store.sum_by_day(selection).await?;
    days.sort_by_key(|&(start, _)| start);
    let models = store.sum_by_model(selection, MAX_GROUPS).await?;
    let users = name_owners(store, store.sum_by_user(selection, MAX_GROUPS).await?).await?;
    let sessions = name_owners(store, store.sum_by_session(selection, MAX_GROUPS).await?).await?;
    let reasons = reasons(store, selection).await?;
    // Last, so that under live traffic no list adds up to more than the total.
    let sums = store.sum(selection).await?;

    let (total, all_calls) = (figures(&sums), sums.calls + sums.background_calls);
    let share = |count: i64| count as f64 / all_calls.max(1) as f64;
    Ok(Report {
        range: *range,
        total,
        folded_calls: sums.folded,
        background_calls: sums.background_calls,
        background_cost_usd: sums.background_cost,
        rescued_calls: sums.rescued,
        calls_without_user: sums.without_user,
        estimated_share: share(sums.estimated),
        unpriced_share: share(sums.unpriced),
        shadow: (sums.shadowed > 0).then_some(ShadowSaving {
            calls: sums.shadowed,
            would_save_input_tokens: sums.shadow_saved_tokens,
            would_save_usd: sums.shadow_saved_cost,
        }),
        reasons,
        by_day: days.iter().map(|(start, sums)| group(start.date().to_string(), sums)).collect(),
        by_model: with_rest(models.into_iter().map(|(model, sums)| group(model, &sums)).collect(), total),
        by_user: with_rest(users, total),
        by_session: with_rest(sessions, total),
    })
}

impl DateRange {
    pub fn times(&self) -> std::ops::Range<Time> {
        let until = self.to.map_or(Time(i64::MAX), |day| start_of(day) + Period::days(1));
        self.from.map_or(Time(i64::MIN), start_of)..until
    }
}

fn start_of(day: Date) -> Time {
    let since_1970 = day.duration_since(jiff::civil::date(1970, 1, 1));
    Time(since_1970.as_secs().saturating_mul(1_000_000))
}

async fn reasons(store: &Store, selection: &LedgerFilter) -> Result<Vec<ReasonCount>, StoreError> {
    let mut reasons = Vec::new();
    for ((action, reason), sums) in store.sum_by_reason(selection).await? {
        reasons.push(ReasonCount::new(action, reason, sums.calls + sums.background_calls));
    }
    reasons.sort_by_key(|entry| (Reverse(entry.count), entry.action, entry.reason));
    Ok(reasons)
}

async fn name_owners(
    store: &Store,
    owners: Vec<((TenantId, OwnerId), LedgerSums)>,
) -> Result<Vec<ReportGroup>, StoreError> {
    let (mut by_tenant, mut names) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    for &((tenant, id), _) in &owners {
        by_tenant.entry(tenant).or_default().push(id);
    }
    for (tenant, ids) in by_tenant {
        for stored in store.for_tenant(tenant).named_owners(&ids).await? {
            names.insert((tenant, stored.owner.id), stored.owner.name.to_string());
        }
    }
    let named = owners.into_iter().map(|(key @ (tenant, id), sums)| {
        let name = names.remove(&key).unwrap_or_else(|| id.to_string()[..SHORT_ID_LENGTH].to_owned());
        ReportGroup { id: Some(id.to_string()), tenant: Some(tenant.to_string()), ..group(name, &sums) }
    });
    Ok(named.collect())
}

/// Adds a group for what the others leave out, so that every list adds up to the total.
fn with_rest(mut groups: Vec<ReportGroup>, total: Figures) -> Vec<ReportGroup> {
    let rest = groups.iter().fold(total, |rest, ReportGroup { figures, .. }| Figures {
        calls: rest.calls - figures.calls,
        original_input_tokens: rest.original_input_tokens - figures.original_input_tokens,
        forwarded_input_tokens: rest.forwarded_input_tokens - figures.forwarded_input_tokens,
        direct_cost_usd: rest.direct_cost_usd - figures.direct_cost_usd,
        actual_cost_usd: rest.actual_cost_usd - figures.actual_cost_usd,
        net_saving_usd: rest.net_saving_usd - figures.net_saving_usd,
    });
    if rest.calls > 0 || rest.forwarded_input_tokens > 0 {
        groups.push(ReportGroup { name: "(other)".to_owned(), id: None, tenant: None, figures: rest });
    }
    groups
}

fn group(name: String, sums: &LedgerSums) -> ReportGroup {
    ReportGroup { name, id: None, tenant: None, figures: figures(sums) }
}

fn figures(sums: &LedgerSums) -> Figures {
    Figures {
        calls: sums.calls,
        original_input_tokens: sums.original_tokens,
        forwarded_input_tokens: sums.forwarded_tokens,
        direct_cost_usd: sums.direct_cost,
        actual_cost_usd: sums.actual_cost,
        net_saving_usd: sums.direct_cost - sums.actual_cost,
    }
}
