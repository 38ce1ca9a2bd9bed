//! Reads the model's answer, leniently as to its wrapping and strictly as to whether it is an answer at all.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::domain::{Answer, Ending};
use crate::memory::rules::Reach;
use crate::privacy::DataKind;
use crate::text::{plain_lowercase, words};

/// How many opening braces are tried as the start of the JSON, and how deep a wrapper may be.
const MAX_STARTS: usize = 16;
const MAX_WRAPPERS: usize = 3;
const MAX_CLAIMS: usize = 32;
const MAX_PERSONAL_VALUES: usize = 32;
const MIN_SUMMARY_BYTES: usize = 16;
/// Text loops if over half of its runs of this many characters have come before.
const RUN_CHARS: usize = 24;
const APOLOGIES: [&str; 8] =
    ["sorry", "i m sorry", "i am sorry", "i cannot", "i can t", "i m unable", "lo siento", "no puedo"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum UnusableAnswer {
    #[error("the model declined")]
    Declined,
    #[error("the model called a tool")]
    CalledTool,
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
pub(super) struct ModelNotes {
    pub(super) summary: String,
    pub(super) facts: Vec<FactClaim>,
    pub(super) memories: Vec<MemoryClaim>,
    pub(super) episode: Option<MemoryClaim>,
    pub(super) personal_values: Vec<PersonalValue>,
}

/// A value that the model says is personal or secret.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(super) struct PersonalValue {
    pub(super) kind: DataKind,
    pub(super) value: String,
}

/// A value for an operational fact, with the words that are said to have settled it.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub(super) struct FactClaim {
    pub(super) name: String,
    #[serde(default)]
    pub(super) value: Value,
    #[serde(default)]
    pub(super) quote: String,
}

/// A memory or a change to one, with the words that it is said to rest on.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(super) struct MemoryClaim {
    pub(super) quote: String,
    pub(super) text: String,
    pub(super) action: MemoryAction,
    #[serde(deserialize_with = "or_default")]
    pub(super) number: usize,
    #[serde(deserialize_with = "cue_words")]
    pub(super) cues: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) reach: Option<Reach>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MemoryAction {
    #[default]
    Add,
    Confirm,
    Replace,
    Reject,
    #[serde(alias = "delete")]
    Forget,
    ForgetAll,
}

/// A slip in a lesser field does not cost the whole claim.
fn or_default<'de, T: DeserializeOwned + Default, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(input)?).unwrap_or_default())
}

/// Text, or a list of words where a server has ignored the schema.
fn cue_words<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let cues = Value::deserialize(input)?;
    let listed = cues.as_array().into_iter().flatten().chain([&cues]).filter_map(Value::as_str);
    Ok(listed.collect::<Vec<_>>().join(", "))
}

pub(super) fn read(answer: &Answer) -> Result<ModelNotes, UnusableAnswer> {
    // Such a model is carrying on the conversation, or obeying something in it, whatever else it wrote.
    if !answer.calls.is_empty() || answer.several_passes {
        return Err(UnusableAnswer::CalledTool);
    }
    match answer.ending {
        Ending::Complete => {}
        Ending::Declined => return Err(UnusableAnswer::Declined),
        Ending::CutOff => return Err(UnusableAnswer::CutOff),
        Ending::Failed(_) | Ending::Partial => return Err(UnusableAnswer::Shapeless),
    }
    // Local reasoning models put their drafts in the text.
    let text = answer.text.rsplit("</think>").next().unwrap_or_default();
    // Small models leave out the outer braces.
    let braced = format!("{{{text}}}");
    let starts = text.match_indices('{').take(MAX_STARTS).map(|(at, _)| &text[at..]).chain([braced.as_str()]);
    let mut documents =
        starts.filter_map(|json| serde_json::Deserializer::from_str(json).into_iter::<Value>().next()?.ok());
    let notes = documents.find_map(|document| unwrapped(&document, MAX_WRAPPERS)).ok_or(UnusableAnswer::Shapeless)?;
    let words = bare(&notes.summary);
    if APOLOGIES.iter().any(|apology| words.strip_prefix(apology).is_some_and(|rest| rest.starts_with(' '))) {
        Err(UnusableAnswer::Declined)
    } else if words.len() < MIN_SUMMARY_BYTES {
        let has_lists = !notes.facts.is_empty() || !notes.memories.is_empty();
        if has_lists { Ok(ModelNotes { summary: String::new(), ..notes }) } else { Err(UnusableAnswer::Empty) }
    } else if loops(&words) {
        Err(UnusableAnswer::Looping)
    } else {
        Ok(notes)
    }
}

/// Letters and digits in lower case, with no accents and one space between runs. Models copy no more exactly.
pub(super) fn bare(text: &str) -> String {
    plain_lowercase(&words(text).map(|word| &text[word]).collect::<Vec<_>>().join(" "))
}

pub(super) fn loops(text: &str) -> bool {
    let characters: Vec<_> = text.chars().collect();
    let runs = characters.windows(RUN_CHARS);
    runs.clone().collect::<HashSet<_>>().len() * 2 < runs.len()
}

fn unwrapped(value: &Value, depth: usize) -> Option<ModelNotes> {
    let Some(summary) = value.get("summary").and_then(Value::as_str) else {
        let depth = depth.checked_sub(1)?;
        return match value {
            Value::Object(fields) => fields.values().find_map(|inner| unwrapped(inner, depth)),
            Value::Array(values) => values.iter().find_map(|inner| unwrapped(inner, depth)),
            Value::String(json) => unwrapped(&serde_json::from_str(json).ok()?, depth),
            _ => None,
        };
    };
    Some(ModelNotes {
        summary: summary.to_owned(),
        facts: entries(value, "values", MAX_CLAIMS),
        memories: entries(value, "user_memories", MAX_CLAIMS),
        episode: value.get("user_episode").and_then(|episode| MemoryClaim::deserialize(episode).ok()),
        personal_values: entries(value, "used_personal_values", MAX_PERSONAL_VALUES),
    })
}

fn entries<T: DeserializeOwned>(notes: &Value, key: &str, max: usize) -> Vec<T> {
    let listed = notes.get(key).and_then(Value::as_array).into_iter().flatten();
    listed.filter_map(|entry| T::deserialize(entry).ok()).take(max).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const GOOD: &str =
        r#"{"summary": "They chose the {blue} hull.", "values": [7, {"name": "hull", "value": "blue"}]}"#;

    fn check(text: &str, ending: Ending) -> Result<ModelNotes, UnusableAnswer> {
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
            (GOOD.to_owned(), Ending::CutOff, UnusableAnswer::CutOff),
            (GOOD.to_owned(), Ending::Declined, UnusableAnswer::Declined),
            (GOOD[..60].to_owned(), Ending::Complete, UnusableAnswer::Shapeless),
            ("That is not something I do.".to_owned(), Ending::Complete, UnusableAnswer::Shapeless),
            (summary("I'm sorry, but these notes are beyond me."), Ending::Complete, UnusableAnswer::Declined),
            (summary(" ... "), Ending::Complete, UnusableAnswer::Empty),
            (summary(&"The user asked about the hull. ".repeat(4)), Ending::Complete, UnusableAnswer::Looping),
            (summary(&"用户询问了船体".repeat(20)), Ending::Complete, UnusableAnswer::Looping),
        ] {
            assert_eq!(check(&text, ending), Err(why), "{text}");
        }
    }
}
