//! Turns an edit into the text that goes into a request, and keeps that text for the thread's next call.

use std::sync::Arc;

use super::brief;
use super::page::Page;
use crate::context::inputs::PlanInputs;
use crate::domain::{Edit, Fold, History, Insertion, Note, NoteText, Splice};

/// The text of the brief and of each note that a thread last sent.
#[derive(Clone, Default)]
pub(in crate::context) struct RenderedEdit {
    brief: Option<Arc<Rendered<Fold>>>,
    notes: Vec<Arc<Rendered<Note>>>,
}

struct Rendered<T> {
    source: Arc<T>,
    /// The part that can change from call to call, such as facts and memories, as it read then.
    preface: String,
    text: Insertion,
}

impl RenderedEdit {
    pub(in crate::context) fn splice(&mut self, history: &History, edit: &Edit, inputs: &PlanInputs) -> Splice {
        let page = &mut Page::new(history);
        self.brief = edit.fold.as_ref().map(|fold| {
            brief::preface(page, fold, inputs);
            render(page, fold, self.brief.as_ref(), brief::brief)
        });
        let notes = edit.notes.iter().enumerate().map(|(at, note)| {
            brief::facts_and_memories(page, &note.items, inputs);
            render(page, note, self.notes.get(at), brief::note)
        });
        self.notes = notes.collect();
        Splice {
            kept: edit.fold.as_ref().map(|fold| fold.kept.clone()).unwrap_or_default(),
            cut: edit.fold.as_ref().map_or(0, |fold| fold.cut),
            brief: self.brief.as_ref().map(|brief| (brief.source.host, brief.text.clone())),
            notes: self
                .notes
                .iter()
                .map(|note| NoteText {
                    message: note.source.message,
                    result: note.source.result,
                    text: note.text.clone(),
                })
                .collect(),
            strip_before: edit.strip_before,
            marker: None,
        }
    }

    pub(in crate::context) fn brief_tokens(history: &History, fold: &Fold, inputs: &PlanInputs) -> u32 {
        let mut page = Page::new(history);
        brief::preface(&mut page, fold, inputs);
        brief::brief(&mut page, fold, "");
        crate::text::estimate_tokens(page.text.len())
    }

    pub(in crate::context) fn is(&self, other: &Self) -> bool {
        self.brief.as_ref().map(Arc::as_ptr) == other.brief.as_ref().map(Arc::as_ptr)
            && self.notes.iter().map(Arc::as_ptr).eq(other.notes.iter().map(Arc::as_ptr))
    }

    /// The memory that it holds.
    pub(in crate::context) fn bytes(&self) -> usize {
        let texts = self.brief.iter().map(|brief| &brief.text).chain(self.notes.iter().map(|note| &note.text));
        texts.map(|text| text.escaped().len()).sum()
    }
}

/// Completes the text whose changeable part is on `page`, unless it is the same as the `last`.
fn render<T>(
    page: &mut Page<'_>,
    source: &Arc<T>,
    last: Option<&Arc<Rendered<T>>>,
    write: fn(&mut Page<'_>, &T, &str),
) -> Arc<Rendered<T>> {
    let preface = std::mem::take(&mut page.text);
    // Equal pointers in another branch of the thread could lead to other text, so only the very same edit will do.
    if let Some(last) = last.filter(|last| Arc::ptr_eq(&last.source, source) && last.preface == preface) {
        return last.clone();
    }
    write(page, source, &preface);
    Arc::new(Rendered { source: source.clone(), preface, text: std::mem::take(&mut page.text).as_str().into() })
}
