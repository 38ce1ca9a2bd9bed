//! The clipped, redacted lines of a conversation that the model is given to read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use super::schedule::UnreadMessage;
use crate::domain::{History, Part, Role, TextSpan, Time};
use crate::privacy::{Redactor, labels, resolve};
use crate::text::prose;

/// No more is read of one part. It leaves the redactor a margin past the longest line.
const READ_BYTES: usize = 8192;
/// The range of the bytes that a line gets for each unit of its speaker's weight.
const SHARES: Range<usize> = 40..1500;
/// The speaker's mark, an ellipsis, and labels that are longer than their values.
const LINE_BYTES: usize = 20;
const MAX_MESSAGES: usize = 1000;

/// In the order in which lines are left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Speaker {
    Tool,
    Pasted,
    Call,
    Assistant,
    User,
}

impl Speaker {
    fn weight(self) -> usize {
        match self {
            Self::Tool | Self::Pasted | Self::Call => 1,
            Self::Assistant => 2,
            Self::User => 4,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Pasted => "pasted",
            Self::Call => "call",
            Self::Assistant => "assistant",
            Self::User => "user",
        }
    }
}

struct Piece<'h> {
    message: usize,
    part: usize,
    speaker: Speaker,
    tool: Cow<'h, str>,
    text: Cow<'h, str>,
}

impl Piece<'_> {
    fn bytes(&self, share: usize) -> usize {
        self.text.len().min(share * self.speaker.weight()) + self.tool.len() + LINE_BYTES
    }
}

#[derive(Default)]
pub(super) struct View {
    /// Redacted, each on one line, so that no text can pose as another speaker's.
    pub(super) lines: Vec<String>,
    /// Where the value behind each label stands.
    pub(super) values: BTreeMap<String, TextSpan>,
    /// What each line shows.
    pub(super) shown: Vec<TextSpan>,
    /// The user's own new words among the lines, with real values but no secret, and when they were said.
    pub(super) new_words: Vec<(Time, String)>,
}

impl View {
    /// The messages from `from` on and the `unread` ones, in `room` bytes.
    pub(super) fn new(
        history: &History,
        from: usize,
        unread: &[UnreadMessage],
        room: usize,
        redactor: &mut Redactor,
    ) -> Self {
        let from = from.max(history.messages.len().saturating_sub(MAX_MESSAGES));
        let earlier = unread.iter().map(|said| said.message).filter(|&message| message < from);
        let messages = earlier.chain(from..history.messages.len());
        let pieces = thinned(messages.flat_map(|message| pieces(history, message)).collect(), room);
        let fits = |&share: &usize| pieces.iter().map(|piece| piece.bytes(share)).sum::<usize>() <= room;
        let share = SHARES.step_by(10).take_while(fits).last().unwrap_or(SHARES.start);

        let (mut view, mut left) = (Self::default(), room);
        // Newest first, in case labels have made the lines longer than planned.
        for piece in pieces.iter().rev() {
            let said = unread.iter().find(|said| said.message == piece.message && piece.speaker == Speaker::User);
            let end = piece.text.floor_char_boundary(share * piece.speaker.weight());
            let (tool, text) = (redactor.redact(&piece.tool), redactor.redact_start(&piece.text, end));
            let mark = if said.is_some() { ", new" } else { "" };
            let line = one_line(&format!("[{}{mark}] {tool} {text}", piece.speaker.name()));
            let Some(rest) = left.checked_sub(line.len() + 1) else { break };
            left = rest;
            for label in labels(text.as_str()).map(|range| &text.as_str()[range]) {
                let place = redactor.value_of(label).and_then(|value| find(&piece.text, value));
                view.values
                    .extend(place.map(|range| (label.to_owned(), TextSpan::new(piece.message, piece.part, range))));
            }
            if let Some(said) = said {
                for range in prose(&piece.text).into_iter().filter(|range| range.start < end) {
                    let words = redactor.redact(&piece.text[range]);
                    view.new_words.push((said.at, resolve(words.as_str(), |label| redactor.value_of(label))));
                }
            }
            view.shown.push(TextSpan::new(piece.message, piece.part, 0..end));
            view.lines.push(line);
        }
        view.lines.reverse();
        view
    }

    /// Where `value` stands in what is shown.
    pub(super) fn place_of(&self, history: &History, value: &str) -> Option<TextSpan> {
        self.shown.iter().find_map(|shown| {
            let text = history.part(shown.place())?.start(shown.range().end);
            Some(TextSpan::at(shown.place(), find(&text, value)?))
        })
    }
}

/// `text` with no line break, and with nothing that could close one of the prompt's tags.
pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("</", "< /")
}

fn find(text: &str, value: &str) -> Option<Range<usize>> {
    text.find(value).map(|start| start..start + value.len())
}

fn pieces(history: &History, number: usize) -> impl Iterator<Item = Piece<'_>> {
    const TOOL_NAME_BYTES: usize = 64;
    let message = history.messages.get(number).filter(|message| message.role != Role::System);
    let parts =
        message.into_iter().flat_map(|message| message.parts.iter().enumerate().map(|part| (message.role, part)));
    parts.filter_map(move |(role, (at, part))| {
        let text = part.start(READ_BYTES);
        let (speaker, tool) = match part {
            Part::Media => return None,
            Part::Call { name, .. } => (Speaker::Call, name.start(TOOL_NAME_BYTES)),
            Part::Result { flagged, .. } => (Speaker::Tool, if *flagged { "(failed)" } else { "" }.into()),
            Part::Text(_) if role == Role::Assistant => (Speaker::Assistant, "".into()),
            Part::Text(_) if prose(&text).is_empty() => (Speaker::Pasted, "".into()),
            Part::Text(_) => (Speaker::User, "".into()),
        };
        Some(Piece { message: number, part: at, speaker, tool, text })
    })
}

/// Leaves out lines until the shortest form of the rest fits: the least telling speaker's first, oldest first.
fn thinned(mut pieces: Vec<Piece<'_>>, room: usize) -> Vec<Piece<'_>> {
    /// The end of the conversation says where things stand, whoever speaks.
    const LATEST: usize = 4;
    let latest = pieces.iter().rev().take(LATEST).next_back().map(|piece| (piece.message, piece.part));
    pieces.sort_by_key(|piece| (Some((piece.message, piece.part)) >= latest, piece.speaker, piece.message));
    let mut excess = pieces.iter().map(|piece| piece.bytes(SHARES.start)).sum::<usize>().saturating_sub(room);
    pieces.retain(|piece| {
        let stays = excess == 0;
        excess = excess.saturating_sub(piece.bytes(SHARES.start));
        stays
    });
    pieces.sort_by_key(|piece| (piece.message, piece.part));
    pieces
}
