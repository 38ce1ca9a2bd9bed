//! The ledger's roll-ups, which change in the same transaction as its lines and so always equal their sums.

use std::collections::{BTreeMap, BTreeSet};

use super::OwnerKind;
use super::error::Result;
use super::measures::{Amounts, Measures};
use super::sql::{MAX_IDS, Sql, SqlRow, SqlValue, sql};
use crate::domain::{OwnerId, Period, TenantId, Time};

/// In microseconds.
pub(super) const DAY: i64 = 86_400_000_000;
/// What places a line in the roll-ups. A process's serials start at random, so its lines keep to one lane of eight.
pub(super) const LINE_KEYS: &str = "tenant, at - at % 86400000000, user_id, session_id, project_id, \
    serial / 16777216 % 8, model, action, reason, COALESCE(compacts_at, 0)";
const FIRST_KEY: usize = Measures::ALL.len();
const DAY_KEYS: &str = "tenant, day, lane, model, action, reason, compacts_at";
const DAY_COLUMN_COUNT: usize = 7 + Measures::ALL.len();
const OWNER_KEYS: &str = "kind, period, tenant, owner";
const OWNER_COLUMN_COUNT: usize = 4 + Measures::OF_OWNERS.len();

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct DayKey {
    /// None for all tenants together.
    tenant: Option<TenantId>,
    day: Time,
    lane: i64,
    model: String,
    action: String,
    reason: String,
    compacts_at: i64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OwnerKey {
    kind: &'static str,
    period: Time,
    tenant: TenantId,
    owner: OwnerId,
}

/// The sums of some lines. The maps are sorted, so all writers lock rows in one order and none can deadlock.
#[derive(Default)]
pub(super) struct RollUp {
    days: BTreeMap<DayKey, Amounts>,
    owners: BTreeMap<OwnerKey, Amounts>,
}

impl RollUp {
    /// Each row has all the measures, and then [`LINE_KEYS`].
    pub(super) fn of(rows: &[SqlRow]) -> Result<Self> {
        let mut sums = Self::default();
        for row in rows {
            let (amounts, tenant, day) =
                (Measures::ALL.read(row)?, TenantId(row.id(FIRST_KEY)?), row.time(FIRST_KEY + 1)?);
            for (kind, column) in [OwnerKind::User, OwnerKind::Session, OwnerKind::Project].iter().zip(FIRST_KEY + 2..)
            {
                let Some(owner) = row.optional_owner(column)? else { continue };
                for period in [day, month_of(day)] {
                    *sums.owners.entry(OwnerKey { kind: kind.name(), period, tenant, owner }).or_default() += amounts;
                }
            }
            let of_all = DayKey {
                tenant: None,
                day,
                lane: row.get(FIRST_KEY + 5)?,
                model: row.get(FIRST_KEY + 6)?,
                action: row.get(FIRST_KEY + 7)?,
                reason: row.get(FIRST_KEY + 8)?,
                compacts_at: row.get(FIRST_KEY + 9)?,
            };
            for key in [DayKey { tenant: Some(tenant), ..of_all.clone() }, of_all] {
                *sums.days.entry(key).or_default() += amounts;
            }
        }
        Ok(sums)
    }

    /// For lines that stay, and lose only their ids.
    pub(super) fn owners_only(self) -> Self {
        Self { days: BTreeMap::new(), ..self }
    }

    /// For lines that lose only this one's id.
    pub(super) fn of_owner(mut self, owner: OwnerId) -> Self {
        self.owners.retain(|key, _| key.owner == owner);
        self.owners_only()
    }

    /// The statements that add these sums. The days come last, since other writers are likeliest to wait for those.
    pub(super) fn additions(self) -> Vec<Sql> {
        let owners = self.owners.into_iter().map(|(OwnerKey { kind, period, tenant, owner }, amounts)| {
            (vec![kind.into(), period.into(), tenant.into(), owner.into()], amounts)
        });
        let days = self.days.into_iter().map(|(key, amounts)| {
            let [model, action, reason] = [key.model, key.action, key.reason].map(|text| text.as_str().into());
            let (tenant, compacts_at) = (tenant_key(key.tenant), key.compacts_at.into());
            (vec![tenant, key.day.into(), key.lane.into(), model, action, reason, compacts_at], amounts)
        });
        let mut statements = upserts::<OWNER_COLUMN_COUNT>("owner_sums", OWNER_KEYS, Measures::OF_OWNERS, owners);
        statements.extend(upserts::<DAY_COLUMN_COUNT>("day_sums", DAY_KEYS, Measures::ALL, days));
        statements
    }

    /// The statements that take out one tenant's lines, and delete the rows that had no others.
    pub(super) fn subtractions(mut self, tenant: TenantId) -> Vec<Sql> {
        let last_day = self.days.keys().map(|key| key.day).max();
        let periods = Vec::from_iter(BTreeSet::from_iter(self.owners.keys().map(|key| key.period)));
        self.days.values_mut().chain(self.owners.values_mut()).for_each(|amounts| *amounts = amounts.negated());
        let mut statements = self.additions();
        let owners = "DELETE FROM owner_sums WHERE kind IN ('user', 'session', 'project') AND tenant = ? \
                      AND lines <= 0 AND period";
        statements.extend(periods.chunks(MAX_IDS).map(|periods| sql!(owners, tenant).in_list(periods)));
        let days = "DELETE FROM day_sums WHERE tenant IN (?, ?) AND day <= ? AND lines <= 0";
        statements.extend(last_day.map(|last_day| sql!(days, tenant, tenant_key(None), last_day)));
        statements
    }
}

/// The `period` of the month that a day is in.
pub(super) fn month_of(day: Time) -> Time {
    let start = day - Period::days(u64::from(day.date().day().unsigned_abs()) - 1);
    Time(start.0 + 1)
}

/// The `tenant` in `day_sums` of one tenant or, with None, of all.
pub(super) fn tenant_key(tenant: Option<TenantId>) -> SqlValue {
    tenant.map_or_else(|| Vec::new().into(), SqlValue::from)
}

/// `N` is the number of keys and measures.
fn upserts<const N: usize>(
    table: &str,
    keys: &str,
    measures: Measures,
    sums: impl Iterator<Item = (Vec<SqlValue>, Amounts)>,
) -> Vec<Sql> {
    let row = |(key, amounts): (Vec<SqlValue>, Amounts)| -> [SqlValue; N] {
        let mut values = key.into_iter().chain(measures.values(amounts));
        std::array::from_fn(|_| values.next().unwrap_or(SqlValue::Integer(None)))
    };
    let into = format!("{table} ({keys}, {})", Vec::from_iter(measures.columns()).join(", "));
    let additions = measures.columns().map(|column| format!("{column} = {table}.{column} + excluded.{column}"));
    let on_conflict = format!("({keys}) DO UPDATE SET {}", Vec::from_iter(additions).join(", "));
    Sql::inserts(&into, sums.map(row).collect(), &on_conflict)
}
