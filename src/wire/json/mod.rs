//! JSON as a flat tape of spans. Splicing needs to know where each value stands, which serde_json does not tell.

mod scan;
mod strings;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

pub(super) use scan::{MAX_DEPTH, MAX_NODES, ScanError};

use crate::domain::Text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Copy)]
struct Node {
    kind: Kind,
    start: u32,
    end: u32,
    /// A string's unescaped length, or the number of nodes inside a container. Keys are nodes too.
    size: u32,
}

impl Node {
    /// How many nodes its value takes up.
    #[inline]
    fn extent(&self) -> usize {
        1 + if matches!(self.kind, Kind::Array | Kind::Object) { self.size as usize } else { 0 }
    }
}

/// The values of one document, each ahead of those inside it. It can be reused for the next document.
#[derive(Default)]
pub(super) struct Tape {
    nodes: Vec<Node>,
}

impl Tape {
    pub(super) fn scan<'a>(&'a mut self, source: &'a str) -> Result<Value<'a>, ScanError> {
        scan::scan(source.as_bytes(), &mut self.nodes)?;
        Ok(self.root(source))
    }

    /// `source` must be what was last scanned with success.
    pub(super) fn root<'a>(&'a self, source: &'a str) -> Value<'a> {
        Value { source, nodes: &self.nodes }
    }
}

/// A value of a document. Whatever is missing or of another kind reads as null, empty or none.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    source: &'a str,
    /// Its own node, then those inside it. Never empty.
    nodes: &'a [Node],
}

impl<'a> Value<'a> {
    pub(super) const NULL: Self =
        Self { source: "null", nodes: &[Node { kind: Kind::Null, start: 0, end: 4, size: 0 }] };

    pub(super) fn kind(self) -> Kind {
        self.nodes[0].kind
    }

    pub(super) fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    pub(super) fn is_string(self) -> bool {
        self.kind() == Kind::String
    }

    pub(super) fn is_true(self) -> bool {
        self.kind() == Kind::Bool && self.raw() == "true"
    }

    /// Itself, or `other` if it is null.
    #[inline]
    pub(super) fn or(self, other: Self) -> Self {
        if self.is_null() { other } else { self }
    }

    #[inline]
    pub(super) fn span(self) -> Range<usize> {
        self.nodes[0].start as usize..self.nodes[0].end as usize
    }

    pub(super) fn raw(self) -> &'a str {
        &self.source[self.span()]
    }

    /// What stands between a string's quotes.
    #[inline]
    pub(super) fn escaped(self) -> &'a str {
        let span = self.span();
        if self.is_string() { &self.source[span.start + 1..span.end - 1] } else { "" }
    }

    /// The length of a string once it is unescaped.
    #[inline]
    pub(super) fn text_len(self) -> usize {
        if self.is_string() { self.nodes[0].size as usize } else { 0 }
    }

    #[inline]
    pub(super) fn has_escapes(self) -> bool {
        self.is_string() && self.span().len() - 2 != self.text_len()
    }

    pub(super) fn decode(self) -> Cow<'a, str> {
        if self.has_escapes() {
            Cow::Owned(Text::escaped(self.escaped().into()).decode().into_owned())
        } else {
            Cow::Borrowed(self.escaped())
        }
    }

    /// A number as a count: the cast drops any fraction and saturates.
    pub(super) fn count(self) -> Option<u32> {
        (self.kind() == Kind::Number).then(|| self.raw().parse::<f64>().ok()).flatten().map(|number| number as u32)
    }

    pub(super) fn items(self) -> impl Iterator<Item = Value<'a>> {
        let mut inside = self.inside(Kind::Array);
        std::iter::from_fn(move || inside.take())
    }

    pub(super) fn members(self) -> impl Iterator<Item = (Value<'a>, Value<'a>)> {
        let mut inside = self.inside(Kind::Object);
        std::iter::from_fn(move || Some((inside.take()?, inside.take()?)))
    }

    /// Of members with equal keys the last counts, as it does in the providers' parsers.
    #[inline(always)]
    pub(super) fn get(self, key: &str) -> Self {
        let (mut found, mut rest) = (Self::NULL, self.inside(Kind::Object).rest);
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

    /// Whether it is this string.
    #[inline(always)]
    pub(super) fn is(self, text: &str) -> bool {
        let span = self.span();
        match self.text_len() == text.len() && self.is_string() {
            true if span.len() == text.len() + 2 => {
                self.source.as_bytes()[span.start + 1..][..text.len()] == *text.as_bytes()
            }
            same_length => same_length && self.decode() == text,
        }
    }

    /// Its `type` member.
    #[inline]
    pub(super) fn type_name(self) -> &'a str {
        self.get("type").escaped()
    }

    /// Writes it without spaces and with the keys of each object sorted. Strings and numbers stay as they are.
    pub(super) fn write_sorted(self, out: &mut String) {
        match self.kind() {
            Kind::Array => {
                out.push('[');
                for (position, item) in self.items().enumerate() {
                    out.push_str(if position == 0 { "" } else { "," });
                    item.write_sorted(out);
                }
                out.push(']');
            }
            Kind::Object => {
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

    fn inside(self, kind: Kind) -> Siblings<'a> {
        Siblings { source: self.source, rest: if self.kind() == kind { &self.nodes[1..] } else { &[] } }
    }
}

struct Siblings<'a> {
    source: &'a str,
    rest: &'a [Node],
}

impl<'a> Siblings<'a> {
    #[inline]
    fn take(&mut self) -> Option<Value<'a>> {
        let (nodes, rest) = self.rest.split_at_checked(self.rest.first()?.extent())?;
        self.rest = rest;
        Some(Value { source: self.source, nodes })
    }
}
