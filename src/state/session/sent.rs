//! Which of the things that a session's view lists were in the prompt of its latest call.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Session;
use crate::domain::{Fate, Summary, Time};
use crate::state::contents::{FoldRecord, PromptContents};
use crate::state::derived::DerivedView;
use crate::state::error::Result;
use crate::state::fact_cache::ModelFacts;
use crate::state::statements::StatedFact;
use crate::store::Page;

/// The fold in force is looked for among this many, since subagents' folds come between.
const FOLDS_SEARCHED: u64 = 16;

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
        let (mut facts, mut outline) = (ModelFacts::default(), None);
        if sent.fact_count() > 0 {
            facts = self.store.get(&[self.id_of::<ModelFacts>()]).await?.pop().map_or(facts, |stored| stored.value);
        }
        if sent.cut.is_some() && !sources.statements.is_empty() {
            let folds = self.store.list::<FoldRecord>(self.owner.id, Page::newest(FOLDS_SEARCHED)).await?;
            let mut folds = folds.into_iter().map(|stored| stored.value);
            outline = folds.find(|fold| !fold.by_subagent && fold.contents.cut == sent.cut).map(|fold| fold.outline);
        }
        let fate = |said: &StatedFact| match sent.cut {
            Some(cut) if said.message? < cut => Some(outline.as_ref()?.fate_of(said.message?)),
            _ => Some(Fate::Sent),
        };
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
            conversation: sources.statements.iter().map(fate).collect(),
        })
    }
}
