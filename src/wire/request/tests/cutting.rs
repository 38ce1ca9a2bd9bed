//! Where a history may be cut, and what must outlive a cut.

use super::*;
use crate::domain::Format::{Chat, Messages, Responses};
use crate::domain::{Message, Place, Role};

/// A letter for each role, after `+` if it is joined, and before `*` if it is pinned and `'` if it takes text.
fn shape(request: &Request) -> String {
    let mark = |set: bool, sign: &'static str| if set { sign } else { "" };
    let describe = |message: &Message| {
        let role = match message.role {
            Role::User => "U",
            Role::Assistant => "A",
            Role::Tool => "T",
            Role::System => "S",
        };
        [mark(message.joined, "+"), role, mark(message.pinned, "*"), mark(message.takes_text, "'")].concat()
    };
    request.history.messages.iter().map(describe).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(format: Format, history: Value, expected: &str) {
    assert_eq!(shape(&request(format, history)), expected);
}

#[test]
fn reused_ids_pair_within_their_round() {
    let call = json!({"role": "assistant", "tool_calls": [{"id": "0", "function": {"name": "f", "arguments": "{}"}}]});
    let result = json!({"role": "tool", "tool_call_id": "0", "content": "ok"});
    let history = json!([system("be brief"), user("go"), call, result, call, result, system("now"), user("more")]);
    check(Chat, history, "U' A +T' A +T' S* U'");
}

#[test]
fn a_result_answers_the_first_open_call_of_the_latest_round_with_its_id() {
    // Each call as `message.part`, then its result.
    let pairs = |history: Value, range| {
        let name = |place: Place| format!("{}.{}", place.message, place.part);
        let exchanges = request(Messages, history).history.exchanges(range);
        exchanges
            .iter()
            .map(|pair| name(pair.call) + ">" + &pair.result.map(name).unwrap_or_default())
            .collect::<Vec<_>>()
    };
    let calls = |ids: &[&str]| assistant(Value::from_iter(ids.iter().map(|id| tool_use(id))));
    let results = |ids: &[&str]| user(Value::from_iter(ids.iter().map(|id| tool_result(id, "ok"))));
    let reused = json!([calls(&["a"]), user("stop"), calls(&["a", "b", "a"]), results(&["b", "a", "a", "a"])]);
    assert_eq!(pairs(reused.clone(), 0..4), ["0.0>", "2.0>3.1", "2.1>3.0", "2.2>3.2"]);
    assert_eq!(pairs(reused, 1..3), ["2.0>", "2.1>", "2.2>"]);
    let late = json!([calls(&["a", ""]), user("wait"), calls(&["b"]), results(&["a"])]);
    assert_eq!(pairs(late, 0..4), ["0.0>3.0", "0.1>", "2.0>"]);
    let no_ids = json!([calls(&["", ""]), results(&[""]), assistant("so"), results(&[""])]);
    assert_eq!(pairs(no_ids, 0..4), ["0.0>1.0", "0.1>"]);
}

#[test]
fn nothing_parts_a_call_from_a_late_result() {
    let history = json!([user("go"), item("function_call", "a"), user("wait"), item("function_call_output", "a")]);
    let whole = request(Responses, history);
    assert_eq!(shape(&whole), "U' A +U' +T'");
    assert_eq!(shape(&whole.truncated(3)), "U' A U'");
    assert_eq!(shape(&whole.truncated(3).truncated(9)), "U' A U'");
}

#[test]
fn a_call_that_was_never_answered_does_not_hold_later_turns() {
    let server = json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}});
    let history = json!([user("go"), assistant([server, tool_use("a")]), user("stop"), assistant("ok"), user("hi")]);
    check(Messages, history, "U' A U' A U'");
}

