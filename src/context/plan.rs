//! Turns a decision into edits.

use std::sync::Arc;

use super::decide::Decision;
use super::index::HistoryIndex;
use super::inputs::PlanInputs;
use super::layout::Layout;
use super::planner::Planner;
use super::render::RenderedEdit;
use super::{brief, note};
use crate::domain::{Action, Backoff, Checkpoint, Edit, Fold, Item, Note, Reason, Splice, WORDING};
use crate::text::estimate_tokens;

#[derive(Clone)]
pub struct Plan {
    /// To publish once the provider has accepted the call.
    pub checkpoint: Checkpoint,
    /// None if the request goes out as it came.
    pub splice: Option<Splice>,
    pub action: Action,
    pub reason: Reason,
    pub fold_is_near: bool,
    /// The prompt starts with the whole of the previous one.
    pub extends: bool,
    /// How many calls of the recall tool this request brings back for an answer.
    pub recalls: u32,
}

/// What the planner worked out on a thread's earlier calls. Handing it back in spares work and changes no plan.
#[derive(Clone, Default)]
pub struct PlannerCache {
    index: HistoryIndex,
    rendered: RenderedEdit,
}

impl PlannerCache {
    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.index.bytes() + self.rendered.bytes()
    }

    /// Whether no message has been read yet.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// Whether one is a copy of the other, with nothing added since.
    pub fn is(&self, other: &Self) -> bool {
        self.index.is(&other.index) && self.rendered.is(&other.rendered)
    }
}

