//! The names that a call gives: in Tersa's headers, in its body, or as coding agents send them.

use std::cell::LazyCell;
use std::path::Path;
use std::sync::Once;

use http::HeaderMap;

use super::folder;
use super::side_call::is_side_call;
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
    /// The project comes from the folder that a coding agent announced.
    pub project_is_folder: bool,
    pub agent: Option<String>,
    /// An agent that another one started. It shares the session, and its "user" messages are a model's words.
    pub subagent: Option<String>,
    /// The client asks on its own account, as for a title, and not for its user.
    pub is_side_call: bool,
    pub mode: Option<Mode>,
}

impl CallerNames {
    pub fn of(headers: &HeaderMap, request: Option<&wire::Request>, memory: &MemoryPolicy) -> Self {
        let header = |name: &str| header_text(headers, name);
        let given = |name: Option<&String>| name.filter(|name| !name.trim().is_empty()).cloned();
        let agent = AgentSession::of(headers, request);
        // Gemini CLI names no session.
        let is_agent = agent.is_some() || header("user-agent").is_some_and(|client| client.starts_with("GeminiCLI"));
        let announced = LazyCell::new(|| {
            // Anyone may type a user's message, so one counts only where a coding agent is known to have written it.
            let request = request?;
            folder::in_instructions(request).or_else(|| is_agent.then(|| folder::in_opening_turn(request))?)
        });
        let named_project = header("x-tersa-project").or_else(|| given(memory.default_project.as_ref()));
        let is_agents_errand = || is_agent && announced.is_none();
        let is_side_call = request.is_some_and(|request| is_side_call(request, is_agents_errand));
        let announced = named_project.is_none().then(|| Option::clone(&announced)).flatten();
        let root = given(memory.default_folder.as_ref())
            .filter(|root| announced.as_ref().is_none_or(|folder| Path::new(folder).starts_with(root)));
        let project_is_folder = named_project.is_none() && (root.is_some() || announced.is_some());
        Self {
            user: header("x-tersa-user")
                .or_else(|| given(request?.user.as_ref()))
                .or_else(|| given(memory.default_user.as_ref())),
            session: header("x-tersa-session").or_else(|| Some(agent.as_ref()?.session.clone())),
            project: named_project.or(root).or(announced),
            project_is_folder,
            agent: header("x-tersa-agent"),
            is_side_call,
            subagent: header("x-claude-code-agent-id").or_else(|| agent?.subagent),
            mode: header("x-tersa-mode").and_then(|mode| parse_mode(&mode)),
        }
    }

    /// Whether a person wrote the call's "user" messages, and not a model or the client.
    pub fn is_from_user(&self) -> bool {
        self.subagent.is_none() && !self.is_side_call
    }
}

/// The session that Claude Code, Codex or opencode names.
struct AgentSession {
    session: String,
    subagent: Option<String>,
}

impl AgentSession {
    fn of(headers: &HeaderMap, request: Option<&wire::Request>) -> Option<Self> {
        let header = |name: &str| header_text(headers, name);
        // A subagent has a thread of its own within the session.
        let within = |session: Option<String>, thread: Option<String>| {
            let session = session.or_else(|| thread.clone())?;
            Some(Self { subagent: thread.filter(|thread| *thread != session), session })
        };
        within(header("x-claude-code-session-id").or_else(|| request?.session.clone()), None)
            .or_else(|| within(header("x-opencode-parent-session-id"), header("x-opencode-session-id")))
            .or_else(|| within(header("session-id").or_else(|| header("session_id")), header("thread-id")))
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
