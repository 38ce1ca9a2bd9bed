//! Sending a prompt again with a follow-up.

use serde_json::{Value, json};

use crate::domain::{Answer, Format, ToolCall};
use crate::wire::{CapField, FollowUp, Request, parse};

fn request(format: Format, fields: &Value) -> Request {
    let key = if format == Format::Responses { "input" } else { "messages" };
    let mut body = json!({key: [{"role": "user", "content": "Hi."}]});
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    parse(format, body.to_string().into()).unwrap()
}

fn resent(request: &Request, answer: &Answer) -> String {
    let follow_up = FollowUp { answer, instruction: "Sum up.", max_output_tokens: 900, cap_field: CapField::MaxTokens };
    String::from_utf8(request.resend(None, &follow_up).unwrap().into()).unwrap()
}

#[test]
fn the_prompt_keeps_its_bytes_and_a_tool_call_follows_it_as_text() {
    let history = r#"[ {"role":"user","content":[{"type":"text","text":"caf\u00e9","cache_control":{"type":"ephemeral"}}]},
        {"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"s"},{"type":"text","text":"Yes?"}]},
        {"role":"user","content":"Look."}, {"role":"system","content":"Be brief."} "#;
    let body = format!(r#"{{"temperature":1.0e0,"messages":{history}]}}"#);
    let call = ToolCall { id: "1".into(), name: "ls".into(), arguments: "{}".into() };
    let answer = Answer { text: "Looking. ".into(), calls: vec![call], ..Answer::default() };
    let added = r#"{"content":"Looking.\n(Called ls with {})","role":"assistant"},{"content":"Sum up.","role":"user"}"#;
    let request = parse(Format::Messages, body.into()).unwrap();
    assert!(request.can_be_resent());
    assert_eq!(
        resent(&request, &answer),
        format!(r#"{{"temperature":1.0e0,"messages":{history},{added}],"max_tokens":900}}"#)
    );
}

#[test]
fn only_the_cap_and_the_way_of_answering_are_overridden() {
    let thinking = json!({"type": "enabled", "budget_tokens": 3000});
    for (format, sent, expected) in [
        (
            Format::Chat,
            json!({"stream": true, "stream_options": {}, "n": 2, "stop": "x", "store": true, "metadata": {}, "seed": 1}),
            json!({"seed": 1, "max_tokens": 900}),
        ),
        (
            Format::Chat,
            json!({"max_completion_tokens": 5, "reasoning_effort": "low", "tool_choice": "none"}),
            json!({"max_completion_tokens": 4996, "reasoning_effort": "low", "tool_choice": "none"}),
        ),
        (
            Format::Responses,
            json!({"input": "Hi.", "store": true, "background": true, "reasoning": {"effort": "none"}}),
            json!({"store": false, "reasoning": {"effort": "none"}, "max_output_tokens": 900}),
        ),
        (
            Format::Messages,
            json!({"max_tokens": 64000, "thinking": thinking, "stop_sequences": ["x"]}),
            json!({"max_tokens": 3900, "thinking": thinking}),
        ),
        (
            Format::Messages,
            json!({"max_tokens": 3001, "thinking": thinking}),
            json!({"max_tokens": 3001, "thinking": thinking}),
        ),
    ] {
        let mut body: Value = serde_json::from_str(&resent(&request(format, &sent), &Answer::default())).unwrap();
        let fields = body.as_object_mut().unwrap();
        let history = fields.remove("messages").or_else(|| fields.remove("input")).unwrap();
        let said: Vec<_> = history.as_array().unwrap().iter().map(|entry| entry["content"].as_str().unwrap()).collect();
        assert_eq!((said, body), (vec!["Hi.", "(No text.)", "Sum up."], expected));
    }
}

#[test]
fn the_answer_has_reasoning_content_where_the_history_does() {
    let (asked, reply) =
        (json!({"role": "user", "content": "Hi."}), json!({"role": "assistant", "reasoning_content": "Hm."}));
    let request = request(Format::Chat, &json!({"messages": [asked, reply, asked]}));
    assert_eq!(resent(&request, &Answer::default()).matches("reasoning_content").count(), 2);
}

#[test]
fn a_forced_tool_a_schema_a_prefill_or_a_providers_tool_rules_it_out() {
    let asked = json!({"role": "user", "content": "Hi."});
    for (format, fields, is_possible) in [
        (Format::Chat, json!({"tool_choice": "auto", "tools": [{"type": "function"}]}), true),
        (Format::Chat, json!({"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto"}}}), true),
        (Format::Chat, json!({"tool_choice": {"type": "function", "function": {"name": "ls"}}}), false),
        (Format::Chat, json!({"function_call": {"name": "ls"}}), false),
        (Format::Chat, json!({"web_search_options": {}}), false),
        (Format::Chat, json!({"guided_json": {}}), false),
        (Format::Responses, json!({"tools": [{"type": "shell"}], "text": {"format": {"type": "text"}}}), true),
        (Format::Responses, json!({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}), false),
        (Format::Responses, json!({"text": {"format": {"type": "json_schema"}}}), false),
        (Format::Responses, json!({"input": [asked, {"type": "additional_tools", "tools": [{"type": "mcp"}]}]}), false),
        (Format::Responses, json!({"input": [asked, {"type": "compaction_trigger"}]}), false),
        (Format::Messages, json!({"tools": [{"name": "ls"}, {"type": "bash_20250124"}]}), true),
        (Format::Messages, json!({"tools": [{"type": "code_execution_20250825"}]}), false),
        (Format::Messages, json!({"tool_choice": {"type": "any"}}), false),
        (Format::Messages, json!({"output_config": {"format": {"type": "json_schema"}}}), false),
        (Format::Messages, json!({"messages": [asked, {"role": "assistant", "content": "{"}]}), false),
    ] {
        assert_eq!(request(format, &fields).can_be_resent(), is_possible, "{fields}");
    }
}
