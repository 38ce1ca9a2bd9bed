//! Rewrites a request's history. Whatever is not edited is copied byte for byte.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;

use super::blocks::is_thinking;
use super::message::is_claudes_thinking;
use super::place::{self, Place};
use super::{Request, entries};
use crate::domain::{Format, Role, Splice};
use crate::wire::json::Value;

/// A blank line, as it stands in a JSON string.
const GAP: &str = "\\n\\n";

impl Request {
    /// The body with `splice` applied.
    ///
    /// The newest message is never cut. Numbers out of range, and text for a message that takes none, are ignored.
    pub fn splice(&self, splice: &Splice) -> Bytes {
        let (format, messages, body) = (self.history.format, &self.history.messages, &*self.body);
        let source = body.source.as_str();
        let entries: Vec<Value> = entries(format, body.tape.root(source)).collect();
        let (Some(first), Some(last), false) = (entries.first(), entries.last(), body.links.is_empty()) else {
            return body.source.as_bytes().clone();
        };
        // Where the newest message is among those kept, it holds its place there: a system message may follow it.
        let newest = messages.len().saturating_sub(1);
        let cut = splice.cut.min(if splice.kept.contains(&newest) { messages.len() } else { newest });
        let sent = splice.kept.iter().copied().filter(|&number| number < cut).chain(cut..messages.len());
        let additions = self.additions(splice);
        let mut pieces = Pieces::new(source, 0..first.span().start);
        for &entry in &entries[..body.leading] {
            pieces.separate(entry);
            pieces.copy(entry.span());
        }
        let strip = |number: usize| match entries.get(body.leading + number) {
            Some(&entry) if number < splice.strip_before => without_thinking(format, entry),
            entry => entry.map(|_| Vec::new()),
        };
        let mut sent: Vec<(usize, Vec<Patch>)> = sent.filter_map(|number| Some((number, strip(number)?))).collect();
        if format == Format::Messages && splice.strip_before > 0 {
            // Where a reply was only thinking and is gone, a system message must still follow the user, not precede.
            for run in sent.chunk_by_mut(|a, b| [a.0, b.0].iter().all(|&at| messages[at].role != Role::Assistant)) {
                run.sort_by_key(|(number, _)| messages[*number].role == Role::System);
            }
        }
        for (number, mut patches) in sent {
            let (entry, message) = (entries[body.leading + number], &messages[number]);
            if let Some(addition) = additions.get(&number) {
                patches.extend(addition.patches(format, message.role, entry));
            }
            pieces.separate(entry);
            pieces.patch(entry.span(), patches);
        }
        pieces.copy(last.span().end..source.len());
        pieces.join()
    }

    fn additions(&self, splice: &Splice) -> BTreeMap<usize, Addition> {
        let mut additions = BTreeMap::<usize, Addition>::new();
        let brief = splice.brief.iter().map(|brief| (brief, Side::Start));
        for ((number, text), side) in brief.chain(splice.notes.iter().map(|note| (note, Side::End))) {
            let Some(message) = self.history.messages.get(*number).filter(|message| message.takes_text) else {
                continue;
            };
            let addition = additions.entry(*number).or_default();
            let opens = side == Side::Start && message.role == Role::User;
            let quoted = serde_json::to_string(text).unwrap_or_default();
            let escaped = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
            append(if opens { &mut addition.start } else { &mut addition.end }, escaped);
        }
        additions
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Start,
    End,
}

/// A range of the body, and what replaces it.
type Patch = (Range<usize>, String);

/// Escaped text for the two ends of one message.
#[derive(Default)]
struct Addition {
    start: String,
    end: String,
}

impl Addition {
    fn patches(&self, format: Format, role: Role, entry: Value) -> Vec<Patch> {
        let Some(end_place) = place::for_end(format, role, entry) else { return Vec::new() };
        if end_place.is_empty() {
            let mut both = self.start.clone();
            append(&mut both, &self.end);
            return end_place.insert(format, Side::End, &both).into_iter().collect();
        }
        let start = place::for_start(entry).and_then(|place| place.insert(format, Side::Start, &self.start));
        start.into_iter().chain(end_place.insert(format, Side::End, &self.end)).collect()
    }
}

impl Place<'_> {
    fn is_empty(self) -> bool {
        match self {
            Self::String(string) => string.text_len() == 0,
            Self::Blocks(list) => list.items().next().is_none(),
        }
    }

