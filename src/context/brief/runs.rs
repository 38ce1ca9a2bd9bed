//! Runs of calls that get no line of their own. A run names the files that it changed and read, and its searches.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::folded::FoldedHistory;
use crate::context::calls::ToolUse;
use crate::context::extract::ByteBudget;
use crate::domain::{Entry, Mention, TextSpan};

/// A shorter common folder is not worth a line to name it.
const MIN_FOLDER_BYTES: usize = 20;
/// Changes of one file that are closer than this are likely to be in one run.
const MIN_CALLS_APART: usize = 10;

/// What the runs are to name.
pub(super) struct RunMentions<'a> {
    /// Each with the position of its call.
    mentions: Vec<(usize, Mention, TextSpan)>,
    /// With the position of the earliest call that each is named at.
    named: HashMap<&'a str, usize>,
    folder: Option<(&'a str, TextSpan)>,
}

impl<'a> RunMentions<'a> {
    pub(super) fn new(folded: &'a FoldedHistory<'a>) -> Self {
        Self { mentions: Vec::new(), named: HashMap::default(), folder: working_folder(folded) }
    }

    /// The folder that shortened paths are in.
    pub(super) fn folder(&self) -> Option<TextSpan> {
        self.folder.map(|(_, span)| span)
    }

    /// `path` without the working folder.
    pub(super) fn shortened(&self, call: &ToolUse<'_>, path: &Range<usize>) -> Range<usize> {
        let folder = self.folder.filter(|(folder, _)| call.argument(path).starts_with(folder));
        path.start + folder.map_or(0, |(folder, _)| folder.len())..path.end
    }

    /// Names a stretch of the arguments of the call at position `at`, unless the same has been named already.
    pub(super) fn add(
        &mut self,
        at: usize,
        call: &'a ToolUse<'a>,
        kind: Mention,
        range: &Range<usize>,
        budget: &mut ByteBudget,
    ) {
        let range = self.shortened(call, range);
        if !self.named.contains_key(call.argument(&range)) {
            self.name(at, call, kind, &range, budget);
        }
    }

    /// Names a changed file once more, where a change lies well before the last mention of it.
    pub(super) fn add_earlier_change(
        &mut self,
        at: usize,
        call: &'a ToolUse<'a>,
        path: &Range<usize>,
        budget: &mut ByteBudget,
    ) {
        let path = self.shortened(call, path);
        if self.named.get(call.argument(&path)).is_some_and(|&later| later >= at + MIN_CALLS_APART) {
            self.name(at, call, Mention::Changed, &path, budget);
        }
    }

    fn name(&mut self, at: usize, call: &'a ToolUse<'a>, kind: Mention, range: &Range<usize>, budget: &mut ByteBudget) {
        if budget.try_take(range.len() + 4) {
            self.named.insert(call.argument(range), at);
            self.mentions.push((at, kind, call.argument_span(range)));
        }
    }

    /// The `calls` in order, each as its line if it has one and otherwise as part of a run. One that `is_covered` by
    /// another part of the brief is not counted. A run ends at each of the messages in `breaks`.
    pub(super) fn into_entries(
        mut self,
        calls: impl Iterator<Item = (usize, &'a ToolUse<'a>, Option<Entry>)>,
        is_covered: impl Fn(usize) -> bool,
        breaks: &[usize],
    ) -> Vec<Entry> {
        self.mentions.sort_unstable();
        let (mut entries, mut mentions) = (Vec::new(), self.mentions.into_iter().peekable());
        let mut in_this_run = HashSet::default();
        let stretch = |message: usize| breaks.partition_point(|&at| at <= message);
        for (at, call, line) in calls {
            let mut own: Vec<_> = std::iter::from_fn(|| mentions.next_if(|next| next.0 == at))
                .map(|(_, kind, span)| (kind, span))
                .collect();
            let commands = own.iter().filter(|(kind, _)| *kind == Mention::Ran).map(|(_, command)| *command);
            let shown: Vec<_> = line.iter().flat_map(|line| line.spans()[0]).copied().chain(commands).collect();
            // An edit that another's line stands for is of that line's file.
            let is_merged = line.is_none() && is_covered(at);
            own.retain(|&(kind, path)| {
                !is_merged && (kind == Mention::Ran || !shown.iter().any(|span| span.contains(path)))
            });
            entries.extend(line);
            if is_covered(at) && own.is_empty() {
                continue;
            }
            if !matches!(entries.last(), Some(Entry::Run { last, .. }) if stretch(*last) == stretch(call.call.message))
            {
                in_this_run.clear();
                entries.push(Entry::Run { first: call.call.message, last: 0, calls: 0, mentions: Vec::new() });
            }
            if let Some(Entry::Run { last, calls, mentions, .. }) = entries.last_mut() {
                (*last, *calls) = (call.last_message(), *calls + u32::from(!is_covered(at)));
                mentions.extend(own.into_iter().filter(|(_, span)| in_this_run.insert(call.argument(&span.range()))));
            }
        }
        entries
    }
}

/// The folder that the agent works in, with its closing slash: the one from which its commands name by a relative
/// path the files that it otherwise names in full. With no such command, the deepest that holds nearly all of them.
fn working_folder<'a>(folded: &'a FoldedHistory<'a>) -> Option<(&'a str, TextSpan)> {
    const MAX_COMPARED: usize = 200;
    let named =
        |call: &'a ToolUse<'a>| call.paths.iter().map(move |path| (call.argument(path), call.argument_span(path)));
    let mut paths: Vec<_> = folded.folded_calls().rev().flat_map(|(_, call)| named(call)).take(MAX_COMPARED).collect();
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
