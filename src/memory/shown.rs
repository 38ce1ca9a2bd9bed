//! The memories that a prompt showed, looked up again by their ids.

use std::collections::HashMap;

use super::error::Result;
use super::index::on_one_line;
use super::record::Memory;
use super::service::Memories;
use crate::domain::{RecordId, TenantId};
use crate::store::Stored;

/// A memory's text with labels, and the values behind them.
pub(crate) struct ShownMemory {
    pub(crate) text: String,
    pub(crate) values: HashMap<String, String>,
}

impl Memories {
    /// The text, with labels, of each of them that is still stored.
    pub async fn texts(&self, tenant: TenantId, ids: &[RecordId]) -> Result<HashMap<RecordId, String>> {
        let stored = self.store.for_tenant(tenant).get::<Memory>(ids).await?;
        Ok(stored.into_iter().map(|stored| (stored.id, stored.value.text.to_string())).collect())
    }

    /// None if one of them is no longer stored.
    pub(crate) async fn shown(&self, tenant: TenantId, ids: &[RecordId]) -> Result<Option<Vec<ShownMemory>>> {
        let (store, mut shown) = (self.store.for_tenant(tenant), Vec::new());
        let stored = store.get::<Memory>(ids).await?;
        for Stored { owner, value: memory, .. } in &stored {
            let values = store.resolve(*owner, memory.labels()).await?;
            shown.push(ShownMemory { text: on_one_line(memory.text.as_str()), values });
        }
        Ok(ids.iter().all(|id| stored.iter().any(|memory| memory.id == *id)).then_some(shown))
    }
}
