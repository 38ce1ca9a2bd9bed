//! Twins: callers with no name who send the same history. Nothing shows which of them goes on from it, so neither
//! one's session does.

use std::sync::Mutex;

use super::chain::{Chain, PrefixKey};
use super::checkpoints::StoredCheckpoint;
use crate::cache::Lru;
use crate::concurrency::lock;
use crate::domain::History;
use crate::store::{StoreError, TenantStore};

const MAX_PREFIXES: usize = 50_000;
/// A history that repeats more calls than these, with every answer, is taken for a replay of one conversation.
const MAX_TWIN_CALLS: usize = 16;

/// The early histories of anonymous calls, each with whether several callers may have sent it.
pub(super) struct TwinDetector(Mutex<Lru<PrefixKey, bool>>);

/// What a call has in common with other callers'.
#[derive(Clone, Copy, Default)]
pub(super) struct TwinVerdict {
    /// The call goes on from a history that may be someone else's.
    pub(super) needs_new_session: bool,
    /// Someone else may have sent this very history, so its checkpoint must lead to no session.
    pub(super) is_shared: bool,
}

impl Default for TwinDetector {
    fn default() -> Self {
        Self(Mutex::new(Lru::new(MAX_PREFIXES)))
    }
}

impl TwinDetector {
    /// Notes an anonymous call that the provider has accepted.
    pub(super) fn note(&self, chain: &Chain, history: &History) -> TwinVerdict {
        if history.call_lengths().nth(MAX_TWIN_CALLS).is_some() {
            return TwinVerdict::default();
        }
        // A client that rewrites its newest message is followed by the prefix before that message.
        let stem =
            |length: usize| history.end_of_last_reply(length).filter(|&end| end < length).map(|end| chain.link(end));
        let (mut shared, length) = (lock(&self.0), history.messages.len());
        let mut look_up = |prefix: PrefixKey| shared.get(&prefix).copied();
        let earlier_call = history.call_lengths().nth(1);
        let origin = earlier_call.and_then(|earlier| look_up(chain.link(earlier)).or_else(|| look_up(stem(earlier)?)));
        let is_repeat = look_up(chain.link(length)).is_some();
        // A repeat is a retry only where the call before it had one sender.
        let is_shared = is_repeat && origin != Some(false);
        if let Some(stem) = stem(length).filter(|_| !is_repeat || is_shared) {
            let is_known = look_up(stem).is_some();
            shared.insert(stem, is_known, 1);
        }
        shared.insert(chain.link(length), is_shared, 1);
        TwinVerdict { needs_new_session: is_shared || origin == Some(true), is_shared }
    }

    /// The length of the opening, if this is a first or second call and the store may know of a twin.
    pub(super) fn opening_in_doubt(&self, chain: &Chain, history: &History) -> Option<usize> {
        let opening = history.call_lengths().take(2).last().filter(|_| history.call_lengths().nth(2).is_none())?;
        (lock(&self.0).get(&chain.link(opening)) != Some(&mut true)).then_some(opening)
    }

    /// Looks for a twin that opened on another replica, or before a restart. `session` is the one that the call
    /// would go on with.
    pub(super) async fn ask_store(
        &self,
        store: &TenantStore,
        chain: &Chain,
        history: &History,
        session: Option<&String>,
    ) -> Result<(), StoreError> {
        let Some(opening) = self.opening_in_doubt(chain, history) else { return Ok(()) };
        let stored = store.get::<StoredCheckpoint>(&[chain.record_id::<StoredCheckpoint>(opening)]).await?.pop();
        if stored.is_some_and(|stored| opening == history.messages.len() || stored.value.session.as_ref() != session) {
            lock(&self.0).insert(chain.link(opening), true, 1);
        }
        Ok(())
    }
}
