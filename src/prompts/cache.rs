//! Holds each session's latest brief and notes as they were sent. Few are ever read, so redaction waits until then.

use std::sync::Arc;

use crate::cache::Cache;
use crate::call::CompletedCall;
use crate::domain::{Edit, ErasedUsers, History, HoldsUserData, OwnerId, Splice, Time};

const CACHE_BYTES: usize = 32 << 20;
const ENTRY_BYTES: usize = 400;
const MESSAGE_BYTES: usize = 200;

pub(super) struct HeldPrompt {
    user: Option<OwnerId>,
    pub(super) at: Time,
    expires: Time,
    pub(super) edit: Edit,
    pub(super) splice: Splice,
    /// What the text quotes from, if it does. A quote can lack what marks a secret, such as a table's header.
    pub(super) history: Option<Arc<History>>,
    history_bytes: usize,
}

#[derive(Clone)]
pub struct PromptCache(Arc<Cache<OwnerId, Arc<HeldPrompt>>>);

impl Default for PromptCache {
    fn default() -> Self {
        Self(Arc::new(Cache::new(CACHE_BYTES)))
    }
}

impl PromptCache {
    pub(crate) fn keep(&self, call: &CompletedCall) {
        let Some(conversation) = call.conversation.as_ref().filter(|own| call.leads_session(own)) else { return };
        let (session, (edit, splice)) = (conversation.published.session.id, conversation.planned());
        let (at, last) = (call.context.began, self.get(session));
        if last.as_ref().is_some_and(|last| last.at > at) {
            return;
        }
        let Some(splice) = splice.filter(|splice| splice.insertions().next().is_some()) else {
            return self.drop_session(session);
        };
        let (history, history_bytes) = match last.filter(|last| last.splice.insertions().eq(splice.insertions())) {
            Some(unchanged) => (unchanged.history.clone(), unchanged.history_bytes),
            None if edit.quotes_history() => {
                let history = &conversation.request.history;
                (Some(Arc::new(history.clone())), call.context.request_bytes + MESSAGE_BYTES * history.messages.len())
            }
            None => (None, 0),
        };
        let (user, expires) = (conversation.thread.user(), at + call.context.rules.sessions.idle);
        let held = HeldPrompt { user, at, expires, edit: edit.clone(), splice: splice.clone(), history, history_bytes };
        let text_bytes: usize = splice.insertions().map(|text| text.escaped().len()).sum();
        self.0.insert_weighted(session, Arc::new(held), ENTRY_BYTES + history_bytes + 2 * text_bytes);
    }

    pub(super) fn get(&self, session: OwnerId) -> Option<Arc<HeldPrompt>> {
        self.0.get(&session)
    }

    pub(crate) fn drop_session(&self, session: OwnerId) {
        self.0.remove(&session);
    }

    pub(crate) fn drop_idle(&self, now: Time) {
        self.0.retain(|held| now < held.expires);
    }
}

impl HoldsUserData for PromptCache {
    fn forget_users(&self, erased: &ErasedUsers) {
        self.0.retain(|held| held.user.and_then(|user| erased.get(&user)).is_none_or(|&at| held.at > at));
    }
}
