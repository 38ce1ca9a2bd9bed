//! Splits an AWS event stream, which is how Bedrock streams, into the events that it carries.

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::BytesMut;

use super::sse::{MAX_HELD_BYTES, SseEvent};

#[derive(Default)]
pub(super) struct AwsEventSplitter {
    decoder: MessageFrameDecoder,
    unread: BytesMut,
}

/// The payload of a `chunk` event: one of the model's own events.
#[derive(serde::Deserialize)]
struct EncodedEvent {
    bytes: String,
}

impl AwsEventSplitter {
    /// None once a frame is damaged or too long, since the start of the next cannot be found.
    pub(super) fn feed(&mut self, chunk: &[u8], emit: &mut impl FnMut(SseEvent)) -> Option<()> {
        self.unread.extend_from_slice(chunk);
        while let DecodedFrame::Complete(message) = self.decoder.decode_frame(&mut self.unread).ok()? {
            let header = |name: &str| {
                let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
                Some(header.value().as_string().ok()?.as_str())
            };
            let is_event = header(":message-type") == Some("event");
            let name = if is_event { header(":event-type").unwrap_or_default() } else { "error" };
            let encoded = serde_json::from_slice::<EncodedEvent>(message.payload()).ok();
            let decoded = encoded.and_then(|event| BASE64_STANDARD.decode(event.bytes).ok());
            emit(SseEvent { name: name.as_bytes(), data: decoded.as_deref().unwrap_or(message.payload()) });
        }
        (self.unread.len() <= MAX_HELD_BYTES).then_some(())
    }
}
