//! Reads and edits the items of a Responses request.

use crate::domain::Role;
use crate::wire::content::{DigestTag, LinkHint, MessageBuilder, Side, TextSlot, is_instruction, is_programmatic};
use crate::wire::json::JsonRef;

/// Whether an item stands for one that the provider stores. Its `type` is optional.
pub(super) fn is_reference(item: JsonRef) -> bool {
    match item.type_name() {
        "" => item.get("role").is_null() && item.get("id").is_string(),
        name => name == "item_reference",
    }
}

/// A call's name and arguments. Built-in tools go by their type, and each has its own key for its arguments.
pub(super) fn name_and_arguments(call: JsonRef<'_>) -> (JsonRef<'_>, JsonRef<'_>) {
    let keys = ["arguments", "input", "action", "actions", "operation", "code", "queries", "revised_prompt"];
    let arguments = keys.into_iter().map(|key| call.get(key)).find(|value| !value.is_null());
    (call.get("name").or(call.get("type")), arguments.unwrap_or(JsonRef::NULL))
}

pub(super) fn read_item<'a>(item: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
    if item.is_string() {
        message.add_text(item);
        return Some(Role::User);
    }
    Some(match item.type_name() {
        "" | "message" => return message.read_role_and_content(item),
        "reasoning" => {
            message.hints.push(LinkHint::NeedsNext);
            message.size.add_all(item);
            Role::Assistant
        }
        "compaction" | "compaction_summary" | "context_compaction" => {
            message.hints.push(LinkHint::Compaction);
            message.add_opaque(item);
            Role::System
        }
        name @ ("compaction_trigger" | "additional_tools" | "configuration_update") => {
            message.pinned = name != "compaction_trigger";
            message.add_opaque(item);
            Role::System
        }
        // The provider writes these as part of a reply.
        name @ ("reasoning_deadline" | "mcp_list_tools") => {
            message.hints.push(LinkHint::State(name, item.get("server_label").escaped()));
            message.add_opaque(item);
            Role::Assistant
        }
        "mcp_approval_response" => {
            message.hints.push(LinkHint::RefersTo(item.get("approval_request_id").escaped()));
            message.add_opaque(item);
            Role::Tool
        }
        name if name.ends_with("_output") => read_output(item, name, message),
        name if name.ends_with("_call") || !item.get("call_id").is_null() => {
            read_call(item, name, message);
            Role::Assistant
        }
        _ => {
            message.hints.push(LinkHint::Defines(item.get("id").escaped()));
            message.add_opaque(item);
            message.pinned = is_instruction(item);
            match item.get("role") {
                _ if message.pinned => Role::System,
                role if role.is("user") => Role::User,
                _ => Role::Assistant,
            }
        }
    })
}

fn read_call<'a>(item: JsonRef<'a>, type_name: &str, message: &mut MessageBuilder<'a>) {
    let call_id = item.get("call_id");
    let id = call_id.or(item.get("id"));
    let (name, arguments) = name_and_arguments(item);
    message.add_call(id, name, arguments);
    message.hints.extend(is_programmatic(item).then_some(LinkHint::Programmatic));
    message.hints.extend(item.get("async").is_true().then_some(LinkHint::StaysOpen(id.escaped())));
    if type_name == "program" {
        message.hints.push(LinkHint::ServerCall(id.escaped()));
    } else if call_id.is_null() && type_name != "tool_search_call" {
        // A tool that the provider ran holds its own outcome.
        for key in ["output", "outputs", "results", "result", "error"] {
            message.add_result_lines(item.get(key));
        }
        message.finish_result(id, item);
        let approval = item.get("approval_request_id");
        message.hints.extend(approval.is_string().then_some(LinkHint::RefersTo(approval.escaped())));
    }
}

fn read_output<'a>(item: JsonRef<'a>, type_name: &str, message: &mut MessageBuilder<'a>) -> Role {
    if type_name == "tool_search_output" {
        message.pinned = true;
        message.size.text_bytes += item.get("tools").raw().len();
        message.digest.add_value(item.get("tools"));
    }
    message.digest.add(DigestTag::Name, type_name);
    message.add_result(item.get("call_id").or(item.get("id")), item.get("output").or(item.get("result")), item);
    let in_the_reply = type_name == "program_output" || item.get("execution").is("server");
    if in_the_reply { Role::Assistant } else { Role::Tool }
}

pub(super) fn text_slot(item: JsonRef<'_>, role: Role, side: Side) -> Option<TextSlot<'_>> {
    if item.is_string() {
        return Some(TextSlot::String(item));
    }
    if role != Role::Tool || item.get("role").is("user") {
        return TextSlot::in_message(item, role, side);
    }
    match item.type_name() {
        "function_call_output" | "custom_tool_call_output" => TextSlot::at_end(item.get("output")),
        // The output of a built-in tool has a fixed shape.
        _ => None,
    }
}
