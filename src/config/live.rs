//! The policy in force, which a reload replaces while calls are open.

use std::sync::{Arc, PoisonError, RwLock};

use secrecy::ExposeSecret;

use super::Policy;

/// Clones share one policy.
#[derive(Debug, Clone)]
pub struct Live(Arc<RwLock<Arc<Policy>>>);

impl Live {
    pub fn new(policy: Policy) -> Self {
        Self(Arc::new(RwLock::new(Arc::new(policy))))
    }

    pub fn current(&self) -> Arc<Policy> {
        Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Puts `policy` in force, and returns the changed keys that only a restart applies.
    /// Those keep their running values, so that [`Live::current`] stays true.
    pub fn replace(&self, mut policy: Policy) -> Vec<&'static str> {
        let mut current = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let mut waiting = Waiting::default();
        waiting.hold_server(&current, &mut policy);
        waiting.hold_store(&current, &mut policy);
        waiting.hold_upstreams(&current, &mut policy);
        *current = Arc::new(policy);
        waiting.0
    }
}

/// The keys whose change waits for a restart.
#[derive(Default)]
struct Waiting(Vec<&'static str>);

impl Waiting {
    fn hold<T: PartialEq + Clone>(&mut self, key: &'static str, running: &T, wanted: &mut T) {
        if running != wanted && !self.0.contains(&key) {
            self.0.push(key);
        }
        wanted.clone_from(running);
    }

    fn hold_server(&mut self, running: &Policy, wanted: &mut Policy) {
        let (running, wanted) = (&running.server, &mut wanted.server);
        self.hold("server.listen", &running.listen, &mut wanted.listen);
        self.hold("server.probe_listen", &running.probe_listen, &mut wanted.probe_listen);
        self.hold("server.max_in_flight_mib", &running.max_in_flight_mib, &mut wanted.max_in_flight_mib);
        self.hold("server.max_open_calls", &running.max_open_calls, &mut wanted.max_open_calls);
        self.hold("server.shutdown_timeout", &running.shutdown_timeout, &mut wanted.shutdown_timeout);
        self.hold("server.log_format", &running.log_format, &mut wanted.log_format);
    }

    fn hold_store(&mut self, running: &Policy, wanted: &mut Policy) {
        let (running, wanted) = (&running.store, &mut wanted.store);
        self.hold("store.dir", &running.dir, &mut wanted.dir);
        let [running_url, mut wanted_url] =
            [&running.url, &wanted.url].map(|url| url.as_ref().map(|url| url.expose_secret()));
        self.hold("store.url", &running_url, &mut wanted_url);
        wanted.url.clone_from(&running.url);
        self.hold("store.queue", &running.queue, &mut wanted.queue);
        self.hold("store.ledger_retention", &running.ledger_retention, &mut wanted.ledger_retention);
        self.hold("store.audit_retention", &running.audit_retention, &mut wanted.audit_retention);
    }

    /// A new upstream has no running values, so all of its keys apply at once.
    fn hold_upstreams(&mut self, running: &Policy, wanted: &mut Policy) {
        for (name, wanted) in &mut wanted.upstreams {
            let Some(running) = running.upstreams.get(name) else { continue };
            self.hold("upstreams.*.proxy", &running.proxy, &mut wanted.proxy);
            self.hold("upstreams.*.ca_file", &running.ca_file, &mut wanted.ca_file);
            self.hold("upstreams.*.timeout", &running.timeout, &mut wanted.timeout);
        }
    }
}
