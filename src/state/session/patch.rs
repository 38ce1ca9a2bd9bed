//! Changing facts, task, step and status by JSON merge patch.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::{Session, StateWrite};
use crate::state::application::{MAX_FACTS_BYTES, MAX_LINE_BYTES, MAX_PRIVATE_BYTES};
use crate::state::change::{ChangeKind, Precondition};
use crate::state::error::{Result, SessionError};
use crate::state::redacted_json::merge;
use crate::state::status::Status;

/// Where a view puts the facts that come from the conversation.
const DERIVED_FACTS: &str = "_conversation";

/// A merge patch: a field that is left out stays as it is, and `null` removes one.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionPatch {
    #[serde(deserialize_with = "given")]
    pub facts: Option<Option<Map<String, Value>>>,
    #[serde(deserialize_with = "given")]
    pub private: Option<Option<Map<String, Value>>>,
    #[serde(deserialize_with = "given")]
    pub task: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub step: Option<Option<String>>,
    pub status: Option<Status>,
    pub user: Option<String>,
}

/// Tells `null` from a field that is left out.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

impl Session {
    /// Applies a patch, creating the session if need be. Returns the paths at which a value was dropped as a secret.
    pub async fn patch(&self, mut patch: SessionPatch, precondition: Precondition) -> Result<Vec<String>> {
        if patch.user.as_ref().is_some_and(|user| user.trim().is_empty()) {
            return Err(SessionError::Invalid("`user` must not be empty"));
        }
        if let Some(Some(facts)) = &mut patch.facts {
            // So that what was read can be sent back.
            facts.remove(DERIVED_FACTS);
        }
        let mut redactor = self.redactor();
        let facts = redact_given(patch.facts, |facts| redactor.fields("`facts`", &facts, MAX_FACTS_BYTES))?;
        let mut dropped = redactor.take_dropped("facts");
        let private = redact_given(patch.private, |facts| redactor.fields("`private`", &facts, MAX_PRIVATE_BYTES))?;
        dropped.extend(redactor.take_dropped("private"));
        let task = redact_given(patch.task, |task| redactor.text("`task`", &task, MAX_LINE_BYTES))?;
        dropped.extend(redactor.take_dropped("task"));
        let step = redact_given(patch.step, |step| redactor.text("`step`", &step, MAX_LINE_BYTES))?;
        dropped.extend(redactor.take_dropped("step"));
        let write =
            StateWrite { precondition, user: patch.user.as_deref(), ..StateWrite::new(ChangeKind::Patched, redactor) };
        self.change(write, |state, now| {
            let before = state.clone();
            for (fields, patch) in [(&mut state.facts, &facts), (&mut state.private, &private)] {
                match patch {
                    Some(Some(patch)) => merge(fields, patch),
                    Some(None) => fields.clear(),
                    None => {}
                }
            }
            state.task = task.clone().unwrap_or(state.task.take());
            state.step = step.clone().unwrap_or(state.step.take());
            let rewrites = *state != before;
            if let Some(status) = patch.status {
                state.move_to(status, now)?;
            }
            if rewrites && before.final_status().is_some() { state.check_not_ended() } else { Ok(()) }
        })
        .await?;
        Ok(dropped)
    }
}

/// Redacts a field's new value, and leaves one that is absent or `null` as it is.
fn redact_given<T, R>(field: Option<Option<T>>, redact: impl FnOnce(T) -> Result<R>) -> Result<Option<Option<R>>> {
    field.map(|value| value.map(redact).transpose()).transpose()
}
