//! Sums over the ledger. Whole days are read from its roll-ups, and only shorter times from its lines.

use std::ops::Range;

use super::error::Result;
use super::measures::{Amounts, LedgerSums, Measures};
use super::roll_up::{DAY, month_of, tenant_key};
use super::sql::{Sql, SqlRow, sql};
use super::{OwnerKind, Store};
use crate::domain::{Action, OwnerId, Reason, TenantId, Time};
use crate::privacy::KeyError;

const FIRST_KEY: usize = Measures::ALL.len();
const FIRST_OWNER_KEY: usize = Measures::OF_OWNERS.len();
/// An unread session is no call, so it has no day, hour or model.
const OF_CALLS: &str = "reason <> 'unread'";
const COSTLIEST_FIRST: &str = "ORDER BY actual_cost DESC, forwarded_tokens DESC";

/// Which ledger lines to sum.
#[derive(Debug, Clone)]
pub struct LedgerFilter {
    /// None for all tenants.
    pub tenant: Option<TenantId>,
    pub times: Range<Time>,
}

/// The whole days that a filter chooses, as the fewest days and months that hold their lines.
pub struct LedgerPeriods {
    tenant: Option<TenantId>,
    periods: Vec<Time>,
}

/// The sums of a user, a session or a project. Only calls, tokens, the three bills and the counts of prices are kept.
pub struct OwnerSums {
    pub tenant: TenantId,
    pub id: OwnerId,
    /// None for an owner that has expired or was erased.
    pub name: Option<String>,
    pub sums: LedgerSums,
}

/// Each group's key with its sums.
type Groups<K> = Result<Vec<(K, LedgerSums)>>;

/// Groups come costliest first, and by tokens where costs are equal.
impl Store {
    /// Sums by the start of the day, in UTC.
    pub async fn sum_by_day(&self, filter: &LedgerFilter) -> Groups<Time> {
        self.sum_by(filter.rows(), "day", OF_CALLS, u64::MAX, |row| row.time(FIRST_KEY)).await
    }

    /// It reads the lines, so it is for a day or so.
    pub async fn sum_by_hour(&self, filter: &LedgerFilter) -> Groups<Time> {
        self.sum_by(filter.lines(), "hour", OF_CALLS, u64::MAX, |row| row.time(FIRST_KEY)).await
    }

    /// The sums of each action and reason, and of them all.
    pub async fn sum_with_reasons(
        &self,
        filter: &LedgerFilter,
    ) -> Result<(LedgerSums, Vec<((Action, Reason), LedgerSums)>)> {
        let mut all = Amounts::default();
        let mut groups = Vec::new();
        for row in self.fetch_sums(grouped(filter.rows(), "action, reason", "TRUE", u64::MAX)).await? {
            let (action, reason) =
                (row.get::<&str>(FIRST_KEY)?.parse().ok(), row.get::<&str>(FIRST_KEY + 1)?.parse().ok());
            let amounts = Measures::ALL.read(&row)?;
            groups.push((action.zip(reason).ok_or(KeyError::Shape)?, amounts.into()));
            all += amounts;
        }
        Ok((all.into(), groups))
    }

    pub async fn sum_by_reason(&self, filter: &LedgerFilter) -> Groups<(Action, Reason)> {
        Ok(self.sum_with_reasons(filter).await?.1)
    }

    pub async fn sum_by_model(&self, filter: &LedgerFilter, limit: u64) -> Groups<String> {
        self.sum_by(filter.rows(), "model", OF_CALLS, limit, |row| row.get(FIRST_KEY)).await
    }

    /// Sums by the size at which the client is taken to compact, leaving out clients that do not.
    pub async fn sum_by_compaction(&self, filter: &LedgerFilter, limit: u64) -> Groups<i64> {
        self.sum_by(filter.rows(), "compacts_at", "compacts_at > 0", limit, |row| row.get(FIRST_KEY)).await
    }

    /// A month stands for its days where all of those that have lines are chosen.
    pub async fn ledger_periods(&self, filter: &LedgerFilter) -> Result<LedgerPeriods> {
        let days = self.days_with_lines(filter.tenant).await?;
        let mut periods = Vec::new();
        for month in days.chunk_by(|&a, &b| month_of(a) == month_of(b)) {
            let chosen = Vec::from_iter(month.iter().copied().filter(|day| filter.times.contains(day)));
            periods.extend(if chosen.len() == month.len() { vec![month_of(month[0])] } else { chosen });
        }
        Ok(LedgerPeriods { tenant: filter.tenant, periods })
    }

