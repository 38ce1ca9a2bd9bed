//! Edits to single ranges of a body.

use std::ops::Range;

/// A range of the body, and what replaces it.
pub(crate) struct Patch {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

impl Patch {
    pub(crate) fn insert(at: usize, text: String) -> Self {
        Self { range: at..at, text }
    }

    fn remove(range: Range<usize>) -> Self {
        Self { range, text: String::new() }
    }
}

/// The patches that take the flagged members out of a list or an object, each with one comma. None if that is all
/// of them.
pub(crate) fn remove_members(members: impl Iterator<Item = (Range<usize>, bool)>) -> Option<Vec<Patch>> {
    let mut patches = Vec::new();
    let mut members = members.peekable();
    let Some(first) = members.peek().map(|(span, _)| span.start) else { return Some(patches) };
    // The end of the member before, once one has been kept.
    let mut previous_end = None;
    for (span, is_removed) in members {
        match previous_end {
            None if is_removed => continue,
            None if first < span.start => patches.push(Patch::remove(first..span.start)),
            Some(end) if is_removed => patches.push(Patch::remove(end..span.end)),
            _ => {}
        }
        previous_end = Some(span.end);
    }
    previous_end.is_some().then_some(patches)
}
