//! The journal's lines for tool calls, so that nothing is done twice. What gets no line is counted in a run, with
//! the files that it changed and read.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::folded::FoldedHistory;
use super::records::{self, KnownValues};
use super::steering::{call_entry, entry_bytes, output, subject};
use crate::context::calls::{Purpose, ToolUse};
use crate::context::extract::{ByteBudget, ENTRY_BYTES};
use crate::domain::{CallOutcome, Entry, Extract, Role, TextSpan};

const COMMAND_BYTES: usize = 140;
const ARGUMENT_BYTES: usize = 400;
/// What is kept of the start and of the end of an output. A command says at its end how it went.
const SUCCESS_ENDS: (usize, usize) = (0, 110);
const FAILURE_ENDS: (usize, usize) = (90, 170);
const CONFIRMATION_ENDS: (usize, usize) = (160, 40);
/// A subagent's findings cannot be had again without running it again.
const FINDINGS_BYTES: usize = 4000;
const OLD_FINDINGS_BYTES: usize = 600;
/// A shorter common folder is not worth a line to name it.
const MIN_FOLDER_BYTES: usize = 20;
/// What the line for a run costs besides its files.
const RUN_BYTES: usize = 30;

/// The lines chosen so far, by the position of their call.
pub(super) struct CallLines<'a> {
    folded: &'a FoldedHistory<'a>,
    lines: BTreeMap<usize, Entry>,
    /// The calls that another line, or another part of the brief, stands for.
    covered: HashSet<usize>,
    /// The earlier runs of a command, which its line counts.
    counted: HashSet<usize>,
    /// The files to name in runs: the call's position, whether it changed the file, and the path.
    files: Vec<(usize, bool, TextSpan)>,
    named: HashSet<&'a str>,
    folder: Option<(&'a str, TextSpan)>,
}

impl<'a> CallLines<'a> {
    pub(super) fn new(folded: &'a FoldedHistory<'a>) -> Self {
        let (lines, covered, counted, files, named) = Default::default();
        Self { folded, lines, covered, counted, files, named, folder: common_folder(folded) }
    }

    /// Leaves to another part of the brief the calls at these positions.
    pub(super) fn skip(&mut self, positions: impl Iterator<Item = usize>) {
        self.covered.extend(positions);
    }

    pub(super) fn add(&mut self, lines: Vec<(usize, Entry)>) {
        self.covered.extend(lines.iter().map(|(at, _)| *at));
        self.lines.extend(lines);
    }

    /// Names each file that was changed, and then each that was read, at its latest call.
    pub(super) fn name_files(&mut self, budget: &mut ByteBudget) {
        for is_change in [true, false] {
            for (at, call) in self.open_calls().filter(|(_, call)| call.outcome == CallOutcome::Done) {
                let changed = call.changes.iter().map(|change| &change.path);
                let paths: Vec<_> = if is_change {
                    changed.collect()
                } else {
                    call.paths.iter().filter(|_| call.purpose.only_reads()).collect()
                };
                for path in paths {
                    let short = self.shortened(call, path);
                    if !self.named.contains(call.argument(&short)) && budget.try_take(short.len() + 2) {
                        self.named.insert(call.argument(&short));
                        self.files.push((at, is_change, call.argument_span(&short)));
                    }
                }
            }
        }
    }

    /// The findings of subagents, the latest at greater length.
    pub(super) fn keep_findings(&mut self, budget: &mut ByteBudget) {
        for (at, call) in self.open_calls().filter(|(_, call)| call.purpose == Purpose::Delegation) {
            let Some(findings) = output(call) else { continue };
            let entry = |bytes: usize| {
                call_entry(call, subject(call).ends(COMMAND_BYTES, 0), findings.ends(bytes * 3 / 4, bytes / 4))
            };
            // Once the user has spoken twice since, the model's own answers have passed on what mattered.
            let later = self.folded.history.messages[call.last_message()..].iter();
            let is_recent = later.filter(|message| message.role == Role::User).nth(1).is_none();
            if !(is_recent && self.keep(at, entry(FINDINGS_BYTES), budget)) {
                self.keep(at, entry(OLD_FINDINGS_BYTES), budget);
            }
        }
    }

