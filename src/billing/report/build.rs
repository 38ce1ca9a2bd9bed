//! From the ledger's sums to a report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use jiff::civil::Date;

use super::{AssumedCompaction, DateRange, Figures, ReasonCount, Report, ReportGroup, ShadowSaving};
use crate::domain::{OwnerId, Period, TenantId, Time};
use crate::store::{LedgerFilter, LedgerSums, Store, StoreError};

/// How many models, users, sessions and projects are listed by name.
const MAX_GROUPS: u64 = 200;
/// A project has an owner for each of its users, so many more of those are read.
const MAX_PROJECT_OWNERS: u64 = 10_000;
const SHORT_ID_LENGTH: usize = 8;

/// The report of one tenant or, with None, of all.
pub async fn build(store: &Store, tenant: Option<TenantId>, range: &DateRange) -> Result<Report, StoreError> {
    let selection = &LedgerFilter { tenant, times: range.times() };

    let mut days = store.sum_by_day(selection).await?;
    days.sort_by_key(|&(start, _)| start);
    let models = store.sum_by_model(selection, MAX_GROUPS).await?;
    let users = name_owners(store, store.sum_by_user(selection, MAX_GROUPS).await?).await?;
    let sessions = name_owners(store, store.sum_by_session(selection, MAX_GROUPS).await?).await?;
    let projects = projects(store, selection).await?;
    let client_compaction = client_compaction(store, selection).await?;
    let reasons = reasons(store, selection).await?;
    // Last, so that under live traffic no list adds up to more than the total.
    let sums = store.sum(selection).await?;

    let (total, all_calls) = (Figures::from(&sums), sums.calls + sums.background_calls);
    let share = |count: i64| count as f64 / all_calls.max(1) as f64;
    Ok(Report {
        range: *range,
        total,
        folded_calls: sums.folded,
        background_calls: sums.background_calls,
        background_cost_usd: sums.background_cost,
        recalls: sums.recalls,
        recall_calls: sums.recall_calls,
        recall_cost_usd: sums.recall_cost,
        client_compaction,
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
        by_project: with_rest(projects, total),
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

async fn client_compaction(store: &Store, selection: &LedgerFilter) -> Result<Vec<AssumedCompaction>, StoreError> {
    let groups = store.sum_by_compaction(selection, MAX_GROUPS).await?.into_iter();
    let assumed = |(at_tokens, sums): (i64, LedgerSums)| AssumedCompaction {
        at_tokens,
        calls: sums.calls,
        compactions: sums.compactions,
    };
    Ok(groups.map(assumed).collect())
}

type OwnerSums = Vec<((TenantId, OwnerId), LedgerSums)>;

async fn names(store: &Store, owners: &OwnerSums) -> Result<HashMap<(TenantId, OwnerId), String>, StoreError> {
    let (mut by_tenant, mut names) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    for &((tenant, id), _) in owners {
        by_tenant.entry(tenant).or_default().push(id);
    }
    for (tenant, ids) in by_tenant {
        for stored in store.for_tenant(tenant).named_owners(&ids).await? {
            names.insert((tenant, stored.owner.id), stored.owner.name.to_string());
        }
    }
    Ok(names)
}

async fn name_owners(store: &Store, owners: OwnerSums) -> Result<Vec<ReportGroup>, StoreError> {
    let mut names = names(store, &owners).await?;
    let named = owners.into_iter().map(|(key @ (tenant, id), sums)| {
        let name = names.remove(&key).unwrap_or_else(|| id.to_string()[..SHORT_ID_LENGTH].to_owned());
        ReportGroup { id: Some(id.to_string()), tenant: Some(tenant.to_string()), ..group(name, &sums) }
    });
    Ok(named.collect())
}

/// One group for each name in each tenant, whoever's calls they were.
async fn projects(store: &Store, selection: &LedgerFilter) -> Result<Vec<ReportGroup>, StoreError> {
    let owners = store.sum_by_project(selection, MAX_PROJECT_OWNERS).await?;
    let (mut names, mut projects) = (names(store, &owners).await?, BTreeMap::<_, Figures>::new());
    for (key @ (tenant, _), sums) in &owners {
        if let Some(name) = names.remove(key) {
            *projects.entry((name, tenant)).or_default() += sums.into();
        }
    }
    let group = |((name, tenant), figures): ((String, &TenantId), Figures)| ReportGroup {
        name,
        id: None,
        tenant: Some(tenant.to_string()),
        figures,
    };
    let mut groups: Vec<_> = projects.into_iter().map(group).collect();
    groups.sort_by(|ReportGroup { figures: a, .. }, ReportGroup { figures: b, .. }| {
        b.actual_cost_usd.total_cmp(&a.actual_cost_usd).then(b.forwarded_input_tokens.cmp(&a.forwarded_input_tokens))
    });
    groups.truncate(MAX_GROUPS as usize);
    Ok(groups)
}

/// Adds a group for what the others leave out, so that every list adds up to the total.
pub(crate) fn with_rest(mut groups: Vec<ReportGroup>, total: Figures) -> Vec<ReportGroup> {
    let rest = groups.iter().fold(total, |rest, group| rest - group.figures);
    if rest.calls > 0 || rest.forwarded_input_tokens > 0 {
        groups.push(ReportGroup { name: "(other)".to_owned(), id: None, tenant: None, figures: rest });
    }
    groups
}

fn group(name: String, sums: &LedgerSums) -> ReportGroup {
    ReportGroup { name, id: None, tenant: None, figures: sums.into() }
}
