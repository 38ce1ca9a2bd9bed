//! The body of a call that Tersa makes itself.

use serde_json::{Value, json};

use crate::domain::Format;

const SCHEMA_NAME: &str = "answer";

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub model: &'a str,
    pub instructions: &'a str,
    pub input: &'a str,
    pub max_output_tokens: u32,
    pub schema: Option<&'a Value>,
    pub cap_field: CapField,
}

/// What a Chat server calls the output cap. OpenAI's reasoning models refuse the older name; some servers know no other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CapField {
    MaxCompletionTokens,
    MaxTokens,
}

impl CapField {
    pub fn name(self) -> &'static str {
        match self {
            Self::MaxCompletionTokens => "max_completion_tokens",
            Self::MaxTokens => "max_tokens",
        }
    }
}

/// Sets no sampling parameter, stop word, prefill or tool choice: for each, some model refuses it.
pub fn background_request(format: Format, question: &Question) -> Vec<u8> {
    let Question { model, instructions, input, max_output_tokens: cap, schema, cap_field } = *question;
    let asked = json!({"role": "user", "content": input});
    let mut body = match format {
        Format::Chat => {
            let system = json!({"role": "system", "content": instructions});
            json!({"model": model, "messages": [system, asked], cap_field.name(): cap})
        }
        Format::Responses => json!({
            "model": model, "instructions": instructions, "input": [asked], "max_output_tokens": cap, "store": false,
        }),
        Format::Messages => json!({"model": model, "system": instructions, "messages": [asked], "max_tokens": cap}),
    };
    if let Some(schema) = schema {
        let (field, value) = schema_field(format, schema);
        body[field] = value;
    }
    body.to_string().into_bytes()
}

fn schema_field(format: Format, schema: &Value) -> (&'static str, Value) {
    match format {
        Format::Chat => (
            "response_format",
            json!({"type": "json_schema", "json_schema": {"name": SCHEMA_NAME, "schema": schema, "strict": true}}),
        ),
        Format::Responses => {
            ("text", json!({"format": {"type": "json_schema", "name": SCHEMA_NAME, "schema": schema, "strict": true}}))
        }
        Format::Messages => ("output_config", json!({"format": {"type": "json_schema", "schema": schema}})),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            let question = Question {
                model: "m",
                instructions: "Sum up.",
                input: "a \"b\"",
                max_output_tokens: 90,
                schema,
                cap_field,
            };
            let bytes = background_request(format, &question);
            let body: Value = serde_json::from_slice(&bytes).unwrap();
            assert_eq!((&body[cap], body.pointer(schema_at)), (&json!(90), schema));
            assert_eq!(body.as_object().unwrap().len(), fields);
            assert_eq!(body["store"] == false, format == Format::Responses);
            let history = crate::wire::parse(format, bytes.into()).unwrap().history;
            assert_eq!((history.messages[0].parts[0].text().as_ref(), history.head_tokens), ("a \"b\"", 2));
        }
    }
}
