//! Holds each session's latest brief and notes as they were sent. Few are ever read, so redaction waits until then.

use std::sync::Arc;

use crate::cache::Cache;
use crate::call::CompletedCall;
use crate::domain::{ErasedUsers, HoldsUserData, OwnerId, RecordId, Splice, Time};
use crate::privacy::DataKind;

const CACHE_BYTES: usize = 16 << 20;
const ENTRY_BYTES: usize = 400;

pub(super) struct HeldPrompt {
    user: Option<OwnerId>,
    pub(super) at: Time,
    expires: Time,
    pub(super) splice: Splice,
    pub(super) memories: Vec<RecordId>,
    /// What the user confided and what the summary had as labels, which may stand in the text with no cue.
    pub(super) known_values: Arc<[(DataKind, String)]>,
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
        let learn = || {
            let (mut redactor, history) = (call.redactor(conversation), &conversation.request.history);
            edit.summary().into_iter().for_each(|summary| summary.teach(&mut redactor, history));
            redactor.known_values().into()
        };
        let unchanged = last.filter(|last| last.splice.insertions().eq(splice.insertions()));
        let held = HeldPrompt {
            user: conversation.thread.user(),
            at,
            expires: at + call.context.rules.sessions.idle,
            splice: splice.clone(),
            memories: edit.memories().collect(),
            known_values: unchanged.map_or_else(learn, |last| last.known_values.clone()),
        };
        let texts = splice.insertions().map(|text| text.escaped().len());
        let weight = texts.chain(held.known_values.iter().map(|(_, value)| value.len())).sum::<usize>();
        self.0.insert_weighted(session, Arc::new(held), ENTRY_BYTES + weight);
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
