//! The arguments of a tool call, as ranges of their text. That text is JSON for most tools, and a script or a patch
//! for the rest.

use std::borrow::Cow;
use std::ops::Range;

use crate::domain::Text;
use crate::text::is_listed;
use crate::wire::{JsonField, json_fields};

const PATH_KEYS: &str = "path filepath file filename targetfile absolutepath notebookpath";
const COMMAND_KEYS: &str = "command cmd commandline script";
const MAX_PATH_BYTES: usize = 300;

pub(super) struct Arguments<'a> {
    text: Cow<'a, str>,
    /// Each with its key in lower case and without separators.
    fields: Vec<(String, JsonField)>,
}

/// Whether ranges of these arguments hold JSON escapes.
pub(super) fn is_json(arguments: &str) -> bool {
    arguments.starts_with('{')
}

pub(super) fn unescape(raw: &str) -> Cow<'_, str> {
    if raw.contains('\\') { Text::decode_escaped(raw).into() } else { raw.into() }
}

impl<'a> Arguments<'a> {
    pub(super) fn new(text: Cow<'a, str>) -> Self {
        let plain =
            |key: &str| key.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
        let fields = if is_json(&text) { json_fields(&text) } else { Vec::new() };
        Self { fields: fields.into_iter().map(|field| (plain(&text[field.key.clone()]), field)).collect(), text }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn decode(&self, range: &Range<usize>) -> Cow<'_, str> {
        let raw = self.text.get(range.clone()).unwrap_or_default();
        if is_json(&self.text) { unescape(raw) } else { raw.into() }
    }

    /// The fields, at any depth, whose key `is_wanted`.
    pub(super) fn named(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &JsonField> {
        self.fields.iter().filter(move |(key, _)| is_wanted(key)).map(|(_, field)| field)
    }

    pub(super) fn value(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Range<usize>> {
        self.named(is_wanted).next().map(|field| field.value.clone())
    }

    pub(super) fn path(&self) -> Option<Range<usize>> {
        self.value(|key| is_listed(PATH_KEYS, key)).filter(|path| (1..MAX_PATH_BYTES).contains(&path.len()))
    }

    /// The shell command. Of a list such as `bash -lc "…"` it is the longest element.
    pub(super) fn command(&self) -> Option<Range<usize>> {
        let words = self.named(|key| is_listed(COMMAND_KEYS, key));
        words.map(|field| field.value.clone()).max_by_key(Range::len)
    }

    /// The lines of a value, without their line breaks.
    pub(super) fn lines(&self, value: &Range<usize>) -> Vec<Range<usize>> {
        let (bytes, is_escaped) = (&self.text.as_bytes()[..value.end], is_json(&self.text));
        let (mut lines, mut start, mut at) = (Vec::new(), value.start, value.start);
        while let Some(found) = memchr::memchr(if is_escaped { b'\\' } else { b'\n' }, &bytes[at.min(bytes.len())..]) {
            let found = at + found;
            at = found + if is_escaped { 2 } else { 1 };
            if !is_escaped || bytes.get(found + 1) == Some(&b'n') {
                lines.push(start..found);
                start = at;
            }
        }
        lines.extend((start < value.end).then_some(start..value.end));
        lines
    }
}