    /// The start of each day on which one tenant or, with None, any has lines, oldest first.
    pub(super) async fn days_with_lines(&self, tenant: Option<TenantId>) -> Result<Vec<Time>> {
        let query = sql!("SELECT DISTINCT day FROM day_sums WHERE tenant = ? ORDER BY day", tenant_key(tenant));
        self.fetch_sums(query).await?.iter().map(|row| row.time(0)).collect()
    }

    /// Sums by user, by session or by the owner of a project's name, leaving out lines with none.
    pub async fn sum_by_owner(&self, of: &LedgerPeriods, kind: OwnerKind, limit: u64) -> Result<Vec<OwnerSums>> {
        if of.periods.is_empty() {
            return Ok(Vec::new());
        }
        let select = format!("SELECT {}, tenant, owner FROM owner_sums", Measures::OF_OWNERS.over_roll_up());
        let mut query = sql!(format!("SELECT top.*, wrapped_key, sealed_name FROM ({select}"));
        query = query.then(sql!("WHERE kind = ? AND period", kind.name()).in_list(&of.periods));
        if let Some(tenant) = of.tenant {
            query = query.then(sql!("AND tenant = ?", tenant));
        }
        let rest = format!(
            "GROUP BY tenant, owner {COSTLIEST_FIRST}, tenant, owner LIMIT ?) AS top \
             LEFT JOIN owners ON owners.id = top.owner AND owners.tenant = top.tenant AND expires_at > ? \
             {COSTLIEST_FIRST}, top.tenant, owner"
        );
        let rows = self.fetch_sums(query.then(sql!(rest, limit, self.engine.clock.now()))).await?;
        rows.iter().map(|row| self.read_owner_sums(row)).collect()
    }

    fn read_owner_sums(&self, row: &SqlRow) -> Result<OwnerSums> {
        let (tenant, id) = (TenantId(row.id(FIRST_OWNER_KEY)?), OwnerId(row.id(FIRST_OWNER_KEY + 1)?));
        let unseal = |key: Vec<u8>| self.engine.keys()?.owner_name(tenant, id, &key, &row.bytes(FIRST_OWNER_KEY + 3)?);
        let name = row.get::<Option<Vec<u8>>>(FIRST_OWNER_KEY + 2)?.map(unseal).transpose()?;
        Ok(OwnerSums { tenant, id, name, sums: Measures::OF_OWNERS.read(row)?.into() })
    }

    async fn sum_by<K>(
        &self,
        rows: Sql,
        key: &str,
        condition: &str,
        limit: u64,
        read_key: impl Fn(&SqlRow) -> Result<K>,
    ) -> Groups<K> {
        let rows = self.fetch_sums(grouped(rows, key, condition, limit)).await?;
        rows.iter().map(|row| Ok((read_key(row)?, Measures::ALL.read(row)?.into()))).collect()
    }

    /// Every query of a report goes through here.
    async fn fetch_sums(&self, query: Sql) -> Result<Vec<SqlRow>> {
        self.engine.database.fetch_report(query).await
    }
}

fn grouped(rows: Sql, keys: &str, condition: &str, limit: u64) -> Sql {
    let rest = format!(") AS chosen WHERE {condition} GROUP BY {keys} {COSTLIEST_FIRST}, {keys} LIMIT ?");
    sql!(format!("SELECT {}, {keys} FROM (", Measures::ALL.over_roll_up())).then(rows).then(sql!(rest, limit))
}

impl LedgerFilter {
    /// A query for rows like those of `day_sums` that add up to the chosen lines.
    fn rows(&self) -> Sql {
        let Range { start, end } = self.times;
        let is_between_days = |Time(time)| time % DAY == 0 || time == i64::MIN || time == i64::MAX;
        if !is_between_days(start) || !is_between_days(end) {
            return self.lines();
        }
        sql!("SELECT * FROM day_sums WHERE tenant = ? AND day >= ? AND day < ?", tenant_key(self.tenant), start, end)
    }

    /// The same with a row for each line, which also has its `hour`.
    fn lines(&self) -> Sql {
        let Range { start, end } = self.times;
        let keys =
            format!("at - at % {DAY} AS day, at - at % {} AS hour, model, action, reason, compacts_at", DAY / 24);
        let select = format!("SELECT {}, {keys} FROM calls WHERE at >= ? AND at < ?", Measures::ALL.of_line());
        // The ledger's index starts with the tenant, so a query that named none would read all of it.
        let active = "AND tenant IN (SELECT tenant FROM day_sums WHERE day > ? AND day < ?)";
        sql!(select, start, end).then(match self.tenant {
            Some(tenant) => sql!("AND tenant = ?", tenant),
            None => sql!(active, start.0.saturating_sub(DAY), end),
        })
    }
}
