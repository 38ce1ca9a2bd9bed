//! Which of the things that a session's view lists were in the prompt of its latest call.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Session;
use crate::domain::{Fate, Summary, Time};
use crate::state::contents::PromptContents;
use crate::state::derived::DerivedView;
use crate::state::error::Result;
use crate::state::fact_cache::ModelFacts;
use crate::state::statements::StatedFact;

#[derive(Debug, Clone, Serialize)]
pub struct SentView {
    pub at: String,
    pub shadow: bool,
    pub folded: bool,
    pub summary: bool,
    pub facts: Vec<String>,
    pub derived: Vec<String>,
    pub conversation: Vec<Option<Fate>>,
}

/// What a view lists.
pub(super) struct ViewSources<'a> {
    pub(super) summary: Option<&'a Summary>,
    pub(super) derived: &'a BTreeMap<String, DerivedView>,
    pub(super) statements: &'a [StatedFact],
}

impl Session {
    /// What the call at `at`, whose prompt had `planned`, showed the model of `sources`.
    pub(super) async fn sent(&self, sources: ViewSources<'_>, at: Time, planned: &PromptContents) -> Result<SentView> {
        let nothing = PromptContents::default();
        let sent = if planned.is_shadow { &nothing } else { planned };
        let mut facts = ModelFacts::default();
        if sent.fact_count() > 0 {
            facts = self.store.get(&[self.id_of::<ModelFacts>()]).await?.pop().map_or(facts, |stored| stored.value);
        }
        let summary = sources.summary.is_some_and(|summary| sent.summary == Some(summary.covers));
        let derived = sources.derived.iter().filter(|(name, fact)| sent.has_derived(name, fact.message));
        Ok(SentView {
            at: at.to_string(),
            shadow: planned.is_shadow,
            folded: sent.cut.is_some(),
            summary,
            facts: facts
                .lines()
                .filter(|(name, value)| sent.has_fact(name, value))
                .map(|(name, _)| name.into())
                .collect(),
            derived: derived.map(|(name, _)| name.clone()).collect(),
            conversation: sources.statements.iter().map(|said| sent.fate_of(said.message?)).collect(),
        })
    }
}
