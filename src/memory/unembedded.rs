//! The scopes whose memories still lack a vector.

use std::collections::VecDeque;
use std::sync::Mutex;

use tokio::sync::Notify;

use super::embedding::EmbeddingSpace;
use super::index::ScopeIndex;
use super::scope::{MemoryScope, ScopeSet};
use crate::concurrency::lock;
use crate::domain::{TenantId, Time};

/// A scope that finds no room is listed again by the next call that would rank it.
const MAX_WAITING: usize = 1000;

pub struct UnembeddedScope {
    pub tenant: TenantId,
    pub(super) scope: MemoryScope,
    pub(super) space: EmbeddingSpace,
}

impl UnembeddedScope {
    /// The narrowest of `scopes`, which is to get vectors from `model`.
    pub fn of(scopes: &ScopeSet, model: &str) -> Self {
        Self { tenant: scopes.tenant, scope: scopes.narrowest().clone(), space: EmbeddingSpace::new(model) }
    }
}

#[derive(Default)]
pub(crate) struct EmbeddingBacklog {
    waiting: Mutex<VecDeque<UnembeddedScope>>,
    added: Notify,
}

impl EmbeddingBacklog {
    /// Lists the scope if `index` has a memory in force with no vector in `space`.
    pub(super) fn check(
        &self,
        tenant: TenantId,
        scope: &MemoryScope,
        index: &ScopeIndex,
        space: EmbeddingSpace,
        now: Time,
    ) {
        if index.in_force(now).all(|entry| space.holds(entry.memory.embedding.as_ref())) {
            return;
        }
        let mut waiting = lock(&self.waiting);
        if let Some(listed) = waiting.iter_mut().find(|listed| listed.scope.owner.id == scope.owner.id) {
            listed.space = space;
        } else if waiting.len() < MAX_WAITING {
            waiting.push_back(UnembeddedScope { tenant, scope: scope.clone(), space });
            self.added.notify_one();
        }
    }

    pub(crate) fn take(&self) -> Option<UnembeddedScope> {
        lock(&self.waiting).pop_front()
    }

    pub(crate) async fn added(&self) {
        self.added.notified().await;
    }
}
