//! The names that a call gives: in Tersa's headers, in its body, or as Claude Code and Codex send them.

use std::sync::Once;

use http::HeaderMap;

use crate::config::{MemoryPolicy, Mode};
use crate::domain::{OwnerId, TenantId};
use crate::privacy::Hasher;
use crate::wire;

/// The names that a call gives. It has no `Debug`, since a user's id is often an e-mail address.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct CallerNames {
    pub user: Option<String>,
    pub session: Option<String>,
    pub project: Option<String>,
    pub agent: Option<String>,
    /// An agent that another one started. It shares the session, and its "user" messages are a model's words.
    pub subagent: Option<String>,
    pub mode: Option<Mode>,
}

impl CallerNames {
    pub fn of(headers: &HeaderMap, request: Option<&wire::Request>, memory: &MemoryPolicy) -> Self {
        let header = |name: &str| header_text(headers, name);
        let given = |name: Option<&String>| name.filter(|name| !name.trim().is_empty()).cloned();
        let (codex_session, codex_thread) =
            (header("session-id").or_else(|| header("session_id")), header("thread-id"));
        let codex_subagent =
            codex_thread.clone().filter(|thread| codex_session.as_ref().is_some_and(|session| session != thread));
        Self {
            user: header("x-tersa-user")
                .or_else(|| given(request?.user.as_ref()))
                .or_else(|| given(memory.default_user.as_ref())),
            session: header("x-tersa-session")
                .or_else(|| header("x-claude-code-session-id"))
                .or_else(|| given(request?.session.as_ref()))
                .or(codex_session)
                .or(codex_thread),
            project: header("x-tersa-project").or_else(|| given(memory.default_project.as_ref())),
            agent: header("x-tersa-agent"),
            subagent: header("x-claude-code-agent-id").or(codex_subagent),
            mode: header("x-tersa-mode").and_then(|mode| parse_mode(&mode)),
        }
    }
}

/// The id that a user is stored under.
pub(crate) fn user_id(hasher: &Hasher, tenant: TenantId, name: &str) -> OwnerId {
    OwnerId(hasher.hash("user", &[&tenant.0, name.as_bytes()]))
}

/// A header's text, which clients write in UTF-8 or in Latin-1. A lossy reading could make two users one.
fn header_text(headers: &HeaderMap, name: &str) -> Option<String> {
    let bytes = headers.get(name)?.as_bytes().trim_ascii();
    let text = str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned);
    (!text.is_empty()).then_some(text)
}

fn parse_mode(name: &str) -> Option<Mode> {
    let modes = [("auto", Mode::Auto), ("always", Mode::Always), ("shadow", Mode::Shadow), ("off", Mode::Off)];
    let mode = modes.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    if mode.is_none() {
        // A client that gets it wrong does so on every call.
        static TOLD: Once = Once::new();
        TOLD.call_once(|| {
            tracing::warn!("x-tersa-mode must be auto, always, shadow or off; the policy's mode is used")
        });
    }
    mode.map(|(_, mode)| mode)
}
