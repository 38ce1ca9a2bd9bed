//! What each dialect gives for Tersa's own calls and errors.

use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::*;
use crate::domain::Format;

#[test]
fn each_format_gets_its_own_cap_and_schema_and_nothing_else() {
    let schema = json!({"type": "object"});
    let older = CapField::MaxTokens;
    for (format, cap_field, cap, schema_at, fields) in [
        (Format::Chat, older, "max_tokens", "/response_format/json_schema/schema", 4),
        (
            Format::Chat,
            CapField::MaxCompletionTokens,
            "max_completion_tokens",
            "/response_format/json_schema/schema",
            4,
        ),
        (Format::Responses, older, "max_output_tokens", "/text/format/schema", 6),
        (Format::Messages, older, "max_tokens", "/output_config/format/schema", 5),
    ] {
        let schema = Some(&schema);
        let prompt = BackgroundPrompt {
            scope: &[],
            model: "m",
            instructions: "Sum up.",
            input: "a \"b\"",
            max_output_tokens: 90,
            schema,
            cap_field,
        };
        let bytes = background_request(format, &prompt);
        let body: Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!((&body[cap], body.pointer(schema_at)), (&json!(90), schema));
        assert_eq!(body.as_object().unwrap().len(), fields);
        assert_eq!(body["store"] == false, format == Format::Responses);
        let history = crate::wire::parse(format, bytes.into()).unwrap().history;
        assert_eq!((history.messages[0].parts[0].text().as_ref(), history.head_tokens), ("a \"b\"", 2));
    }
}

#[test]
fn own_errors_take_the_caller_s_shape() {
    let body = |format| error_body(format, StatusCode::PAYLOAD_TOO_LARGE, "too \"big\"");
    assert_eq!(
        (&body(Format::Gemini)["error"]["code"], &body(Format::Ollama)["error"]),
        (&json!(413), &json!("too \"big\""))
    );
    assert_eq!(
        body(Format::Messages),
        json!({"type": "error", "error": {"type": "request_too_large", "message": "too \"big\""}})
    );
    assert_eq!(body(Format::Chat)["error"]["type"], "invalid_request_error");
}

#[test]
fn own_calls_carry_the_key_and_the_headers_of_their_format() {
    for (format, name, value, count) in [
        (Format::Chat, "authorization", "Bearer k", 1),
        (Format::Responses, "authorization", "Bearer k", 1),
        (Format::Messages, "x-api-key", "k", 2),
        (Format::Gemini, "x-goog-api-key", "k", 1),
        (Format::Ollama, "authorization", "Bearer k", 1),
    ] {
        let endpoint = endpoint(format);
        let mut headers = HeaderMap::from_iter(endpoint.credential("k"));
        endpoint.add_required_headers(&mut headers);
        assert!(headers[name] == value && headers[name].is_sensitive() && headers.len() == count);
        assert_eq!(route(&http::Method::POST, endpoint.path), ApiRoute::Call(format));
        assert!(endpoint.credential("k\n").is_none());
    }
}

#[test]
fn headers_pick_the_upstream_and_the_route_picks_the_format() {
    let (plain, mut anthropic) = (HeaderMap::new(), HeaderMap::new());
    endpoint(Format::Messages).add_required_headers(&mut anthropic);
    for (routed, headers, expected) in [
        (None, &plain, (Format::Chat, "openai")),
        (None, &anthropic, (Format::Messages, "anthropic")),
        (Some(Format::Responses), &plain, (Format::Responses, "openai")),
        (Some(Format::Messages), &plain, (Format::Messages, "anthropic")),
        (Some(Format::Chat), &anthropic, (Format::Chat, "anthropic")),
    ] {
        assert_eq!((client_format(routed, headers), default_upstream(routed, headers)), expected);
    }
}