    /// One line for each change and command, newest first. Edits of one file in a row share theirs.
    pub(super) fn keep_changes(&mut self, budget: &mut ByteBudget) {
        let changes =
            |call: &ToolUse<'_>| matches!(call.purpose, Purpose::Action | Purpose::ChangeFile | Purpose::Plan);
        let mut commands = HashMap::default();
        for (at, call) in self.open_calls().filter(|(_, call)| changes(call) || call.outcome == CallOutcome::Failed) {
            let is_command = call.arguments.command().is_some();
            // Of a command that was run again, such as the tests, only the last outcome still holds.
            let last_run = if is_command { *commands.entry(subject(call).as_str()).or_insert(at) } else { at };
            if last_run != at {
                if let Some(Entry::Call { times, .. }) = self.lines.get_mut(&last_run) {
                    *times += 1;
                    self.counted.insert(at);
                }
                continue;
            }
            if let Some(Entry::Call { arguments, times, .. }) =
                self.lines.get_mut(&(at + 1)).filter(|_| is_same_edit(call, &self.folded.calls[at + 1]))
            {
                *arguments = vec![call.argument_span(&(call.subject.end - arguments[0].len()..call.subject.end))];
                *times += 1;
                self.covered.insert(at);
                let moved = self.lines.remove(&(at + 1));
                self.lines.extend(moved.map(|line| (at, line)));
                continue;
            }
            let ends = match (call.outcome, call.purpose) {
                (CallOutcome::Failed, _) => Some(FAILURE_ENDS),
                (_, Purpose::ChangeFile) => None,
                _ => Some(if is_command { SUCCESS_ENDS } else { CONFIRMATION_ENDS }),
            };
            let result = output(call).zip(ends).map(|(output, (head, tail))| output.ends(head, tail));
            if !self.keep(at, call_entry(call, self.arguments(call), result.unwrap_or_default()), budget)
                && budget.left() < COMMAND_BYTES
            {
                break;
            }
        }
    }

    /// Gives each record that a call returned its ids and values, newest first, and then all of it while there is room.
    pub(super) fn keep_records(&mut self, budget: &mut ByteBudget) {
        let calls =
            self.folded.calls.iter().enumerate().rev().filter(|(_, call)| self.folded.contains(call.call.message));
        let records: Vec<_> =
            calls.filter(|(_, call)| records::returns_record(call)).take(records::MAX_RECORDS).collect();
        let mut known = KnownValues::new(self.folded, !records.is_empty());
        let mut fields: Vec<_> = records.iter().map(|_| Vec::new()).collect();
        for pass in records::PASSES {
            for (&(at, call), fields) in records.iter().zip(&mut fields) {
                let line = if self.lines.contains_key(&at) || !fields.is_empty() {
                    0
                } else {
                    call.subject.len().min(ARGUMENT_BYTES) + call.name.len() + ENTRY_BYTES
                };
                records::add_fields(call, pass, line, &mut known, fields, budget);
            }
        }
        for ((at, call), mut fields) in records.into_iter().zip(fields).filter(|(_, fields)| !fields.is_empty()) {
            fields.sort_unstable();
            self.covered.insert(at);
            self.lines.insert(at, Entry::Record { arguments: self.arguments(call), fields, last: call.last_message() });
        }
    }

    /// Searches and other look-ups that found little, with what they found.
    pub(super) fn keep_lookups(&mut self, budget: &mut ByteBudget) {
        let mut asked = HashSet::default();
        for (at, call) in self.open_calls().filter(|(_, call)| call.purpose == Purpose::Lookup) {
            let found = output(call).filter(|found| found.range.len() <= CONFIRMATION_ENDS.0 + CONFIRMATION_ENDS.1);
            if let Some(found) = found.filter(|_| asked.insert(subject(call).as_str())) {
                self.keep(at, call_entry(call, self.arguments(call), found.whole()), budget);
            }
        }
    }

    /// The folder that shortened paths are in, and the entries. A run ends at each of the messages in `breaks`.
    pub(super) fn into_entries(mut self, breaks: &[usize]) -> (Option<TextSpan>, Vec<Entry>) {
        self.files.sort_unstable();
        let (mut entries, mut files) = (Vec::new(), self.files.into_iter().peekable());
        for (at, call) in
            self.folded.calls.iter().enumerate().filter(|(_, call)| self.folded.contains(call.call.message))
        {
            let line = self.lines.remove(&at);
            // A line names one file itself.
            let shown = usize::from(line.is_some() || self.covered.contains(&at));
            let own: Vec<_> = std::iter::from_fn(|| files.next_if(|file| file.0 == at)).collect();
            let unnamed = own.into_iter().filter(|file| {
                shown == 0
                    || !call.subject.contains(&file.2.range().start)
                    || file.2.range().end > call.subject.start + COMMAND_BYTES && call.arguments.command().is_some()
            });
            let unnamed: Vec<_> = unnamed.collect();
            entries.extend(line);
            if shown == 1 && unnamed.is_empty() {
                continue;
            }
            let is_unbroken = |last: usize| {
                breaks.partition_point(|&at| at <= last) == breaks.partition_point(|&at| at <= call.call.message)
            };
            if !matches!(entries.last(), Some(Entry::Run { last, .. }) if is_unbroken(*last)) {
                entries.push(Entry::Run {
                    first: call.call.message,
                    last: 0,
                    calls: 0,
                    changed: Vec::new(),
                    read: Vec::new(),
                });
            }
            if let Some(Entry::Run { last, calls, changed, read, .. }) = entries.last_mut() {
                (*last, *calls) = (call.last_message(), *calls + 1 - shown as u32);
                unnamed
                    .into_iter()
                    .for_each(|(_, is_change, path)| if is_change { changed.push(path) } else { read.push(path) });
            }
        }
        (self.folder.map(|(_, span)| span).filter(|_| !entries.is_empty()), entries)
    }

