//! From the ledger's sums to a report.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;

use super::{AssumedCompaction, DateRange, Figures, MemoryCost, ReasonCount, Report, ReportGroup, ShadowSaving};
use crate::domain::{Action, Period, Reason, TenantId, Time};
use crate::store::{LedgerFilter, LedgerSums, OwnerKind, OwnerSums, Store, StoreError};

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
    let periods = &store.ledger_periods(selection).await?;
    let users = store.sum_by_owner(periods, OwnerKind::User, MAX_GROUPS).await?;
    let sessions = store.sum_by_owner(periods, OwnerKind::Session, MAX_GROUPS).await?;
    let projects = projects(store.sum_by_owner(periods, OwnerKind::Project, MAX_PROJECT_OWNERS).await?);
    let client_compaction = client_compaction(store, selection).await?;
    // Last, so that under live traffic no list adds up to more than the total.
    let (sums, by_reason) = store.sum_with_reasons(selection).await?;

    let lines =
        |wanted| by_reason.iter().filter(|((_, reason), _)| *reason == wanted).map(|(_, sums)| sums.lines).sum();
    let mut memory = Figures::default();
    for (_, sums) in by_reason.iter().filter(|((_, reason), _)| matches!(reason, Reason::Memory | Reason::Embedding)) {
        memory += sums.into();
    }
    let (total, all_calls) = (Figures::from(&sums), sums.calls + sums.background_calls);
    let share = |count: i64| count as f64 / all_calls.max(1) as f64;
    Ok(Report {
        range: *range,
        total,
        folded_calls: sums.folded,
        background_calls: sums.background_calls,
        background_cost_usd: sums.background_cost,
        memory: MemoryCost {
            readings: lines(Reason::Memory),
            embedding_calls: lines(Reason::Embedding),
            cost_usd: memory.actual_cost_usd,
            unpriced_calls: memory.unpriced_calls,
            assumed_price_calls: memory.assumed_price_calls,
            unread_sessions: lines(Reason::Unread),
        },
        marked_calls: sums.marked,
        marker_saving_usd: sums.marker_saving,
        not_understood_calls: lines(Reason::Unreadable),
        recalls: sums.recalls,
        recall_calls: sums.recall_calls,
        recall_cost_usd: sums.recall_cost,
        client_compaction,
        rescued_calls: sums.rescued,
        calls_without_user: sums.without_user,
        estimated_share: share(sums.estimated),
        unpriced_share: share(sums.unpriced),
        shadow: ShadowSaving::of(&sums),
        reasons: reasons(&by_reason),
        by_day: days.iter().map(|(start, sums)| group(start.date().to_string(), sums)).collect(),
        by_model: with_rest(models.into_iter().map(|(model, sums)| group(model, &sums)).collect(), total),
        by_user: with_rest(users.into_iter().map(owner_group).collect(), total),
        by_session: with_rest(sessions.into_iter().map(owner_group).collect(), total),
        by_project: with_rest(projects, total),
    })
}

impl ShadowSaving {
    /// None if none of the calls was only measured.
    pub(crate) fn of(sums: &LedgerSums) -> Option<Self> {
        (sums.shadowed > 0).then_some(Self {
            calls: sums.shadowed,
            would_save_input_tokens: sums.shadow_saved_tokens,
            would_save_usd: sums.shadow_saved_cost,
        })
    }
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

fn reasons(by_reason: &[((Action, Reason), LedgerSums)]) -> Vec<ReasonCount> {
    let of_calls = by_reason.iter().filter(|((_, reason), _)| *reason != Reason::Unread);
    let mut reasons =
        Vec::from_iter(of_calls.map(|&((action, reason), sums)| ReasonCount::new(action, reason, sums.lines)));
    reasons.sort_by_key(|entry| (Reverse(entry.count), entry.action, entry.reason));
    reasons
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

fn owner_group(OwnerSums { tenant, id, name, sums }: OwnerSums) -> ReportGroup {
    let name = name.unwrap_or_else(|| id.to_string()[..SHORT_ID_LENGTH].to_owned());
    ReportGroup { id: Some(id.to_string()), tenant: Some(tenant.to_string()), ..group(name, &sums) }
}

/// One group for each name in each tenant, whoever's calls they were.
fn projects(owners: Vec<OwnerSums>) -> Vec<ReportGroup> {
    let mut projects = BTreeMap::<_, Figures>::new();
    for OwnerSums { tenant, name, sums, .. } in owners {
        if let Some(name) = name {
            *projects.entry((name, tenant)).or_default() += (&sums).into();
        }
    }
    let group = |((name, tenant), figures): ((String, TenantId), Figures)| ReportGroup {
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
    groups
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
