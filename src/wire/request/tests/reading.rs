//! What is read from a request.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;
use crate::domain::Format::{Chat, Messages, Responses};
use crate::domain::{Caching, Message, Part};
use crate::wire::{RequestError, guess_format};

fn only(format: Format, message: Value) -> Message {
    request(format, json!([message])).history.messages.remove(0)
}

fn marked(mut block: Value, ttl: &str) -> Value {
    block["cache_control"] = json!({"type": "ephemeral", "ttl": ttl});
    block
}

#[track_caller]
fn check_parts(format: Format, message: Value, expected: &[&str]) {
    let describe = |part: &Part| match part {
        Part::Text(_) => part.text().into_owned(),
        Part::Call { id, name, .. } => format!("{}: {}({})", id.decode(), name.decode(), part.text()),
        Part::Result { flagged, .. } => format!("{} {}", if *flagged { "!" } else { "=" }, part.text()),
        Part::Media => "media".into(),
    };
    assert_eq!(only(format, message).parts.iter().map(describe).collect::<Vec<_>>(), expected);
}

#[test]
fn calls_and_results_of_every_kind_become_parts() {
    let mut failed = tool_result("a", [text("no\tway"), image(), text("sorry")]);
    failed["is_error"] = true.into();
    check_parts(Messages, user([failed, text(""), text("why?")]), &["! no\tway\nsorry", "media", "why?"]);
    let found = json!([{"type": "web_search_result", "title": "Lamps", "encrypted_content": "x"}]);
    let search = json!({"type": "web_search_tool_result", "tool_use_id": "s", "content": found});
    check_parts(Messages, assistant([thinking(), search, tool_use("a")]), &["= Lamps", "a: look({})"]);

    let older = json!({"role": "assistant", "content": null, "function_call": {"name": "f", "arguments": "{\"a\":1}"}});
    check_parts(Chat, older, &["f: f({\"a\":1})"]);
    check_parts(Chat, json!({"role": "function", "name": "f", "content": "2"}), &["= 2"]);
    let custom = json!({"role": "assistant", "tool_calls": [{"id": "a", "custom": {"name": "sh", "input": "ls"}}]});
    check_parts(Chat, custom, &["a: sh(ls)"]);

    let shell = json!({"type": "local_shell_call", "call_id": "a", "action": {"command": ["ls"]}});
    check_parts(Responses, shell, &[r#"a: local_shell_call({"command":["ls"]})"#]);
    let remote = json!({"type": "mcp_call", "id": "m", "name": "f", "arguments": "{}", "error": "down"});
    check_parts(Responses, remote, &["m: f({})", "! down"]);
}

#[test]
fn the_digest_ignores_form() {
    let digest = |message| only(Messages, message).digest;
    assert_eq!(digest(user("hi")), digest(user([text(""), marked(text("hi"), "5m")])));
    assert_eq!(digest(assistant("hi")), digest(assistant([thinking(), text("hi")])));
    assert_eq!(digest(user([image()])), digest(user([marked(image(), "5m")])));
    assert_eq!(digest(user([tool_result("a", "ok")])), digest(user([tool_result("a", [text("ok")])])));

    let [one, other] = [
        r#"{"role":"assistant","content":[{"type":"tool_use","id":"a","input":{"x":1,"y":{"p":1,"q":2}}},{"type":"new","k":1}]}"#,
        r#"{"content":[{"input":{"y": {"q":2, "p":1},"x":1},"id":"a","type":"tool_use"},{"k":1,"type":"new"}],"role":"assistant"}"#,
    ]
    .map(|message| parse(Messages, format!(r#"{{"messages":[{message}]}}"#).into()).unwrap().history.messages.remove(0));
    assert_eq!((one.digest, one.parts[0].text()), (other.digest, other.parts[0].text()));
}

#[test]
fn the_digest_tells_content_apart() {
    let unknown = |a: i32, b: i32| user([json!({"type": "new", "a": a, "b": b})]);
    let messages = [
        user("ab"),
        assistant("ab"),
        user([text("a"), text("b")]),
        user([text("b"), text("a")]),
        user([text("ab"), image()]),
        user([tool_result("a", "ab")]),
        user([tool_result("b", "ab")]),
        unknown(1, 2),
        unknown(2, 1),
    ];
    let digests: std::collections::BTreeSet<_> = messages.iter().map(|m| only(Messages, m.clone()).digest).collect();
    assert_eq!(digests.len(), messages.len());
}

#[test]
fn digests_stay_as_stored_checkpoints_know_them() {
    let call = json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]});
    let histories = [
        (Chat, [call, json!({"role": "tool", "tool_call_id": "a", "content": "ok"})]),
        (Responses, [item("function_call", "a"), item("function_call_output", "a")]),
        (Messages, [assistant([thinking(), tool_use("a")]), user([tool_result("a", [image()])])]),
    ];
    let digests = histories.map(|(format, [call, result])| {
        let history = request(format, json!([system("s"), user("hi"), call, result])).history;
        (format as u8, history.messages.iter().fold(history.head_digest, |all, message| all ^ message.digest as u64))
    });
    assert_eq!(digests, [(0, 17057556185709291916), (1, 13652371206152407950), (2, 6807452005723416906)]);
}

#[test]
fn only_what_a_model_reads_counts() {
    let escaped = parse(Chat, r#"{"messages":[{"role":"user","content":"\u00e9\u00e9\n\n\n\n"}]}"#.into()).unwrap();
    assert_eq!(escaped.history.tokens(), 2 + 4);
    let thought =
        only(Messages, assistant([thinking(), json!({"type": "redacted_thinking", "data": "x".repeat(900)})]));
    assert_eq!((thought.tokens, thought.thinking_tokens), (4 + 4, 4));
    let reasoning =
        json!({"type": "reasoning", "id": "r", "summary": [text("four")], "encrypted_content": "x".repeat(900)});
    assert_eq!(only(Responses, reasoning).tokens, 1 + 4);
    assert_eq!(only(Responses, json!({"type": "new", "id": "x".repeat(40), "words": "abcdefgh"})).tokens, 2 + 4);
}

#[test]
fn media_count_by_size_and_never_as_text() {
    let encode = |parts: &[&[u8]]| BASE64_STANDARD.encode([parts.concat(), vec![0; 90_000]].concat());
    let png = encode(&[b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", &280_u32.to_be_bytes(), &64_u32.to_be_bytes()]);
    let jpeg = encode(&[b"\xFF\xD8\xFF\xE1\x20\x02", &[0; 0x2000], b"\xFF\xC0\0\x11\x08\0\x40\x01\x18"]);
    let inline = |kind: &str, data: &str| json!({"type": kind, "source": {"type": "base64", "data": data}});
    let url = format!("data:image/png;base64,{png}");
    for (format, block, expected) in [
        (Messages, inline("image", &png), 10 * 3),
        (Messages, inline("image", &jpeg), 10 * 3),
        (Messages, tool_result("a", [inline("image", &png)]), 10 * 3),
        (Messages, image(), 1800),
        (Messages, inline("document", &png), 2 * 3000),
        (Messages, json!({"type": "document", "source": {"type": "text", "data": "abcd"}}), 1),
        (Messages, json!({"type": "new", "blob": encode(&[])}), 1800),
        (Chat, json!({"type": "image_url", "image_url": {"url": url}}), 9 * 2),
        (Chat, json!({"type": "input_audio", "input_audio": {"data": png}}), 100),
        (Responses, json!({"type": "input_image", "image_url": url}), 9 * 2),
        (Responses, json!({"type": "input_file", "file_data": url}), 2 * 3000),
    ] {
        assert_eq!(only(format, user([block.clone()])).tokens, expected + 4, "{}", block["type"]);
    }
}

#[test]
fn the_head_digest_follows_the_provider_s_cache() {
    let head = |model: &str, system: Value, tool: Value| {
        let history =
            read(Messages, &json!({"model": model, "system": system, "tools": [tool], "messages": [user("hi")]}))
                .history;
        (history.head_digest, history.head_tokens)
    };
    let tool = || json!({"name": "f"});
    let plain = head("m", json!("Be brief"), tool());
    assert_eq!(plain.1, 5);
    assert_eq!(
        plain,
        head("m", json!([text("x-anthropic-billing-header: 1"), marked(text("Be brief"), "1h")]), tool())
    );
    assert_eq!(plain.0, head("m", json!("Be brief"), marked(tool(), "1h")).0);
    assert_ne!(plain.0, head("n", json!("Be brief"), tool()).0);
    assert_ne!(plain.0, head("m", json!("Be kind"), tool()).0);
    assert_ne!(plain.0, head("m", json!("Be brief"), json!({"name": "g"})).0);
}

#[test]
fn only_markers_on_the_history_count() {
    let caching = |body: Value| read(Messages, &body).history.caching;
    assert_eq!(caching(json!({"system": [marked(text("s"), "5m")], "messages": [user("hi")]})), Caching::Unmarked);
    assert_eq!(caching(marked(json!({"messages": [user("hi")]}), "5m")), Caching::Marked);
    assert_eq!(caching(json!({"messages": [user([marked(text("hi"), "1h")])]})), Caching::MarkedForAnHour);
    assert_eq!(request(Chat, json!([user("hi")])).history.caching, Caching::Automatic);
}

#[test]
fn the_user_is_the_same_in_every_session() {
    for (id, expected) in [
        ("ana", (Some("ana"), None)),
        ("", (None, None)),
        (r#"{"device_id":"d","account_uuid":"a","session_id":"s"}"#, (Some("a"), Some("s"))),
        (r#"{"device_id":"d","account_uuid":"","session_id":"s"}"#, (Some("d"), Some("s"))),
        ("user_d_account_a_session_s", (Some("a"), Some("s"))),
        ("user_d_account__session_s", (Some("d"), Some("s"))),
    ] {
        let request = read(Messages, &json!({"metadata": {"user_id": id}, "messages": [user("hi")]}));
        assert_eq!((request.user.as_deref(), request.session.as_deref()), expected);
    }
    let request =
        read(Responses, &json!({"input": "hi", "safety_identifier": "bo", "stream": true, "max_output_tokens": 9}));
    assert_eq!((request.user.as_deref(), request.stream, request.history.reply_tokens), (Some("bo"), true, Some(9)));
}

#[test]
fn a_history_at_the_provider_needs_no_input() {
    for (format, body, held) in [
        (Responses, json!({"previous_response_id": "r"}), true),
        (Responses, json!({"conversation": {"id": "c"}, "input": []}), true),
        (Responses, json!({"input": [{"type": "item_reference", "id": "i"}, user("hi")]}), true),
        (Responses, json!({"input": [{"id": "i"}]}), true),
        (Responses, json!({"previous_response_id": null, "input": "hi"}), false),
        (Messages, json!({"thread": {"id": "t"}}), true),
    ] {
        let request = read(format, &body);
        assert_eq!(request.provider_holds_history, held, "{body}");
        assert_eq!(request.splice(&Default::default()), body.to_string());
    }
}

#[test]
fn an_odd_body_is_unreadable_and_says_why() {
    let many = format!(r#"{{"messages":[{}0]}}"#, "0,".repeat(200_000));
    for (body, expected) in [
        (&b"\xff"[..], RequestError::NotUtf8),
        (br#"{"messages":[}"#, RequestError::NotJson { at: 13 }),
        (b"[]", RequestError::NoHistory),
        (br#"{"messages":"hi"}"#, RequestError::NoHistory),
        (br#"{"messages":[{"role":"system"}]}"#, RequestError::NoHistory),
        (br#"{"messages":[],"m\u0065ssages":[{"role":"user"}]}"#, RequestError::DuplicateHistory),
        (br#"{"messages":[{"role":"user"},"hi"]}"#, RequestError::NotAnObject { position: 1 }),
        (br#"{"messages":[{"role":"robot"}]}"#, RequestError::UnknownRole { position: 0 }),
        (many.as_bytes(), RequestError::TooManyMessages),
    ] {
        assert_eq!(parse(Chat, body.to_vec().into()).err(), Some(expected));
    }
}

#[test]
fn a_recorded_body_shows_its_format() {
    for (body, expected) in [
        (json!({"input": "hi"}), Some(Responses)),
        (json!({"messages": [user("hi")]}), Some(Chat)),
        (json!({"system": "s", "messages": [user("hi")]}), Some(Messages)),
        (json!({"messages": [user([tool_result("a", "ok")])]}), Some(Messages)),
        (json!({"model": "claude-x", "max_tokens": 9, "messages": [user("hi")]}), Some(Messages)),
        (json!({"model": "claude-x", "max_tokens": 9, "messages": [system("s"), user("hi")]}), Some(Chat)),
        (json!({"prompt": "hi"}), None),
    ] {
        assert_eq!(guess_format(body.to_string().as_bytes()), expected, "{body}");
    }
}
