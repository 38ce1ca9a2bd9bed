//! Sums over the ledger.

use std::ops::Range;

use super::Store;
use super::error::Result;
use super::sql::{SqlRow, sql};
use crate::domain::{Action, OwnerId, Reason, TenantId, Time};
use crate::privacy::KeyError;

const MICROSECONDS_PER_HOUR: i64 = 3_600_000_000;

/// The terms that are summed, in the order of the fields of [`LedgerSums`].
const COUNTS: [&str; 15] = [
    "CASE WHEN action = 'background' THEN 0 ELSE 1 END",
    "CASE WHEN action = 'background' THEN 1 ELSE 0 END",
    "CASE WHEN action = 'folded' THEN 1 ELSE 0 END",
    "CASE WHEN action = 'shadow' THEN 1 ELSE 0 END",
    "rescued",
    "estimated",
    "CASE WHEN actual_cost IS NULL THEN 1 ELSE 0 END",
    "CASE WHEN action = 'background' THEN 0 ELSE 1 - named_user END",
    "original_tokens",
    "input_tokens",
    "CASE WHEN action = 'shadow' THEN input_tokens - shadow_tokens ELSE 0 END",
    "COALESCE(baseline_tokens, original_tokens)",
    "compacted",
    "recalls",
    "CASE WHEN recalls > 0 THEN 1 ELSE 0 END",
];
const COSTS: [&str; 6] = [
    "direct_cost",
    "actual_cost",
    "CASE WHEN action = 'background' THEN actual_cost END",
    "CASE WHEN action = 'shadow' THEN actual_cost - shadow_cost END",
    "COALESCE(baseline_cost, direct_cost)",
    "CASE WHEN recalls > 0 THEN actual_cost END",
];
const FIRST_KEY: usize = COUNTS.len() + COSTS.len();

/// Which ledger lines to sum.
#[derive(Debug, Clone)]
pub struct LedgerFilter {
    /// None for all tenants.
    pub tenant: Option<TenantId>,
    pub times: Range<Time>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LedgerSums {
    /// Clients' calls.
    pub calls: i64,
    /// Tersa's own calls.
    pub background_calls: i64,
    pub folded: i64,
    pub shadowed: i64,
    pub rescued: i64,
    pub estimated: i64,
    pub unpriced: i64,
    pub without_user: i64,
    pub original_tokens: i64,
    pub forwarded_tokens: i64,
    pub shadow_saved_tokens: i64,
    pub baseline_tokens: i64,
    pub compactions: i64,
    pub recalls: i64,
    /// The calls that answered those recalls.
    pub recall_calls: i64,
    pub direct_cost: f64,
    pub actual_cost: f64,
    pub background_cost: f64,
    pub shadow_saved_cost: f64,
    pub baseline_cost: f64,
    pub recall_cost: f64,
}

/// Each group's key with its sums.
type Groups<K> = Result<Vec<(K, LedgerSums)>>;

/// Groups come costliest first, and by tokens where costs are equal.
impl Store {
    /// Sums all the chosen lines.
    pub async fn sum(&self, filter: &LedgerFilter) -> Result<LedgerSums> {
        let all = self.sum_by(filter, &[], "", 1, |_| Ok(())).await?;
        Ok(all.first().map(|&((), sums)| sums).unwrap_or_default())
    }

    /// Sums by the start of the day, in UTC.
    pub async fn sum_by_day(&self, filter: &LedgerFilter) -> Groups<Time> {
        self.sum_by_start(filter, 24 * MICROSECONDS_PER_HOUR).await
    }

    pub async fn sum_by_hour(&self, filter: &LedgerFilter) -> Groups<Time> {
        self.sum_by_start(filter, MICROSECONDS_PER_HOUR).await
    }

    async fn sum_by_start(&self, filter: &LedgerFilter, microseconds: i64) -> Groups<Time> {
        let start = format!("at - at % {microseconds}");
        self.sum_by(filter, &[&start], "", u64::MAX, |row| row.time(FIRST_KEY)).await
    }

    pub async fn sum_by_reason(&self, filter: &LedgerFilter) -> Groups<(Action, Reason)> {
        let key = |row: &SqlRow| {
            let action = row.get::<&str>(FIRST_KEY)?.parse::<Action>().ok();
            Ok(action.zip(row.get::<&str>(FIRST_KEY + 1)?.parse::<Reason>().ok()).ok_or(KeyError::Shape)?)
        };
        self.sum_by(filter, &["action", "reason"], "", u64::MAX, key).await
    }