#[test]
fn one_reply_stays_whole_and_reasoning_stays_with_what_follows() {
    let reasoning = json!({"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "x"});
    let (call, output) = (item("custom_tool_call", "a"), item("custom_tool_call_output", "a"));
    let history = json!([user("go"), reasoning, assistant("so"), call, output, reasoning, user("stop")]);
    check(Responses, history, "U' A +A +A +T' A +U'");
}

#[test]
fn no_text_and_no_cut_while_the_provider_waits() {
    let server = json!({"type": "server_tool_use", "id": "s", "name": "code_execution", "input": {}});
    let done = json!({"type": "code_execution_tool_result", "tool_use_id": "s", "content": {"stdout": "4"}});
    let result = |id| user([tool_result(id, "ok")]);
    let (opens, closes) = (assistant([server, tool_use("a")]), assistant([done, tool_use("c")]));
    let history = json!([
        user("go"),
        opens,
        result("a"),
        assistant([tool_use("b")]),
        result("b"),
        closes,
        result("c"),
        assistant("4")
    ]);
    let whole = request(Messages, history);
    assert_eq!(shape(&whole), "U' A +T +A +T +A +T' A");
    assert_eq!(shape(&whole.truncated(5)), "U' A +T +A +T");

    let mut from_code = tool_use("a");
    from_code["caller"] = json!({"type": "code_execution_20260120", "tool_id": "s"});
    check(
        Messages,
        json!([user("go"), assistant([from_code]), result("a"), assistant("4"), user("so")]),
        "U' A +T +A U'",
    );
}

#[test]
fn state_is_pinned() {
    let loaded = user([tool_result("a", [json!({"type": "tool_reference", "tool_name": "f"})])]);
    let fallback = assistant([json!({"type": "fallback"}), text("hm")]);
    let added = system([json!({"type": "tool_addition", "tool": {"name": "g"}})]);
    check(
        Messages,
        json!([user("go"), assistant([tool_use("a")]), loaded, fallback, user("so"), added]),
        "U' A +T* A* U' +S*",
    );

    let state = ["additional_tools", "configuration_update", "compaction_trigger"].map(|name| json!({"type": name}));
    let (search, found) = (item("tool_search_call", "a"), item("tool_search_output", "a"));
    check(Responses, json!([user("go"), search, found, state[0], state[1], state[2]]), "U' A +T* S* S* S");
}

#[test]
fn results_with_no_place_for_text_take_none() {
    let history = json!([user("go"), item("local_shell_call", "a"), item("local_shell_call_output", "a")]);
    check(Responses, history, "U' A +T");
    check(Messages, json!([user("go"), assistant([tool_use("a")]), user([tool_result("a", Value::Null)])]), "U' A +T");
}

#[test]
fn the_floor_is_past_the_last_compaction() {
    let compacted = |content: Value| assistant([json!({"type": "compaction", "content": content}), text("on")]);
    let history = json!([user("one"), compacted("so far".into()), user("two"), compacted(Value::Null), user("three")]);
    let whole = request(Messages, history);
    let facts = |request: &Request| (request.history.floor, request.history.messages[0].tokens);
    assert_eq!((facts(&whole), facts(&whole.truncated(1))), ((2, 0), (0, 5)));

    let history = json!([user("one"), {"type": "compaction", "encrypted_content": "x"}, user("two")]);
    assert_eq!(facts(&request(Responses, history)), (2, 5));
}

#[test]
fn an_async_call_is_pinned_until_its_last_result_and_joins_nothing_to_it() {
    let mut running = tool_result("a", "begun");
    running["status"] = "running".into();
    let (call, running, done) = (assistant([tool_use("a")]), user([running]), user([tool_result("a", "done")]));
    let whole = request(Messages, json!([user("go"), call, running, assistant("so"), running, assistant("so"), done]));
    assert_eq!(shape(&whole), "U' A +T' A +T' A +T'");
    assert_eq!(shape(&whole.truncated(5)), "U' A* +T' A +T'");
    assert!(whole.history.answered_calls(0).eq([(1, 2), (1, 4), (1, 6)]));
}

#[test]
fn only_the_latest_state_and_an_unspent_system_message_are_pinned() {
    let listed = |server| json!({"type": "mcp_list_tools", "server_label": server, "tools": []});
    let deadline = json!({"type": "reasoning_deadline", "deadline": "2027-01-01T00:00:00Z"});
    let history = json!([user("go"), listed("a"), listed("b"), deadline, user("on"), listed("a"), deadline]);
    check(Responses, history, "U' A +A* +A U' A* +A*");

    let once = json!({"role": "system", "content": "Hurry.", "clear_at": "next_user_message"});
    let whole = request(Messages, json!([user("go"), once, assistant("so"), user("on"), once]));
    assert_eq!((&*shape(&whole), &*shape(&whole.truncated(2))), ("U' +S A U' +S*", "U' +S*"));
}

#[test]
fn a_result_with_no_sure_id_pairs_by_id_then_by_name_and_then_by_order() {
    let call = |id: Option<&str>, name| json!({"functionCall": {"id": id, "name": name}});
    let result = |id: Option<&str>, name| json!({"functionResponse": {"id": id, "name": name, "response": {}}});
    let calls = [call(Some("1"), "a"), call(Some("2"), "a"), call(None, "b"), call(None, "c")];
    let results = [result(Some("2"), "a"), result(Some("made-up"), "c"), result(None, "a"), result(None, "")];
    let contents = json!([{"parts": {"text": "go"}}, {"role": "model", "parts": calls}, {"parts": results}]);
    let request = request(Format::Gemini, contents);
    assert_eq!(shape(&request), "U' A +T'");
    assert!(request.history.exchanges(0..3).iter().map(|pair| pair.result.unwrap().part).eq([2, 0, 3, 1]));
}