    /// The folded calls that nothing stands for yet, newest first.
    fn open_calls(&self) -> impl Iterator<Item = (usize, &'a ToolUse<'a>)> + use<'a> {
        let (folded, covered) = (self.folded, &self.covered | &self.counted);
        folded
            .calls
            .iter()
            .enumerate()
            .rev()
            .filter(move |(at, call)| !covered.contains(at) && folded.contains(call.call.message))
    }

    fn keep(&mut self, at: usize, entry: Entry, budget: &mut ByteBudget) -> bool {
        // A line that comes between two calls with none splits their run.
        let split = if self.covered.contains(&(at + 1)) { 0 } else { RUN_BYTES };
        let fits = budget.try_take(entry_bytes(&self.folded.calls[at], &entry) + split);
        if fits {
            self.add(vec![(at, entry)]);
        }
        fits
    }

    fn arguments(&self, call: &ToolUse<'_>) -> Extract {
        if call.paths.first() == Some(&call.subject) {
            return vec![call.argument_span(&self.shortened(call, &call.subject))];
        }
        subject(call).ends(if call.arguments.command().is_some() { COMMAND_BYTES } else { ARGUMENT_BYTES }, 0)
    }

    fn shortened(&self, call: &ToolUse<'_>, path: &Range<usize>) -> Range<usize> {
        let folder = self.folder.filter(|(folder, _)| call.argument(path).starts_with(folder));
        path.start + folder.map_or(0, |(folder, _)| folder.len())..path.end
    }
}

fn is_same_edit(call: &ToolUse<'_>, next: &ToolUse<'_>) -> bool {
    let is_edit = |call: &ToolUse<'_>| {
        call.purpose == Purpose::ChangeFile
            && call.outcome == CallOutcome::Done
            && call.paths.first() == Some(&call.subject)
    };
    is_edit(call)
        && is_edit(next)
        && call.name == next.name
        && call.argument(&call.subject) == next.argument(&next.subject)
}

/// The folder that the agent works in, with its closing slash: the one from which its commands name by a relative
/// path the files that it otherwise names in full. With no such command, the deepest that holds nearly all of them.
fn common_folder<'a>(folded: &'a FoldedHistory<'a>) -> Option<(&'a str, TextSpan)> {
    const MAX_COMPARED: usize = 200;
    let named =
        |call: &'a ToolUse<'a>| call.paths.iter().map(move |path| (call.argument(path), call.argument_span(path)));
    let mut paths: Vec<_> = folded.folded_calls().rev().flat_map(named).take(MAX_COMPARED).collect();
    paths.sort_unstable();
    paths.dedup_by_key(|(path, _)| *path);
    let (absolute, relative): (Vec<_>, Vec<_>) = paths.into_iter().partition(|(path, _)| path.starts_with('/'));
    let &(middle, span) = absolute.get(absolute.len() / 2).filter(|_| absolute.len() > 3)?;
    let folders = || middle.rmatch_indices('/').map(|(slash, _)| &middle[..=slash]);
    let inside = |folder: &'a str| absolute.iter().filter_map(move |(path, _)| path.strip_prefix(folder));
    let matches =
        |folder: &&'a str| inside(folder).filter(|rest| relative.iter().any(|(path, _)| path == rest)).count();
    let folder = folders().filter(|folder| matches(folder) > 0).max_by_key(matches);
    let folder = folder.or_else(|| folders().find(|folder| inside(folder).count() * 10 >= absolute.len() * 9));
    let folder = folder.filter(|folder| folder.len() >= MIN_FOLDER_BYTES)?;
    Some((folder, TextSpan::at(span.place(), span.range().start..span.range().start + folder.len())))
}
