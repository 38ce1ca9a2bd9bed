//! The entries of a tape: one for each key and value.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum JsonKind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub(super) struct TapeNode {
    pub(super) kind: JsonKind,
    pub(super) start: u32,
    pub(super) end: u32,
    /// A string's unescaped length, or the number of nodes inside a container. Keys are nodes too.
    pub(super) size: u32,
}

impl TapeNode {
    /// How many nodes the value takes up, with those inside it.
    #[inline]
    pub(super) fn extent(&self) -> usize {
        1 + if matches!(self.kind, JsonKind::Array | JsonKind::Object) { self.size as usize } else { 0 }
    }
}
