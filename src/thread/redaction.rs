//! Tells a redactor what the user has confided and tools have shown, so that it knows a value with no cue beside it.

use std::borrow::Cow;

use crate::context::{asks_the_user, only_reads};
use crate::domain::{History, Message, Part, Role};
use crate::privacy::Redactor;
use crate::text::{is_listed, sentences};

const NAME_BYTES: usize = 64;
const PART_BYTES: usize = 4096;
/// Most results are code or logs, and each call brings new ones, so only their start is read.
const RESULT_BYTES: usize = 1024;
/// The question is looked for in this much of the end of the model's message.
const QUESTION_BYTES: usize = 300;

/// Reads the user's messages among `numbers`, newest first, until about `max_bytes` are read.
/// Returns those in which nothing was confided.
pub(crate) fn learn_secrets(
    history: &History,
    numbers: impl DoubleEndedIterator<Item = usize>,
    max_bytes: usize,
    redactor: &mut Redactor<'_>,
) -> Vec<usize> {
    learn_newest_first(numbers, max_bytes, redactor, |number| {
        let asker = history.messages[..number].iter().rfind(|earlier| earlier.role == Role::Assistant);
        let asked = asker.and_then(closing_sentences).unwrap_or_default();
        let texts = history.messages[number].parts.iter().filter(|part| matches!(part, Part::Text(_)));
        texts.map(move |part| (Some(asked.clone()), part.start(PART_BYTES)))
    })
}

/// As [`learn_secrets`], for tools' results. One whose call put a question to the user is read as the reply to that.
pub(crate) fn learn_tool_secrets(
    history: &History,
    numbers: impl DoubleEndedIterator<Item = usize>,
    max_bytes: usize,
    redactor: &mut Redactor<'_>,
) -> Vec<usize> {
    learn_newest_first(numbers, max_bytes, redactor, |number| {
        history.messages[number].parts.iter().filter_map(|result| {
            let Part::Result { call, .. } = result else { return None };
            Some((call.and_then(|place| question_in(history.part(place)?)), result.start(RESULT_BYTES)))
        })
    })
}

/// `texts_of` gives a message's texts, each after the question that it replies to, unless it is a tool's output.
fn learn_newest_first<'h, Texts: Iterator<Item = (Option<String>, Cow<'h, str>)>>(
    numbers: impl DoubleEndedIterator<Item = usize>,
    max_bytes: usize,
    redactor: &mut Redactor<'_>,
    texts_of: impl Fn(usize) -> Texts,
) -> Vec<usize> {
    let (mut left, mut plain) = (max_bytes, Vec::new());
    for number in numbers.rev() {
        let mut found = 0;
        for (asked, text) in texts_of(number) {
            found += match asked {
                Some(asked) => redactor.learn_from_reply(&asked, &text),
                None => redactor.learn_from_output(&text),
            };
            let Some(rest) = left.checked_sub(text.len() + QUESTION_BYTES) else { return plain };
            left = rest;
        }
        plain.extend((found == 0).then_some(number));
    }
    plain
}

/// The first of a call's arguments that asks the user for something of theirs, unlike a search or a URL.
fn question_in(call: &Part) -> Option<String> {
    let Part::Call { name, arguments, .. } = call else { return None };
    let (name, arguments) = (name.start(NAME_BYTES), arguments.start(QUESTION_BYTES * 2));
    let mut strings = arguments.split('"').skip(1).step_by(2).filter(|value| value.contains([' ', '?']));
    let is_to_the_user =
        |value: &&str| value.ends_with('?') && value.split(' ').any(|word| is_listed("your tu su", word));
    match asks_the_user(&name) {
        true => strings.next().map(str::to_owned),
        false => strings.find(is_to_the_user).filter(|_| !only_reads(&name, "")).map(str::to_owned),
    }
}

/// The last whole sentences of a message.
pub(crate) fn closing_sentences(message: &Message) -> Option<String> {
    let said = message.last_text().map(|(_, words)| words.text())?;
    let from = said.ceil_char_boundary(said.len().saturating_sub(QUESTION_BYTES));
    // A sentence that was cut may start in the middle of a value.
    let first = sentences(&said[from..]).nth(usize::from(from > 0))?;
    Some(said[from + first.start..].to_owned())
}
