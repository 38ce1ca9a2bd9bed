//! The model's closing answers: the one that the user last replied to, whole, and the ends of the others.

use std::borrow::Cow;
use std::ops::Range;

use super::folded::FoldedHistory;
use super::user_words::BARE_REPLY_BYTES;
use crate::context::cues::{Cues, has_question, has_value};
use crate::context::extract::{ByteBudget, ENTRY_BYTES, Passage, extract_bytes, joined_spans};
use crate::domain::{Entry, Extract, Part, Place, TextSpan};
use crate::text::{clip, is_listed, words};

/// Where tools are at work, an answer reports on the work. This much of each end is kept of the latest few.
const RECENT_REPORT_ENDS: (usize, usize) = (450, 250);
const RECENT_REPORTS: usize = 4;
const OLD_REPORT_ENDS: (usize, usize) = (190, 70);
const MAX_SHORT_BYTES: usize = 240;
const CHAT_ENDS: (usize, usize) = (130, 70);
/// What is kept of the answer before a bare reply, besides the options that the reply names.
const QUESTION_BYTES: usize = 120;
const OPTION_BYTES: usize = 200;
/// A reply up to this long that follows a list of steps or options takes its meaning from that list.
const MAX_APPROVAL_BYTES: usize = 160;
/// A reply up to this long, such as "keep going", gives no new job.
const MAX_NUDGE_BYTES: usize = 24;
/// Where a reply picks an option by its place or by its content, this much of each of so many options stays.
const UNNAMED_OPTION_BYTES: usize = 80;
const MAX_UNNAMED_OPTIONS: usize = 6;
const ORDINALS: &str =
    "first second third fourth fifth last primero primera segundo segunda tercero tercera ultimo ultima";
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
        let closing = replies.filter_map(|reply| Some((folded.history.answer_before(reply)?, reply)));
        let list = closing.filter(|(place, _)| folded.contains(place.message));
        // Most are never looked at, so their text is decoded on first use.
        let list =
            list.map(|(place, reply)| ClosingAnswer { place, text: "".into(), reply, kept: None, steers: false });
        Self { folded, list: list.collect() }
    }

    /// Keeps whole the answer that the user last replied to, and the last plan or list that they picked from.
    pub(super) fn keep_steering(&mut self, budget: &mut ByteBudget) {
        let history = self.folded.history;
        let last_reply = (0..history.messages.len()).rfind(|&reply| history.answer_before(reply).is_some());
        let replied_to = self.list.first().filter(|answer| Some(answer.reply) == last_reply).map(|_| 0);
        let last_call = self.folded.calls.last().map_or(0, |call| call.call.message);
        let mut steering: Vec<_> = replied_to.into_iter().collect();
        for at in 0..self.list.len().min(MAX_TURNS_OF_A_PLAN) {
            let number = self.list[at].reply;
            let Some((_, reply)) = history.messages[number].user_texts().last() else { continue };
            if number < last_call && approves(&reply, self.passage(at).text) {
                steering.extend(Some(at).filter(|at| !steering.contains(at)));
                // A list that is answered with a bare "go on" may be a report on the way, with the plan before it.
                if Cues::of(&reply).contains(Cues::SUBSTANCE) && reply.len() > MAX_NUDGE_BYTES {
                    break;
                }
            }
        }
        for at in steering {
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
            let mut chosen: Vec<_> =
                options(answer.text).filter(|(label, _)| named(label)).map(|(_, line)| line).collect();
            let is_bare = reply.len() <= BARE_REPLY_BYTES;
            let answers = is_bare && ends_with_question(answer.text);
            let mut option_bytes = OPTION_BYTES;
            if chosen.is_empty() && (answers || is_bare && words(reply).any(|word| is_listed(ORDINALS, &reply[word]))) {
                chosen.extend(options(answer.text).take(MAX_UNNAMED_OPTIONS).map(|(_, line)| line));
                option_bytes = UNNAMED_OPTION_BYTES;
            }
            if chosen.is_empty() && !answers {
                continue;
            }
            let mut extract = answer.ends(CHAT_ENDS.0, QUESTION_BYTES);
            if let [head, tail] = extract[..] {
                let between =
                    chosen.into_iter().filter(|line| line.end > head.range().end && line.start < tail.range().start);
                let lines = between.map(|line| {
                    TextSpan::at(answer.place, line.start..line.start + clip(&answer.text[line], option_bytes).len())
                });
                extract = joined_spans([head, tail].into_iter().chain(lines).collect(), 1);
            }
            self.keep(at, extract, budget);
        }
    }

    /// Keeps whole the short answers that give a value, such as a price or a confirmation, newest first.
    pub(super) fn keep_values(&mut self, budget: &mut ByteBudget) {
        for at in 0..self.list.len() {
            let is_short =
                self.folded.history.messages[self.list[at].place.message].tokens as usize * 4 <= MAX_SHORT_BYTES;
            if is_short && self.list[at].kept.is_none() && has_value(self.passage(at).text) {
                let whole = self.passage(at).whole();
                if !self.keep(at, whole, budget) {
                    break;
                }
            }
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
        let fits = !self.list[at].steers && budget.try_take(extract_bytes(&extract) + ENTRY_BYTES);
        if fits {
            self.list[at].kept = Some(extract);
        }
        fits
    }
}

/// Whether `reply` takes its meaning from a list of steps or options in `answer`.
fn approves(reply: &str, answer: &str) -> bool {
    let opening = clip(answer, QUESTION_BYTES);
    let proposes =
        ends_with_question(answer) || words(opening).any(|word| is_listed("plan steps pasos", &opening[word]));
    let bullets = || answer.lines().filter(|line| ["- ", "* ", "• "].iter().any(|mark| line.starts_with(mark))).count();
    let numbered = options(answer).count();
    reply.len() <= MAX_APPROVAL_BYTES
        && if proposes { numbered + bullets() >= 2 } else { numbered >= 2 && !has_question(reply) }
}

fn ends_with_question(answer: &str) -> bool {
    has_question(&answer[answer.ceil_char_boundary(answer.len().saturating_sub(QUESTION_BYTES))..])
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
