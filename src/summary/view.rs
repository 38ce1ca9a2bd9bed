//! The redacted view: a journal of the messages that no summary covers, with labels for personal values.

use crate::context::{self, Planner};
use crate::domain::{Answer, History, Message, Part, Role, Text};
use crate::privacy::{Redacted, Redactor};
use crate::text::estimate_tokens;

/// No more than this is redacted for one view, and of one part no more than `MAX_PART_BYTES`.
const MAX_BYTES: usize = 4 << 20;
const MAX_PART_BYTES: usize = 128 << 10;
/// Past `MAX_BYTES`, older parts are read this far.
const MIN_PART_BYTES: usize = 256;

/// The journal of the planner's history from message `from` on, and of `answer`, in about `room` tokens.
///
/// The messages are redacted before the journal is made of them, since a cut could halve a value or lose its cue.
pub(super) fn redacted_journal(
    planner: &Planner<'_>,
    answer: Option<&Answer>,
    from: usize,
    room: u32,
    redactor: &mut Redactor<'_>,
) -> Redacted {
    let mut history = History { floor: from, ..planner.history.clone() };
    history.messages.extend(answer.filter(|answer| !answer.text.is_empty()).map(as_message));
    let mut left = MAX_BYTES;
    for (number, message) in history.messages.iter_mut().enumerate().rev() {
        for part in &mut message.parts {
            let max_bytes = left.clamp(MIN_PART_BYTES, MAX_PART_BYTES);
            let texts = match part {
                Part::Text(text) | Part::Result { text, .. } => [Some(text), None],
                Part::Call { name, arguments, .. } => [Some(name), Some(arguments)],
                Part::Media => [None, None],
            };
            for text in texts.into_iter().flatten() {
                if number < from {
                    // An entry can point back to an earlier message, which is not redacted.
                    *text = Text::default();
                    continue;
                }
                // The redactor looks a little past the clip.
                let redacted = redactor.redact_start(&text.start(max_bytes + 1024), max_bytes);
                left = left.saturating_sub(redacted.as_str().len());
                *text = Text::plain(redacted.as_str());
            }
        }
    }
    redactor.redact(&context::transcript(&Planner { history: &history, ..*planner }, room))
}

fn as_message(answer: &Answer) -> Message {
    Message {
        role: Role::Assistant,
        parts: [Part::Text(Text::plain(answer.text.as_str()))].into(),
        tokens: estimate_tokens(answer.text.len()),
        thinking_tokens: 0,
        digest: 0,
        joined: false,
        pinned: false,
        takes_text: false,
    }
}
