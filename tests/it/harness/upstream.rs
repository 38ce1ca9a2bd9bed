//! A provider that answers from a script and keeps what it received.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use axum::body::Body;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body::Frame;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::talk::{assistant, claude_message, gemini_content, items, ollama_message, text_of};

#[derive(Clone)]
pub(crate) struct Received {
    /// With the query.
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Received {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub(crate) fn prompt(&self) -> String {
        text_of(&self.json())
    }
}

pub(crate) enum Reply {
    /// An assistant message in Chat form, sent in the request's format, streamed if it asks. A token is four bytes.
    Message(Value),
    Raw(Response<Body>),
    /// No answer, ever.
    Silence,
}

/// The sending end of a stream. Dropping it ends the stream, and sending an error cuts it.
pub(crate) type Feed = mpsc::UnboundedSender<io::Result<Bytes>>;

impl Reply {
    pub(crate) fn text(text: &str) -> Self {
        Self::Message(assistant(text))
    }

    pub(crate) fn json(status: u16, body: Value) -> Self {
        Self::Raw(whole(status, &body))
    }

    pub(crate) fn stream() -> (Self, Feed) {
        let (feed, frames) = mpsc::unbounded_channel();
        (Self::Raw(events(Body::new(Fed(frames)))), feed)
    }
}

type Rule = Box<dyn Fn(&Received) -> Option<Reply> + Send>;

#[derive(Default)]
struct Script {
    rule: Option<Rule>,
    next: VecDeque<Reply>,
    has_cache: bool,
}

pub(crate) struct Upstream {
    pub(crate) url: String,
    script: Arc<Mutex<Script>>,
    received: watch::Receiver<Vec<Received>>,
    _server: JoinSet<()>,
}

impl Upstream {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (script, (log, received)) = (Arc::<Mutex<Script>>::default(), watch::channel(Vec::new()));
        let (mut server, shared) = (JoinSet::new(), script.clone());
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                let (script, log) = (shared.clone(), log.clone());
                let service = hyper::service::service_fn(move |request| respond(request, script.clone(), log.clone()));
                connections
                    .spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Self { url, script, received, _server: server }
    }

    /// One that reports all but the last token of each prompt as read from its cache.
    pub(crate) async fn with_cache() -> Self {
        let upstream = Self::start().await;
        upstream.script.lock().unwrap().has_cache = true;
        upstream
    }

    /// Queues a reply. With none queued, the answer is "Noted."
    pub(crate) fn then(&self, reply: Reply) -> &Self {
        self.script.lock().unwrap().next.push_back(reply);
        self
    }

    /// Answers the requests that `rule` has a reply for, ahead of the queue.
    pub(crate) fn when(&self, rule: impl Fn(&Received) -> Option<Reply> + Send + 'static) {
        self.script.lock().unwrap().rule = Some(Box::new(rule));
    }

    pub(crate) fn received(&self) -> Vec<Received> {
        self.received.borrow().clone()
    }

    pub(crate) fn last(&self) -> Received {
        self.received.borrow().last().cloned().unwrap()
    }

    /// Waits until `count` requests have come in all.
    pub(crate) async fn reached(&self, count: usize) {
        self.received.clone().wait_for(|received| received.len() >= count).await.unwrap();
    }
}

async fn respond(
    request: Request<Incoming>,
    script: Arc<Mutex<Script>>,
    log: watch::Sender<Vec<Received>>,
) -> hyper::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let received =
        Received { path: head.uri.to_string(), headers: head.headers, body: body.collect().await?.to_bytes() };
    let (reply, has_cache) = {
        let mut script = script.lock().unwrap();
        let ruled = script.rule.as_ref().and_then(|rule| rule(&received));
        if ruled.is_none() && received.path == "/api/ps" {
            // Tersa's question about Ollama's window is no part of most stories.
            return Ok(whole(404, &Value::Null));
        }
        (ruled.or_else(|| script.next.pop_front()), script.has_cache)
    };
    log.send_modify(|log| log.push(received.clone()));
    Ok(match reply.unwrap_or_else(|| Reply::text("Noted.")) {
        Reply::Message(message) => {
            let cached = if has_cache { (received.prompt().len() / 4).saturating_sub(1) } else { 0 };
            answer(head.uri.path(), &received, &message, cached)
        }
        Reply::Raw(response) => response,
        Reply::Silence => std::future::pending().await,
    })
}

