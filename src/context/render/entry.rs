//! Words one entry of the journal, or one source of the working set.

use super::page::{OMISSION, Page};
use crate::context::lines::without_number;
use crate::domain::{CallOutcome, Entry, Part, TextSpan};

impl Page<'_> {
    pub(super) fn entry(&mut self, entry: &Entry) {
        let (first, last) = entry.messages().into_inner();
        self.number(first, last);
        match entry {
            Entry::Words(spans) => {
                spans.first().into_iter().for_each(|&span| self.speaker(span));
                self.extract(spans);
            }
            Entry::Call { arguments, outcome, output, times, .. } => {
                self.call(arguments);
                if *times > 1 {
                    self.push(&format!(", {times} times in all"));
                }
                self.push(match (outcome, output.is_empty()) {
                    (CallOutcome::NoResult, _) => " => no result came",
                    (CallOutcome::Failed, _) => " => FAILED: ",
                    (CallOutcome::UserReplied, _) => " => the reply: ",
                    (CallOutcome::Done, true) => " => done",
                    (CallOutcome::Done, false) => " => ",
                });
                self.extract(output);
            }
            Entry::Record { arguments, fields, .. } => {
                self.call(arguments);
                self.push(" => ");
                self.fields(fields);
            }
            Entry::Run { calls, changed, read, .. } => {
                self.push(&match calls {
                    0 => OMISSION.to_owned(),
                    1 => format!("{OMISSION} 1 call"),
                    _ => format!("{OMISSION} {calls} calls"),
                });
                for (verb, paths) in [("; changed ", changed), ("; read ", read)] {
                    for (at, &path) in paths.iter().enumerate() {
                        self.push(if at == 0 { verb } else { ", " });
                        self.span(path);
                    }
                }
            }
            Entry::Media { count, .. } => {
                self.push(&format!(
                    "user: {count} image(s) or file(s) that can no longer be shown; ask for any that you need"
                ));
            }
        }
        self.push("\n");
    }

    /// Lines of a file or an output. Their numbers go, since edits move them, but each piece says where it was.
    pub(super) fn source(&mut self, title: TextSpan, lines: &[TextSpan], numbered: bool) {
        self.number(title.message(), 0);
        self.call(&[title]);
        let mut after_gap = false;
        for &span in lines {
            if span.is_empty() && span.range().start == 0 {
                self.push("\n");
                self.push(OMISSION);
                after_gap = true;
                continue;
            }
            let has_numbers = numbered && matches!(self.history.part(span.place()), Some(Part::Result { .. }));
            for line in self.passage(span).split('\n') {
                let (number, line) = if has_numbers { without_number(line) } else { (None, line) };
                if let Some(number) = number.filter(|_| after_gap) {
                    self.push(&format!(" near line {number}:"));
                }
                self.push("\n|");
                self.quote(line.trim_end_matches('\r'));
                after_gap = false;
            }
        }
        self.push("\n");
    }

    fn call(&mut self, arguments: &[TextSpan]) {
        if let Some(Part::Call { name, .. }) = arguments.first().and_then(|span| self.history.part(span.place())) {
            self.quote(&name.start(64));
            self.push(" ");
        }
        self.extract(arguments);
    }

    fn fields(&mut self, fields: &[[TextSpan; 2]]) {
        let mut last_name = None;
        for &[name, value] in fields {
            let name = self.passage(name);
            if last_name.as_ref() == Some(&name) {
                self.push(", ");
            } else {
                self.push(if last_name.is_some() { "; " } else { "" });
                self.quote(&name);
                self.push(if name.is_empty() { "" } else { ": " });
            }
            self.span(value);
            last_name = Some(name);
        }
        self.push(" ");
        self.push(OMISSION);
    }
}
