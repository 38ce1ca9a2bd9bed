//! What came in the user's messages: the opening request, what they typed, what they supplied, and what their
//! client added.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::blocks::{self, BlockKind};
use super::folded::FoldedHistory;
use crate::context::budget::{DOCUMENT_BYTES, is_tool_output};
use crate::context::cues::{self, Cues};
use crate::context::dependencies::Dependencies;
use crate::context::extract::{ByteBudget, ENTRY_BYTES, Passage, extract_bytes};
use crate::context::index::Piece;
use crate::domain::{Entry, Extract, Part, Place, Role, TextSpan};
use crate::text::identifiers;

/// What is kept of each end of a text that cannot stay whole.
const CLIPPED_END_BYTES: usize = 300;
/// A reply no longer than this means little without what it answers.
pub(super) const BARE_REPLY_BYTES: usize = 60;
/// A longer text with a value or a "never" in it is more often a story than a statement.
const MAX_STATEMENT_BYTES: usize = 200;

/// In the order in which they are given up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// Small talk, or a repeat.
    Filler,
    /// A tool's output that came as a user's message, or a client's report of its state.
    Report,
    Plain,
    /// A longer text that has a value somewhere in it.
    LongValue,
    /// It gives a number, or says what the user always or never does.
    Value,
    /// It settles something: a choice with its value, an id, a correction, or the answer to a question.
    Decision,
    Rule,
    /// A file or a document, which nothing can read again.
    Document,
    /// A skill or a rules file that the client loaded later.
    Instructions,
    /// It came before the model first spoke.
    Opening,
}

pub(super) struct UserText<'a> {
    place: Place,
    text: Cow<'a, str>,
    range: Range<usize>,
    rank: Rank,
    kept: Option<Extract>,
    /// What is kept is only the sentence that another text depends on.
    is_borrowed: bool,
    /// The later message that says the same, perhaps with another quantity.
    replaced_by: Option<usize>,
}

/// The folded texts of the user's, oldest first, each with what is kept of it so far.
pub(super) struct UserWords<'a> {
    folded: &'a FoldedHistory<'a>,
    dependencies: Dependencies<'a>,
    texts: Vec<UserText<'a>>,
}

impl<'a> UserWords<'a> {
    pub(super) fn new(folded: &'a FoldedHistory<'a>) -> Self {
        let history = folded.history;
        let opening = history.opening_length();
        // Newest first, since of a repeat or a client's reminder only the last counts.
        let (mut texts, mut reminders, mut digests) = (Vec::new(), HashSet::default(), HashSet::default());
        let mut wordings = HashMap::default();
        for (number, message) in
            history.messages.iter().enumerate().rev().filter(|(_, message)| message.has_user_text())
        {
            let is_copy = !digests.insert(message.digest);
            // A sentence that is said again with another quantity is replaced by it.
            let replaced_by = match &folded.index.pieces(history, number).list[..] {
                [only] => only.statement.map(|said| *wordings.entry(said.wording).or_insert(number)),
                _ => None,
            };
            let replaced_by = replaced_by.filter(|&newest| newest != number);
            let is_repeat = is_copy || replaced_by.is_some();
            for (part, text) in message.user_texts().collect::<Vec<_>>().into_iter().rev() {
                for (range, kind) in blocks::split(&text).into_iter().rev() {
                    let words = &text[range.clone()];
                    let is_outdated = kind != BlockKind::Typed && !reminders.insert(blocks::subject(words));
                    if is_outdated || !folded.contains(number) {
                        continue;
                    }
                    let rank = match kind {
                        _ if number < opening => Rank::Opening,
                        BlockKind::Instructions => Rank::Instructions,
                        BlockKind::Status => Rank::Report,
                        BlockKind::Typed if is_tool_output(words) && !blocks::has_user_words(words) => Rank::Report,
                        BlockKind::Typed if words.len() > DOCUMENT_BYTES && !is_copy => Rank::Document,
                        BlockKind::Typed => rank_of(folded, number, words, is_repeat),
                    };
                    texts.push(UserText {
                        place: Place { message: number, part },
                        text: text.clone(),
                        range,
                        rank,
                        kept: None,
                        is_borrowed: false,
                        replaced_by,
                    });
                }
            }
        }
        texts.reverse();
        Self { folded, dependencies: Dependencies::new(history, folded.index), texts }
    }

