//! What the API does with memories. A `ScopeSet` stands here for its narrowest scope, and a user with no project
//! for all of that user's scopes.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Deserialize;

use super::error::{MemoryError, Result};
use super::index::{IndexedMemory, ScopeIndex, on_one_line};
use super::record::{Memory, MemoryAuthor};
use super::rules::Reach;
use super::scope::{MemoryScope, ScopeSet};
use super::service::Memories;
use super::snapshot::MemorySnapshot;
use super::statement::Statement;
use super::transaction::ScopeTransaction;
use super::view::{MemoryPage, MemoryView};
use crate::config::Rules;
use crate::domain::{MemoryKind, RecordId, TenantId};
use crate::privacy::resolve;
use crate::store::OwnerKind;

const MAX_PAGE_SIZE: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Listing {
    pub include: Include,
    pub offset: usize,
    /// At most 1,000 are returned.
    pub limit: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Include {
    InForce,
    Superseded,
}

/// A memory to add or import. An exported one reads as this.
#[derive(Clone, Default, PartialEq, Deserialize)]
pub struct NewMemory {
    pub text: String,
    /// `semantic`, the default, `episodic` or `procedural`.
    pub kind: Option<MemoryKind>,
    /// By default it is read from the text.
    pub reach: Option<Reach>,
    /// The rest count only in an import.
    pub valid_from: Option<jiff::Timestamp>,
    pub project: Option<String>,
    pub id: Option<String>,
    /// The `id` of another memory of the same import.
    pub superseded_by: Option<String>,
}

impl NewMemory {
    pub(super) fn statement(&self, by: MemoryAuthor, tx: &ScopeTransaction<'_>, rules: &Rules) -> Result<Statement> {
        let kind = self.kind.unwrap_or(MemoryKind::Semantic);
        let statement = Statement::written(&tx.resolve(&self.text), None, kind, by, rules)?;
        Ok(Statement { reach: self.reach.unwrap_or(statement.reach), ..statement })
    }
}

impl Memories {
    pub async fn list(&self, scopes: &ScopeSet, listing: Listing) -> Result<MemoryPage> {
        let (targets, now) = (self.managed_scopes(scopes).await?, self.clock.now());
        let shown = |entry: &IndexedMemory| {
            entry.in_force(now) || (listing.include == Include::Superseded && entry.memory.expires > now)
        };
        let entries = targets.iter().flat_map(|(scope, index)| index.entries.values().map(move |entry| (scope, entry)));
        let mut entries: Vec<_> = entries.filter(|(_, entry)| shown(entry)).collect();
        entries.sort_by_key(|(_, entry)| Reverse(entry.memory.valid_from));
        let entries: Vec<_> = entries.into_iter().map(|(scope, entry)| (scope, &**entry)).collect();
        Ok(page(&entries, listing.offset, listing.limit))
    }

    /// The memories in force that match `query`, best first.
    pub async fn search(&self, scopes: &ScopeSet, query: &str, offset: usize, limit: usize) -> Result<MemoryPage> {
        let targets = self.managed_scopes(scopes).await?;
        let indexes = targets.iter().map(|(_, index)| index.clone()).collect();
        let snapshot = MemorySnapshot::new(indexes, self.clock.now());
        let found = snapshot.search(query).into_iter().filter_map(|entry| {
            let (scope, _) = targets.iter().find(|(_, index)| index.entries.contains_key(&entry.id))?;
            Some((scope, entry))
        });
        Ok(page(&found.collect::<Vec<_>>(), offset, limit))
    }

    pub async fn get(&self, tenant: TenantId, id: RecordId) -> Result<MemoryView> {
        let (scope, memory) = self.locate(tenant, id).await?;
        Ok(MemoryView::new(id, &memory, &scope))
    }

    /// Adds a memory, which may confirm or supersede one that is there. Returns the one now in force.
    pub async fn add(&self, scopes: &ScopeSet, rules: &Rules, new: &NewMemory) -> Result<MemoryView> {
        let (scope, user_index) = (scopes.narrowest(), self.user_index(scopes).await?);
        self.update(scopes.tenant, scope, rules, self.clock.now(), |tx| {
            let statement = new.statement(MemoryAuthor::Api, tx, rules)?;
            let id = tx.consolidate(&statement, user_index.as_deref()).ok_or(MemoryError::Contended)?;
            view(tx, id, scope)
        })
        .await
    }

    /// Supersedes a memory with a new text, in which its labels may stay, and whose reach is judged anew.
    /// Returns the new memory.
    pub async fn correct(&self, tenant: TenantId, rules: &Rules, id: RecordId, text: &str) -> Result<MemoryView> {
        let (scope, _) = self.locate(tenant, id).await?;
        self.update(tenant, &scope, rules, self.clock.now(), |tx| {
            let old = tx.in_force(id).ok_or(MemoryError::Superseded)?.memory.clone();
            let statement = Statement::written(&tx.resolve(text), None, old.kind, MemoryAuthor::Api, rules)?;
            let memory = Memory { shadows: old.shadows, ..tx.compose(&statement) };
            let new = tx.insert(memory);
            tx.amend(id, |memory| memory.was_corrected = true);
            tx.supersede(id, new);
            view(tx, new, &scope)
        })
        .await
    }

    /// Deletes a memory, those that it superseded, and the vault entries that only they used.
    pub async fn delete(&self, tenant: TenantId, rules: &Rules, id: RecordId) -> Result<()> {
        let (scope, _) = self.locate(tenant, id).await?;
        self.update(tenant, &scope, rules, self.clock.now(), |tx| {
            tx.delete(vec![id]);
            Ok(())
        })
        .await
    }

    /// The same, unless another has taken its place: whoever asks has then not seen what is in force.
    pub async fn delete_in_force(&self, tenant: TenantId, rules: &Rules, id: RecordId) -> Result<()> {
        let (scope, _) = self.locate(tenant, id).await?;
        self.update(tenant, &scope, rules, self.clock.now(), |tx| {
            if tx.successor(id).is_some() {
                return Err(MemoryError::Superseded);
            }
            tx.delete(vec![id]);
            Ok(())
        })
        .await
    }

    /// The memory in force that has taken the place of `id`, if one has, and whether it reads as `text` does.
    pub async fn successor(&self, tenant: TenantId, id: RecordId, text: &str) -> Result<Option<(MemoryView, bool)>> {
        let (scope, _) = self.locate(tenant, id).await?;
        let index = self.fresh_indexes(tenant, std::slice::from_ref(&scope)).await?.pop().unwrap_or_default();
        let text = on_one_line(&resolve(text, |label| index.vault.get(label)));
        let found = index.successor(id, self.clock.now());
        Ok(found.map(|entry| (MemoryView::new(entry.id, &entry.memory, &scope), entry.text() == text)))
    }

    pub(super) async fn managed_scopes(&self, scopes: &ScopeSet) -> Result<Vec<(MemoryScope, Arc<ScopeIndex>)>> {
        let targets = match scopes.narrowest() {
            scope if scope.owner.kind == OwnerKind::User => self.user_scopes(scopes).await?,
            scope => vec![scope.clone()],
        };
        let indexes = self.fresh_indexes(scopes.tenant, &targets).await?;
        Ok(targets.into_iter().zip(indexes).collect())
    }

    async fn locate(&self, tenant: TenantId, id: RecordId) -> Result<(MemoryScope, Memory)> {
        let store = self.store.for_tenant(tenant);
        let stored = store.get::<Memory>(&[id]).await?.pop().ok_or(MemoryError::NotFound)?;
        let owner = store.owner(stored.owner).await?.ok_or(MemoryError::NotFound)?.owner;
        Ok((MemoryScope { kind: stored.value.scope, owner }, stored.value))
    }
}

fn page(entries: &[(&MemoryScope, &IndexedMemory)], offset: usize, limit: usize) -> MemoryPage {
    let shown = entries.iter().skip(offset).take(limit.min(MAX_PAGE_SIZE));
    let memories: Vec<_> = shown.map(|(scope, entry)| MemoryView::new(entry.id, &entry.memory, scope)).collect();
    let next_offset = Some(offset.saturating_add(memories.len())).filter(|&next| next < entries.len());
    MemoryPage { memories, total: entries.len(), next_offset }
}

fn view(tx: &ScopeTransaction<'_>, id: RecordId, scope: &MemoryScope) -> Result<MemoryView> {
    tx.in_force(id).map(|entry| MemoryView::new(id, &entry.memory, scope)).ok_or(MemoryError::NotFound)
}
