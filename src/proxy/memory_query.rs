//! What a call asks of its user's memories.

use super::prepared::PreparedCall;
use crate::call::CallContext;
use crate::context::Decision;
use crate::memory::{MemoryQuery, MemorySnapshot};
use crate::services::Services;

/// Before a turn goes to an embeddings server, this much of the user's words is searched for secrets.
const SECRET_SEARCH_BYTES: usize = 8 << 10;

pub(super) async fn memory_query<'d>(
    services: &Services,
    context: &CallContext,
    call: &PreparedCall,
    decision: &'d Decision,
    memories: &MemorySnapshot,
) -> MemoryQuery<'d> {
    if context.names.is_side_call || memories.is_empty() {
        return MemoryQuery::default();
    }
    let mut query = MemoryQuery {
        text: decision.memory_query().unwrap_or_default(),
        meaning: None,
        max_tokens: context.rules.memory.max_tokens,
        own_session: call.thread.continued_session_name(&call.request.history),
    };
    if !query.text.trim().is_empty() {
        let (owner, history) = (call.thread.user().unwrap_or_default(), &call.request.history);
        let redacted =
            || call.thread.redactor(&context.rules.privacy, &owner, history, 0, SECRET_SEARCH_BYTES).redact(query.text);
        query.meaning = services.embedder.of_turn(context, memories, redacted).await;
    }
    query
}
