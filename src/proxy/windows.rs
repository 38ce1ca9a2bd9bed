//! The windows that servers really impose, as far as they have told.

use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use crate::cache::Cache;
use crate::call::CallContext;
use crate::domain::{Period, TenantId, Time};
use crate::upstream::{Clients, OllamaWindow};

const MAX_MODELS: usize = 4096;
/// A server can be restarted with another window, and finding that out costs one refused try.
const STATED_LIFE: Period = Period::hours(1);
/// How long Ollama's answer holds, or its silence.
const ASKED_LIFE: Period = Period::minutes(1);
/// A call waits this long for that answer at most.
const ASK_DEADLINE: Duration = Duration::from_millis(500);

/// The tenant, and a digest of the upstream, the path and the model.
type ModelKey = (TenantId, u64);

pub(super) struct Windows {
    stated: Cache<ModelKey, (u32, Time)>,
    asked: Cache<ModelKey, (Option<OllamaWindow>, Time)>,
}

impl Default for Windows {
    fn default() -> Self {
        Self { stated: Cache::new(MAX_MODELS), asked: Cache::new(MAX_MODELS) }
    }
}

impl Windows {
    /// The window for a call whose request sets none.
    pub(super) async fn of(&self, context: &CallContext, clients: &Clients) -> Option<u32> {
        let stated = self.stated.get(&key(context)).filter(|&(_, until)| context.began < until);
        let asked = if context.target.is_ollama() { self.ask_ollama(context, clients).await } else { None };
        let asked = asked.map(|(OllamaWindow::InUse(window) | OllamaWindow::AtMost(window))| window);
        stated.map(|(window, _)| window).into_iter().chain(asked).min()
    }

    async fn ask_ollama(&self, context: &CallContext, clients: &Clients) -> Option<OllamaWindow> {
        let CallContext { policy, target, headers, model_name, began, .. } = context;
        let last = self.asked.get(&key(context));
        if let Some((window, _)) = last.filter(|&(_, until)| *began < until) {
            return window;
        }
        let answer = tokio::time::timeout(ASK_DEADLINE, clients.ollama_window(policy, target, headers, model_name));
        let (window, until) = match (answer.await.ok().flatten(), last) {
            (told @ Some(OllamaWindow::InUse(_)), _) => (told, *began + ASKED_LIFE),
            // The model was unloaded, and will most likely come back as it was.
            (_, Some((known @ Some(OllamaWindow::InUse(_)), _))) => (known, *began + ASKED_LIFE),
            // This call loads the model, so the next can learn more.
            (told @ Some(_), None) => (told, *began),
            (told, _) => (told, *began + ASKED_LIFE),
        };
        self.asked.insert(key(context), (window, until));
        window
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
