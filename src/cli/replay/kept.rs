//! What a plan lets through of the things that a model is likeliest to need.

use std::collections::HashMap;
use std::ops::AddAssign;

use serde::Serialize;

use crate::context::{Coverage, Plan};
use crate::domain::{History, Item, Message, Part, Role, TextSpan};
use crate::text::{identifiers, prose};
use crate::wire::Request;

/// Sums over calls, so that what is lost early counts for every call that then goes without it.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(super) struct Kept {
    /// Bytes of what the user typed before the newest turn, without code and what a client wraps around it.
    pub(super) user_words: Share,
    /// The answer that the user last replied to, whole.
    pub(super) answers_replied_to: Share,
    /// Ids, paths and other exact values that the model's next tool calls copy from the history.
    pub(super) next_call_values: Share,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(super) struct Share {
    pub(super) kept: usize,
    pub(super) of: usize,
}

/// Where those things stand in one conversation.
pub(super) struct KeptGauge<'r> {
    history: &'r History,
    user_words: Vec<TextSpan>,
    /// For each value in a tool call, the messages that have it, in order.
    places: HashMap<String, Vec<usize>>,
}

impl<'r> KeptGauge<'r> {
    pub(super) fn new(request: &'r Request) -> Self {
        let (history, mut user_words) = (&request.history, Vec::new());
        let mut places: HashMap<_, Vec<_>> =
            history.messages.iter().flat_map(values_of).map(|value| (value, Vec::new())).collect();
        // No fold touches the system prompt.
        for instructions in request.raw_instructions() {
            identifiers(instructions).for_each(|at| drop(places.remove(&instructions[at])));
        }
        for (number, message) in history.messages.iter().enumerate() {
            for (part, text) in message.user_texts() {
                let trimmed = prose(&text).into_iter().map(|range| {
                    range.end - text[range.clone()].trim_start().len()..range.start + text[range].trim_end().len()
                });
                user_words.extend(trimmed.map(|range| TextSpan::new(number, part, range)));
            }
            for text in message.parts.iter().map(Part::text) {
                for at in identifiers(&text) {
                    places
                        .get_mut(&text[at])
                        .filter(|found| found.last() != Some(&number))
                        .into_iter()
                        .for_each(|found| found.push(number));
                }
            }
        }
        Self { history, user_words, places }
    }

    /// For the call that `plan` is for.
    pub(super) fn measure(&self, plan: &Plan) -> Kept {
        let (coverage, sent) = (Coverage::of(&plan.checkpoint.edit), &self.history.messages[..plan.checkpoint.length]);
        let turn = sent.iter().rposition(Message::has_user_text).unwrap_or(0);
        let mut kept = Kept::default();
        for &span in self.user_words.iter().take_while(|span| span.message() < turn) {
            kept.user_words += Share { kept: coverage.bytes_of(span), of: span.len() };
        }
        if let Some(place) = (0..sent.len()).rev().find_map(|reply| self.history.answer_before(reply))
            && let Some(answer) = self.history.part(place)
        {
            kept.answers_replied_to = Share { kept: coverage.has_whole(place, answer).into(), of: 1 };
        }
        let reply = self.history.messages[sent.len()..].iter().take_while(|message| message.role == Role::Assistant);
        let mut values: Vec<_> = reply.flat_map(values_of).collect();
        values.sort_unstable();
        values.dedup();
        for value in values {
            let mut earlier =
                self.places.get(&value).into_iter().flatten().take_while(|&&at| at < sent.len()).peekable();
            if earlier.peek().is_some() {
                let is_there = earlier.any(|&at| coverage.sends(at)) || self.is_quoted(&value, plan);
                kept.next_call_values += Share { kept: is_there.into(), of: 1 };
            }
        }
        kept
    }

    /// Whether the brief or a note has `value`, perhaps as a path within the folder that the brief names.
    fn is_quoted(&self, value: &str, plan: &Plan) -> bool {
        let folder = plan.checkpoint.edit.items().find_map(|item| match item {
            Item::Folder(span) => self.history.part(span.place())?.passages()?.get(span.range()),
            _ => None,
        });
        let value =
            folder.and_then(|folder| value.strip_prefix(&*folder)).map_or(value, |rest| rest.trim_start_matches('/'));
        plan.splice.iter().flat_map(|splice| splice.insertions()).any(|text| text.escaped().contains(value))
    }
}

fn values_of(message: &Message) -> Vec<String> {
    let arguments = message.parts.iter().filter(|part| matches!(part, Part::Call { .. })).map(Part::text);
    // A name that a colon follows is the argument's own, which the tool's schema gives.
    let values = |text: &str| {
        let found = identifiers(text).filter(|at| !text[at.end..].starts_with("\":"));
        found.map(|at| text[at].to_owned()).collect::<Vec<_>>()
    };
    arguments.flat_map(|text| values(&text)).collect()
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        (self.kept, self.of) = (self.kept + other.kept, self.of + other.of);
    }
}

impl AddAssign for Kept {
    fn add_assign(&mut self, other: Self) {
        self.user_words += other.user_words;
        self.answers_replied_to += other.answers_replied_to;
        self.next_call_values += other.next_call_values;
    }
}
