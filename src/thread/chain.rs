//! Names each prefix of a history by its content and by who sent it.

use xxhash_rust::xxh3::xxh3_128;

use crate::domain::{History, Prefix, RecordId};
use crate::identity::CallerNames;
use crate::privacy::Hasher;
use crate::store::{Record, TenantStore};

/// The links are a fast hash that never leaves the process. What is stored is a keyed hash of one.
#[derive(Clone)]
pub struct Chain {
    hasher: Hasher,
    seed: [u8; 16],
    links: Vec<u128>,
}

/// Names a prefix within this process. With the seed in it, no two callers' prefixes can collide.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PrefixKey([[u8; 16]; 2]);

impl Chain {
    pub fn new(store: &TenantStore, names: &CallerNames, history: &History) -> Self {
        let named = [&names.user, &names.project, &names.agent, &names.session, &names.subagent];
        let [user, project, agent, session, subagent] =
            named.map(|name| name.as_deref().unwrap_or_default().as_bytes());
        let format = [history.format as u8];
        let seed =
            store.hasher().hash("thread", &[&store.tenant().0, user, project, agent, session, subagent, &format]);
        let mut links = Vec::with_capacity(history.messages.len() + 1);
        let mut link = u128::from_le_bytes(seed);
        links.push(link);
        for message in &history.messages {
            link = xxh3_128([link.to_le_bytes(), message.digest.to_le_bytes()].as_flattened());
            links.push(link);
        }
        Self { hasher: store.hasher().clone(), seed, links }
    }

    /// The first `length` messages.
    pub(super) fn link(&self, length: usize) -> PrefixKey {
        PrefixKey([self.seed, self.links.get(length).copied().unwrap_or_default().to_le_bytes()])
    }

    /// The same, in a form that may be stored.
    pub fn prefix(&self, length: usize) -> Prefix {
        let PrefixKey([seed, link]) = self.link(length);
        Prefix(self.hasher.hash("prefix", &[&seed, &link]))
    }

    /// The id of the record of type `R` that belongs to the first `length` messages.
    pub fn record_id<R: Record>(&self, length: usize) -> RecordId {
        RecordId(self.hasher.hash(R::KIND, &[&self.prefix(length).0]))
    }
}

#[cfg(test)]
impl Chain {
    pub(super) fn numbered(seed: u8, messages: usize) -> Self {
        let hasher = Hasher::new(crate::privacy::Key::from_secret("test"));
        Self { hasher, seed: [seed; 16], links: (0..=messages as u128).collect() }
    }
}
