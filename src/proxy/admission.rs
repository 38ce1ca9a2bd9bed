//! Admits a request, within the limits on open calls, body size, bytes in flight and slow senders.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use super::error::ProxyError;
use crate::concurrency::run_blocking;
use crate::config::ServerPolicy;
use crate::wire;

/// A client that is still sending cannot read a refusal, so the rest of its body is discarded for this long.
const DRAIN: Duration = Duration::from_secs(2);
/// A declared length is trusted only this far, until the bytes really come.
const MAX_PREALLOCATED_BYTES: usize = 4 << 20;
/// A body that came in one read stays in the connection's buffer, unless it is so small that this would waste it.
const MIN_UNCOPIED_BYTES: usize = 8 << 10;

/// A sender that trickles more slowly than this, beyond `server.read_timeout`, is only holding a place.
const MIN_BYTES_PER_SECOND: u64 = 4096;

pub(super) struct Admission {
    calls: Arc<Semaphore>,
    kib: Arc<Semaphore>,
    open: Gauge,
}

/// One call's share of the limits. It lives in the answer's body, because a stream outlives its handler.
pub(super) struct Permit {
    _call: OwnedSemaphorePermit,
    kib: OwnedSemaphorePermit,
    open: Gauge,
}

impl Admission {
    pub(super) fn new(policy: &ServerPolicy, open: Gauge) -> Self {
        // One body of the largest size must fit, packed and unpacked.
        let mib = policy.max_in_flight_mib.max(policy.max_body_mib.saturating_mul(2)) as usize;
        Self {
            calls: Arc::new(Semaphore::new(policy.max_open_calls as usize)),
            kib: Arc::new(Semaphore::new(mib * 1024)),
            open,
        }
    }

    pub(super) async fn read(&self, policy: &ServerPolicy, mut body: Incoming) -> Result<(Permit, Bytes), ProxyError> {
        let read = self.admit(policy, &mut body).await;
        if matches!(read, Err(ProxyError::BodyTooLarge(_) | ProxyError::Busy(_))) {
            let _ = timeout(DRAIN, async { while let Some(Ok(_)) = body.frame().await {} }).await;
        }
        read
    }

    async fn admit(&self, policy: &ServerPolicy, body: &mut Incoming) -> Result<(Permit, Bytes), ProxyError> {
        let call = self.calls.clone().try_acquire_owned().map_err(|_| ProxyError::Busy("max_open_calls"))?;
        let kib = self.kib.clone().try_acquire_many_owned(0).map_err(|_| ProxyError::Busy("max_in_flight_mib"))?;
        self.open.inc();
        let mut permit = Permit { _call: call, kib, open: self.open.clone() };
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let mut bytes = Vec::new();
        let started = Instant::now();
        loop {
            if declared.max(bytes.len()) > limit(policy) {
                return Err(ProxyError::BodyTooLarge(policy.max_body_mib));
            }
            let earned = Duration::from_secs(bytes.len() as u64 / MIN_BYTES_PER_SECOND);
            let time_left = policy.read_timeout.0.saturating_sub(started.elapsed().saturating_sub(earned));
            let frame = timeout(time_left, body.frame()).await.map_err(|_| ProxyError::SlowSender)?;
            let Some(frame) = frame else { return Ok((permit, bytes.into())) };
            let Ok(data) = frame.map_err(|_| ProxyError::BrokenBody)?.into_data() else { continue };
            permit.reserve(bytes.len() + data.len())?;
            if bytes.is_empty() {
                if data.len() == declared && declared >= MIN_UNCOPIED_BYTES {
                    return Ok((permit, data));
                }
                bytes.reserve_exact(declared.min(MAX_PREALLOCATED_BYTES));
            }
            bytes.extend_from_slice(&data);
        }
    }
}

impl Permit {
    /// The body as Tersa can read it. None if it is packed in a way that only the provider may understand.
    pub(super) fn unpack(
        &mut self,
        policy: &ServerPolicy,
        headers: &HeaderMap,
        body: &Bytes,
    ) -> Result<Option<Bytes>, ProxyError> {
        let encoding =
            headers.get(CONTENT_ENCODING).map_or("identity", |value| value.to_str().unwrap_or_default().trim());
        if encoding.eq_ignore_ascii_case("identity") {
            return Ok(Some(body.clone()));
        }
        let mut room = Ok(());
        let fits = |size: usize| {
            room = if size > limit(policy) {
                Err(ProxyError::BodyTooLarge(policy.max_body_mib))
            } else {
                self.reserve(body.len() + size)
            };
            room.is_ok()
        };
        let plain = run_blocking(|| wire::decompress(encoding, body, fits));
        room.map(|()| plain.ok())
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), ProxyError> {
        let more = u32::try_from((bytes / 1024).saturating_sub(self.kib.num_permits())).unwrap_or(u32::MAX);
        let granted = self.kib.semaphore().clone().try_acquire_many_owned(more);
        self.kib.merge(granted.map_err(|_| ProxyError::Busy("max_in_flight_mib"))?);
        Ok(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.open.dec();
    }
}

fn limit(policy: &ServerPolicy) -> usize {
    (policy.max_body_mib as usize).saturating_mul(1 << 20)
}
