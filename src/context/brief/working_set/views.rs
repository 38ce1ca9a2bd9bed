//! What the agent has seen of each file, with its later changes applied. No line that a change replaced is left.

use std::borrow::Cow;
use std::ops::Range;

use crate::context::calls::{Change, ChangeKind, Purpose, ToolUse};
use crate::context::lines::without_number;
use crate::domain::{CallOutcome, TextSpan};

/// A longer line is data or generated code.
const MAX_LINE_BYTES: usize = 2000;
const MAX_LINES: usize = 3000;

pub(super) struct Line<'a> {
    pub(super) span: TextSpan,
    /// Without its number.
    pub(super) text: Cow<'a, str>,
    /// Something that is not shown lies between this line and the one before.
    pub(super) follows_gap: bool,
    /// The position of the last call that changed it or the lines beside it.
    pub(super) edited_by: Option<usize>,
}

/// The lines that one call showed or wrote.
pub(super) struct View<'a> {
    /// The position of that call.
    pub(super) call: usize,
    pub(super) title: TextSpan,
    /// The files that it may show. None for the output of a search or a run.
    pub(super) paths: Vec<&'a str>,
    /// Its lines are a file's own, in order.
    pub(super) is_file: bool,
    pub(super) numbered: bool,
    pub(super) lines: Vec<Line<'a>>,
}

/// The views of `calls` from position `first` on, as they stand after all of them.
pub(super) fn current<'a>(calls: &'a [ToolUse<'a>], first: usize) -> Vec<View<'a>> {
    let mut views: Vec<View<'a>> = Vec::new();
    for (at, call) in calls.iter().enumerate().skip(first) {
        if call.resets_tree {
            views.clear();
        }
        // A command can fail after it has written.
        if call.outcome == CallOutcome::Done || call.purpose == Purpose::Action {
            call.changes.iter().for_each(|change| apply(change, at, call, &mut views));
        }
        let is_output = matches!(call.purpose, Purpose::ReadFile | Purpose::Lookup | Purpose::Action);
        if let Some(view) = View::of_output(at, call).filter(|view| is_output && view.lines.len() > 1) {
            let is_repeat =
                |earlier: &ToolUse<'_>| earlier.name == call.name && earlier.arguments.text() == call.arguments.text();
            views.retain(|earlier| !is_repeat(&calls[earlier.call]));
            views.push(view);
        }
    }
    views
}

/// Whether two paths can name one file, where one of them is relative.
pub(super) fn is_same_file(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|path| path.trim_start_matches("./"));
    let (long, short) = if one.len() < other.len() { (other, one) } else { (one, other) };
    long.strip_suffix(short).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

fn apply<'a>(change: &Change, at: usize, call: &'a ToolUse<'a>, views: &mut Vec<View<'a>>) {
    let path = call.argument(&change.path);
    let lines = |ranges: &[Range<usize>]| -> Vec<Line<'a>> {
        let line = |range| Line {
            span: call.argument_span(range),
            text: call.arguments.decode(range),
            follows_gap: false,
            edited_by: Some(at),
        };
        ranges.iter().take(MAX_LINES).map(line).collect()
    };
    let written = match &change.kind {
        ChangeKind::Replace { old, new } => {
            let (old, mut is_placed) = (lines(old), false);
            let everywhere =
                call.arguments.value(|key| key == "replaceall").is_some_and(|all| call.argument(&all) == "true");
            for view in views.iter_mut().filter(|view| view.paths.is_empty() || view.shows(path)) {
                is_placed |= view.replace(&old, || lines(new), at, everywhere);
            }
            if is_placed { Vec::new() } else { lines(new) }
        }
        ChangeKind::Write(_) | ChangeKind::Unknown => {
            views.retain(|view| !view.shows(path));
            // A search of a folder names the file on each line that it found there.
            let name = path.rsplit('/').next().unwrap_or(path);
            for view in views.iter_mut().filter(|view| !view.is_file) {
                view.remove(|line| line.split_once(':').is_some_and(|(found, _)| found.ends_with(name)));
            }
            if let ChangeKind::Write(content) = &change.kind { lines(content) } else { Vec::new() }
        }
    };
    if !written.is_empty() && call.outcome == CallOutcome::Done {
        let title = call.argument_span(&change.path);
        let mut view = View { call: at, title, paths: vec![path], is_file: true, numbered: false, lines: written };
        view.lines[0].follows_gap = matches!(change.kind, ChangeKind::Replace { .. });
        views.push(view);
    }
}

