//! A session's latest brief and notes with labels in place of personal values, or why they cannot be shown.

use serde::{Deserialize, Serialize};

use super::cache::PromptCache;
use super::redaction::PromptRedactor;
use crate::concurrency::run_blocking;
use crate::memory::{Memories, MemoryError};
use crate::state::{Session, SessionError};

#[derive(Debug, thiserror::Error)]
pub(crate) enum PromptError {
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PromptView {
    pub state: PromptState,
    pub explanation: String,
    pub at: Option<String>,
    pub shadow: bool,
    pub brief: Option<String>,
    pub notes: Vec<NoteView>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NoteView {
    pub message: usize,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PromptState {
    Shown,
    NothingAdded,
    NoCall,
    NotHeld,
    Forgotten,
}

impl PromptCache {
    pub(crate) async fn view(&self, session: &Session, memories: &Memories) -> Result<PromptView, PromptError> {
        let Some(activity) = session.activity().await? else { return Ok(PromptView::new(PromptState::NoCall, false)) };
        let contents = activity.value.prompt.as_ref();
        let view = |state| PromptView {
            at: Some(activity.at.to_string()),
            ..PromptView::new(state, contents.is_some_and(|contents| contents.is_shadow))
        };
        if contents.is_some_and(|contents| contents.cut.is_none() && contents.notes == 0) {
            return Ok(view(PromptState::NothingAdded));
        }
        // An older one is not the latest: another replica has taken a call since.
        let Some(held) = self.get(session.id()).filter(|held| held.at >= activity.at) else {
            return Ok(view(PromptState::NotHeld));
        };
        let (store, id) = (session.store(), session.id());
        let Some(shown) = memories.shown(store.tenant(), &Vec::from_iter(held.edit.memories())).await? else {
            return Ok(view(PromptState::Forgotten));
        };
        let vault = store.vault(id).await.map_err(SessionError::from)?;
        Ok(run_blocking(|| {
            let redactor = PromptRedactor::new(&held, (&session.rules().privacy, store.hasher(), &id), &shown, &vault);
            let redact = |text| redactor.redact(text);
            let notes = held
                .splice
                .notes
                .iter()
                .map(|note| NoteView { message: note.message + 1, text: redact(note.text.text()) });
            PromptView {
                at: Some(held.at.to_string()),
                brief: held.splice.brief.as_ref().map(|(_, brief)| redact(brief.text())),
                notes: notes.collect(),
                ..view(PromptState::Shown)
            }
        }))
    }
}

impl PromptView {
    fn new(state: PromptState, shadow: bool) -> Self {
        let explanation = match (state, shadow) {
            (PromptState::Shown, false) => {
                "The model read this in the latest call, with the real values in place of the labels."
            }
            (PromptState::Shown, true) => {
                "Shadow mode: this was not sent. It is what the model would have read in the latest call."
            }
            (PromptState::NothingAdded, false) => "The latest call went out whole, with no brief and no note.",
            (PromptState::NothingAdded, true) => {
                "Shadow mode: the latest call went out whole, and would have had no brief or note anyway."
            }
            (PromptState::NoCall, _) => "The session has had no call yet, or only calls with the mode off.",
            (PromptState::NotHeld, _) => {
                "The latest call's brief and notes are never stored, and this process does not hold them: the call \
                 went through another replica, or Tersa has restarted or needed the room. The next call here brings them back."
            }
            (PromptState::Forgotten, _) => {
                "The latest call showed a memory that has since been forgotten, so its brief and notes are withheld \
                 until the next call."
            }
        };
        Self { state, explanation: explanation.to_owned(), at: None, shadow, brief: None, notes: Vec::new() }
    }
}
