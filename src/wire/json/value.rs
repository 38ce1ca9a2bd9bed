//! Reads the values of a scanned document.

use std::borrow::Cow;
use std::ops::Range;

use super::node::{JsonKind, TapeNode};
use crate::domain::Text;

/// One value of a scanned document. Whatever is missing or of another kind reads as null, empty or none.
#[derive(Clone, Copy)]
pub(crate) struct JsonRef<'a> {
    source: &'a str,
    /// Its own node, then those inside it. Never empty.
    nodes: &'a [TapeNode],
}

impl<'a> JsonRef<'a> {
    pub(crate) const NULL: Self =
        Self { source: "null", nodes: &[TapeNode { kind: JsonKind::Null, start: 0, end: 4, size: 0 }] };

    /// The root of `source`, from the nodes that scanning it gave.
    pub(super) fn new(source: &'a str, nodes: &'a [TapeNode]) -> Self {
        Self { source, nodes }
    }

    pub(crate) fn kind(self) -> JsonKind {
        self.nodes[0].kind
    }

    pub(crate) fn is_null(self) -> bool {
        self.kind() == JsonKind::Null
    }

    pub(crate) fn is_string(self) -> bool {
        self.kind() == JsonKind::String
    }

    pub(crate) fn is_true(self) -> bool {
        self.kind() == JsonKind::Bool && self.raw() == "true"
    }

    /// Whether the value is a string with some text, or an object: the two ways to name a stored thing.
    pub(crate) fn is_id_or_object(self) -> bool {
        self.text_len() > 0 || self.kind() == JsonKind::Object
    }

    /// This value, or `other` if it is null.
    #[inline]
    pub(crate) fn or(self, other: Self) -> Self {
        if self.is_null() { other } else { self }
    }

    #[inline]
    pub(crate) fn span(self) -> Range<usize> {
        self.nodes[0].start as usize..self.nodes[0].end as usize
    }

    pub(crate) fn raw(self) -> &'a str {
        &self.source[self.span()]
    }

    /// What stands between a string's quotes.
    #[inline]
    pub(crate) fn escaped(self) -> &'a str {
        let span = self.span();
        if self.is_string() { &self.source[span.start + 1..span.end - 1] } else { "" }
    }

    /// The length of a string once it is unescaped.
    #[inline]
    pub(crate) fn text_len(self) -> usize {
        if self.is_string() { self.nodes[0].size as usize } else { 0 }
    }

    #[inline]
    pub(crate) fn has_escapes(self) -> bool {
        self.is_string() && self.span().len() - 2 != self.text_len()
    }

    pub(crate) fn decode(self) -> Cow<'a, str> {
        if self.has_escapes() {
            Cow::Owned(Text::decode_escaped(self.escaped()))
        } else {
            Cow::Borrowed(self.escaped())
        }
    }

    /// A number as a count: the cast drops any fraction and saturates.
    pub(crate) fn count(self) -> Option<u32> {
        if self.kind() != JsonKind::Number {
            return None;
        }
        self.raw().parse::<f64>().ok().map(|number| number as u32)
    }

    pub(crate) fn items(self) -> impl Iterator<Item = JsonRef<'a>> {
        let mut inside = self.inside(JsonKind::Array);
        std::iter::from_fn(move || inside.take())
    }

    pub(crate) fn members(self) -> impl Iterator<Item = (JsonRef<'a>, JsonRef<'a>)> {
        let mut inside = self.inside(JsonKind::Object);
        std::iter::from_fn(move || Some((inside.take()?, inside.take()?)))
    }

    /// An object's member. Of equal keys the last counts, as it does in the providers' parsers.
    #[inline(always)]
    pub(crate) fn get(self, key: &str) -> Self {
        let (mut found, mut rest) = (Self::NULL, self.inside(JsonKind::Object).rest);
        while let [name, value, ..] = rest {
            let (member, others) = rest.split_at(1 + value.extent());
            // Most keys differ in length, which needs no look at the source.
            if name.size as usize == key.len() && (Self { source: self.source, nodes: member }).is(key) {
                found = Self { source: self.source, nodes: &member[1..] };
            }
            rest = others;
        }
        found
    }

    /// Whether an object has a member that is not null under one of these keys.
    pub(crate) fn has_any(self, keys: &[&str]) -> bool {
        keys.iter().any(|key| !self.get(key).is_null())
    }

    /// Whether the value is a string equal to `text`.
    #[inline(always)]
    pub(crate) fn is(self, text: &str) -> bool {
        let span = self.span();
        if self.text_len() != text.len() || !self.is_string() {
            false
        } else if span.len() == text.len() + 2 {
            self.source.as_bytes()[span.start + 1..][..text.len()] == *text.as_bytes()
        } else {
            self.decode() == text
        }
    }

    /// An object's `type` member.
    #[inline]
    pub(crate) fn type_name(self) -> &'a str {
        self.get("type").escaped()
    }

    /// Writes the value without spaces and with keys sorted. Strings and numbers stay as they are.
    pub(crate) fn write_sorted(self, out: &mut String) {
        match self.kind() {
            JsonKind::Array => {
                out.push('[');
                for (position, item) in self.items().enumerate() {
                    out.push_str(if position == 0 { "" } else { "," });
                    item.write_sorted(out);
                }
                out.push(']');
            }
            JsonKind::Object => {
                let mut members: Vec<_> = self.members().collect();
                members.sort_by_key(|(key, _)| key.escaped());
                out.push('{');
                for (position, (key, value)) in members.into_iter().enumerate() {
                    out.extend([if position == 0 { "" } else { "," }, key.raw(), ":"]);
                    value.write_sorted(out);
                }
                out.push('}');
            }
            _ => out.push_str(self.raw()),
        }
    }

    fn inside(self, kind: JsonKind) -> Siblings<'a> {
        Siblings { source: self.source, rest: if self.kind() == kind { &self.nodes[1..] } else { &[] } }
    }
}

struct Siblings<'a> {
    source: &'a str,
    rest: &'a [TapeNode],
}

impl<'a> Siblings<'a> {
    #[inline]
    fn take(&mut self) -> Option<JsonRef<'a>> {
        let (nodes, rest) = self.rest.split_at_checked(self.rest.first()?.extent())?;
        self.rest = rest;
        Some(JsonRef { source: self.source, nodes })
    }
}
