//! The answer's body: passed on frame by frame as it arrives, while a copy is read for usage and tool calls.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;

use super::admission::Permit;
use crate::domain::Answer;
use crate::telemetry::{Fault, Metrics};
use crate::wire::AnswerReader;

/// A provider's error is a few lines. One that is longer is relayed unread.
const MAX_ERROR_BYTES: usize = 64 * 1024;

/// Reads a copy of the answer, and hands it on once when it ends.
pub(super) struct AnswerTap {
    pub(super) reader: AnswerReader,
    pub(super) on_end: Box<dyn FnOnce(Answer) + Send>,
}

pub(super) struct Relay {
    /// What was read ahead of the client.
    ahead: Bytes,
    rest: Option<reqwest::Body>,
    broken: Option<reqwest::Error>,
    tap: Option<AnswerTap>,
    metrics: Metrics,
    _permit: Option<Permit>,
}

impl Relay {
    pub(super) fn new(body: reqwest::Body, metrics: Metrics) -> Self {
        Self { ahead: Bytes::new(), rest: Some(body), broken: None, tap: None, metrics, _permit: None }
    }

    pub(super) fn into_body(mut self, permit: Permit, tap: Option<AnswerTap>) -> axum::body::Body {
        (self._permit, self.tap) = (Some(permit), tap);
        axum::body::Body::new(self)
    }

    /// The start of an error's body. The client still gets all of it.
    pub(super) async fn read_ahead(&mut self) -> &[u8] {
        let mut ahead = Vec::new();
        while let Some(rest) = self.rest.as_mut().filter(|_| ahead.len() < MAX_ERROR_BYTES) {
            match rest.frame().await {
                Some(Ok(frame)) => ahead.extend_from_slice(frame.data_ref().map_or(&[], |data| data)),
                Some(Err(error)) => (self.broken, self.rest) = (Some(error), None),
                None => self.rest = None,
            }
        }
        self.ahead = ahead.into();
        &self.ahead
    }

    fn finish(&mut self) {
        if let Some(tap) = self.tap.take() {
            (tap.on_end)(tap.reader.finish());
        }
    }
}

impl Body for Relay {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let this = &mut *self;
        if !this.ahead.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut this.ahead)))));
        }
        let Some(rest) = &mut this.rest else { return Poll::Ready(this.broken.take().map(Err)) };
        match ready!(Pin::new(&mut *rest).poll_frame(cx)) {
            Some(Ok(frame)) => {
                if let (Some(tap), Some(data)) = (&mut this.tap, frame.data_ref()) {
                    tap.reader.feed(data);
                    // Before the client has the last byte, so that its next call or flush comes after this one's work.
                    if tap.reader.ended() || rest.is_end_stream() {
                        this.finish();
                    }
                }
                Poll::Ready(Some(Ok(frame)))
            }
            Some(Err(error)) => {
                this.metrics.fault(Fault::BrokenStream, &"the provider's answer broke off; so does the client's");
                this.finish();
                // An error makes the server drop what it has not yet written, so let it write first.
                (this.broken, this.rest) = (Some(error.without_url()), None);
                cx.waker().wake_by_ref();
                Poll::Pending
            }
            None => {
                this.finish();
                Poll::Ready(None)
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.ahead.is_empty() && self.broken.is_none() && self.rest.as_ref().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.rest.as_ref().filter(|_| self.ahead.is_empty()).map(Body::size_hint).unwrap_or_default()
    }
}

/// A client that leaves has still been billed for the prompt.
impl Drop for Relay {
    fn drop(&mut self) {
        self.finish();
    }
}
