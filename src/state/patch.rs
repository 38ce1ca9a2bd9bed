//! Changing facts, task, step and status by JSON merge patch.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::error::{Result, SessionError};
use super::handle::Terms;
use super::json::{Fields, Scrubber, merge};
use super::state::{FACTS_BYTES, LINE_BYTES, PRIVATE_BYTES};
use super::{Change, Session, Status};
use crate::privacy::Redacted;

/// Where a view puts the facts that come from the conversation.
const DERIVED_FACTS: &str = "_conversation";

/// A field that is left out stays as it is, and `null` removes one.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = SessionPatch)]
pub struct Patch {
    /// Shown to the model from its next call on.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Object>)]
    facts: Option<Option<Map<String, Value>>>,
    /// Never shown to the model.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Object>)]
    private: Option<Option<Map<String, Value>>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    task: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    step: Option<Option<String>>,
    status: Option<Status>,
    /// Gives the session to this user, so that no other's calls see its facts. It cannot be changed later.
    user: Option<String>,
}

/// Tells `null` from a field that is left out.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

/// The versions that a change may be made to.
#[derive(Debug, Clone, Default)]
pub enum Precondition {
    #[default]
    None,
    Exists,
    /// A session that does not exist is at version 0.
    OneOf(Vec<u64>),
}

impl Session {
    /// Creates the session if there is none. Returns the paths at which a value was dropped as a secret.
    pub async fn patch(&self, mut patch: Patch, precondition: Precondition) -> Result<Vec<String>> {
        if patch.user.as_ref().is_some_and(|user| user.trim().is_empty()) {
            return Err(SessionError::Invalid("`user` must not be empty"));
        }
        if let Some(Some(facts)) = &mut patch.facts {
            // So that what was read can be sent back.
            facts.remove(DERIVED_FACTS);
        }
        let mut scrubber = self.scrubber();
        let facts = scrub_fields(&mut scrubber, "`facts`", &patch.facts, FACTS_BYTES)?;
        let mut dropped = scrubber.take_dropped("facts");
        let private = scrub_fields(&mut scrubber, "`private`", &patch.private, PRIVATE_BYTES)?;
        dropped.extend(scrubber.take_dropped("private"));
        let task = scrub_line(&mut scrubber, "`task`", &patch.task)?;
        dropped.extend(scrubber.take_dropped("task"));
        let step = scrub_line(&mut scrubber, "`step`", &patch.step)?;
        dropped.extend(scrubber.take_dropped("step"));
        let terms = Terms { precondition, user: patch.user.as_deref(), ..Terms::new(Change::Patched, scrubber) };
        self.change(terms, |state, now| {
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
            patch.status.map_or(Ok(()), |status| state.move_to(status, now))?;
            if rewrites && before.end().is_some() { state.check_not_ended() } else { Ok(()) }
        })
        .await?;
        Ok(dropped)
    }
}

fn scrub_fields(
    scrubber: &mut Scrubber<'_>,
    what: &'static str,
    given: &Option<Option<Map<String, Value>>>,
    most: usize,
) -> Result<Option<Option<Fields>>> {
    let Some(given) = given else { return Ok(None) };
    given.as_ref().map(|fields| scrubber.fields(what, fields, most)).transpose().map(Some)
}

fn scrub_line(
    scrubber: &mut Scrubber<'_>,
    what: &'static str,
    given: &Option<Option<String>>,
) -> Result<Option<Option<Redacted>>> {
    let Some(given) = given else { return Ok(None) };
    given.as_ref().map(|text| scrubber.text(what, text, LINE_BYTES)).transpose().map(Some)
}