    /// Keeps the texts of `rank` whole, newest first, while they fit. `from` is the first message that counts.
    pub(super) fn keep_whole(&mut self, rank: Rank, from: usize, budget: &mut ByteBudget) {
        for at in self.unkept(rank).into_iter().take_while(|&(_, message)| message >= from).map(|(at, _)| at) {
            if rank == Rank::Filler && self.texts[at].replaced_by.is_some_and(|newer| self.is_left_out(newer)) {
                continue;
            }
            let whole = self.texts[at].passage().whole();
            let is_short = extract_bytes(&whole) <= CLIPPED_END_BYTES;
            // An older text must not stay where a newer one like it did not: the newer may take its place.
            if !self.keep(at, whole, budget) && is_short {
                break;
            }
        }
    }

    /// Keeps both ends of the texts of `rank` that did not fit whole, newest first, each in up to `max_bytes`.
    pub(super) fn keep_ends(&mut self, rank: Rank, max_bytes: usize, budget: &mut ByteBudget) {
        for (at, _) in self.unkept(rank) {
            let room = max_bytes.min(budget.left().saturating_sub(2 * ENTRY_BYTES) * 5 / 6);
            if room >= CLIPPED_END_BYTES / 2 {
                self.keep(at, self.texts[at].passage().ends(room * 3 / 5, room * 2 / 5), budget);
            }
        }
    }

    pub(super) fn keep_clipped(&mut self, rank: Rank, budget: &mut ByteBudget) {
        self.keep_ends(rank, 2 * CLIPPED_END_BYTES, budget);
    }

    /// The texts of which something is kept, each with its message. Filler and reports answer no question.
    pub(super) fn kept_replies(&self) -> impl DoubleEndedIterator<Item = (usize, &str)> {
        let kept = self.texts.iter().filter(|text| text.kept.is_some() && text.rank > Rank::Report);
        kept.map(|text| (text.place.message, text.passage().as_str()))
    }

    /// The entries that steer the work, and those for the journal.
    pub(super) fn into_entries(self) -> (Vec<Entry>, Vec<Entry>) {
        let (mut steering, mut journal) = (Vec::new(), Vec::new());
        for UserText { rank, kept, .. } in self.texts {
            if rank >= Rank::Instructions { &mut steering } else { &mut journal }.extend(kept.map(Entry::Words));
        }
        for &number in &self.folded.messages {
            let message = &self.folded.history.messages[number];
            let count = message.parts.iter().filter(|part| matches!(part, Part::Media)).count();
            if message.role == Role::User && count > 0 {
                journal.push(Entry::Media { message: number, count });
            }
        }
        (steering, journal)
    }

    fn is_left_out(&self, message: usize) -> bool {
        let from = self.texts.partition_point(|text| text.place.message < message);
        self.texts[from..].iter().take_while(|text| text.place.message == message).any(|text| text.kept.is_none())
    }

    /// The positions and messages of the texts of `rank` that are not kept yet, newest first.
    fn unkept(&self, rank: Rank) -> Vec<(usize, usize)> {
        let texts = self
            .texts
            .iter()
            .enumerate()
            .filter(|(_, text)| text.rank == rank && (text.kept.is_none() || text.is_borrowed));
        texts.rev().map(|(at, text)| (at, text.place.message)).collect()
    }

