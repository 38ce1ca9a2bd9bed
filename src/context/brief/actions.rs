//! The journal's lines for tool calls, so that nothing is done twice.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::folded::{FoldedHistory, ShownIds};
use super::records;
use super::runs::RunMentions;
use super::steering::{call_entry, entry_bytes, output, subject};
use crate::context::calls::{Purpose, ToolUse};
use crate::context::extract::{ByteBudget, ENTRY_BYTES};
use crate::domain::{CallOutcome, Entry, Extract, Mention, Role, TextSpan};

const COMMAND_BYTES: usize = 140;
const ARGUMENT_BYTES: usize = 400;
/// What is kept of the start and of the end of an output. A command says at its end how it went.
const SUCCESS_ENDS: (usize, usize) = (0, 110);
const FAILURE_ENDS: (usize, usize) = (90, 170);
const CONFIRMATION_ENDS: (usize, usize) = (160, 40);
/// A subagent's findings cannot be had again without running it again.
const FINDINGS_BYTES: usize = 4000;
const OLD_FINDINGS_BYTES: usize = 600;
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
    runs: RunMentions<'a>,
}

impl<'a> CallLines<'a> {
    pub(super) fn new(folded: &'a FoldedHistory<'a>) -> Self {
        let (lines, covered, counted) = Default::default();
        Self { folded, lines, covered, counted, runs: RunMentions::new(folded) }
    }

    /// Leaves to another part of the brief the calls at these positions.
    pub(super) fn skip(&mut self, positions: impl Iterator<Item = usize>) {
        self.covered.extend(positions);
    }

    pub(super) fn add(&mut self, lines: Vec<(usize, Entry)>) {
        self.covered.extend(lines.iter().map(|(at, _)| *at));
        self.lines.extend(lines);
    }

    /// Names each file that was changed, and then each that was read, at its latest call. Then the earlier changes.
    pub(super) fn name_files(&mut self, budget: &mut ByteBudget) {
        let done: Vec<_> = self.open_calls().filter(|(_, call)| call.outcome == CallOutcome::Done).collect();
        for &(at, call) in &done {
            call.changes.iter().for_each(|change| self.runs.add(at, call, Mention::Changed, &change.path, budget));
        }
        for &(at, call) in done.iter().filter(|(_, call)| call.purpose.only_reads()) {
            call.paths.iter().for_each(|path| self.runs.add(at, call, Mention::Read, path, budget));
        }
        for (at, call) in done {
            call.changes.iter().for_each(|change| self.runs.add_earlier_change(at, call, &change.path, budget));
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

    /// Gives each record that a call returned its ids, and then its other values while there is room. The records that
    /// later calls drew on come first, and then the newest.
    pub(super) fn keep_records(&mut self, shown: &mut ShownIds, budget: &mut ByteBudget) {
        let calls = self.folded.folded_calls().rev();
        let mut records: Vec<_> =
            calls.filter(|(_, call)| records::returns_record(call)).take(records::MAX_RECORDS).collect();
        records.sort_by_cached_key(|&(at, call)| std::cmp::Reverse(records::uses(call, &self.folded.calls[at + 1..])));
        let mut fields: Vec<_> = records.iter().map(|_| Vec::new()).collect();
        for pass in records::PASSES {
            for (&(at, call), fields) in records.iter().zip(&mut fields) {
                let line = if self.lines.contains_key(&at) || !fields.is_empty() {
                    0
                } else {
                    call.subject.len().min(ARGUMENT_BYTES) + call.name.len() + ENTRY_BYTES
                };
                records::add_fields(call, pass, line, shown, fields, budget);
            }
        }
        for ((at, call), mut fields) in records.into_iter().zip(fields).filter(|(_, fields)| !fields.is_empty()) {
            fields.sort_unstable();
            self.covered.insert(at);
            self.lines.insert(at, Entry::Record { arguments: self.arguments(call), fields, last: call.last_message() });
        }
    }

    /// Searches and other look-ups, newest first. One that found little gets a line with what it found. Of a command
    /// that found more, the run says that it was made.
    pub(super) fn keep_lookups(&mut self, budget: &mut ByteBudget) {
        let mut asked = HashSet::default();
        for (at, call) in
            self.open_calls().filter(|(_, call)| call.purpose.only_reads() && asked.insert(subject(call).as_str()))
        {
            let found = output(call).filter(|found| found.range.len() <= CONFIRMATION_ENDS.0 + CONFIRMATION_ENDS.1);
            match found.filter(|_| call.purpose == Purpose::Lookup) {
                Some(found) => drop(self.keep(at, call_entry(call, self.arguments(call), found.whole()), budget)),
                None if call.arguments.command() == Some(call.subject.clone())
                    && call.subject.len() <= COMMAND_BYTES =>
                {
                    self.runs.add(at, call, Mention::Ran, &call.subject, budget);
                }
                None => {}
            }
        }
    }

    /// The folder that shortened paths are in, and the entries. A run ends at each of the messages in `breaks`.
    pub(super) fn into_entries(self, breaks: &[usize]) -> (Option<TextSpan>, Vec<Entry>) {
        let Self { folded, mut lines, covered, runs, .. } = self;
        let calls = folded.folded_calls();
        (
            runs.folder(),
            runs.into_entries(
                calls.map(|(at, call)| (at, call, lines.remove(&at))),
                |at| covered.contains(&at),
                breaks,
            ),
        )
    }

    /// The folded calls that nothing stands for yet, newest first.
    fn open_calls(&self) -> impl Iterator<Item = (usize, &'a ToolUse<'a>)> + use<'a> {
        let (folded, covered) = (self.folded, &self.covered | &self.counted);
        folded.folded_calls().rev().filter(move |(at, _)| !covered.contains(at))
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
            return vec![call.argument_span(&self.runs.shortened(call, &call.subject))];
        }
        subject(call).ends(if call.arguments.command().is_some() { COMMAND_BYTES } else { ARGUMENT_BYTES }, 0)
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
