//! The windows that servers really impose, as far as they have told.

use xxhash_rust::xxh3::xxh3_64;

use crate::cache::Cache;
use crate::call::CallContext;
use crate::domain::{Period, TenantId, Time};

const MAX_MODELS: usize = 4096;
/// A server can be restarted with another window, and finding that out costs one refused try.
const STATED_LIFE: Period = Period::hours(1);

/// The tenant, and a digest of the upstream, the path and the model.
type ModelKey = (TenantId, u64);

pub(super) struct Windows {
    stated: Cache<ModelKey, (u32, Time)>,
}

impl Default for Windows {
    fn default() -> Self {
        Self { stated: Cache::new(MAX_MODELS) }
    }
}

impl Windows {
    pub(super) fn of(&self, context: &CallContext) -> Option<u32> {
        let stated = self.stated.get(&key(context)).filter(|&(_, until)| context.began < until);
        stated.map(|(window, _)| window)
    }

    /// Keeps the window that an overflow stated, so that the tenant's other conversations need not run into it.
    pub(super) fn learn(&self, context: &CallContext, window: u32) {
        self.stated.insert(key(context), (window, context.began + STATED_LIFE));
    }
}

fn key(context: &CallContext) -> ModelKey {
    let CallContext { tenant, target, model_name, .. } = context;
    (tenant.id, xxh3_64([&target.name, target.url.path(), model_name].join("\n").as_bytes()))
}
