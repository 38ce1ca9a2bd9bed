//! Reads the model's answer, leniently as to its wrapping and strictly as to whether it is an answer at all.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::domain::{Answer, Ending};
use crate::text::words;

/// How many opening braces are tried as the start of the JSON, and how deep a wrapper may be.
const MAX_STARTS: usize = 16;
const MAX_WRAPPERS: usize = 3;
const MAX_CLAIMS: usize = 16;
const SHORTEST_SUMMARY: usize = 16;
/// Text loops if over half of its runs of this many characters have come before.
const RUN: usize = 24;
const APOLOGIES: [&str; 8] =
    ["sorry", "i m sorry", "i am sorry", "i cannot", "i can t", "i m unable", "lo siento", "no puedo"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum Unusable {
    #[error("the model declined")]
    Declined,
    #[error("the answer was cut off")]
    CutOff,
    #[error("the answer held no JSON with a summary")]
    Shapeless,
    #[error("the summary was empty")]
    Empty,
    #[error("the summary repeated itself")]
    Looping,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Notes {
    pub(super) summary: String,
    pub(super) facts: Vec<Claim>,
    pub(super) memories: Vec<Claim>,
}

/// A fact or a memory, with the words that it is said to rest on.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(super) struct Claim {
    pub(super) quote: String,
    #[serde(default)]
    pub(super) text: String,
    #[serde(default)]
    pub(super) action: Change,
    pub(super) number: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    #[default]
    Add,
    Confirm,
    Replace,
    Delete,
}

pub(super) fn read(answer: &Answer) -> Result<Notes, Unusable> {
    match answer.ending {
        Ending::Complete => {}
        Ending::Declined => return Err(Unusable::Declined),
        Ending::CutOff => return Err(Unusable::CutOff),
        Ending::Failed(_) | Ending::Partial => return Err(Unusable::Shapeless),
    }
    // Local reasoning models put their drafts in the text.
    let text = answer.text.rsplit("</think>").next().unwrap_or_default();
    // Small models leave out the outer braces.
    let braced = format!("{{{text}}}");
    let starts = text.match_indices('{').take(MAX_STARTS).map(|(at, _)| &text[at..]).chain([braced.as_str()]);
    let mut documents =
        starts.filter_map(|json| serde_json::Deserializer::from_str(json).into_iter::<Value>().next()?.ok());
    let notes = documents.find_map(|document| unwrapped(&document, MAX_WRAPPERS)).ok_or(Unusable::Shapeless)?;
    let words = bare(&notes.summary);
    if APOLOGIES.iter().any(|apology| words.strip_prefix(apology).is_some_and(|rest| rest.starts_with(' '))) {
        Err(Unusable::Declined)
    } else if words.len() < SHORTEST_SUMMARY {
        Err(Unusable::Empty)
    } else if loops(&words) {
        Err(Unusable::Looping)
    } else {
        Ok(notes)
    }
}

/// Letters and digits in lower case, with one space between runs of them. Models copy no more exactly than this.
pub(super) fn bare(text: &str) -> String {
    words(text).map(|word| &text[word]).collect::<Vec<_>>().join(" ").to_lowercase()
}

pub(super) fn loops(text: &str) -> bool {
    let characters: Vec<_> = text.chars().collect();
    let runs = characters.windows(RUN);
    runs.clone().collect::<HashSet<_>>().len() * 2 < runs.len()
}

fn unwrapped(value: &Value, depth: usize) -> Option<Notes> {
    let Some(summary) = value.get("summary").and_then(Value::as_str) else {
        let depth = depth.checked_sub(1)?;
        return match value {
            Value::Object(fields) => fields.values().find_map(|inner| unwrapped(inner, depth)),
            Value::Array(values) => values.iter().find_map(|inner| unwrapped(inner, depth)),
            Value::String(json) => unwrapped(&serde_json::from_str(json).ok()?, depth),
            _ => None,
        };
    };
    let claims = |name| {
        let listed = value.get(name).and_then(Value::as_array).into_iter().flatten();
        listed.filter_map(|claim| Claim::deserialize(claim).ok()).take(MAX_CLAIMS).collect()
    };
    Some(Notes { summary: summary.to_owned(), facts: claims("values"), memories: claims("user_memories") })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const GOOD: &str =
        r#"{"summary": "They chose the {blue} hull.", "values": [7, {"quote": "blue hull", "text": "Blue."}]}"#;

    fn check(text: &str, ending: Ending) -> Result<Notes, Unusable> {
        read(&Answer { text: text.into(), ending, ..Answer::default() })
    }

    #[test]
    fn wrapped_json_is_read_and_a_malformed_entry_costs_only_itself() {
        for text in [
            GOOD.to_owned(),
            GOOD[1..GOOD.len() - 1].to_owned(),
            format!("Here are the {{notes}}:\n```json\n{GOOD}\n```\nAnything else?"),
            format!(r#"{{"answer": [{GOOD}]}}"#),
            json!({"arguments": GOOD}).to_string(),
            format!(r#"<think>Perhaps {{"summary": "a first draft of the notes"}}</think>{GOOD}"#),
        ] {
            let notes = check(&text, Ending::Complete).unwrap();
            assert_eq!((notes.summary.as_str(), notes.facts.len()), ("They chose the {blue} hull.", 1), "{text}");
        }
    }

    #[test]
    fn what_is_no_summary_is_dropped() {
        let summary = |text: &str| json!({"summary": text}).to_string();
        for (text, ending, why) in [
            (GOOD.to_owned(), Ending::CutOff, Unusable::CutOff),
            (GOOD.to_owned(), Ending::Declined, Unusable::Declined),
            (GOOD[..60].to_owned(), Ending::Complete, Unusable::Shapeless),
            ("That is not something I do.".to_owned(), Ending::Complete, Unusable::Shapeless),
            (summary("I'm sorry, but these notes are beyond me."), Ending::Complete, Unusable::Declined),
            (summary(" ... "), Ending::Complete, Unusable::Empty),
            (summary(&"The user asked about the hull. ".repeat(4)), Ending::Complete, Unusable::Looping),
            (summary(&"用户询问了船体".repeat(20)), Ending::Complete, Unusable::Looping),
        ] {
            assert_eq!(check(&text, ending), Err(why), "{text}");
        }
    }
}
