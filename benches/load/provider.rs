//! A provider that answers at once and reads nothing, so that only the proxy's cost shows.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Channel};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

/// Asks for a stream: so many events, so many milliseconds apart, as `10x5`.
pub(crate) const STREAM_HEADER: &str = "x-stream";
/// Asks for an answer with no usage.
pub(crate) const SILENT_HEADER: &str = "x-silent";
/// Under this path every answer is one that the summariser accepts.
pub(crate) const SUMMARISING_PATH: &str = "/summarising";
const SUMMARY: &str = r#"{\"summary\":\"The user asked about a case, and it is still open.\"}"#;
const EVENT: &str = "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":\"word \"}}]}\n\n";

pub(crate) async fn serve(listener: TcpListener) {
    let tasks = TaskTracker::new();
    while let Ok((stream, _)) = listener.accept().await {
        let _ = stream.set_nodelay(true);
        let for_streams = tasks.clone();
        let service = hyper::service::service_fn(move |request| answer(request, for_streams.clone()));
        tasks.spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn answer(request: Request<Incoming>, tasks: TaskTracker) -> anyhow::Result<Response<Body>> {
    let (head, mut body) = request.into_parts();
    let mut bytes = 0;
    while let Some(frame) = body.frame().await {
        bytes += frame?.data_ref().map_or(0, Bytes::len);
    }
    if head.headers.contains_key(SILENT_HEADER) {
        return Ok(Response::builder()
            .header("content-type", "text/event-stream")
            .body(format!("{EVENT}data: [DONE]\n\n").into())?);
    }
    let tokens = bytes / 4;
    let usage = format!(
        r#""usage":{{"prompt_tokens":{tokens},"completion_tokens":2,"prompt_tokens_details":{{"cached_tokens":{}}}}}"#,
        tokens / 2
    );
    let Some((events, pause)) = head.headers.get(STREAM_HEADER).and_then(|value| value.to_str().ok()?.split_once('x'))
    else {
        let text = if head.uri.path().starts_with(SUMMARISING_PATH) { SUMMARY } else { "Done." };
        let whole = format!(
            r#"{{"choices":[{{"index":0,"message":{{"role":"assistant","content":"{text}"}},"finish_reason":"stop"}}],{usage}}}"#
        );
        return Ok(Response::builder().header("content-type", "application/json").body(whole.into())?);
    };
    let (events, pause) = (events.parse::<u32>()?, Duration::from_millis(pause.parse()?));
    let (mut sender, stream) = Channel::<Bytes, Infallible>::new(1);
    tasks.spawn(async move {
        for _ in 0..events {
            sender.send_data(EVENT.into()).await?;
            tokio::time::sleep(pause).await;
        }
        sender.send_data(format!("data: {{\"choices\":[],{usage}}}\n\ndata: [DONE]\n\n").into()).await
    });
    Ok(Response::builder().header("content-type", "text/event-stream").body(Body::new(stream))?)
}
