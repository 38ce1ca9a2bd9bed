//! The model's closing answers: the one that the user last replied to, whole, and the ends of the others.

use std::borrow::Cow;
use std::ops::Range;

use super::folded::FoldedHistory;
use super::user_words::BARE_REPLY_BYTES;
use crate::context::extract::{ByteBudget, ENTRY_BYTES, Passage, extract_bytes, joined_spans};
use crate::domain::{Entry, Extract, History, Part, Place, Role, TextSpan};
use crate::text::{clip, words};

/// Where tools are at work, an answer reports on the work. This much of each end is kept of the latest few.
const RECENT_REPORT_ENDS: (usize, usize) = (450, 250);
const RECENT_REPORTS: usize = 4;
const OLD_REPORT_ENDS: (usize, usize) = (200, 90);
const CHAT_ENDS: (usize, usize) = (130, 70);
/// What is kept of the answer before a bare reply, besides the options that the reply names.
const QUESTION_BYTES: usize = 120;
const OPTION_BYTES: usize = 200;
/// A reply up to this long that follows a list of steps or options takes its meaning from that list.
const MAX_APPROVAL_BYTES: usize = 160;
/// A plan that was approved more turns ago than this is taken to be done.
const MAX_TURNS_OF_A_PLAN: usize = 6;

struct ClosingAnswer<'a> {
    place: Place,
    text: Cow<'a, str>,
    /// The user's message that follows it.
    reply: usize,
    kept: Option<Extract>,
    steers: bool,
}

/// The folded closing answers, newest first, each with what is kept of it so far.
pub(super) struct Answers<'a> {
    folded: &'a FoldedHistory<'a>,
    list: Vec<ClosingAnswer<'a>>,
}

impl<'a> Answers<'a> {
    pub(super) fn new(folded: &'a FoldedHistory<'a>) -> Self {
        let replies = (0..folded.history.messages.len()).rev();
        let closing = replies.filter_map(|reply| Some((closing_answer(folded.history, reply)?, reply)));
        let list = closing.filter(|(place, _)| folded.contains(place.message));
        // Most are never looked at, so their text is decoded on first use.
        let list =
            list.map(|(place, reply)| ClosingAnswer { place, text: "".into(), reply, kept: None, steers: false });
        Self { folded, list: list.collect() }
    }

    /// Keeps whole the answer that the user last replied to, and the last plan or list that they picked from.
    pub(super) fn keep_steering(&mut self, budget: &mut ByteBudget) {
        let history = self.folded.history;
        let last_reply = (0..history.messages.len()).rfind(|&reply| closing_answer(history, reply).is_some());
        let replied_to = self.list.first().filter(|answer| Some(answer.reply) == last_reply).map(|_| 0);
        let last_call = self.folded.calls.last().map_or(0, |call| call.call.message);
        let approved = (0..self.list.len().min(MAX_TURNS_OF_A_PLAN)).find(|&at| {
            let (number, reply) = (self.list[at].reply, history.messages[self.list[at].reply].user_texts().last());
            let approves =
                reply.is_some_and(|(_, reply)| reply.len() <= MAX_APPROVAL_BYTES && !reply.contains(['?', '？']));
            approves && number < last_call && options(self.passage(at).text).count() >= 2
        });
        for at in replied_to.into_iter().chain(approved.filter(|&at| Some(at) != replied_to)) {
            let room = budget.left().saturating_sub(2 * ENTRY_BYTES) * 5 / 6;
            let (whole, ends) = (self.passage(at).whole(), self.passage(at).ends(room / 2, room / 2));
            self.list[at].steers =
                self.keep(at, whole, budget) || (room > QUESTION_BYTES && self.keep(at, ends, budget));
        }
    }

