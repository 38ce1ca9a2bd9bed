//! The ledger's lines.

use std::sync::atomic::Ordering;

use super::draft::WriteSet;
use super::error::Result;
use super::sql::{Row, Sql, Value, sql};
use super::{Core, TenantStore};
use crate::domain::{Action, CallRecord, Cost, OwnerId, Reason, TenantId, Usage};
use crate::privacy::KeyError;

/// The client chooses the model's name, so it needs a bound.
const MAX_MODEL_BYTES: usize = 128;
const COLUMNS: &str = "at, model, user_id, session_id, action, reason, rescued, estimated, input_tokens, \
    cache_read_tokens, cache_write_tokens, output_tokens, original_tokens, shadow_tokens, \
    actual_cost, direct_cost, shadow_cost, tenant, serial, named_user";

#[derive(Clone)]
pub(super) struct Line {
    serial: i64,
    pub(super) call: CallRecord,
}

impl Line {
    pub(super) const BYTES: usize = size_of::<Self>() + MAX_MODEL_BYTES;

    pub(super) fn new(core: &Core, mut call: CallRecord) -> Self {
        if call.model.len() > MAX_MODEL_BYTES || call.model.contains('\0') {
            // PostgreSQL cannot store a NUL.
            call.model = call.model[..call.model.floor_char_boundary(MAX_MODEL_BYTES)].replace('\0', "?");
        }
        call.cost = call.cost.filter(|cost| (cost.actual + cost.direct + cost.shadow).is_finite());
        Self { serial: core.next_serial.fetch_add(1, Ordering::Relaxed), call }
    }
}

pub(super) fn inserts<'a>(tenant: TenantId, lines: impl Iterator<Item = &'a Line>, draft: &WriteSet<'_>) -> Vec<Sql> {
    let row = |Line { serial, call }: &Line| -> [Value; 20] {
        let (user, session) = if draft.may_name(call) { (call.user, call.session) } else { (None, None) };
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
            tenant.into(),
            (*serial).into(),
            call.user.is_some().into(),
        ]
    };
    Sql::inserts(&format!("calls ({COLUMNS})"), lines.map(row).collect(), "DO NOTHING")
}

impl TenantStore {
    /// A session's latest `limit` ledger lines, oldest first.
    pub async fn calls(&self, session: OwnerId, limit: u64) -> Result<Vec<CallRecord>> {
        self.latest_calls("session_id", session, limit).await
    }

    /// The same for a user.
    pub async fn calls_of_user(&self, user: OwnerId, limit: u64) -> Result<Vec<CallRecord>> {
        self.latest_calls("user_id", user, limit).await
    }

    async fn latest_calls(&self, column: &'static str, id: OwnerId, limit: u64) -> Result<Vec<CallRecord>> {
        let query = format!("SELECT {COLUMNS} FROM calls WHERE {column} = ? AND tenant = ? ORDER BY at DESC LIMIT ?");
        self.core().database.fetch(sql!(query, id, self.tenant, limit)).await?.iter().rev().map(read).collect()
    }
}

fn read(row: &Row) -> Result<CallRecord> {
    let tokens = |column| row.count(column).map(|count| count.try_into().unwrap_or(u32::MAX));
    let cost = match row.get(14)? {
        Some(actual) => Some(Cost { actual, direct: row.get(15)?, shadow: row.get(16)? }),
        None => None,
    };
    Ok(CallRecord {
        at: row.time(0)?,
        model: row.get(1)?,
        user: row.optional_owner(2)?,
        session: row.optional_owner(3)?,
        action: Action::from_name(row.get(4)?).ok_or(KeyError::Shape)?,
        reason: Reason::from_name(row.get(5)?).ok_or(KeyError::Shape)?,
        rescued: row.count(6)? != 0,
        estimated: row.count(7)? != 0,
        usage: Usage { input: tokens(8)?, cache_read: tokens(9)?, cache_write: tokens(10)?, output: tokens(11)? },
        original_tokens: tokens(12)?,
        shadow_tokens: tokens(13)?,
        cost,
    })
}
