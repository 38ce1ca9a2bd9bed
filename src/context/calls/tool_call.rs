//! One tool call with its result, read for what it is about.

use std::borrow::Cow;
use std::ops::Range;

use super::changes::{self, Change, ChangeKind};
use super::purpose::{Purpose, shell_line};
use super::shell::Command;
use crate::context::arguments::Arguments;
use crate::context::cues::says_declined;
use crate::domain::{CallOutcome, Exchange, History, Part, Place, TextSpan};
use crate::text::{identifiers, is_listed};

const MAX_NAME_BYTES: usize = 64;
const MAX_PATHS: usize = 12;
/// A client's header, with the command and its timing, ends within this much of an output.
const MAX_HEADER_BYTES: usize = 1200;
/// What closes such a header, and what then ends the output.
const OUTPUT_WRAPPERS: [(&str, &str); 2] = [("\nOutput:\n", ""), ("<output>\n", "</output>")];

pub(in crate::context) struct ToolUse<'a> {
    pub(in crate::context) call: Place,
    pub(in crate::context) result: Option<Place>,
    pub(in crate::context) name: Cow<'a, str>,
    pub(in crate::context) arguments: Arguments<'a>,
    pub(in crate::context) purpose: Purpose,
    pub(in crate::context) outcome: CallOutcome,
    /// The part of the arguments that says most: the command, the path, or else all of them.
    pub(in crate::context) subject: Range<usize>,
    /// The files that it names.
    pub(in crate::context) paths: Vec<Range<usize>>,
    pub(in crate::context) changes: Vec<Change>,
    /// It may have changed any file.
    pub(in crate::context) resets_tree: bool,
    /// The whole text of the result.
    pub(in crate::context) output: Cow<'a, str>,
}

impl<'a> ToolUse<'a> {
    /// The calls of `history` that the provider still reads, oldest first.
    pub(in crate::context) fn all(history: &'a History) -> Vec<Self> {
        let exchanges = history.exchanges(history.floor..history.messages.len());
        exchanges.into_iter().filter_map(|exchange| Self::new(history, exchange)).collect()
    }

    fn new(history: &'a History, Exchange { call, result }: Exchange) -> Option<Self> {
        let Part::Call { name, arguments, .. } = history.part(call)? else { return None };
        let (name, arguments) = (name.start(MAX_NAME_BYTES), Arguments::new(arguments.decode()));
        let shell = shell_line(&arguments);
        let line = shell.as_ref().map(|shell| arguments.decode(shell));
        let command = line.as_deref().map(Command::parse);
        let mut changes = changes::in_fields(&arguments);
        if changes.is_empty() && !command.as_ref().is_some_and(|command| command.only_reads) {
            changes = changes::in_patch(&arguments);
        }
        let purpose = Purpose::of(&name, &arguments, command.as_ref(), !changes.is_empty());
        let text = arguments.text();
        let mut paths: Vec<_> = match (&shell, arguments.path()) {
            _ if !changes.is_empty() => changes.iter().map(|change| change.path.clone()).collect(),
            (None, Some(path)) => vec![path],
            (Some(shell), _) => paths_in(text, shell),
            (None, None) if text.starts_with('{') => Vec::new(),
            (None, None) => paths_in(text, &(0..text.len())),
        };
        paths.dedup_by(|a, b| text[a.clone()] == text[b.clone()]);
        if let Some((shell, command)) = shell.as_ref().zip(command.as_ref()).filter(|_| changes.is_empty()) {
            changes = written_by(command, shell, &paths, &arguments);
        } else if purpose == Purpose::Action && changes.is_empty() {
            changes.extend(arguments.path().map(|path| Change { path, kind: ChangeKind::Unknown }));
        }
        let subject = match purpose {
            Purpose::ChangeFile | Purpose::ReadFile if shell.is_none() => paths.first().cloned(),
            Purpose::Delegation => arguments.value(|key| is_listed("description task prompt message", key)),
            _ => shell,
        };
        let output = result.and_then(|place| history.part(place));
        let outcome = match output {
            None => CallOutcome::NoResult,
            Some(output) if output.failed() || says_declined(output) => CallOutcome::Failed,
            Some(_) if purpose == Purpose::Question => CallOutcome::UserReplied,
            Some(_) => CallOutcome::Done,
        };
        let (subject, resets_tree) =
            (subject.unwrap_or(0..text.len()), command.is_some_and(|command| command.resets_tree));
        let output = output.map(Part::text).unwrap_or_default();
        Some(Self { call, result, name, arguments, purpose, outcome, subject, paths, changes, resets_tree, output })
    }

    /// The message with the result, or else the call's own.
    pub(in crate::context) fn last_message(&self) -> usize {
        self.result.unwrap_or(self.call).message
    }

    pub(in crate::context) fn argument_span(&self, range: &Range<usize>) -> TextSpan {
        TextSpan::at(self.call, range.clone())
    }

    pub(in crate::context) fn argument(&self, range: &Range<usize>) -> &str {
        &self.arguments.text()[range.clone()]
    }

    /// The output without what a client wrapped around it.
    pub(in crate::context) fn output_body(&self) -> Range<usize> {
        let header = &self.output[..self.output.floor_char_boundary(MAX_HEADER_BYTES)];
        let unwrapped = OUTPUT_WRAPPERS.iter().find_map(|(opening, closing)| {
            let start = header.find(opening).filter(|&at| header[..at].lines().count() <= 8)? + opening.len();
            Some((start, self.output.trim_end().strip_suffix(closing)?.len()))
        });
        let (start, end) = unwrapped.unwrap_or((0, self.output.len()));
        start..self.output[..end].trim_end().len().max(start)
    }
}

/// The words in `range` of `text` that look like the path of a file.
fn paths_in(text: &str, range: &Range<usize>) -> Vec<Range<usize>> {
    // What follows the first line of a here-document is data.
    let script = &text[range.clone()];
    let data =
        script.find("<<").and_then(|at| Some(at + script[at..].find("\\n").or_else(|| script[at..].find('\n'))?));
    let has_extension = |word: &str| {
        let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
        (1..=5).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let words = identifiers(&script[..data.unwrap_or(script.len())]);
    // The end of a pattern such as `*_test.go` names no file.
    let words = words.filter(|word| has_extension(&script[word.clone()]) && !script[..word.start].ends_with('*'));
    words.map(|word| range.start + word.start..range.start + word.end).take(MAX_PATHS).collect()
}

fn written_by(
    command: &Command<'_>,
    shell: &Range<usize>,
    paths: &[Range<usize>],
    arguments: &Arguments<'_>,
) -> Vec<Change> {
    let text = arguments.text();
    let written = paths.iter().filter(|path| command.written.contains(&&text[(*path).clone()]));
    let mut content = changes::here_document(arguments, shell).filter(|_| text[shell.clone()].contains("cat "));
    let mut changes: Vec<_> = written
        .map(|path| Change { path: path.clone(), kind: content.take().map_or(ChangeKind::Unknown, ChangeKind::Write) })
        .collect();
    // A script that opens a file for writing may change any file that it names.
    if ["'w'", "\\\"w\\\"", "write_text", "writeFile"].iter().any(|sign| text[shell.clone()].contains(sign)) {
        let lines = arguments.lines(shell).into_iter().skip(1);
        let named = lines.flat_map(|line| paths_in(text, &line)).filter(|path| text[path.clone()].contains('/'));
        changes.extend(named.take(MAX_PATHS).map(|path| Change { path, kind: ChangeKind::Unknown }));
    }
    changes
}
