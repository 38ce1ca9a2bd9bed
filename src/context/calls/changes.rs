//! The changes that a call makes to files, from the shapes in which agents write them.

use std::ops::Range;

use crate::context::arguments::Arguments;
use crate::text::is_listed;

const CONTENT_KEYS: &str = "content contents filetext text code";
const PATCH_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];

/// One change to one file. The ranges are lines of the call's arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::context) struct Change {
    pub(in crate::context) path: Range<usize>,
    pub(in crate::context) kind: ChangeKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::context) enum ChangeKind {
    /// The file now holds just these lines.
    Write(Vec<Range<usize>>),
    Replace {
        old: Vec<Range<usize>>,
        new: Vec<Range<usize>>,
    },
    /// The call does not show what the file now holds.
    Unknown,
}

/// Replacements and whole contents that stand beside a path.
pub(super) fn in_fields(arguments: &Arguments<'_>) -> Vec<Change> {
    let Some(path) = arguments.path() else { return Vec::new() };
    let starts = |key: &str, words: [&str; 2]| words.iter().any(|word| key.starts_with(word));
    let replacements = arguments.named(|key| starts(key, ["old", "search"])).filter_map(|old| {
        let mut new = arguments.named(|key| starts(key, ["new", "replace"]) && key != "replaceall");
        let new = new.find(|new| new.object == old.object)?;
        Some(ChangeKind::Replace { old: arguments.lines(&old.value), new: arguments.lines(&new.value) })
    });
    let mut kinds: Vec<_> = replacements.collect();
    if kinds.is_empty() {
        let content = arguments.value(|key| is_listed(CONTENT_KEYS, key));
        kinds.extend(content.map(|content| ChangeKind::Write(arguments.lines(&content))));
    }
    kinds.into_iter().map(|kind| Change { path: path.clone(), kind }).collect()
}

/// The hunks of a patch, in the envelope that Codex uses or as a unified diff.
pub(super) fn in_patch(arguments: &Arguments<'_>) -> Vec<Change> {
    let text = arguments.text();
    let Some(start) = text.find("*** Begin Patch").or_else(|| text.find("+++ b/")) else { return Vec::new() };
    let end = arguments
        .named(|_| true)
        .find(|field| field.value.contains(&start))
        .map_or(text.len(), |field| field.value.end);
    let mut changes: Vec<Change> = Vec::new();
    for line in arguments.lines(&(start..end)) {
        let raw = &text[line.clone()];
        let body = line.start + 1..line.end;
        if let Some(header) = PATCH_HEADERS.iter().chain(&["+++ b/"]).find(|header| raw.starts_with(**header)) {
            let kind = match header.as_bytes()[4] {
                b'A' => ChangeKind::Write(Vec::new()),
                b'D' => ChangeKind::Unknown,
                _ => ChangeKind::Replace { old: Vec::new(), new: Vec::new() },
            };
            changes.push(Change { path: line.start + header.len()..line.end, kind });
            continue;
        }
        let Some(Change { path, kind }) = changes.last_mut() else { continue };
        match (raw.as_bytes().first(), kind) {
            (Some(b'+'), ChangeKind::Write(new) | ChangeKind::Replace { new, .. }) => new.push(body),
            (Some(b'-'), ChangeKind::Replace { old, .. }) if !raw.starts_with("--- ") => old.push(body),
            (Some(b' '), ChangeKind::Replace { old, new }) => {
                old.push(body.clone());
                new.push(body);
            }
            (Some(b'@'), ChangeKind::Replace { old, new }) if !(old.is_empty() && new.is_empty()) => {
                let next =
                    Change { path: path.clone(), kind: ChangeKind::Replace { old: Vec::new(), new: Vec::new() } };
                changes.push(next);
            }
            _ => {}
        }
    }
    if changes.is_empty() { in_quoted_patch(text) } else { changes }
}

/// A patch inside a string of a script is escaped once more, and only its files can be told.
fn in_quoted_patch(text: &str) -> Vec<Change> {
    let starts = PATCH_HEADERS.iter().flat_map(|header| text.match_indices(header).map(|(at, _)| at + header.len()));
    let path = |start: usize| start..text[start..].find(['\\', '\n', '"']).map_or(text.len(), |length| start + length);
    starts.map(|start| Change { path: path(start), kind: ChangeKind::Unknown }).collect()
}

/// The lines of the here-document in `command`, if it has one.
pub(super) fn here_document(arguments: &Arguments<'_>, command: &Range<usize>) -> Option<Vec<Range<usize>>> {
    let (text, lines) = (arguments.text(), arguments.lines(command));
    let opening = lines.iter().position(|line| text[line.clone()].contains("<<"))?;
    let after_arrows = text[lines[opening].clone()].split_once("<<")?.1;
    let delimiter = crate::text::words(after_arrows).next().map(|word| &after_arrows[word])?;
    Some(lines[opening + 1..].iter().take_while(|line| text[(*line).clone()].trim() != delimiter).cloned().collect())
}
