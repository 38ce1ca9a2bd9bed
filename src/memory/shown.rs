//! The memories that a prompt showed, looked up again by their ids.

use std::collections::HashMap;

use super::error::Result;
use super::record::Memory;
use super::service::Memories;
use crate::domain::{RecordId, TenantId};

impl Memories {
    /// The text, with labels, of each of them that is still stored.
    pub async fn texts(&self, tenant: TenantId, ids: &[RecordId]) -> Result<HashMap<RecordId, String>> {
        let stored = self.store.for_tenant(tenant).get::<Memory>(ids).await?;
        Ok(stored.into_iter().map(|stored| (stored.id, stored.value.text.to_string())).collect())
    }

    /// The values behind their labels. None if one of them is no longer stored.
    pub(crate) async fn values_in(&self, tenant: TenantId, ids: &[RecordId]) -> Result<Option<Vec<(String, String)>>> {
        let (store, mut values) = (self.store.for_tenant(tenant), Vec::new());
        let stored = store.get::<Memory>(ids).await?;
        for memory in stored.iter().filter(|memory| memory.value.labels().next().is_some()) {
            values.extend(store.resolve(memory.owner, memory.value.labels()).await?);
        }
        Ok(ids.iter().all(|id| stored.iter().any(|memory| memory.id == *id)).then_some(values))
    }
}
