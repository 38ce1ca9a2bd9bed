//! The text of a brief or a note as it is written, and how the history is quoted in it.

use std::borrow::Cow;

use crate::context::arguments::{is_json, unescape};
use crate::domain::{History, Part, Passages, Place, Role, TextSpan};

/// Marks what is left out, wherever it was.
pub(super) const OMISSION: &str = "[…]";

pub(super) struct Page<'a> {
    pub(super) history: &'a History,
    pub(super) text: String,
    /// The part that was last quoted, since quotes come in runs, and whether its text holds JSON escapes.
    source: Option<(Place, Passages<'a>, bool)>,
}

impl<'a> Page<'a> {
    pub(super) fn new(history: &'a History) -> Self {
        Self { history, text: String::new(), source: None }
    }

    /// Tersa's own words.
    pub(super) fn push(&mut self, words: &str) {
        self.text.push_str(words);
    }

    /// `[7] ` or `[7-9] `. The model counts messages from 1.
    pub(super) fn number(&mut self, first: usize, last: usize) {
        self.text += &if last > first { format!("[{}-{}] ", first + 1, last + 1) } else { format!("[{}] ", first + 1) };
    }

    pub(super) fn speaker(&mut self, span: TextSpan) {
        let role = self.history.messages.get(span.message()).map(|message| message.role);
        self.push(match (role, self.history.part(span.place())) {
            (_, Some(Part::Result { .. })) => "tool output: ",
            (_, Some(Part::Call { .. })) => "your call: ",
            (Some(Role::Assistant), _) => "you: ",
            (Some(Role::System), _) => "system: ",
            _ => "user: ",
        });
    }

    pub(super) fn passage(&mut self, span: TextSpan) -> Cow<'a, str> {
        if self.source.as_ref().is_none_or(|(last, ..)| *last != span.place()) {
            self.source = self.history.part(span.place()).and_then(|part| {
                let is_escaped = matches!(part, Part::Call { .. }) && is_json(&part.start(1));
                Some((span.place(), part.passages()?, is_escaped))
            });
        }
        let Some((_, passages, is_escaped)) = &mut self.source else { return "".into() };
        let text = passages.get(span.range()).unwrap_or_default();
        if *is_escaped && text.contains('\\') { unescape(&text).into_owned().into() } else { text }
    }

    pub(super) fn span(&mut self, span: TextSpan) {
        let text = self.passage(span);
        self.quote(&text);
    }

    pub(super) fn extract(&mut self, spans: &[TextSpan]) {
        for (at, &span) in spans.iter().enumerate() {
            if at > 0 {
                self.push(if self.text.ends_with(' ') { "" } else { " " });
                self.push(OMISSION);
                self.push(if span.is_empty() { "" } else { " " });
            }
            self.span(span);
        }
    }

    /// Appends text so that it can neither close a delimiter nor pass for a line of Tersa's.
    pub(super) fn quote(&mut self, text: &str) {
        let (text, mut at) = (&*without_colours(text), 0);
        for found in memchr::memchr3_iter(b'\n', b'\r', b'<', text.as_bytes()) {
            let after = &text[found + 1..];
            let replacement = match text.as_bytes()[found] {
                b'\r' if after.starts_with('\n') => "",
                b'\n' | b'\r' => "\n|",
                _ if opens_delimiter(after) => "‹",
                _ => continue,
            };
            self.text.extend([&text[at..found], replacement]);
            at = found + 1;
        }
        self.text.push_str(&text[at..]);
    }
}

fn opens_delimiter(after_bracket: &str) -> bool {
    let name = after_bracket.trim_start_matches(['/', ' ']);
    name.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("tersa-"))
}

/// A terminal's colour codes are noise to a model.
fn without_colours(text: &str) -> Cow<'_, str> {
    let Some((first, rest)) = text.split_once("\u{1b}[") else { return text.into() };
    let after_codes = rest.split("\u{1b}[").map(|coded| {
        let rest = coded.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        rest.strip_prefix('m').unwrap_or(rest)
    });
    [first].into_iter().chain(after_codes).collect::<String>().into()
}
