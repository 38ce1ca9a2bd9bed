//! Tells a redactor what the user has confided, so that it knows a value that stands with no cue beside it.

use crate::domain::{History, Message, Part, Role};
use crate::privacy::Redactor;
use crate::text::sentences;

const PART_BYTES: usize = 4096;
/// The question is looked for in this much of the end of the model's message.
const QUESTION_BYTES: usize = 300;

/// Reads the user's messages from `from` on, newest first, until about `most_bytes` are read.
pub fn hear_user(history: &History, from: usize, most_bytes: usize, redactor: &mut Redactor<'_>) {
    let mut left = most_bytes;
    for (number, message) in history.messages.iter().enumerate().skip(from).rev() {
        let is_spoken = matches!(message.role, Role::User | Role::Tool);
        let mut texts = message.parts.iter().filter(|part| is_spoken && matches!(part, Part::Text(_))).peekable();
        if texts.peek().is_none() {
            continue;
        }
        let asker = history.messages[..number].iter().rfind(|earlier| earlier.role == Role::Assistant);
        let asked = asker.and_then(ending).unwrap_or_default();
        for said in texts.map(|part| part.start(PART_BYTES)) {
            redactor.hear(&asked, &said);
            let Some(rest) = left.checked_sub(said.len() + QUESTION_BYTES) else { return };
            left = rest;
        }
    }
}

/// The last whole sentences of a message.
pub(super) fn ending(message: &Message) -> Option<String> {
    let said = message.parts.iter().rfind(|part| matches!(part, Part::Text(_)))?.text();
    let from = said.ceil_char_boundary(said.len().saturating_sub(QUESTION_BYTES));
    // A sentence that was cut may start in the middle of a value.
    let first = sentences(&said[from..]).nth(usize::from(from > 0))?;
    Some(said[from + first.start..].to_owned())
}
