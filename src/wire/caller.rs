//! The user and the session that a body names.

use super::json::{JsonRef, Tape};

pub(super) struct BodyIds {
    pub(super) user: Option<String>,
    pub(super) session: Option<String>,
}

impl BodyIds {
    pub(super) fn of(body: JsonRef) -> Self {
        let id = body.get("metadata").get("user_id").decode();
        let metadata = Self::claude_code(&id)
            .or_else(|| Self::older_claude_code(&id))
            .unwrap_or_else(|| Self { user: non_blank(&id), session: None });
        let user = ["user", "safety_identifier"].into_iter().find_map(|key| non_blank(&body.get(key).decode()));
        Self { user: user.or(metadata.user), session: metadata.session }
    }

    /// Reads Claude Code's id, a JSON object in a string. Taken whole, it would name a new user in each session.
    fn claude_code(id: &str) -> Option<Self> {
        if !id.starts_with('{') {
            return None;
        }
        let mut tape = Tape::default();
        let fields = tape.scan(id).ok()?;
        let field = |key| non_blank(&fields.get(key).decode());
        let (user, session) = (field("account_uuid").or_else(|| field("device_id")), field("session_id"));
        (user.is_some() || session.is_some()).then_some(Self { user, session })
    }

    fn older_claude_code(id: &str) -> Option<Self> {
        let (device, rest) = id.strip_prefix("user_")?.split_once("_account_")?;
        let (account, session) = rest.split_once("_session_")?;
        Some(Self { user: non_blank(account).or_else(|| non_blank(device)), session: non_blank(session) })
    }
}

fn non_blank(id: &str) -> Option<String> {
    (!id.trim().is_empty()).then(|| id.to_owned())
}
