//! Claude Code's log: a tree of records, in which each path from a root to a last reply is a history.

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::session::{LogFormat, LoggedCall, LoggedConversation, parse_time, quoted};
use crate::billing::CompactingClient;
use crate::cli::replay::recording::RecordedCall;
use crate::domain::{Caching, Time};

/// The log has neither the system prompt nor the tools.
const USUAL_HEAD_TOKENS: u32 = 30_000;
/// The model of a message that the client wrote itself, such as an error.
const NO_MODEL: &str = "<synthetic>";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TreeRecord<'a> {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    is_sidechain: Option<bool>,
    timestamp: Option<String>,
    cwd: Option<String>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    /// What the model was sent for an attachment, such as a rules file or a reminder.
    #[serde(borrow)]
    rendered: Option<Vec<TreeMessage<'a>>>,
    rendered_role: Option<String>,
}

#[derive(Deserialize)]
struct TreeMessage<'a> {
    id: Option<String>,
    model: Option<String>,
    usage: Option<TreeUsage>,
    #[serde(borrow)]
    content: &'a RawValue,
}

#[derive(Deserialize)]
struct TreeUsage {
    /// The cached ones left out.
    input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_creation: Option<CacheWrites>,
}

#[derive(Deserialize)]
struct CacheWrites {
    ephemeral_1h_input_tokens: Option<u32>,
}

#[derive(Default, Deserialize)]
struct BlockIds {
    id: Option<String>,
    tool_use_id: Option<String>,
}

struct TreeNode {
    /// Always an earlier node, so no path has a circle.
    parent: Option<usize>,
    at: Time,
    /// The reply that it is a piece of.
    reply: Option<usize>,
    /// The user's blocks, apart from tool results.
    said: Vec<String>,
    /// They belong in a system message after the user's.
    is_system: bool,
}

/// One call's answer, which the log has in several records.
struct TreeReply {
    first_node: usize,
    blocks: Vec<String>,
    tool_ids: Vec<String>,
    caches_for_an_hour: bool,
    logged: LoggedCall,
}

#[derive(Default)]
pub(super) struct ClaudeCodeLog {
    nodes: Vec<TreeNode>,
    node_by_uuid: HashMap<String, usize>,
    replies: Vec<TreeReply>,
    reply_by_id: HashMap<String, usize>,
    /// By the id of their call. Those of parallel calls hang off the path, so the tree is no guide to them.
    results: HashMap<String, String>,
    /// The latest node and reply, of the main agent and of a subagent.
    latest: [(Option<usize>, Option<usize>); 2],
    project: Option<String>,
}

impl LogFormat for ClaudeCodeLog {
    fn add(&mut self, record: &str) -> serde_json::Result<usize> {
        let record: TreeRecord<'_> = serde_json::from_str(record)?;
        let Some(uuid) = record.uuid.filter(|uuid| !self.node_by_uuid.contains_key(uuid)) else { return Ok(0) };
        let agent = usize::from(record.is_sidechain == Some(true));
        let (latest_node, latest_reply) = self.latest[agent];
        // Where the parent was on a damaged line, the record before that takes its place.
        let parent = record.parent_uuid.and_then(|parent| self.node_by_uuid.get(&parent).copied().or(latest_node));
        let asked_at = parent.map(|parent| self.nodes[parent].at);
        let at = parse_time(record.timestamp.as_deref()).or(asked_at).unwrap_or_default();
        let is_system = record.rendered_role.as_deref() == Some("system");
        let mut node = TreeNode { parent, at, reply: None, said: Vec::new(), is_system };
        let message = record.message.map_or("", RawValue::get);
        match (record.kind.as_str(), latest_reply) {
            ("user", _) => node.said = self.add_user(&serde_json::from_str(message)?)?,
            ("attachment", _) => {
                for rendered in record.rendered.iter().flatten() {
                    node.said.extend(self.add_user(rendered)?);
                }
            }
            ("assistant", _) => {
                node.reply = self.add_reply(serde_json::from_str(message)?, &uuid, asked_at.unwrap_or(at))?;
            }
            (_, Some(reply)) if record.subtype.as_deref() == Some("compact_boundary") => {
                self.replies[reply].logged.call.then_compacted = true;
            }
            _ => {}
        }
        let held = message.len().max(node.said.iter().map(String::len).sum()) + uuid.len() + size_of::<TreeNode>();
        self.project = self.project.take().or(record.cwd);
        self.latest[agent] = (Some(self.nodes.len()), node.reply.or(latest_reply));
        self.node_by_uuid.insert(uuid, self.nodes.len());
        self.nodes.push(node);
        Ok(held)
    }