    /// For each short one of `replies`, newest first, keeps the question that it answers and the options that it names.
    pub(super) fn keep_questions<'r>(
        &mut self,
        replies: impl Iterator<Item = (usize, &'r str)>,
        budget: &mut ByteBudget,
    ) {
        for (message, reply) in replies.filter(|(_, reply)| reply.len() <= MAX_APPROVAL_BYTES) {
            let Ok(at) = self.list.binary_search_by(|answer| message.cmp(&answer.reply)) else { continue };
            let answer = self.passage(at);
            let named = |label: &str| {
                words(reply).any(|word| {
                    reply[word.clone()].eq_ignore_ascii_case(label)
                        && (word.len() == reply.trim_end_matches(['.', '!']).len() || reply[word] != *"a")
                })
            };
            let chosen: Vec<_> = options(answer.text).filter(|(label, _)| named(label)).map(|(_, line)| line).collect();
            let ending =
                &answer.text[answer.text.ceil_char_boundary(answer.text.len().saturating_sub(QUESTION_BYTES))..];
            if chosen.is_empty() && !(reply.len() <= BARE_REPLY_BYTES && ending.contains(['?', '？'])) {
                continue;
            }
            let mut extract = answer.ends(CHAT_ENDS.0, QUESTION_BYTES);
            if let [head, tail] = extract[..] {
                let between =
                    chosen.into_iter().filter(|line| line.end > head.range().end && line.start < tail.range().start);
                let lines = between.map(|line| {
                    TextSpan::at(answer.place, line.start..line.start + clip(&answer.text[line], OPTION_BYTES).len())
                });
                extract = joined_spans([head, tail].into_iter().chain(lines).collect(), 1);
            }
            self.keep(at, extract, budget);
        }
    }

    /// Keeps the start and end of the other answers, newest first.
    pub(super) fn keep_ends(&mut self, budget: &mut ByteBudget) {
        let reports = self.folded.calls.len() > self.list.len();
        for at in 0..self.list.len() {
            let (head, tail) = match (reports, at < RECENT_REPORTS) {
                (true, true) => RECENT_REPORT_ENDS,
                (true, false) => OLD_REPORT_ENDS,
                (false, _) => CHAT_ENDS,
            };
            if budget.left() < ENTRY_BYTES + head {
                break;
            }
            let mut extract = self.passage(at).ends(head, tail);
            if let Some(kept) = &self.list[at].kept {
                budget.give_back(extract_bytes(kept) + ENTRY_BYTES);
                extract = joined_spans(extract.into_iter().chain(kept.iter().copied()).collect(), 1);
            }
            budget.take(extract_bytes(&extract) + ENTRY_BYTES);
            self.list[at].kept = Some(extract);
        }
    }

    /// The entries that steer the work, and those for the journal.
    pub(super) fn into_entries(self) -> (Vec<Entry>, Vec<Entry>) {
        let (mut steering, mut journal) = (Vec::new(), Vec::new());
        for ClosingAnswer { steers, kept, .. } in self.list {
            if steers { &mut steering } else { &mut journal }.extend(kept.map(Entry::Words));
        }
        (steering, journal)
    }

    fn passage(&mut self, at: usize) -> Passage<'_> {
        let answer = &mut self.list[at];
        if answer.text.is_empty() {
            answer.text = self.folded.history.part(answer.place).map(Part::text).unwrap_or_default();
        }
        Passage::all(answer.place, answer.text.trim_end())
    }

    fn keep(&mut self, at: usize, extract: Extract, budget: &mut ByteBudget) -> bool {
        let fits = self.list[at].kept.is_none() && budget.try_take(extract_bytes(&extract) + ENTRY_BYTES);
        if fits {
            self.list[at].kept = Some(extract);
        }
        fits
    }
}

/// The model's words that message `reply` follows, if that is a user's message.
fn closing_answer(history: &History, reply: usize) -> Option<Place> {
    let messages = &history.messages;
    let message = messages[..reply].iter().rposition(|message| message.role != Role::System)?;
    let is_exchange = messages[reply].role == Role::User && messages[message].role == Role::Assistant;
    let part =
        messages[message].parts.iter().rposition(|part| matches!(part, Part::Text(_))).filter(|_| is_exchange)?;
    Some(Place { message, part })
}

/// The lines of `text` that open with a number or a letter as their label, such as `2.`, `B)` or `**Option C:**`.
fn options(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut at = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        let range = at..at + line.trim_end().len();
        at += line.len();
        let mut start = words(line).take(2).skip_while(|word| word.len() > 2 && word.len() <= "Option".len() + 1);
        let label = start.next().filter(|label| label.len() == 1 || line[label.clone()].parse::<u8>().is_ok())?;
        line[label.end..].starts_with(['.', ')', ':', '*']).then(|| (&line[label], range))
    })
}
