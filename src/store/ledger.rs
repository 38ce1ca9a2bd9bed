//! Adding and removing the ledger's lines. Each change is made to the roll-ups too.

use super::error::Result;
use super::measures::Measures;
use super::pending::LedgerLine;
use super::roll_up::{LINE_KEYS, RollUp};
use super::sql::{MAX_IDS, Sql, SqlValue, sql};
use super::transaction::Transaction;
use crate::domain::{OwnerId, TenantId, Time};

/// The columns of the `calls` table, in the order in which a line is written and read.
pub(super) const LEDGER_COLUMNS: &str = "at, model, user_id, session_id, action, reason, rescued, estimated, \
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, original_tokens, shadow_tokens, \
    actual_cost, direct_cost, shadow_cost, project_id, recalls, baseline_tokens, baseline_cost, compacts_at, \
    compacted, tenant, serial, named_user, price_assumed, marker_saving";

/// A line on its way into the ledger.
pub(super) struct NewLine<'a> {
    pub(super) tenant: TenantId,
    pub(super) line: &'a LedgerLine,
    /// False if its user or session has been erased since the call began, or the session is another user's.
    pub(super) may_name: bool,
}

/// Adds a transaction's lines, of any tenants, in one round trip. One that is there already counts no second time.
///
/// It locks rows of the roll-ups, so call it once, and last.
pub(super) async fn insert_lines(transaction: &mut Transaction, lines: &[NewLine<'_>]) -> Result<()> {
    let on_conflict = format!("DO NOTHING RETURNING {}, {LINE_KEYS}", Measures::ALL.of_line());
    let rows = lines.iter().map(NewLine::values).collect();
    let added = transaction.fetch_all(Sql::inserts(&format!("calls ({LEDGER_COLUMNS})"), rows, &on_conflict)).await?;
    transaction.defer(RollUp::of(&added)?.additions()).await
}

/// Deletes up to `limit` of a tenant's lines from before `cutoff`, and returns how many.
pub(super) async fn delete_lines(
    transaction: &mut Transaction,
    tenant: TenantId,
    cutoff: Time,
    limit: u64,
) -> Result<u64> {
    let delete = format!(
        "DELETE FROM calls WHERE (tenant, at, serial) IN \
         (SELECT tenant, at, serial FROM calls WHERE tenant = ? AND at < ? LIMIT ? {}) RETURNING {}, {LINE_KEYS}",
        transaction.row_lock("FOR UPDATE SKIP LOCKED"),
        Measures::ALL.of_line()
    );
    let deleted = transaction.fetch(sql!(delete, tenant, cutoff, limit)).await?;
    transaction.defer(RollUp::of(&deleted)?.subtractions(tenant)).await?;
    Ok(deleted.len() as u64)
}

/// Takes the lines of a user and of their `sessions` out of the sums of every owner that they name. The caller then
/// blanks those lines' ids.
pub(super) async fn disown_lines(
    transaction: &mut Transaction,
    tenant: TenantId,
    user: OwnerId,
    sessions: &[OwnerId],
) -> Result<()> {
    let of_sessions = |ids| sql!("(user_id IS NULL OR user_id <> ?) AND session_id", user).in_list(ids);
    let conditions = [sql!("user_id = ?", user)].into_iter().chain(sessions.chunks(MAX_IDS).map(of_sessions));
    let sums = lock_lines(transaction, tenant, conditions.collect()).await?;
    transaction.defer(sums.owners_only().subtractions(tenant)).await
}

/// Takes a session's id off its lines, so that a later session of the same name starts with none.
pub(super) async fn detach_lines(transaction: &mut Transaction, tenant: TenantId, session: OwnerId) -> Result<()> {
    let sums = lock_lines(transaction, tenant, vec![sql!("session_id = ?", session)]).await?;
    transaction
        .run(sql!("UPDATE calls SET session_id = NULL WHERE tenant = ? AND session_id = ?", tenant, session))
        .await?;
    transaction.defer(sums.of_owner(session).subtractions(tenant)).await
}

/// The sums of the lines that meet one of `conditions`. A line that a sweep deleted meanwhile would be taken out twice.
async fn lock_lines(transaction: &mut Transaction, tenant: TenantId, conditions: Vec<Sql>) -> Result<RollUp> {
    let select =
        format!("SELECT {}, {LINE_KEYS} FROM (SELECT * FROM calls WHERE tenant = ? AND", Measures::ALL.over_lines());
    let grouping = format!("{}) AS chosen GROUP BY {LINE_KEYS}", transaction.row_lock("FOR UPDATE"));
    let query = |condition| sql!(&select, tenant).then(condition).then(sql!(&grouping));
    RollUp::of(&transaction.fetch_all(conditions.into_iter().map(query).collect()).await?)
}

impl NewLine<'_> {
    fn values(&self) -> [SqlValue; 28] {
        let LedgerLine { serial, call } = self.line;
        let [user, session, project] = if self.may_name { [call.user, call.session, call.project] } else { [None; 3] };
        [
            call.at.into(),
            call.model.as_str().into(),
            user.into(),
            session.into(),
            call.action.name().into(),
            call.reason.name().into(),
            call.rescued.into(),
            call.estimated.into(),
            call.usage.input.into(),
            call.usage.cache_read.into(),
            call.usage.cache_write.into(),
            call.usage.output.into(),
            call.original_tokens.into(),
            call.shadow_tokens.into(),
            call.cost.map(|cost| cost.actual).into(),
            call.cost.map(|cost| cost.direct).into(),
            call.cost.map(|cost| cost.shadow).into(),
            project.into(),
            call.recalls.into(),
            call.baseline.map(|baseline| baseline.input_tokens).into(),
            call.baseline.and_then(|baseline| baseline.cost).into(),
            call.baseline.and_then(|baseline| baseline.compacts_at).into(),
            call.baseline.is_some_and(|baseline| baseline.compacted).into(),
            self.tenant.into(),
            (*serial).into(),
            call.user.is_some().into(),
            call.cost.is_some_and(|cost| cost.is_assumed).into(),
            call.cost.and_then(|cost| cost.marker_saving).into(),
        ]
    }
}
