//! What the planner learns from a message's text, worked out once and only when needed.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::xxh3_64;

use super::cues::{self, Cues};
use crate::domain::{History, Message, Part, Role, TextSpan};
use crate::text::{self, Term};

/// Short sentences and lines are joined up to about these lengths, so that a piece makes sense alone.
const MIN_PIECE_BYTES: usize = 40;
const OUTPUT_PIECE_BYTES: usize = 240;

/// The index of one thread's messages. It holds hashes and ranges but no text.
#[derive(Clone, Default)]
pub(super) struct HistoryIndex(Arc<Vec<Arc<MessageIndex>>>);

struct MessageIndex {
    digest: u128,
    pieces: OnceLock<Pieces>,
}

#[derive(Default)]
pub(super) struct Pieces {
    pub(super) list: Vec<Piece>,
    terms: Vec<Term>,
    /// The date with which the message opens.
    pub(super) date: Option<TextSpan>,
}

/// A sentence or two, or a few lines of a tool's output.
pub(super) struct Piece {
    pub(super) span: TextSpan,
    terms: Range<u32>,
    /// Equal for pieces with the same text.
    pub(super) digest: u64,
    pub(super) is_question: bool,
    /// For the user's own prose.
    pub(super) statement: Option<Statement>,
}

#[derive(Clone, Copy)]
pub(super) struct Statement {
    pub(super) cues: Cues,
    pub(super) has_value: bool,
    /// Equal for sentences that differ in one quantity.
    pub(super) wording: u32,
}

impl HistoryIndex {
    /// Keeps what still matches `history`, and makes room for the rest.
    pub(super) fn follow(&mut self, history: &History) {
        let same = self.0.iter().zip(&history.messages).take_while(|(index, message)| index.digest == message.digest);
        let mut messages = Vec::with_capacity(history.messages.len());
        messages.extend(same.map(|(index, _)| index.clone()));
        let unread = history.messages[messages.len()..].iter();
        messages
            .extend(unread.map(|message| Arc::new(MessageIndex { digest: message.digest, pieces: OnceLock::new() })));
        self.0 = Arc::new(messages);
    }

    pub(super) fn pieces(&self, history: &History, number: usize) -> &Pieces {
        self.0[number].pieces.get_or_init(|| read_pieces(&history.messages[number], number))
    }

    /// The memory that it holds.
    pub(super) fn bytes(&self) -> usize {
        let pieces = self.0.iter().filter_map(|index| index.pieces.get());
        let lists: usize = pieces.map(|pieces| size_of_val(&pieces.list[..]) + size_of_val(&pieces.terms[..])).sum();
        // With the pointer to each, its counts and the allocator's rounding.
        lists + self.0.len() * 2 * size_of::<MessageIndex>()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one is a copy of the other, with nothing read since.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Pieces {
    pub(super) fn terms(&self, piece: &Piece) -> &[Term] {
        &self.terms[piece.terms.start as usize..piece.terms.end as usize]
    }
}

impl Piece {
    /// Whether the user said it, with these cues, and not as a question.
    pub(super) fn states(&self, cues: Cues) -> bool {
        !self.is_question && self.statement.is_some_and(|statement| statement.cues.contains(cues))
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
        if by_user && pieces.date.is_none() {
            pieces.date = cues::date_stamp(&text).map(|range| TextSpan::new(number, part_number, range));
        }
        for range in joined(&text, if is_words { MIN_PIECE_BYTES } else { OUTPUT_PIECE_BYTES }) {
            let words = &text[range.clone()];
            let first = pieces.terms.len() as u32;
            pieces.terms.extend(text::terms(words));
            while prose.next_if(|prose| prose.end <= range.start).is_some() {}
            let is_prose = prose.peek().is_some_and(|prose| prose.start < range.end);
            let statement =
                || Statement { cues: Cues::of(words), has_value: cues::has_value(words), wording: wording(words) };
            pieces.list.push(Piece {
                span: TextSpan::new(number, part_number, range),
                terms: first..pieces.terms.len() as u32,
                digest: xxh3_64(words.as_bytes()),
                is_question: cues::is_question(words),
                statement: is_prose.then(statement),
            });
        }
    }
    pieces.list.shrink_to_fit();
    pieces.terms.shrink_to_fit();
    pieces
}

/// Sentences, each joined to the next while it is shorter than `min_bytes`. A question stands alone.
fn joined(text: &str, min_bytes: usize) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for sentence in text::sentences(text) {
        let asks = |range: &Range<usize>| cues::is_question(&text[range.clone()]);
        match ranges.last_mut() {
            Some(last) if last.len() < min_bytes && !asks(last) && !asks(&sentence) => last.end = sentence.end,
            _ => ranges.push(sentence),
        }
    }
    ranges
}

/// Ids count as words, and so do numbers where there are several: two lines of an order are both true.
fn wording(text: &str) -> u32 {
    let words = || text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let is_quantity = |word: &str| (1..=3).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit());
    let varies = words().filter(|word| is_quantity(word)).count() == 1;
    let rest: String = words().filter(|word| !(varies && is_quantity(word))).collect();
    xxh3_64(rest.to_lowercase().as_bytes()) as u32
}
