//! The recall tool as a model meets it: its description, its arguments and its placeholder.

use rmcp::model::{JsonObject, MetaObject, Tool, ToolAnnotations, object};
use serde_json::{Value, json};

use crate::context::{RECALL_PLACEHOLDER, RECALL_TOOL};

const DESCRIPTION: &str = "\
Get back something from earlier in this conversation that you can no longer see. In a long conversation the older \
messages are replaced by a numbered journal, and this tool reads the originals: what the user said, your own answers, \
and the output of tools. Use it when you need an exact value, wording, error or decision that the journal only \
mentions, before you guess or ask the user to repeat it. Give either `query` or `message`. It shows things as they \
were then, so for a file, or anything else that may have changed since, read it again instead. If you see no journal, \
nothing has been left out.";

pub(super) fn definition() -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {
            "query": {
                "type": "string",
                "description": "A few distinctive words from the passage, such as a name, a path or an error code.",
            },
            "message": {
                "type": "integer",
                "description": "A number from the journal, to get that message whole. For a tool call, its result.",
            },
            "page": {
                "type": "integer",
                "minimum": 1,
                "description": "The page of a long result, from 1. Repeat the other argument with it.",
            },
        },
    });
    // Claude Code otherwise hides an MCP tool until the model has searched for it.
    let always_shown = MetaObject(object(json!({"anthropic/alwaysLoad": true})));
    Tool::new(RECALL_TOOL, DESCRIPTION, object(schema))
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
        .with_meta(always_shown)
}

/// The result of every call. Its first line carries the arguments, which a call from a script shows nowhere else.
///
/// The arguments are not checked here, since the proxy's note says what is wrong with them and what to try.
pub(super) fn placeholder(arguments: JsonObject) -> String {
    format!("{RECALL_TOOL} {}\n{RECALL_PLACEHOLDER}", Value::from(arguments))
}