    pub async fn sum_by_model(&self, filter: &LedgerFilter, limit: u64) -> Groups<String> {
        self.sum_by(filter, &["model"], "", limit, |row| row.get(FIRST_KEY)).await
    }

    /// Sums by user, leaving out lines with none.
    pub async fn sum_by_user(&self, filter: &LedgerFilter, limit: u64) -> Groups<(TenantId, OwnerId)> {
        self.sum_by(filter, &["tenant", "user_id"], "HAVING user_id IS NOT NULL", limit, owner_key).await
    }

    /// Sums by session, leaving out lines with none.
    pub async fn sum_by_session(&self, filter: &LedgerFilter, limit: u64) -> Groups<(TenantId, OwnerId)> {
        self.sum_by(filter, &["tenant", "session_id"], "HAVING session_id IS NOT NULL", limit, owner_key).await
    }

    /// Sums by the owner of a project's name, leaving out lines with none.
    pub async fn sum_by_project(&self, filter: &LedgerFilter, limit: u64) -> Groups<(TenantId, OwnerId)> {
        self.sum_by(filter, &["tenant", "project_id"], "HAVING project_id IS NOT NULL", limit, owner_key).await
    }

    /// Sums by the size at which the client is taken to compact, leaving out clients that do not.
    pub async fn sum_by_compaction(&self, filter: &LedgerFilter, limit: u64) -> Groups<i64> {
        self.sum_by(filter, &["compacts_at"], "HAVING compacts_at IS NOT NULL", limit, |row| row.get(FIRST_KEY)).await
    }

    async fn sum_by<K>(
        &self,
        filter: &LedgerFilter,
        keys: &[&str],
        having: &str,
        limit: u64,
        read_key: impl Fn(&SqlRow) -> Result<K>,
    ) -> Groups<K> {
        let counts = COUNTS.map(|term| format!("CAST(COALESCE(SUM({term}), 0) AS BIGINT)")).join(", ");
        let costs = COSTS.map(|term| format!("COALESCE(SUM({term}), 0.0)")).join(", ");
        let columns = [&[&*counts, &*costs], keys].concat().join(", ");
        let Range { start, end } = filter.times;
        let mut query = sql!(format!("SELECT {columns} FROM calls WHERE at >= ? AND at < ?"), start, end);
        if let Some(tenant) = filter.tenant {
            query = query.then(sql!("AND tenant = ?", tenant));
        }
        if !keys.is_empty() {
            let (keys, order) = (keys.join(", "), "COALESCE(SUM(actual_cost), 0.0) DESC, SUM(input_tokens) DESC");
            query = query.then(sql!(format!("GROUP BY {keys} {having} ORDER BY {order}, {keys} LIMIT ?"), limit));
        }
        self.engine
            .database
            .fetch_report(query)
            .await?
            .iter()
            .map(|row| Ok((read_key(row)?, read_sums(row)?)))
            .collect()
    }
}

fn owner_key(row: &SqlRow) -> Result<(TenantId, OwnerId)> {
    Ok((TenantId(row.id(FIRST_KEY)?), OwnerId(row.id(FIRST_KEY + 1)?)))
}

fn read_sums(row: &SqlRow) -> Result<LedgerSums> {
    Ok(LedgerSums {
        calls: row.get(0)?,
        background_calls: row.get(1)?,
        folded: row.get(2)?,
        shadowed: row.get(3)?,
        rescued: row.get(4)?,
        estimated: row.get(5)?,
        unpriced: row.get(6)?,
        without_user: row.get(7)?,
        original_tokens: row.get(8)?,
        forwarded_tokens: row.get(9)?,
        shadow_saved_tokens: row.get(10)?,
        baseline_tokens: row.get(11)?,
        compactions: row.get(12)?,
        recalls: row.get(13)?,
        recall_calls: row.get(14)?,
        direct_cost: row.get(15)?,
        actual_cost: row.get(16)?,
        background_cost: row.get(17)?,
        shadow_saved_cost: row.get(18)?,
        baseline_cost: row.get(19)?,
        recall_cost: row.get(20)?,
    })
}
