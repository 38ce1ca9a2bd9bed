//! What Tersa promises of any forwarded request, beyond its being valid.

use std::collections::HashMap;

use serde_json::Value;
use tersa::internal::domain::{Format, History, Role};

use super::provider::{blocks, is_instruction, is_thinking, open_calls, running_call};

/// Both histories are as a model reads them.
pub(super) fn assert_faithful(format: Format, original: &[Value], forwarded: &[Value]) {
    let places: HashMap<_, _> = original.iter().enumerate().map(|(at, entry)| (&entry["serial"], at)).collect();
    let sent: Vec<usize> = forwarded.iter().map(|entry| places[&entry["serial"]]).collect();
    for (entry, &at) in forwarded.iter().zip(&sent) {
        let untouched = *entry == original[at];
        assert!(
            untouched || bare(entry) == bare(&original[at]),
            "{entry}\nis more than an addition to\n{}",
            original[at]
        );
        let thinking = |entry| blocks(entry).iter().filter(|block| is_thinking(block)).count();
        assert!([0, thinking(&original[at])].contains(&thinking(entry)), "adjacent thinking must go together");
        let is_awaited = entry["role"] == "user" && running_call(&original[..at]).is_some();
        assert!(untouched || !is_awaited, "text was added while a server call was running");
    }
    let in_order = sent.iter().filter(|&&at| !is_instruction(&original[at])).is_sorted_by(|a, b| a < b);
    assert!(in_order, "the order changed: {sent:?}");
    assert!(matches!(format, Format::Messages | Format::Gemini) || sent[0] == 0, "the system prompt must stay first");
    let newest = original.iter().rposition(|entry| !is_instruction(entry)).unwrap();
    assert!(sent.contains(&newest), "the newest message is gone");

    assert_eq!(open_calls(forwarded), open_calls(original), "the model must know which calls are open");

    for (at, entry) in original.iter().enumerate() {
        if is_instruction(entry) {
            let says_it = |&other: &usize| ["content", "tools"].iter().all(|key| original[other][key] == entry[key]);
            assert!(sent.iter().any(says_it), "{entry} is gone");
        }
        assert!(!holds_state(entry) || sent.contains(&at), "{entry} is gone");
        if entry["type"] == "reasoning" {
            let [reasoning, next] = [at, at + 1].map(|at| sent.iter().position(|&sent| sent == at));
            assert_eq!(reasoning.map(|place| place + 1), next, "reasoning stays or goes with the item after it");
        }
    }
    if matches!(format, Format::Chat | Format::Ollama) {
        // Strict templates want the roles to alternate wherever the client's did.
        let spoken: Vec<_> = sent.iter().copied().filter(|&at| !is_instruction(&original[at])).collect();
        for pair in spoken.windows(2).filter(|pair| original[pair[0]]["role"] == original[pair[1]]["role"]) {
            assert!(original[pair[0] + 1..pair[1]].iter().all(is_instruction), "a role repeats at {pair:?}");
        }
    }
}

fn holds_state(value: &Value) -> bool {
    matches!(value["type"].as_str(), Some("tool_reference" | "tool_search_output" | "compaction"))
        || blocks(value).iter().any(holds_state)
}

/// The value without briefs, notes and thinking. If a quote could close a delimiter, some of one would be left.
fn bare(value: &Value) -> Value {
    match value {
        Value::String(text) => without(&without(text, "note"), "brief").into(),
        Value::Array(items) => {
            let left: Vec<_> =
                items.iter().filter(|item| !is_thinking(item)).map(bare).filter(|item| item["text"] != "").collect();
            match &left[..] {
                [block] if block["type"] == "text" => block["text"].clone(),
                _ => left.into(),
            }
        }
        Value::Object(members) => {
            let left = members.iter().map(|(key, value)| (key.clone(), bare(value)));
            left.filter(|(key, value)| key != "tersa" || value != "").collect()
        }
        _ => value.clone(),
    }
}

fn without(text: &str, addition: &str) -> String {
    let Some((before, rest)) = text.split_once(&format!("<tersa-{addition}>")) else { return text.to_owned() };
    let (_, after) = rest.split_once(&format!("</tersa-{addition}>")).unwrap();
    match before.strip_suffix("\n\n") {
        Some(before) => format!("{before}{after}"),
        None => format!("{before}{}", after.strip_prefix("\n\n").unwrap_or(after)),
    }
}

/// No fewer tokens than any fold must leave: the last exchange, and all state, each with the turn that it is in.
pub(super) fn unavoidable_tokens(history: &History) -> u32 {
    let messages = &history.messages;
    let last_exchange = messages.iter().rposition(|message| !message.joined && message.role != Role::System).unwrap();
    let mut stays = vec![false; messages.len()];
    let is_late = |&(call, result): &(usize, usize)| (call + 1..=result).any(|at| !messages[at].joined);
    let late = history.answered_calls(0).filter(is_late).flat_map(<[usize; 2]>::from);
    for at in
        (0..messages.len()).filter(|&at| messages[at].pinned || at < history.floor || at >= last_exchange).chain(late)
    {
        let start = (0..=at).rfind(|&start| !messages[start].joined).unwrap();
        let end = (at + 1..messages.len()).find(|&end| !messages[end].joined).unwrap_or(messages.len());
        let is_user = |at: &usize| messages[*at].role == Role::User;
        let opener = (0..=start).rev().skip_while(|at| !is_user(at)).take_while(is_user);
        opener.chain(start..end).for_each(|at| stays[at] = true);
    }
    messages.iter().zip(stays).filter(|(_, stays)| *stays).map(|(message, _)| message.tokens).sum()
}
