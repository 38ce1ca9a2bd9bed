//! Facts in the user's own words: settled values, standing instructions, and bare answers with their questions.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::contents::turn_digest;
use crate::context::{is_question, weight};
use crate::domain::{History, Message};
use crate::privacy::{Redacted, Redactor};
use crate::store::Record;
use crate::text;
use crate::thread::closing_sentences;

/// How much of a turn's prose is read. What runs longer is mostly pasted.
const READ_BYTES: usize = 1000;
const MAX_IN_A_TURN: usize = 6;
/// A sentence reaches this with a rule, a choice or a value, and not with a name or an "I" alone.
const MIN_WEIGHT: f32 = 1.25;
const BARE_ANSWER_BYTES: usize = 60;
/// An answer is written as the value of its question, which is how a bare password or name is recognised.
const ANSWER_OPENS: &str = ": \"";

/// The facts of one turn.
#[derive(Serialize, Deserialize)]
pub(super) struct TurnStatements(Vec<StatedFact>);

#[derive(Serialize, Deserialize)]
pub(super) struct StatedFact {
    #[serde(flatten)]
    words: StatedWords,
    /// The digest of the message that it is from. None in an earlier release's record.
    #[serde(default)]
    pub(super) message: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StatedWords {
    Statement(Redacted),
    Answer(Redacted),
}

impl Record for TurnStatements {
    const KIND: &'static str = "said";
}

impl TurnStatements {
    /// From the messages after the model's last one.
    pub(super) fn read(history: &History, redactor: &mut Redactor<'_>) -> Option<Self> {
        let (old, new) = history.messages.split_at(history.new_from());
        let words = prose(new);
        let words = words.trim();
        if words.is_empty() {
            return None;
        }
        let message = new.iter().rfind(|message| message.has_user_text()).map(turn_digest);
        let is_bare = words.len() <= BARE_ANSWER_BYTES && !is_question(words) && text::sentences(words).count() == 1;
        if let Some(question) = old.last().filter(|_| is_bare).and_then(closing_question) {
            let answer = redactor.redact(&format!("{question}{ANSWER_OPENS}{words}\""));
            return Some(Self(vec![StatedFact { words: StatedWords::Answer(answer), message }]));
        }
        // Redacted whole, since what marks a value as a secret may stand in the line before it.
        let words = redactor.redact_start(words, READ_BYTES);
        let settles = |sentence: &str| !is_question(sentence) && weight(sentence) >= MIN_WEIGHT;
        let settled = text::sentences(words.as_str()).filter(|range| settles(&words.as_str()[range.clone()]));
        let fact = |range| StatedFact { words: StatedWords::Statement(words.part(range)), message };
        Some(Self(settled.take(MAX_IN_A_TURN).map(fact).collect()))
    }

    /// Removes the facts for whose text `must_drop` holds, and says whether there were any.
    pub(super) fn remove(&mut self, mut must_drop: impl FnMut(&str) -> bool) -> bool {
        self.0.extract_if(.., |fact| must_drop(fact.text())).count() > 0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn prose(messages: &[Message]) -> String {
    let mut words = String::new();
    for (_, said) in messages.iter().flat_map(Message::user_texts) {
        for range in text::prose(&said) {
            let room = (2 * READ_BYTES).saturating_sub(words.len());
            if room == 0 {
                return words;
            }
            words.extend([text::clip(&said[range], room), "\n"]);
        }
    }
    words
}

/// Without its question marks.
fn closing_question(message: &Message) -> Option<String> {
    let ending = closing_sentences(message)?;
    let sentences: Vec<_> = text::sentences(&ending).map(|range| &ending[range]).collect();
    let question = sentences.into_iter().rev().take(2).find(|sentence| is_question(sentence))?;
    Some(question.trim_matches(['¿', '?', '？', '؟']).to_owned())
}

impl StatedFact {
    pub(super) fn text(&self) -> &str {
        let (StatedWords::Statement(text) | StatedWords::Answer(text)) = &self.words;
        text.as_str()
    }

    /// Equal for two answers to one question, and for a sentence said again with other values.
    fn topic(&self) -> String {
        let text = match &self.words {
            StatedWords::Statement(text) => text.as_str(),
            StatedWords::Answer(text) => {
                text.as_str().rsplit_once(ANSWER_OPENS).map_or(text.as_str(), |(asked, _)| asked)
            }
        };
        let words = text.split_whitespace().filter(|word| !word.contains(char::is_numeric) && !word.contains('<'));
        let topic: String = words.flat_map(str::chars).filter(|c| c.is_alphabetic()).collect();
        if topic.is_empty() { text.to_owned() } else { topic.to_lowercase() }
    }
}

/// The latest `max` facts that no later turn replaced, oldest first.
pub(super) fn standing(newest_first: impl Iterator<Item = TurnStatements>, max: usize) -> Vec<StatedFact> {
    let (mut facts, mut settled) = (Vec::new(), HashSet::new());
    for TurnStatements(turn) in newest_first {
        let topics: Vec<_> = turn.iter().map(StatedFact::topic).collect();
        facts.extend(turn.into_iter().rev().filter(|fact| !settled.contains(&fact.topic())));
        settled.extend(topics);
    }
    facts.truncate(max);
    facts.reverse();
    facts
}
