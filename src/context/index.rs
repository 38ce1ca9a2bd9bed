//! What the planner learns from a message's text, worked out once and only when needed.
//!
//! A reading holds hashes and ranges but no text, so it can be kept between calls.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::xxh3_64;

use super::cues;
use crate::domain::{History, Message, Part, Role, TextSpan};
use crate::text::{self, Term};

/// Short sentences and lines are joined up to about these lengths, so that a piece makes sense alone.
const MIN_PIECE_BYTES: usize = 40;
const OUTPUT_PIECE: usize = 240;

/// The readings of one thread's messages. Handing the last call's back in saves reading them again.
#[derive(Clone, Default)]
pub struct HistoryIndex(Arc<Vec<Arc<MessageIndex>>>);

#[derive(Default)]
struct MessageIndex {
    digest: u128,
    pieces: OnceLock<Pieces>,
    values: OnceLock<Vec<Value>>,
    lines: OnceLock<Vec<Value>>,
}

#[derive(Default)]
pub(super) struct Pieces {
    pub(super) list: Vec<Piece>,
    terms: Vec<Term>,
}

/// A sentence or two, or a few lines of a tool's output.
pub(super) struct Piece {
    pub(super) quote: TextSpan,
    terms: Range<usize>,
    /// Equal for pieces with the same text.
    pub(super) digest: u64,
    pub(super) is_question: bool,
    /// For the user's own prose: how likely it is to matter later, and what it says apart from a quantity.
    pub(super) statement: Option<(f32, u64)>,
}

/// An identifier or a line: where it stands, and a digest that is equal for equal text.
pub(super) struct Value {
    pub(super) quote: TextSpan,
    pub(super) digest: u64,
}

impl HistoryIndex {
    /// Keeps what still matches `history`, and makes room for the rest.
    pub(super) fn follow(&mut self, history: &History) {
        let same = self.0.iter().zip(&history.messages).take_while(|(index, message)| index.digest == message.digest);
        let mut index = Vec::with_capacity(history.messages.len());
        index.extend(same.map(|(index, _)| index.clone()));
        let unread = &history.messages[index.len()..];
        index.extend(
            unread.iter().map(|message| Arc::new(MessageIndex { digest: message.digest, ..MessageIndex::default() })),
        );
        self.0 = Arc::new(index);
    }

    pub(super) fn pieces(&self, history: &History, number: usize) -> &Pieces {
        self.0[number].pieces.get_or_init(|| read_pieces(&history.messages[number], number))
    }

    /// The first place in each part of each identifier.
    pub(super) fn values(&self, history: &History, number: usize) -> &[Value] {
        self.0[number].values.get_or_init(|| read_values(&history.messages[number], number))
    }

    /// The lines of its tool results, with their indentation. Line numbers and indentation are not in the digest.
    pub(super) fn lines(&self, history: &History, number: usize) -> &[Value] {
        self.0[number].lines.get_or_init(|| read_lines(&history.messages[number], number))
    }

    /// The memory that they hold.
    pub fn bytes(&self) -> usize {
        let bytes = |index: &Arc<MessageIndex>| {
            let pieces =
                index.pieces.get().map_or(0, |pieces| size_of_val(&pieces.list[..]) + size_of_val(&pieces.terms[..]));
            let values =
                [&index.values, &index.lines].map(|values| values.get().map_or(0, |values| size_of_val(&values[..])));
            // With the pointer to it, its counts and the allocator's rounding.
            2 * size_of::<MessageIndex>() + pieces + values[0] + values[1]
        };
        self.0.iter().map(bytes).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one is a copy of the other, with nothing read since.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Pieces {
    pub(super) fn terms(&self, piece: &Piece) -> &[Term] {
        &self.terms[piece.terms.clone()]
    }
}

fn read_pieces(message: &Message, number: usize) -> Pieces {
    let mut pieces = Pieces::default();
    for (part_number, part) in message.parts.iter().enumerate() {
        let text = part.text();
        let is_words = matches!(part, Part::Text(_));
        let by_user = is_words && matches!(message.role, Role::User | Role::Tool);
        let prose = if by_user { text::prose(&text) } else { Vec::new() };
        let mut prose = prose.iter().peekable();
        for range in joined(&text, if is_words { MIN_PIECE_BYTES } else { OUTPUT_PIECE }) {
            let words = &text[range.clone()];
            let first = pieces.terms.len();
            pieces.terms.extend(text::terms(words));
            while prose.next_if(|prose| prose.end <= range.start).is_some() {}
            let own_words = prose.peek().is_some_and(|prose| prose.start < range.end);
            pieces.list.push(Piece {
                quote: TextSpan::new(number, part_number, range),
                terms: first..pieces.terms.len(),
                digest: xxh3_64(words.as_bytes()),
                is_question: cues::is_question(words),
                statement: own_words.then(|| (cues::weight(words), gist(words))),
            });
        }
    }
    pieces.list.shrink_to_fit();
    pieces.terms.shrink_to_fit();
    pieces
}

/// Sentences, each joined to the next while it is shorter than `shortest`. A question stands alone.
fn joined(text: &str, shortest: usize) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for sentence in text::sentences(text) {
        match ranges.last_mut() {
            Some(last)
                if last.len() < shortest
                    && !cues::is_question(&text[last.clone()])
                    && !cues::is_question(&text[sentence.clone()]) =>
            {
                last.end = sentence.end;
            }
            _ => ranges.push(sentence),
        }
    }
    ranges
}

/// Equal for sentences that differ in one quantity. Ids count as words, and so do numbers where there are several:
/// two lines of an order are both true.
fn gist(text: &str) -> u64 {
    let words = || text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let is_quantity = |word: &str| (1..=3).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit());
    let varies = words().filter(|word| is_quantity(word)).count() == 1;
    let rest = words().filter(|word| !(varies && is_quantity(word))).flat_map(str::chars).flat_map(char::to_lowercase);
    xxh3_64(rest.collect::<String>().as_bytes())
}

fn read_values(message: &Message, number: usize) -> Vec<Value> {
    let mut values = Vec::new();
    for (part_number, part) in message.parts.iter().enumerate() {
        let text = part.text();
        let mut seen = foldhash::HashSet::default();
        for range in text::identifiers(&text) {
            let value = &text[range.clone()];
            // The names of JSON fields are in the tools' schemas already.
            let is_field = text[range.end..].starts_with("\":") && !value.contains(|c: char| c.is_ascii_digit());
            let digest = xxh3_64(value.as_bytes());
            if !is_field && seen.insert(digest) {
                values.push(Value { quote: TextSpan::new(number, part_number, range), digest });
            }
        }
    }
    values.shrink_to_fit();
    values
}

fn read_lines(message: &Message, number: usize) -> Vec<Value> {
    let mut lines = Vec::new();
    for (part_number, part) in message.parts.iter().enumerate().filter(|(_, part)| matches!(part, Part::Result { .. }))
    {
        let (text, mut at) = (part.text(), 0);
        while at < text.len() {
            let window = text::clip(&text[at..], OUTPUT_PIECE);
            let length = memchr::memchr(b'\n', window.as_bytes()).map_or(window.len(), |end| end + 1);
            let line = window[..length].trim_end();
            let content = line
                .trim_start()
                .trim_start_matches(|c: char| c.is_ascii_digit())
                .trim_start_matches([':', '→', '|'])
                .trim_start();
            if !line.is_empty() {
                lines.push(Value {
                    quote: TextSpan::new(number, part_number, at..at + line.len()),
                    digest: xxh3_64(content.as_bytes()),
                });
            }
            at += length;
        }
    }
    lines.shrink_to_fit();
    lines
}
