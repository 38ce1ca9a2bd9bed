//! Takes what a user has asked to have forgotten out of what the traffic left in a session.

use std::collections::BTreeSet;

use super::derived::FactRecord;
use super::statements::TurnStatements;
use super::tool_ledger::ToolRound;
use crate::domain::Time;
use crate::privacy::{Redacted, VaultEntry, labels_in, resolve};
use crate::store::{Batch, Page, Record, Store, StoreError, Stored, StoredOwner, TenantStore, vault_id};

#[derive(Clone, Copy)]
pub(crate) enum TextForm {
    Statement,
    ToolData,
}

/// Removes the user's sentences, the operational facts and the texts of tool calls for which `is_barred` holds, given
/// their real values and their time. The writes are queued, so that they raise no version that an application has read.
pub(crate) async fn drop_mentions(
    store: &Store,
    tenant: &TenantStore,
    session: &StoredOwner,
    is_barred: impl Fn(&str, Time, TextForm) -> bool,
) -> Result<(), StoreError> {
    let (id, mut freed_labels) = (session.owner.id, BTreeSet::new());
    let vault = tenant.vault(id).await?;
    let mut must_drop = |text: &str, at: Time, form| {
        let is_dropped = !text.is_empty() && is_barred(&resolve(text, |label| vault.get(label)), at, form);
        freed_labels.extend(labels_in(text).filter(|_| is_dropped).map(str::to_owned));
        is_dropped
    };
    for mut turn in tenant.list::<TurnStatements>(id, Page::all()).await? {
        if turn.value.remove(|text| must_drop(text, turn.at, TextForm::Statement)) {
            rewrite(tenant, session, turn);
        }
    }
    for mut round in tenant.list::<ToolRound>(id, Page::all()).await? {
        let texts = round.value.texts_mut().filter(|text| must_drop(text.as_str(), round.at, TextForm::ToolData));
        if texts.map(|text| *text = Redacted::default()).count() > 0 {
            rewrite(tenant, session, round);
        }
    }
    for fact in tenant.list::<FactRecord>(id, Page::all()).await? {
        if must_drop(&format!("{}: {}", fact.value.name(), fact.value.text()), fact.at, TextForm::Statement) {
            let mut batch = Batch::new(session.owner.clone(), fact.at, session.expires);
            batch.delete(fact.id);
            tenant.queue(batch);
        }
    }
    if freed_labels.is_empty() {
        return Ok(());
    }
    store.flush().await?;
    drop_unused_labels(tenant, session, freed_labels).await
}

fn rewrite<R: Record>(tenant: &TenantStore, session: &StoredOwner, stored: Stored<R>) {
    let mut batch = Batch::new(session.owner.clone(), stored.at, session.expires);
    batch.put(stored.id, stored.value, stored.expires);
    tenant.queue(batch);
}

/// Deletes from the session's vault those of `freed` that no record of the session has any longer.
async fn drop_unused_labels(
    tenant: &TenantStore,
    session: &StoredOwner,
    mut freed: BTreeSet<String>,
) -> Result<(), StoreError> {
    let kinds = tenant.dump(session.owner.id).await?.into_iter().filter(|(kind, _)| kind != VaultEntry::KIND);
    for json in kinds.flat_map(|(_, records)| records).map(|record| record.to_string()) {
        freed.retain(|label| !json.contains(label));
    }
    let mut batch = Batch::new(session.owner.clone(), session.used_at, session.expires);
    freed.iter().for_each(|label| batch.delete(vault_id(tenant.hasher(), session.owner.id, label)));
    tenant.queue(batch);
    Ok(())
}
