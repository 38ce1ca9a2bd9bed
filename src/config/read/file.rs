//! A TOML file, as any editor may have saved it, into a tree.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::error::{ConfigError, Origin};
use super::tree::{Node, Value};

const MAX_FILE_MIB: u64 = 16;

pub(in crate::config) fn read_file(path: &Path) -> Result<Node, ConfigError> {
    let origin = Origin::File { path: Some(path.into()), line: None };
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    let length = File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| origin.error(format!("cannot read the policy: {cause}")))?;
    if length as u64 > limit {
        return Err(origin.error(format!("a policy is at most {MAX_FILE_MIB} MiB; is this the right file?")));
    }
    let text = decode_text(&bytes).map_err(|line| {
        Origin::File { path: Some(path.into()), line }.error("the text is in an unknown encoding; save it as UTF-8")
    })?;
    parse(&text, Some(path))
}

/// UTF-8, or the UTF-16 that PowerShell writes. The error is the first bad line, where that is known.
pub fn decode_text(bytes: &[u8]) -> Result<String, Option<usize>> {
    let unit = match bytes {
        // UTF-32 would pass for UTF-16 that is full of NULs.
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] => return Err(None),
        [0xFF, 0xFE, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] | [0, _, ..] => u16::from_be_bytes,
        _ => {
            return str::from_utf8(bytes)
                .map(str::to_owned)
                .map_err(|error| Some(memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count() + 1));
        }
    };
    let (pairs, []) = bytes.as_chunks() else { return Err(None) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| None)
}

pub(in crate::config) fn parse(text: &str, path: Option<&Path>) -> Result<Node, ConfigError> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let source = Source { text: &text, path: path.map(Arc::from), line_ends };
    let table = DeTable::parse(&text).map_err(|error| source.syntax_error(&error))?;
    Ok(Node { origin: source.origin(None), value: source.value(DeValue::Table(table.into_inner())) })
}

struct Source<'a> {
    text: &'a str,
    path: Option<Arc<Path>>,
    line_ends: Vec<usize>,
}

impl Source<'_> {
    fn lines_before(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset)
    }

    fn origin(&self, offset: Option<usize>) -> Origin {
        Origin::File { path: self.path.clone(), line: offset.map(|offset| self.lines_before(offset) + 1) }
    }

    fn node(&self, offset: usize, value: DeValue<'_>) -> Node {
        Node { origin: self.origin(Some(offset)), value: self.value(value) }
    }

    fn value(&self, value: DeValue<'_>) -> Value {
        match value {
            DeValue::Table(table) => Value::Table(
                table
                    .into_iter()
                    .map(|(key, value)| (key.get_ref().to_string(), self.node(key.span().start, value.into_inner())))
                    .collect(),
            ),
            DeValue::Array(items) => {
                Value::List(items.into_iter().map(|item| self.node(item.span().start, item.into_inner())).collect())
            }
            DeValue::String(text) => Value::Text(text.into_owned()),
            DeValue::Integer(digits) => {
                i64::from_str_radix(digits.as_str(), digits.radix()).map_or(Value::Other, Value::Integer)
            }
            DeValue::Float(digits) => digits.as_str().parse().map_or(Value::Other, Value::Float),
            DeValue::Boolean(flag) => Value::Flag(flag),
            DeValue::Datetime(_) => Value::Other,
        }
    }

    /// Not the parser's own report: that quotes the line, which may hold a secret.
    fn syntax_error(&self, error: &toml::de::Error) -> ConfigError {
        let offset = error.span().map(|span| span.start);
        let line = offset.and_then(|offset| self.text.lines().nth(self.lines_before(offset))).unwrap_or_default();
        let place = key_of(line).map(|key| format!(" at `{key}`")).unwrap_or_default();
        let cause = error.message().trim().replace('\n', "; ");
        let fix = syntax_fix(line, &cause).map(|fix| format!("; {fix}")).unwrap_or_default();
        self.origin(offset).error(format!("not valid TOML{place} ({cause}){fix}"))
    }
}

fn key_of(line: &str) -> Option<&str> {
    let key = line.split_once('=')?.0.trim();
    (!key.is_empty() && key.chars().all(|c| c.is_ascii_lowercase() || c == '_' || c == '.')).then_some(key)
}

fn syntax_fix(line: &str, cause: &str) -> Option<&'static str> {
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    if cause.contains("duplicate") {
        Some("write each key and each [section] once")
    } else if line.contains(['“', '”', '‘', '’']) {
        Some("use straight quotes")
    } else if line.starts_with("```") {
        Some("remove the Markdown fence")
    } else if line.contains('\u{a0}') {
        Some("replace the no-break space with a plain one")
    } else if value.contains('"') && value.contains('\\') {
        Some(r"a backslash is an escape in double quotes, so put paths and patterns in single ones: 'C:\data'")
    } else if !value.is_empty() && !value.starts_with(['"', '\'', '[', '{']) {
        Some(r#"write text and times in quotes ("auto", "24h"), numbers as 64000 or 0.05, and true or false"#)
    } else {
        None
    }
}
