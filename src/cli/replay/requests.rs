//! Finds request bodies and lists of messages in a file: JSON Lines, or JSON over several lines.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use anyhow::{Context, anyhow, ensure};
use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::cli::input::{InputFile, MAX_LINE_MIB};
use crate::wire::{self, Request};

const EXPECTED: &str =
    r#"expected a list of messages, or an object with a conversation in "messages", "input" or "contents""#;

/// A recorded conversation, or the reason why that part of the file holds none. No error quotes the file.
type FoundRequest = anyhow::Result<Request>;

struct NumberedLine {
    number: usize,
    text: anyhow::Result<String>,
}

/// Hands `take` each recording until it breaks. An error from here means that the rest cannot be read.
pub(super) fn read(mut input: InputFile, mut take: impl FnMut(FoundRequest) -> ControlFlow<()>) -> anyhow::Result<()> {
    let name = input.name.clone();
    let first = next_nonblank_line(&mut input)?.with_context(|| format!("{name} is empty"))?;
    let mut second = None;
    if first.text.as_deref().is_ok_and(is_unfinished) {
        second = next_nonblank_line(&mut input)?;
    }
    let mut next = match second.take_if(|second| continues(&first, second)) {
        Some(second) => Some(whole_document(first, second, &mut input)?),
        None => Some(first),
    };
    while let Some(NumberedLine { number, text }) = next {
        let flow = match text {
            Ok(text) => recordings_in(&text, &name, number).try_for_each(&mut take),
            Err(error) => take(Err(error)),
        };
        next = match second.take() {
            _ if flow.is_break() => None,
            None => next_nonblank_line(&mut input)?,
            second => second,
        };
    }
    Ok(())
}

fn next_nonblank_line(input: &mut InputFile) -> anyhow::Result<Option<NumberedLine>> {
    while let Some(text) = input.next_line()? {
        if !text.as_ref().is_ok_and(|text| text.trim().is_empty()) {
            return Ok(Some(NumberedLine { number: input.line_number, text }));
        }
    }
    Ok(None)
}

fn is_unfinished(line: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(line.trim_end()).is_err_and(|error| error.is_eof())
}

/// Tells JSON over several lines from JSON Lines whose first line was cut short.
fn continues(first: &NumberedLine, second: &NumberedLine) -> bool {
    first.text.as_ref().is_ok_and(|text| text.trim() == "[") || !second.text.as_deref().is_ok_and(is_request)
}

pub(super) fn is_request(json: &str) -> bool {
    wire::guess_format(json.as_bytes()).is_some()
}

fn whole_document(first: NumberedLine, second: NumberedLine, input: &mut InputFile) -> anyhow::Result<NumberedLine> {
    let mut text =
        first.text? + &"\n".repeat((second.number - first.number - 1).min(MAX_LINE_MIB << 20)) + &second.text?;
    while let Some(line) = input.line()? {
        text.push_str(&line);
        let advice = "write one conversation on each line, and the file can have any size";
        ensure!(text.len() <= MAX_LINE_MIB << 20, "{} is over {MAX_LINE_MIB} MiB; {advice}", input.name);
    }
    Ok(NumberedLine { number: first.number, text: Ok(text) })
}

/// The recordings in `text`, which starts on line `first_line` and holds any number of JSON values.
fn recordings_in<'a>(text: &'a str, name: &'a str, first_line: usize) -> impl Iterator<Item = FoundRequest> + 'a {
    let values = serde_json::Deserializer::from_str(text.trim_end()).into_iter::<&RawValue>();
    let conversations = values.flat_map(|value| match value {
        Ok(value) => conversations_in(value).into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    });
    let (mut line, mut counted_to) = (first_line, 0);
    conversations.map(move |conversation| match conversation {
        Ok(conversation) => {
            let start = conversation.get().as_ptr().addr() - text.as_ptr().addr();
            line += text[std::mem::replace(&mut counted_to, start)..start].matches('\n').count();
            request(&minified(conversation.get())).with_context(|| format!("{name}, line {line}"))
        }
        Err(error) => {
            let line = first_line + error.line().saturating_sub(1);
            let fault = if error.is_eof() { "the JSON is cut short" } else { "not valid JSON" };
            Err(anyhow!("{name}, line {line}: {fault} at column {}", error.column()))
        }
    })
}

/// A file's indentation was never sent, and would count as part of the tools' schemas.
fn minified(json: &str) -> String {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[^\s"]+"#).expect("the pattern is valid"));
    TOKEN.find_iter(json).map(|token| token.as_str()).collect()
}

/// A list is one conversation's messages, unless it holds conversations.
fn conversations_in(value: &RawValue) -> Vec<&RawValue> {
    let items: Vec<&RawValue> = serde_json::from_str(value.get()).unwrap_or_default();
    let is_conversation = |item: &&RawValue| {
        item.get().starts_with('[') || (HistoryEntry::of(item).kind.is_none() && is_request(item.get()))
    };
    if items.iter().any(is_conversation) { items } else { vec![value] }
}

pub(super) fn request(json: &str) -> FoundRequest {
    let body = match serde_json::from_str::<Vec<&RawValue>>(json) {
        Ok(entries) if entries.iter().any(|entry| HistoryEntry::of(entry).is_item()) => {
            format!(r#"{{"input":{json}}}"#)
        }
        Ok(entries) if entries.iter().any(|entry| HistoryEntry::of(entry).is_content()) => {
            format!(r#"{{"contents":{json}}}"#)
        }
        Ok(_) => format!(r#"{{"messages":{json}}}"#),
        Err(_) => json.to_owned(),
    };
    let format = wire::guess_format(body.as_bytes()).context(EXPECTED)?;
    let request = wire::parse(format, body.into())?;
    ensure!(!request.provider_holds_history, "the provider holds this history, so there is nothing to replay");
    Ok(request)
}

/// As much of a list's entry as tells a Responses item, or one of Gemini's contents, from a message.
#[derive(Default, Deserialize)]
struct HistoryEntry<'a> {
    #[serde(rename = "type")]
    kind: Option<IgnoredAny>,
    role: Option<IgnoredAny>,
    parts: Option<IgnoredAny>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct BlockType {
    #[serde(rename = "type")]
    kind: String,
}

impl<'a> HistoryEntry<'a> {
    fn of(json: &'a RawValue) -> Self {
        serde_json::from_str(json.get()).unwrap_or_default()
    }

    fn is_content(&self) -> bool {
        self.parts.is_some() && self.content.is_none()
    }

    fn is_item(&self) -> bool {
        let blocks: Vec<BlockType> =
            self.content.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default();
        (self.kind.is_some() && self.role.is_none())
            || blocks.iter().any(|block| matches!(block.kind.as_str(), "input_text" | "input_image" | "output_text"))
    }
}