    fn insert(self, format: Format, side: Side, text: &str) -> Option<Patch> {
        if text.is_empty() {
            return None;
        }
        let type_name = if format == Format::Responses { "input_text" } else { "text" };
        let (span, added, separator) = match self {
            Self::String(string) => (string.span(), Cow::Borrowed(text), GAP),
            Self::Blocks(list) => (list.span(), format!(r#"{{"type":"{type_name}","text":"{text}"}}"#).into(), ","),
        };
        let separator = if self.is_empty() { "" } else { separator };
        Some(match side {
            Side::Start => (span.start + 1..span.start + 1, [&added, separator].concat()),
            Side::End => (span.end - 1..span.end - 1, [separator, &added].concat()),
        })
    }
}

/// The removals that take the thinking out of a message, or none if nothing would be left.
fn without_thinking(format: Format, entry: Value) -> Option<Vec<Patch>> {
    match format {
        Format::Messages => {
            without(entry.get("content").items().map(|block| (block.span(), is_thinking(block.type_name()))))
        }
        Format::Chat => without(
            entry.members().map(|(key, value)| (key.span().start..value.span().end, is_claudes_thinking(key, value))),
        ),
        Format::Responses => Some(Vec::new()),
    }
}

/// The removals that take the marked members out of a list or an object, each with one comma.
fn without(members: impl Iterator<Item = (Range<usize>, bool)>) -> Option<Vec<Patch>> {
    let mut removals = Vec::new();
    let mut members = members.peekable();
    let first = members.peek().map(|(span, _)| span.start);
    // The end of the member before, once one has been kept.
    let mut previous_end = None;
    for (span, goes) in members {
        match (goes, previous_end) {
            (true, None) => continue,
            (true, Some(end)) => removals.push((end..span.end, String::new())),
            (false, None) => {
                removals.extend(first.filter(|&at| at < span.start).map(|at| (at..span.start, String::new())))
            }
            (false, Some(_)) => {}
        }
        previous_end = Some(span.end);
    }
    (first.is_none() || previous_end.is_some()).then_some(removals)
}

fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push_str(GAP);
    }
    text.push_str(more);
}

/// The new body as a list, so that it is allocated once and at its true size.
struct Pieces<'a> {
    source: &'a str,
    /// What to copy, and what to write after it.
    list: Vec<(Range<usize>, String)>,
    /// Where the entry last written ends in the source.
    entry_end: Option<usize>,
}

impl<'a> Pieces<'a> {
    fn new(source: &'a str, opening: Range<usize>) -> Self {
        Self { source, list: vec![(opening, String::new())], entry_end: None }
    }

    /// Writes the comma ahead of an entry. Entries that were neighbours keep the spacing that they had.
    fn separate(&mut self, entry: Value) {
        let Some(end) = self.entry_end.replace(entry.span().end) else { return };
        let between = end..entry.span().start;
        match self.source.get(between.clone()) {
            Some(text) if text.trim_ascii() == "," => self.copy(between),
            _ => self.write(",".to_owned()),
        }
    }

    fn patch(&mut self, span: Range<usize>, mut patches: Vec<Patch>) {
        patches.sort_by_key(|(range, _)| (range.start, range.end));
        let mut at = span.start;
        for (range, text) in patches {
            self.copy(at..range.start);
            self.write(text);
            at = range.end;
        }
        self.copy(at..span.end);
    }

    fn copy(&mut self, range: Range<usize>) {
        match self.list.last_mut() {
            Some((last, written)) if last.end == range.start && written.is_empty() => last.end = range.end,
            _ => self.list.push((range, String::new())),
        }
    }

    fn write(&mut self, text: String) {
        match self.list.last_mut() {
            Some((_, written)) if written.is_empty() => *written = text,
            Some((_, written)) => written.push_str(&text),
            None => {}
        }
    }

    fn join(self) -> Bytes {
        let mut body = String::with_capacity(self.list.iter().map(|(range, text)| range.len() + text.len()).sum());
        for (range, text) in &self.list {
            body.extend([&self.source[range.clone()], text]);
        }
        body.into()
    }
}
