//! Tells a client's own errands, such as a title, a classifier or a compaction, from its user's conversation.

use crate::domain::{Message, Role, Text};
use crate::text::{clip, is_listed, plain_lowercase, sentences, words};
use crate::wire;

/// A task is stated at the start of a prompt.
const SEARCHED_BYTES: usize = 1200;
/// An errand is known by a sentence that has a word of each of these lists.
const ERRANDS: &str = "title tags classify categorize categorizing categorise summary summarize summarise \
    titulo etiquetas clasifica resumen";
const SUBJECTS: &str = "conversation chat transcript handoff conversacion";
const ORDERS: &str = "generate generates create write suggest classify categorize categorise summarize summarise \
    genera crea escribe clasifica";

/// `is_agents_errand` says that a coding agent made the request, and announced no folder in it.
pub(super) fn is_side_call(request: &wire::Request, is_agents_errand: impl Fn() -> bool) -> bool {
    let messages = &request.history.messages;
    if messages.last().into_iter().flat_map(Message::user_texts).any(|(_, text)| asks_for_an_errand(&text)) {
        return true;
    }
    if messages.iter().any(|message| message.role == Role::Assistant) || request.offers_tools() {
        return false;
    }
    // Every call of an agent's own loop offers its tools. A longer prompt may name such an errand among its tasks.
    request.raw_instructions().any(|json| {
        is_agents_errand() || (json.len() <= SEARCHED_BYTES && asks_for_an_errand(&Text::decode_escaped(json)))
    })
}

fn asks_for_an_errand(text: &str) -> bool {
    let plain = plain_lowercase(clip(text, SEARCHED_BYTES));
    sentences(&plain).map(|range| &plain[range]).any(|sentence| {
        let has_one_of = |list: &str| words(sentence).any(|at| is_listed(list, &sentence[at]));
        [SUBJECTS, ERRANDS, ORDERS].into_iter().all(has_one_of)
    })
}
