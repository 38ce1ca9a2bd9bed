//! The policy in force, which a reload replaces while calls are open.

use std::sync::{Arc, PoisonError, RwLock};

use secrecy::ExposeSecret;

use super::Policy;

/// A handle to the policy in force. Its clones share that policy.
#[derive(Debug, Clone)]
pub struct LivePolicy(Arc<RwLock<Arc<Policy>>>);

impl LivePolicy {
    pub fn new(policy: Policy) -> Self {
        Self(Arc::new(RwLock::new(Arc::new(policy))))
    }

    pub fn current(&self) -> Arc<Policy> {
        Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Puts `policy` in force, and returns the changed keys that only a restart applies.
    /// Those keep their running values, so that [`LivePolicy::current`] stays true.
    pub fn replace(&self, mut policy: Policy) -> Vec<&'static str> {
        let mut current = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let waiting = keep_running_values(&current, &mut policy);
        *current = Arc::new(policy);
        waiting
    }
}

/// Puts the running value back in each key that only a restart applies, and returns the keys that had changed.
fn keep_running_values(running: &Policy, wanted: &mut Policy) -> Vec<&'static str> {
    let mut waiting = Vec::new();
    macro_rules! keep {
        ($section:literal, $running:expr, $wanted:expr, $($key:ident),+) => {$(
            let key = concat!($section, ".", stringify!($key));
            if $running.$key != $wanted.$key && !waiting.contains(&key) {
                waiting.push(key);
            }
            $wanted.$key.clone_from(&$running.$key);
        )+};
    }
    keep!("server", running.server, wanted.server, listen, probe_listen, max_in_flight_mib, max_open_calls);
    keep!("server", running.server, wanted.server, shutdown_timeout, log_format);
    keep!("store", running.store, wanted.store, dir, queue, connections, ledger_retention, audit_retention);
    if running.store.url.as_ref().map(ExposeSecret::expose_secret)
        != wanted.store.url.as_ref().map(ExposeSecret::expose_secret)
    {
        waiting.push("store.url");
        wanted.store.url.clone_from(&running.store.url);
    }
    for (name, wanted) in &mut wanted.upstreams {
        // A new upstream has no running values, so all of its keys apply at once.
        let Some(running) = running.upstreams.get(name) else { continue };
        keep!("upstreams.*", running, wanted, proxy, ca_file, timeout);
    }
    waiting
}
