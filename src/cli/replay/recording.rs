//! A conversation to play, with the size, time and model of each of its calls.

use xxhash_rust::xxh3::xxh3_64;

use crate::billing::{CompactingClient, counted_ratio};
use crate::domain::{Role, Time};
use crate::wire::Request;

pub(super) struct Recording {
    /// Holds the whole conversation.
    pub(super) request: Request,
    pub(super) calls: Vec<RecordedCall>,
    /// The coding agent whose log it is from.
    pub(super) client: Option<CompactingClient>,
    pub(super) project: Option<String>,
}

#[derive(Clone, Default)]
pub(super) struct RecordedCall {
    /// How many messages it sent.
    pub(super) length: usize,
    pub(super) at: Time,
    /// Empty if none is named.
    pub(super) model: String,
    /// Real tokens for each estimated one.
    pub(super) ratio: f32,
    pub(super) reply_tokens: u32,
    /// The size of its prompt by the provider's count, where a log has one that fits the history.
    pub(super) billed_tokens: Option<u32>,
    /// An earlier branch or log has it too. It is played for what it leaves behind, and not counted.
    pub(super) is_copy: bool,
    /// The client compacted its history after this call.
    pub(super) then_compacted: bool,
}

impl Recording {
    /// A conversation with no usage or times. It has a call before each reply, and one at the end if it is
    /// unanswered. With all calls at one instant, the cache never goes cold.
    pub(super) fn of_request(request: Request) -> Self {
        let messages = &request.history.messages;
        let mut lengths: Vec<_> = request.history.call_lengths().collect();
        lengths.retain(|&length| messages[length - 1].role != Role::Assistant);
        let call = |&length| RecordedCall { length, model: request.model.clone(), ..RecordedCall::default() };
        let calls = lengths.iter().rev().map(call).collect();
        let mut recording = Self { request, calls, client: None, project: None };
        recording.count_tokens();
        recording
    }

    /// Sets each call's ratio and reply from Tersa's own count.
    pub(super) fn count_tokens(&mut self) {
        let (mut ratio, mut counted) = (1.0, 0);
        for call in &mut self.calls {
            let history = self.request.truncated(call.length).history;
            ratio = counted_ratio(&history, std::mem::replace(&mut counted, call.length), ratio);
            (call.ratio, call.reply_tokens) = (ratio, reply_tokens(&self.request, call.length, ratio));
        }
    }

    /// The calls that count.
    pub(super) fn own_calls(&self) -> impl Iterator<Item = &RecordedCall> {
        self.calls.iter().filter(|call| !call.is_copy)
    }

    pub(super) fn request_of(&self, call: &RecordedCall) -> Request {
        let mut request = self.request.truncated(call.length);
        if call.model != request.model {
            // Another model has another cache.
            let digest = xxh3_64(call.model.as_bytes());
            request.history.model_digest = digest;
            request.history.head_digest ^= digest;
        }
        request
    }
}

/// The size of the reply to the first `length` messages.
pub(super) fn reply_tokens(request: &Request, length: usize, ratio: f32) -> u32 {
    let reply = request.history.messages.iter().skip(length).take_while(|message| message.role == Role::Assistant);
    (reply.map(|message| message.tokens as f32).sum::<f32>() * ratio) as u32
}