impl<'a> View<'a> {
    fn of_output(at: usize, call: &'a ToolUse<'a>) -> Option<Self> {
        let (place, body) = (call.result?, call.output_body());
        let text = &call.output[body.clone()];
        let mut numbers = text.lines().map(|line| without_number(line).0);
        let numbered = numbers.next().flatten().is_some_and(|first| numbers.next().flatten() == Some(first + 1));
        let (mut lines, mut start, mut expected, mut follows_gap) = (Vec::new(), body.start, 1, false);
        for raw in text.split_inclusive('\n').take(MAX_LINES) {
            let line = raw.trim_end_matches(['\n', '\r']);
            let span = TextSpan::at(place, start..start + line.len());
            start += raw.len();
            let (number, content) = if numbered { without_number(line) } else { (None, line) };
            follows_gap |= number.is_some_and(|number| number != std::mem::replace(&mut expected, number + 1));
            if line.len() > MAX_LINE_BYTES || (numbered && number.is_none()) {
                follows_gap = true;
            } else {
                lines.push(Line {
                    span,
                    text: content.into(),
                    follows_gap: std::mem::take(&mut follows_gap),
                    edited_by: None,
                });
            }
        }
        let paths = call.paths.iter().map(|path| call.argument(path)).collect();
        let is_file = call.purpose == Purpose::ReadFile && call.outcome == CallOutcome::Done;
        Some(Self { call: at, title: call.argument_span(&call.subject), paths, is_file, numbered, lines })
    }

    pub(super) fn shows(&self, path: &str) -> bool {
        self.paths.iter().any(|own| is_same_file(own, path))
    }

    /// Puts the `new` lines in place of the `old`. Where it has only some of those, or they are replaced
    /// `everywhere`, it drops them and returns false.
    fn replace(&mut self, old: &[Line<'a>], new: impl Fn() -> Vec<Line<'a>>, at: usize, everywhere: bool) -> bool {
        let is_old = |window: &[Line<'_>]| window.iter().zip(old).all(|(line, old)| line.text == old.text);
        let is_whole = self.is_file && !old.is_empty() && !everywhere;
        let (new, found) = (new(), is_whole.then(|| self.lines.windows(old.len()).position(is_old)).flatten());
        let is_changed = |old: &&Line<'_>| !new.iter().any(|new| new.text == old.text);
        // Short lines such as a closing brace stand all over a file.
        let min_bytes = if old.len() == 1 { 1 } else { 12 };
        let changed: Vec<_> =
            old.iter().filter(is_changed).map(|old| old.text.trim()).filter(|old| old.len() >= min_bytes).collect();
        let Some(start) = found else {
            let is_file = self.is_file;
            self.remove(|line| {
                changed.iter().any(|old| if is_file { line.contains(old) } else { line.ends_with(old) })
            });
            // Where lines were only added, the place is known by the line before them.
            let anchor = old.iter().zip(&new).take_while(|(old, new)| old.text == new.text).last().filter(|_| is_file);
            for before in 0..self.lines.len().saturating_sub(1) {
                if anchor.is_some_and(|(old, _)| {
                    old.text.trim().len() >= 12 && self.lines[before].text.ends_with(&*old.text)
                }) {
                    (self.lines[before + 1].follows_gap, self.lines[before].edited_by) = (true, Some(at));
                }
            }
            return false;
        };
        let follows_gap = self.lines[start].follows_gap;
        self.lines.splice(start..start + old.len(), new);
        if let Some(first) = self.lines.get_mut(start) {
            (first.follows_gap, first.edited_by) = (follows_gap || first.follows_gap, Some(at));
        }
        true
    }

    fn remove(&mut self, is_stale: impl Fn(&str) -> bool) {
        let mut after_removed = false;
        self.lines.retain_mut(|line| {
            line.follows_gap |= after_removed;
            after_removed = is_stale(&line.text);
            !after_removed
        });
    }
}
