//! Reads an item of a Responses request.

use super::blocks::is_programmatic;
use super::digest::Tag;
use super::draft::MessageBuilder;
use super::links::Tie;
use crate::domain::Role;
use crate::wire::json::Value;

/// Whether an item stands for one that the provider stores. Its `type` is optional.
pub(super) fn is_reference(item: Value) -> bool {
    match item.type_name() {
        "" => item.get("role").is_null() && item.get("id").is_string(),
        name => name == "item_reference",
    }
}

/// A call's name and arguments. Built-in tools go by their type, and each has its own key for its arguments.
pub(in crate::wire) fn name_and_arguments(call: Value<'_>) -> (Value<'_>, Value<'_>) {
    let keys = ["arguments", "input", "action", "actions", "operation", "code", "queries", "revised_prompt"];
    let arguments = keys.into_iter().map(|key| call.get(key)).find(|value| !value.is_null());
    (call.get("name").or(call.get("type")), arguments.unwrap_or(Value::NULL))
}

impl<'a> MessageBuilder<'a> {
    /// None if it is a message with an unknown role.
    pub(super) fn item(&mut self, item: Value<'a>) -> Option<Role> {
        if item.is_string() {
            self.text(item);
            return Some(Role::User);
        }
        Some(match item.type_name() {
            "" | "message" => return self.message(item),
            "reasoning" => {
                self.ties.push(Tie::Leads);
                self.size.add_all(self.format, item);
                Role::Assistant
            }
            "compaction" | "compaction_summary" | "context_compaction" => {
                self.ties.push(Tie::Compaction);
                self.opaque(item);
                Role::System
            }
            name @ ("compaction_trigger" | "additional_tools" | "configuration_update") => {
                self.pinned = name != "compaction_trigger";
                self.opaque(item);
                Role::System
            }
            "mcp_approval_response" => {
                self.ties.push(Tie::Answers(item.get("approval_request_id").escaped()));
                self.opaque(item);
                Role::Tool
            }
            name if name.ends_with("_output") => self.output_item(item, name),
            name if name.ends_with("_call") || !item.get("call_id").is_null() => {
                self.call_item(item, name);
                Role::Assistant
            }
            _ => {
                self.ties.push(Tie::Calls(item.get("id").escaped()));
                self.opaque(item);
                self.pinned = super::head::is_instruction(item);
                match item.get("role") {
                    _ if self.pinned => Role::System,
                    role if role.is("user") => Role::User,
                    _ => Role::Assistant,
                }
            }
        })
    }

    fn call_item(&mut self, item: Value<'a>, type_name: &str) {
        let call_id = item.get("call_id");
        let id = call_id.or(item.get("id"));
        let (name, arguments) = name_and_arguments(item);
        self.call(id, name, arguments);
        self.ties.extend(is_programmatic(item).then_some(Tie::Programmatic));
        if type_name == "program" {
            self.ties.push(Tie::ServerCall(id.escaped()));
        } else if call_id.is_null() && type_name != "tool_search_call" {
            // A tool that the provider ran holds its own outcome.
            for key in ["output", "outputs", "results", "result", "error"] {
                self.gather(item.get(key));
            }
            self.close_result(id, item);
            let approval = item.get("approval_request_id");
            self.ties.extend(approval.is_string().then_some(Tie::Answers(approval.escaped())));
        }
    }

    fn output_item(&mut self, item: Value<'a>, type_name: &str) -> Role {
        if type_name == "tool_search_output" {
            self.pinned = true;
            self.size.text += item.get("tools").raw().len();
            self.digest.add_value(item.get("tools"));
        }
        self.digest.add(Tag::Name, type_name);
        self.result(item.get("call_id").or(item.get("id")), item.get("output").or(item.get("result")), item);
        let in_the_reply = type_name == "program_output" || item.get("execution").is("server");
        if in_the_reply { Role::Assistant } else { Role::Tool }
    }
}
