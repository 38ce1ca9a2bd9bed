//! Tool calls paired with their results, and whether a result is a failure.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{History, Part, Place};

/// A tool says that it failed at the start of its output or not at all; further on, "error" is just a word.
const FAILURE_WINDOW_BYTES: usize = 240;
static FAILURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r#"(?x)
        ^\W*(\w*error|\w*exception|traceback|fatal|failed|failure|denied|fallo)\b\s*[:(>\]]
        | ^(error|failed|permission\ denied|no\ such\ file|command\ not\ found|timed\ out|no\ se\ (pudo|ha\ podido))\b
        | ^\s*\{\s*"error"\s*:\s*["{t] | "(ok|success)"\s*:\s*false | "status"\s*:\s*"(error|failed)"
        | (exit(ed)?|return)[\ _]?(with\ )?(code|status)["\s:=>]*-?[1-9]"#;
    RegexBuilder::new(pattern).case_insensitive(true).unicode(false).build().ok()
});

/// A tool call, and its result once there is one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exchange {
    pub call: Place,
    pub result: Option<Place>,
}

impl History {
    /// The tool calls in these messages, in order, each with its result if that is among them too.
    pub fn exchanges(&self, messages: Range<usize>) -> Vec<Exchange> {
        let mut exchanges: Vec<Exchange> = Vec::new();
        for (number, message) in self.messages.iter().enumerate().take(messages.end).skip(messages.start) {
            for (part, content) in message.parts.iter().enumerate() {
                let place = Place { message: number, part };
                match content {
                    Part::Call { .. } => exchanges.push(Exchange { call: place, result: None }),
                    Part::Result { call: Some(call), .. } => {
                        if let Ok(at) = exchanges.binary_search_by_key(call, |exchange| exchange.call) {
                            exchanges[at].result = Some(place);
                        }
                    }
                    Part::Result { call: None, .. } | Part::Text(_) | Part::Media => {}
                }
            }
        }
        exchanges
    }

    /// For each result from message `from` on, the number of its call's message and of its own.
    pub fn answered_calls(&self, from: usize) -> impl Iterator<Item = (usize, usize)> {
        self.messages.iter().enumerate().skip(from).flat_map(|(number, message)| {
            message.parts.iter().filter_map(move |part| match part {
                Part::Result { call: Some(call), .. } => Some((call.message, number)),
                _ => None,
            })
        })
    }
}

impl Part {
    /// Whether this is a result that is flagged as an error, or that opens like one.
    pub fn failed(&self) -> bool {
        let Part::Result { text, flagged, .. } = self else { return false };
        *flagged || FAILURE.as_ref().is_some_and(|regex| regex.is_match(text.start(FAILURE_WINDOW_BYTES).as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Text;

    #[test]
    fn a_failure_is_told_from_talk_of_one() {
        let failed = |text: &str| Part::Result { text: Text::plain(text), flagged: false, call: None }.failed();
        for text in [
            "Error: no seats",
            "ValueError: x",
            r#"{"error": "full"}"#,
            "Process exited with code 2",
            r#"{"ok": false}"#,
        ] {
            assert!(failed(text), "{text}");
        }
        for text in ["exit code 0", r#"{"error": null, "seats": 2}"#, "def on_error(): pass", "errors.py\nmain.py"] {
            assert!(!failed(text), "{text}");
        }
    }
}
