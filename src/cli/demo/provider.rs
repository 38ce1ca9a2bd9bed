//! A Chat Completions provider that says what it is told to, and bills what it really received.

use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::script::{ScriptLine, ScriptRole, tokens};
use crate::concurrency::lock;

const OFF_SCRIPT: &str = "This is the scripted provider of `tersa demo`, and its script has ended.";

#[derive(Clone, Default)]
pub(super) struct ScriptedProvider(Arc<Mutex<Stage>>);

#[derive(Default)]
struct Stage {
    next: Option<ScriptLine>,
    last_prompt: Vec<ScriptLine>,
}

#[derive(Deserialize)]
struct Request {
    messages: Vec<ScriptLine>,
}

impl ScriptedProvider {
    pub(super) fn routes(&self) -> Router {
        Router::new().route("/v1/chat/completions", post(answer)).with_state(self.clone())
    }

    pub(super) fn will_say(&self, reply: ScriptLine) {
        self.stage().next = Some(reply);
    }

    pub(super) fn last_prompt(&self) -> Vec<ScriptLine> {
        self.stage().last_prompt.clone()
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        lock(&self.0)
    }
}

async fn answer(State(provider): State<ScriptedProvider>, Json(request): Json<Request>) -> Json<Value> {
    let mut stage = provider.stage();
    let reply = stage.next.take().unwrap_or_else(|| ScriptLine::new(ScriptRole::Assistant, OFF_SCRIPT));
    let usage = json!({"prompt_tokens": tokens(&request.messages), "completion_tokens": tokens([&reply])});
    let ending = if reply.tool_calls.is_empty() { "stop" } else { "tool_calls" };
    stage.last_prompt = request.messages;
    Json(json!({"choices": [{"index": 0, "message": reply, "finish_reason": ending}], "usage": usage}))
}