fn answer(path: &str, received: &Received, message: &Value, cached: usize) -> Response<Body> {
    let (request, input) = (received.json(), received.prompt().len() / 4);
    let details = json!({"cached_tokens": cached});
    if path.ends_with("/api/chat") {
        let done = json!({"message": ollama_message(message), "done": true, "prompt_eval_count": input, "prompt_eval_cached_count": cached, "eval_count": 5});
        let lines = format!("{}\n{done}\n", json!({"message": {"thinking": "Hm."}, "done": false}));
        return if request["stream"] == false {
            whole(200, &done)
        } else {
            typed("application/x-ndjson", lines.into())
        };
    }
    let (body, chunks) = if path.ends_with("enerateContent") {
        let usage = json!({"promptTokenCount": input, "cachedContentTokenCount": cached, "candidatesTokenCount": 2, "thoughtsTokenCount": 3});
        let mut body = json!({"candidates": [{"content": gemini_content(message), "finishReason": "STOP"}]});
        let chunks = vec![body.clone(), json!({"usageMetadata": usage})];
        body["usageMetadata"] = usage;
        (body, chunks)
    } else if path.ends_with("/messages") || path.ends_with("awPredict") || path.contains("/invoke") {
        let usage = json!({"input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": 5});
        let body = json!({"type": "message", "role": "assistant", "content": claude_message(message)["content"], "stop_reason": "end_turn", "usage": usage});
        let blocks = body["content"].as_array().unwrap().iter().enumerate();
        let mut chunks = vec![json!({"type": "message_start", "message": {"content": [], "usage": usage}})];
        chunks.extend(
            blocks.map(|(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block})),
        );
        chunks.extend([
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
            json!({"type": "message_stop"}),
        ]);
        (body, chunks)
    } else if path.ends_with("/responses") {
        let usage = json!({"input_tokens": input, "input_tokens_details": details, "output_tokens": 5});
        let body = json!({"object": "response", "status": "completed", "output": items(message), "usage": usage});
        (body.clone(), vec![json!({"type": "response.completed", "response": body})])
    } else {
        let usage = json!({"prompt_tokens": input, "prompt_tokens_details": details, "completion_tokens": 5});
        let mut chunks = vec![json!({"choices": [{"index": 0, "delta": message, "finish_reason": "stop"}]})];
        chunks.extend(
            (request["stream_options"]["include_usage"] == true).then(|| json!({"choices": [], "usage": usage})),
        );
        chunks.push(json!("[DONE]"));
        (json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}), chunks)
    };
    if path.ends_with("/invoke-with-response-stream") {
        let encoded = |chunk: &Value| ("chunk", json!({"bytes": BASE64_STANDARD.encode(chunk.to_string())}));
        return aws_events(chunks.iter().map(encoded));
    }
    if request["stream"] != true && !path.ends_with(":streamGenerateContent") {
        return whole(200, &body);
    }
    let event =
        |chunk: &Value| format!("data: {}\n\n", chunk.as_str().map_or_else(|| chunk.to_string(), str::to_owned));
    events(chunks.iter().map(event).collect::<String>().into())
}

fn whole(status: u16, body: &Value) -> Response<Body> {
    Response::builder().status(status).header("content-type", "application/json").body(body.to_string().into()).unwrap()
}

fn events(body: Body) -> Response<Body> {
    typed("text/event-stream", body)
}

fn typed(content_type: &str, body: Body) -> Response<Body> {
    Response::builder().header("content-type", content_type).body(body).unwrap()
}

/// An AWS event stream of these events, each with its type.
pub(crate) fn aws_events<'a>(events: impl IntoIterator<Item = (&'a str, Value)>) -> Response<Body> {
    let checksum = |bytes: &[u8]| {
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        crc.sum().to_be_bytes()
    };
    let string = |name: &str, value: &str| {
        [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat()
    };
    let mut stream = Vec::new();
    for (kind, payload) in events {
        let (headers, payload) =
            ([string(":message-type", "event"), string(":event-type", kind)].concat(), payload.to_string());
        let mut frame =
            [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes()).concat();
        frame.extend(checksum(&frame));
        frame.extend(headers.into_iter().chain(payload.bytes()));
        frame.extend(checksum(&frame));
        stream.extend(frame);
    }
    typed("application/vnd.amazon.eventstream", stream.into())
}

struct Fed(mpsc::UnboundedReceiver<io::Result<Bytes>>);

impl http_body::Body for Fed {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(cx).map(|next| next.map(|data| data.map(Frame::data)))
    }
}
