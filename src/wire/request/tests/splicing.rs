//! What a splice changes, and what it leaves.

use crate::domain::NoteText;
use fastrand::Rng;

use super::*;
use crate::domain::Format::{Chat, Messages, Responses};
use crate::domain::Splice;

fn spliced(request: &Request, splice: &Splice) -> Value {
    serde_json::from_slice::<Value>(&request.splice(splice)).unwrap()[history_key(request.history.format)].take()
}

fn brief_and_note(message: usize) -> Splice {
    Splice {
        brief: Some((message, "B".into())),
        notes: vec![NoteText { message, result: None, text: "N".into() }],
        ..Splice::default()
    }
}

#[track_caller]
fn check_added(format: Format, message: Value, expected: Value) {
    assert_eq!(spliced(&request(format, json!([message])), &brief_and_note(0)), json!([expected]));
}

#[test]
fn all_that_is_not_edited_stays_byte_for_byte() {
    let body = r#" {"z": 1.50e0, "messages": [ {"role":"system","content":"s"} , {"role":"user","content":"\u0061"},
        {"role":"assistant","content":"old"}, {"x": -0, "role": "assistant", "reasoning_content": "r"} ,  {"role":"user","content":"b"} ], "a": 2} "#;
    let request = parse(Chat, body.into()).unwrap();
    assert_eq!(request.splice(&Splice::default()), body);
    let fold = Splice { kept: vec![0], cut: 2, brief: Some((0, "say \"é\"".into())), ..Splice::default() };
    let expected = r#" {"z": 1.50e0, "messages": [ {"role":"system","content":"s"} , {"role":"user","content":"say \"é\"\n\n\u0061"},{"x": -0, "role": "assistant", "reasoning_content": "r"} ,  {"role":"user","content":"b"} ], "a": 2} "#;
    assert_eq!(request.splice(&fold), expected);
}

#[test]
fn text_goes_inside_the_user_s_text() {
    check_added(Messages, user("hi"), user("B\n\nhi\n\nN"));
    check_added(Messages, user([text("hi")]), user([text("B\n\nhi\n\nN")]));
    let around = |first, last| user([text(""), text(first), image(), text(last), text("")]);
    check_added(Chat, around("a", "b"), around("B\n\na", "b\n\nN"));
    assert_eq!(spliced(&request(Responses, json!("hi")), &brief_and_note(0)), "B\n\nhi\n\nN");
}

#[test]
fn a_message_with_no_text_gets_some() {
    check_added(Messages, user([image()]), user([text("B"), image(), text("N")]));
    check_added(Chat, user(""), user("B\n\nN"));
    check_added(Responses, user(json!([])), user([json!({"type": "input_text", "text": "B\n\nN"})]));
}

#[test]
fn in_a_tool_s_result_both_go_at_the_end() {
    let results = |last: Value| user([tool_result("a", "one"), tool_result("b", last)]);
    check_added(Messages, results(json!("two")), results(json!("two\n\nB\n\nN")));
    check_added(Messages, results(json!([text("two")])), results(json!([text("two\n\nB\n\nN")])));
    check_added(Messages, results(json!([image()])), results(json!([image(), text("B\n\nN")])));
    let spoken = |words| user([tool_result("a", "one"), text(words)]);
    check_added(Messages, spoken("so"), spoken("so\n\nB\n\nN"));
    let tool = |content| json!({"role": "tool", "tool_call_id": "a", "content": content});
    check_added(Chat, tool("ok"), tool("ok\n\nB\n\nN"));
    let output = |output| json!({"type": "function_call_output", "call_id": "a", "output": output});
    check_added(Responses, output("ok"), output("ok\n\nB\n\nN"));
    check_added(Responses, item("local_shell_call_output", "a"), item("local_shell_call_output", "a"));
}

#[test]
fn thinking_is_stripped_up_to_a_point_and_leaves_no_empty_message() {
    let redacted = json!({"type": "redacted_thinking", "data": "x"});
    let mixed = assistant([thinking(), redacted.clone(), text("a"), thinking(), redacted, text("b"), thinking()]);
    let history = json!([user("1"), mixed, user("2"), assistant([thinking()]), user("3"), mixed, user("4")]);
    assert_eq!(
        spliced(&request(Messages, history), &Splice { strip_before: 5, ..Splice::default() }),
        json!([user("1"), assistant([text("a"), text("b")]), user("2"), user("3"), mixed, user("4")])
    );
}

#[test]
fn kept_messages_go_in_their_order_and_a_truncation_ends_early() {
    let whole = request(Chat, json!([system("s"), user("0"), system("1"), user("2"), assistant("3"), user("4")]));
    let fold = Splice { kept: vec![2, 1], cut: 3, ..Splice::default() };
    assert_eq!(spliced(&whole.truncated(4), &fold), json!([system("s"), user("2"), system("1"), assistant("3")]));
    assert_eq!(spliced(&whole.truncated(0), &fold), json!([system("s")]));
}

#[test]
fn any_splice_of_any_history_gives_json() {
    let mut rng = Rng::with_seed(3);
    let blocks =
        [text("é"), text(""), thinking(), image(), tool_use("a"), tool_result("a", json!([])), json!(7), json!("s")];
    for _ in 0..1500 {
        let format = [Chat, Messages, Responses][rng.usize(..3)];
        let mut message = || {
            let content = match rng.usize(..6) {
                0 => blocks[rng.usize(..blocks.len())].clone(),
                _ => (0..rng.usize(..4)).map(|_| blocks[rng.usize(..blocks.len())].clone()).collect(),
            };
            if rng.bool() { user(content) } else { assistant(content) }
        };
        let request = request(format, json!([message(), message(), message()])).truncated(rng.usize(1..5));
        let mut number = || if rng.u8(..8) == 0 { usize::MAX } else { rng.usize(..4) };
        let splice = Splice {
            marker: None,
            kept: vec![number(), number()],
            cut: number(),
            brief: Some((number(), "\"B\\".into())),
            notes: ["N\n", ""]
                .map(|text| NoteText { message: number(), result: Some(number()), text: text.into() })
                .into(),
            strip_before: number(),
        };
        assert!(spliced(&request, &splice).is_array());
    }
}

#[test]
fn a_carried_system_message_stays_after_the_newest_message() {
    let system = json!({"role": "system", "content": "rule"});
    let history = json!([user("old"), system, {"role": "assistant", "content": "done"}, user("new")]);
    let fold = Splice { kept: vec![3, 1], cut: 4, ..Splice::default() };
    assert_eq!(spliced(&request(Messages, history), &fold), json!([user("new"), system]));
}