impl Planner<'_> {
    pub fn plan(&self, decision: &Decision, inputs: &PlanInputs, cache: &mut PlannerCache) -> Plan {
        let mut edit = self.edit_in_force(inputs);
        if decision.reason == Reason::WholeWanted && edit.fold.is_some() {
            edit = Edit { strip_before: self.strip_all(&edit), ..Edit::default() };
        }
        let mut excerpt_room = 0;
        if let Some(proposal) = &decision.fold {
            let Layout { kept, cut, host, .. } = proposal.layout.clone();
            let brief = brief::write(self, proposal, inputs, &mut cache.index);
            let mut fold = Fold { version: WORDING, kept, cut, host, brief, estimate_error: 0 };
            let written = RenderedEdit::brief_tokens(self.history, &fold, inputs);
            // A brief that the ceiling cut short says nothing of how large it would have been.
            let expected = proposal.estimate.min(proposal.brief_room);
            fold.estimate_error = written.cast_signed().saturating_sub(expected.cast_signed());
            let notes = edit.recalled_from(cut).cloned().collect();
            edit = Edit { fold: Some(Arc::new(fold)), notes, strip_before: self.strip_all(&edit) };
            excerpt_room = proposal.note;
        } else if decision.reason != Reason::BackingOff {
            excerpt_room =
                self.note_in_force(decision.ceiling).min(decision.ceiling.saturating_sub(self.carried_history()));
        }
        if decision.reason != Reason::BackingOff && !self.history.asks_for_compaction {
            let size = decision.fold.as_ref().map_or_else(|| self.carried_history(), |proposal| proposal.size);
            let rooms = note::NoteRoom { recall: excerpt_room, spare: decision.ceiling.saturating_sub(size) };
            note::add_recalled(self.history, &decision.recalls, &mut edit, inputs, &mut cache.index, self.ceiling());
            note::add(self, decision.turn(), &mut edit, inputs, &mut cache.index, rooms);
        }
        let mut plan = self.conclude(edit, inputs, decision.reason, cache);
        plan.checkpoint.carried = decision.carried;
        plan.fold_is_near = decision.fold_is_near;
        plan.recalls = if self.is_repeat() { 0 } else { decision.recalls.len() as u32 };
        if let Some(place) = self.marker_for(&plan.checkpoint) {
            (plan.splice.get_or_insert_default().marker, plan.action) = (Some(place), Action::Edited);
        }
        if decision.folds() {
            plan.action = Action::Folded;
        }
        plan
    }

    /// The client's own history. Thinking that was made under an edit would not be valid in it.
    pub fn bypass(&self, reason: Reason) -> Plan {
        let strip_before = match self.previous.map(|previous| &previous.edit) {
            Some(edit) if edit.items().next().is_some() || edit.fold.is_some() => self.strip_all(edit),
            Some(edit) => edit.strip_before,
            None if self.edits_lost => self.strip_all(&Edit::default()),
            None => 0,
        };
        self.conclude(
            Edit { strip_before, ..Edit::default() },
            &PlanInputs::default(),
            reason,
            &mut PlannerCache::default(),
        )
    }

    /// The previous call's edit, less the memories that have been forgotten since, and a summary that mentions one.
    /// A corrected memory gives its place to the correction.
    pub(super) fn edit_in_force(&self, inputs: &PlanInputs) -> Edit {
        let mut edit = self.previous.map(|previous| previous.edit.clone()).unwrap_or_default();
        if self.is_outdated() {
            return Edit { strip_before: self.strip_all(&edit), ..Edit::default() };
        }
        let stays = |item: &Item| match item {
            Item::Memory(id) => inputs.memories.contains_key(id),
            Item::Summary(_) => !inputs.summary_withdrawn,
            _ => true,
        };
        if edit.items().all(stays) && !self.edits_lost {
            return edit;
        }
        let bring_up_to_date = |item: &mut Item| {
            if let Item::Memory(id) = item {
                *id = *inputs.corrections.get(id).unwrap_or(id);
            }
            stays(item) || inputs.is_unread(item)
        };
        if let Some(fold) = &mut edit.fold {
            Arc::make_mut(fold).brief.retain_mut(bring_up_to_date);
        }
        for note in &mut edit.notes {
            Arc::<Note>::make_mut(note).items.retain_mut(bring_up_to_date);
        }
        edit.notes.retain(|note| !note.items.is_empty());
        edit.strip_before = self.strip_all(&edit);
        edit
    }

    /// Where stripping must reach once the prompt changes before its newest message.
    fn strip_all(&self, edit: &Edit) -> usize {
        if self.binds_thinking() { self.history.messages.len() } else { edit.strip_before }
    }

    pub(super) fn conclude(&self, edit: Edit, inputs: &PlanInputs, reason: Reason, cache: &mut PlannerCache) -> Plan {
        let history = self.history;
        let splice = (!edit.is_empty()).then(|| cache.rendered.splice(history, &edit, inputs));
        let forwarded = splice.as_ref().map_or_else(|| history.tokens(), |splice| self.size(splice));
        let previous = self.previous.cloned().unwrap_or_default();
        let extends = previous.edit.fold == edit.fold
            && previous.edit.strip_before == edit.strip_before
            && edit.notes.starts_with(&previous.edit.notes);
        let stem = history.new_from();
        let new_notes = splice.iter().flat_map(|splice| &splice.notes).filter(|note| note.message >= stem);
        let newest = new_notes
            .map(|note| estimate_tokens(note.text.text_bytes() + 2))
            .fold(self.tokens_of(stem..history.messages.len()), u32::saturating_add);
        let checkpoint = Checkpoint {
            stem: (stem, forwarded.saturating_sub(newest).saturating_add(history.head_tokens)),
            model_digest: history.model_digest,
            ceiling: self.learned_ceiling(),
            length: history.messages.len(),
            at: self.now,
            edit,
            head_digest: history.head_digest,
            head_tokens: history.head_tokens,
            forwarded: forwarded.saturating_add(history.head_tokens),
            backoff: Backoff { calls_left: previous.backoff.calls_left.saturating_sub(1), ..previous.backoff },
            ..previous
        };
        let action = if splice.is_some() { Action::Edited } else { Action::Passed };
        Plan { checkpoint, splice, action, reason, fold_is_near: false, extends, recalls: 0 }
    }

    fn size(&self, splice: &Splice) -> u32 {
        let messages = &self.history.messages;
        let kept = splice.kept.iter().copied().chain(splice.cut..messages.len()).filter_map(|at| {
            let message = messages.get(at)?;
            Some(message.tokens.saturating_sub(if at < splice.strip_before { message.thinking_tokens } else { 0 }))
        });
        // Claude reads nothing before its last compaction, and so nothing that was added there.
        let first_read = if self.history.ignores_compacted { self.history.floor } else { 0 };
        let notes = splice.notes.iter().map(|note| (note.message, &note.text));
        let read = splice.brief.iter().map(|(at, text)| (*at, text)).chain(notes).filter(|(at, _)| *at >= first_read);
        let added = read.map(|(_, text)| estimate_tokens(text.text_bytes() + 2));
        kept.chain(added).fold(0, u32::saturating_add)
    }
}
