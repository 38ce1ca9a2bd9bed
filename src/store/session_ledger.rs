//! The ledger's lines and sums for single sessions.

use std::collections::HashMap;

use super::error::Result;
use super::ledger::LEDGER_COLUMNS;
use super::ledger_queries::read_line;
use super::measures::{Amounts, LedgerSums, Measures};
use super::roll_up::month_of;
use super::sql::{MAX_IDS, Sql, SqlRow, sql};
use super::{OwnerKind, Page, StoredOwner, TenantStore};
use crate::domain::{CallRecord, OwnerId, Reason, Time};

pub struct NumberedCall {
    /// How many calls the client had made in the session, this one included if it is the client's.
    pub number: u64,
    pub line: CallRecord,
}

pub struct SessionSums {
    pub sums: LedgerSums,
    /// The model and the project that the client sent most tokens to.
    pub model: String,
    pub project: Option<OwnerId>,
}

impl TenantStore {
    /// A page of a session's lines, newest first.
    pub async fn numbered_calls(&self, session: OwnerId, page: Page) -> Result<Vec<NumberedCall>> {
        self.select_numbered(session, sql!("TRUE"), page).await
    }

    /// The same for its calls that folded, or in shadow mode would have.
    pub async fn folds(&self, session: OwnerId, page: Page) -> Result<Vec<NumberedCall>> {
        let folded = sql!("action = 'folded' OR action = 'shadow' AND reason");
        self.select_numbered(session, folded.in_list(&Reason::FOR_FOLDS.map(Reason::name)), page).await
    }

    async fn select_numbered(&self, session: OwnerId, condition: Sql, page: Page) -> Result<Vec<NumberedCall>> {
        let number = "SUM(CASE WHEN action = 'background' THEN 0 ELSE 1 END) OVER (ORDER BY at, serial)";
        let select = format!(
            "SELECT {LEDGER_COLUMNS}, number FROM (SELECT calls.*, CAST({number} AS BIGINT) AS number FROM calls \
             WHERE session_id = ? AND tenant = ?) AS numbered WHERE"
        );
        let range = sql!("ORDER BY at DESC, serial DESC LIMIT ? OFFSET ?", page.limit, page.offset);
        let rows = self.engine().database.fetch(sql!(select, session, self.tenant).then(condition).then(range)).await?;
        let last = LEDGER_COLUMNS.split(',').count();
        rows.iter().map(|row| Ok(NumberedCall { number: row.count(last)?, line: read_line(row)? })).collect()
    }

    /// The sums of those of the sessions that have lines.
    pub async fn session_sums(&self, sessions: &[OwnerId]) -> Result<HashMap<OwnerId, SessionSums>> {
        const FIRST_KEY: usize = Measures::ALL.len();
        let select =
            format!("SELECT {}, session_id, model, project_id FROM calls WHERE session_id", Measures::ALL.over_lines());
        let mut groups = HashMap::<_, (Amounts, SqlRow)>::new();
        for ids in sessions.chunks(MAX_IDS) {
            let grouping = "AND tenant = ? GROUP BY session_id, model, project_id ORDER BY SUM(original_tokens) DESC";
            for row in
                self.engine().database.fetch(sql!(&select).in_list(ids).then(sql!(grouping, self.tenant))).await?
            {
                let amounts = Measures::ALL.read(&row)?;
                groups.entry(OwnerId(row.id(FIRST_KEY)?)).or_insert((Amounts::default(), row)).0 += amounts;
            }
        }
        let sums = |(session, (amounts, largest)): (OwnerId, (Amounts, SqlRow))| {
            let (model, project) = (largest.get(FIRST_KEY + 1)?, largest.optional_owner(FIRST_KEY + 2)?);
            Ok((session, SessionSums { sums: amounts.into(), model, project }))
        };
        groups.into_iter().map(sums).collect()
    }

    /// Sessions by their cost, and by their tokens where costs are equal. A `user` keeps only that user's.
    pub async fn costliest_sessions(&self, user: Option<OwnerId>, page: Page) -> Result<Vec<StoredOwner>> {
        let months = self.months_with_lines().await?;
        let sum = |column: &str| {
            let select = format!(
                "COALESCE((SELECT SUM({column}) FROM owner_sums s WHERE s.kind = 'session' \
                 AND s.tenant = owners.tenant AND s.owner = owners.id AND s.period"
            );
            sql!(select).in_list(&months).then(sql!("), 0) DESC,"))
        };
        let mut chosen = sql!("kind = ?", OwnerKind::Session.name());
        if let Some(user) = user {
            chosen = chosen.then(sql!("AND user_id = ?", user));
        }
        let order = sql!("ORDER BY").then(sum("actual_cost")).then(sum("forwarded_tokens"));
        let range = sql!("used_at DESC, id DESC LIMIT ? OFFSET ?", page.limit, page.offset);
        let rows = self.engine().database.fetch_report(self.owners_query(chosen.then(order).then(range))).await?;
        rows.iter().map(|row| self.unseal_owner(row)).collect()
    }

    /// Never empty, since SQL has no empty list.
    async fn months_with_lines(&self) -> Result<Vec<Time>> {
        let mut months = vec![Time::default()];
        months.extend(self.store.days_with_lines(Some(self.tenant)).await?.into_iter().map(month_of));
        months.dedup();
        Ok(months)
    }
}