    fn conversations(&self) -> Box<dyn Iterator<Item = LoggedConversation> + '_> {
        let (mut is_followed, mut last_replies) = (vec![false; self.replies.len()], Vec::new());
        for (number, reply) in self.replies.iter().enumerate().rev() {
            if !is_followed[number] {
                last_replies.push(reply);
                self.path_back(reply).filter_map(|node| node.reply).for_each(|earlier| is_followed[earlier] = true);
            }
        }
        Box::new(last_replies.into_iter().rev().map(|last| self.conversation(last)))
    }
}

impl ClaudeCodeLog {
    /// Files the tool results, and returns the other blocks.
    fn add_user(&mut self, message: &TreeMessage<'_>) -> serde_json::Result<Vec<String>> {
        let mut said = Vec::new();
        for (block, ids) in blocks(message.content)? {
            match ids.tool_use_id {
                Some(id) => drop(self.results.insert(id, block)),
                None => said.push(block),
            }
        }
        Ok(said)
    }

    /// Adds a piece to its reply, and returns the reply's number.
    fn add_reply(&mut self, message: TreeMessage<'_>, uuid: &str, at: Time) -> serde_json::Result<Option<usize>> {
        let (blocks, model) = (blocks(message.content)?, message.model.unwrap_or_default());
        if model == NO_MODEL {
            return Ok(None);
        }
        let number = *self.reply_by_id.entry(message.id.unwrap_or_else(|| uuid.to_owned())).or_insert_with_key(|id| {
            let id = xxh3_64_with_seed(id.as_bytes(), at.0.cast_unsigned());
            let logged = LoggedCall { id, call: RecordedCall { at, model, ..RecordedCall::default() } };
            let (first_node, blocks, tool_ids) = (self.nodes.len(), Vec::new(), Vec::new());
            self.replies.push(TreeReply { first_node, blocks, tool_ids, caches_for_an_hour: false, logged });
            self.replies.len() - 1
        });
        let reply = &mut self.replies[number];
        for (block, ids) in blocks {
            reply.blocks.push(block);
            reply.tool_ids.extend(ids.id);
        }
        // Each piece repeats the usage as far as it had come.
        if let Some(usage) = message.usage {
            let input = [usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens];
            let call = &mut reply.logged.call;
            call.billed_tokens = call.billed_tokens.max(input.into_iter().flatten().reduce(u32::saturating_add));
            call.reply_tokens = call.reply_tokens.max(usage.output_tokens.unwrap_or(0));
            reply.caches_for_an_hour |=
                usage.cache_creation.and_then(|writes| writes.ephemeral_1h_input_tokens) > Some(0);
        }
        Ok(Some(number))
    }

    fn path_back(&self, reply: &TreeReply) -> impl Iterator<Item = &TreeNode> {
        std::iter::successors(self.nodes.get(reply.first_node), |node| self.nodes.get(node.parent?))
    }

    fn conversation(&self, last: &TreeReply) -> LoggedConversation {
        let message = |role, blocks: &[&str]| format!(r#"{{"role":"{role}","content":[{}]}}"#, blocks.join(","));
        let (mut messages, mut calls, mut input, mut system) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut seen, mut caching) = (HashSet::default(), Caching::Marked);
        for node in self.path_back(last).collect::<Vec<_>>().into_iter().rev() {
            let blocks = if node.is_system { &mut system } else { &mut input };
            blocks.extend(node.said.iter().map(String::as_str));
            let Some(reply) = node.reply.filter(|&number| seen.insert(number)) else { continue };
            let reply = &self.replies[reply];
            messages.extend((!input.is_empty()).then(|| message("user", &input)));
            messages.extend((!system.is_empty()).then(|| message("system", &std::mem::take(&mut system))));
            let call = RecordedCall { length: messages.len(), ..reply.logged.call.clone() };
            calls.push(LoggedCall { call, ..reply.logged });
            messages.push(message("assistant", &Vec::from_iter(reply.blocks.iter().map(String::as_str))));
            input = reply.tool_ids.iter().filter_map(|id| self.results.get(id)).map(String::as_str).collect();
            caching = if reply.caches_for_an_hour { Caching::MarkedForAnHour } else { caching };
        }
        let model = quoted(&last.logged.call.model);
        LoggedConversation {
            client: CompactingClient::ClaudeCode,
            project: self.project.clone(),
            body: format!(r#"{{"model":{model},"system":"","messages":[{}]}}"#, messages.join(",")),
            entries: messages.len(),
            caching,
            usual_unlogged_tokens: USUAL_HEAD_TOKENS,
            calls,
        }
    }
}

/// A message's content as blocks of JSON, each with the ids that it has.
fn blocks(content: &RawValue) -> serde_json::Result<Vec<(String, BlockIds)>> {
    if content.get().starts_with('"') {
        return Ok(vec![(format!(r#"{{"type":"text","text":{content}}}"#), BlockIds::default())]);
    }
    let blocks: Vec<&RawValue> = serde_json::from_str(content.get())?;
    blocks.into_iter().map(|block| Ok((block.get().to_owned(), serde_json::from_str(block.get())?))).collect()
}