    /// Keeps `extract` of a text, along with what corrects it and the date that it counts from, or else nothing.
    fn keep(&mut self, at: usize, extract: Extract, budget: &mut ByteBudget) -> bool {
        if self.texts[at].kept.as_ref().is_some_and(|kept| kept == &extract) {
            return true;
        }
        if extract_bytes(&extract) + ENTRY_BYTES > budget.left() {
            return false;
        }
        let (message, rank) = (self.texts[at].place.message, self.texts[at].rank);
        let pieces = self.folded.index.pieces(self.folded.history, message);
        let mut needed: Vec<TextSpan> = Vec::new();
        for piece in pieces.list.iter().filter(|_| (Rank::Plain..=Rank::Rule).contains(&rank)) {
            let Some(statement) = piece.statement else { continue };
            if rank == Rank::Rule || statement.has_value {
                needed.extend(self.dependencies.corrections(message, pieces.terms(piece)));
            }
            if statement.cues.contains(Cues::RELATIVE_TIME) {
                needed.extend(self.dependencies.date(message));
            }
        }
        let mut added = vec![(at, extract)];
        for span in needed {
            let holder = self
                .texts
                .partition_point(|text| TextSpan::at(text.place, text.range.start..0) <= span)
                .saturating_sub(1);
            let text = &self.texts[holder];
            if text.place == span.place() && text.kept.is_none() && added.iter().all(|(other, _)| *other != holder) {
                let is_short = text.range.len() <= CLIPPED_END_BYTES;
                added.push((
                    holder,
                    if is_short { text.passage().whole() } else { text.passage().mark_cuts(vec![span]) },
                ));
            }
        }
        // The line after an entry is most often the mark of an answer that is left out.
        let fits = budget.try_take(added.iter().map(|(_, extract)| extract_bytes(extract) + 2 * ENTRY_BYTES - 3).sum());
        for (holder, extract) in added.into_iter().filter(|_| fits) {
            (self.texts[holder].kept, self.texts[holder].is_borrowed) = (Some(extract), holder != at);
        }
        fits
    }
}

impl UserText<'_> {
    fn passage(&self) -> Passage<'_> {
        Passage { place: self.place, text: &self.text, range: self.range.clone() }
    }
}

fn rank_of(folded: &FoldedHistory<'_>, number: usize, words: &str, is_repeat: bool) -> Rank {
    let history = folded.history;
    let pieces = &folded.index.pieces(history, number).list;
    let says = |cues| pieces.iter().any(|piece| piece.states(cues));
    // "I never fly" tells of the user, and "never touch it" tells the model.
    let instructs = |piece: &Piece| !piece.states(Cues::FIRST_PERSON) || piece.states(Cues::SECOND_PERSON);
    let is_rule = pieces
        .iter()
        .any(|piece| piece.states(Cues::RULE) && instructs(piece) && piece.span.len() <= MAX_STATEMENT_BYTES);
    let was_asked = || {
        let asker = number
            .checked_sub(1)
            .map(|before| &history.messages[before])
            .filter(|before| before.role == Role::Assistant);
        asker.and_then(|asker| asker.parts.last()).is_some_and(|said| cues::has_question(&said.text()))
    };
    // Such as "B." or "2", which picks from a list.
    let is_label = words.trim_end_matches(['.', ')', '!']).len() <= 2;
    let has_substance =
        pieces.iter().any(|piece| piece.statement.is_none_or(|said| said.cues.contains(Cues::SUBSTANCE)));
    let gives_value =
        pieces.iter().any(|piece| !piece.is_question && piece.statement.is_some_and(|said| said.has_value));
    if words.len() <= BARE_REPLY_BYTES
        && has_substance
        && !cues::is_question(words)
        && !is_rule
        && (is_label || was_asked())
    {
        Rank::Decision
    } else if is_repeat || !has_substance {
        Rank::Filler
    } else if is_rule {
        Rank::Rule
    } else if words.len() > MAX_STATEMENT_BYTES && (says(Cues::CORRECTION) || says(Cues::RULE) || gives_value) {
        Rank::LongValue
    } else if says(Cues::CORRECTION) || (gives_value && (says(Cues::CHOICE) || has_id(words))) {
        Rank::Decision
    } else if gives_value || says(Cues::RULE) {
        Rank::Value
    } else {
        Rank::Plain
    }
}

fn has_id(words: &str) -> bool {
    identifiers(words).any(|id| words[id].contains(char::is_alphabetic))
}
