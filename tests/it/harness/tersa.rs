//! The binary under test, in a fresh folder with a clean environment, and a client for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{Format, MODEL, Upstream, path, request, user};

pub(crate) const ADMIN_TOKEN: &str = "admin-token-for-the-tests";
pub(crate) const KEY: &str = "provider-key-one";

/// A folder with a policy and a store, and the environment to run in it.
#[derive(Clone)]
pub(crate) struct Home {
    folder: Arc<TempDir>,
    environment: Vec<(String, String)>,
}

impl Home {
    /// All upstreams point at `upstream`, and there is no summariser unless `policy` sets `distill.model`.
    /// Write `policy` with dotted keys.
    pub(crate) fn new(upstream: &str, policy: &str) -> Self {
        let folder = Arc::new(TempDir::new().unwrap());
        let environment = [("TERSA_CONFIG", "tersa.toml"), ("TERSA_ADMIN_TOKEN", ADMIN_TOKEN), ("TERSA_LOG", "trace")];
        let home = Self { folder, environment: environment.map(|(name, value)| (name.into(), value.into())).into() };
        home.write_policy(upstream, policy);
        home
    }

    pub(crate) fn write_policy(&self, upstream: &str, policy: &str) {
        let defaults = [
            "server.listen = '127.0.0.1:0'".to_owned(),
            "store.dir = 'data'".to_owned(),
            "distill.model = 'none'".to_owned(),
            format!("upstreams.openai.url = '{upstream}/v1'"),
            format!("upstreams.anthropic.url = '{upstream}'"),
            format!("upstreams.gemini.url = '{upstream}'"),
            format!("upstreams.ollama.url = '{upstream}'"),
            format!("prices.{MODEL} = {{ input = 1.0, output = 5.0 }}"),
        ];
        let unset = defaults.into_iter().filter(|line| !policy.contains(line.split(' ').next().unwrap()));
        fs::write(self.path().join("tersa.toml"), unset.map(|line| line + "\n").collect::<String>() + policy).unwrap();
    }

    pub(crate) fn with_env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_tersa"), arguments)
    }

    pub(crate) fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.path())
            .env_clear()
            .env("HOME", self.path())
            .envs(self.environment.clone());
        command.kill_on_drop(true);
        command
    }

    pub(crate) async fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().await.unwrap().into()
    }

    /// Starts a proxy here. Several can share one home, as replicas share a store.
    pub(crate) async fn serve(&self) -> Tersa {
        self.serve_by(self.command(&["serve"])).await
    }

    /// Past a limit on file size every write fails, the log's too, as on a full disk. It needs Linux.
    pub(crate) async fn serve_with_file_limit(&self, blocks: &str) -> Tersa {
        let script = format!("trap '' XFSZ; ulimit -S -f {blocks}; exec \"$0\" serve");
        self.serve_by(self.program("/bin/sh", &["-c", &script, env!("CARGO_BIN_EXE_tersa")])).await
    }

    pub(crate) async fn serve_by(&self, mut command: Command) -> Tersa {
        let log = fs::File::options().create(true).append(true).open(self.path().join("log")).unwrap();
        let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let greeting = BufReader::new(process.stdout.take().unwrap()).lines().next_line().await.unwrap();
        let greeting = greeting.unwrap_or_else(|| panic!("it did not start: {}", self.log()));
        Tersa { home: self.clone(), process, client: Client::new(greeting.rsplit(' ').next().unwrap()) }
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.path().join("log")).unwrap_or_default()
    }

    /// Whether `text` can be read in the store's files or the log.
    pub(crate) fn has_on_disk(&self, text: &str) -> bool {
        let files: Vec<PathBuf> =
            fs::read_dir(self.path().join("data")).unwrap().map(|entry| entry.unwrap().path()).collect();
        let holds =
            |file: PathBuf| memchr::memmem::find(&fs::read(file).unwrap_or_default(), text.as_bytes()).is_some();
        files.into_iter().chain([self.path().join("log")]).any(holds)
    }
}

/// How a command ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

/// A running proxy. It derefs to a client that holds [`KEY`].
pub(crate) struct Tersa {
    pub(crate) home: Home,
    process: Child,
    client: Client,
}

impl Tersa {
    pub(crate) async fn before(upstream: &Upstream, policy: &str) -> Self {
        Home::new(&upstream.url, policy).serve().await
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.id().unwrap()
    }

    /// Changes the limit of [`Home::serve_with_file_limit`].
    pub(crate) fn limit_files(&self, bytes: &str) {
        let arguments = [format!("--pid={}", self.pid()), format!("--fsize={bytes}:")];
        assert!(std::process::Command::new("prlimit").args(arguments).status().unwrap().success());
    }

    /// Sends a signal by name, such as `TERM`.
    pub(crate) async fn signal(&self, name: &str) {
        send_signal(&self.process, name).await;
    }

    pub(crate) async fn exit_code(&mut self) -> Option<i32> {
        self.process.wait().await.unwrap().code()
    }

    /// Kills it with no warning, and starts it again.
    pub(crate) async fn restart(mut self) -> Self {
        self.process.kill().await.unwrap();
        self.home.serve().await
    }
}

pub(crate) async fn send_signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id().unwrap());
    assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
}

impl std::ops::Deref for Tersa {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) url: String,
    http: reqwest::Client,
    headers: HeaderMap,
}

#[derive(Debug)]
pub(crate) struct CompletedCall {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl CompletedCall {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Client {
    pub(crate) fn new(url: &str) -> Self {
        let http = ::tersa::internal::upstream::client_builder().tls_certs_only([]).build().unwrap();
        Self { url: url.to_owned(), http, headers: HeaderMap::new() }.with_key(KEY)
    }

    /// An empty value removes the header.
    pub(crate) fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.remove(name);
        client.headers.extend(
            (!value.is_empty()).then(|| {
                (http::HeaderName::from_static(name), http::HeaderValue::from_bytes(value.as_bytes()).unwrap())
            }),
        );
        client
    }

    pub(crate) fn with_key(&self, key: &str) -> Self {
        self.with("authorization", &format!("Bearer {key}"))
    }

    pub(crate) fn admin(&self) -> Self {
        self.with_key(ADMIN_TOKEN)
    }

    pub(crate) fn user(&self, name: &str) -> Self {
        self.with("x-tersa-user", name)
    }

    /// Returns when the headers have come.
    pub(crate) async fn open(
        &self,
        method: Method,
        path: &str,
        body: impl Into<Bytes>,
    ) -> reqwest::Result<reqwest::Response> {
        let request =
            self.http.request(method, format!("{}{path}", self.url)).header("content-type", "application/json");
        request.headers(self.headers.clone()).body(body.into()).send().await
    }

    pub(crate) async fn send(&self, method: Method, path: &str, body: impl Into<Bytes>) -> CompletedCall {
        let response = self.open(method, path, body).await.unwrap();
        CompletedCall {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.bytes().await.unwrap(),
        }
    }

    pub(crate) async fn get(&self, path: &str) -> CompletedCall {
        self.send(Method::GET, path, "").await
    }

    pub(crate) async fn post(&self, path: &str, body: &Value) -> CompletedCall {
        self.send(Method::POST, path, body.to_string()).await
    }

    pub(crate) async fn ask(&self, format: Format, messages: &[Value]) -> CompletedCall {
        self.post(path(format), &request(format, messages)).await
    }

    /// Opens a new conversation.
    pub(crate) async fn says(&self, text: &str) -> CompletedCall {
        self.ask(Format::Chat, &[user(text)]).await
    }

    /// Makes the call behind each assistant message, then one with all of them, and returns that last answer.
    pub(crate) async fn play(&self, format: Format, messages: &[Value]) -> CompletedCall {
        for length in (1..messages.len()).filter(|&at| messages[at]["role"] == "assistant") {
            assert_eq!(self.ask(format, &messages[..length]).await.status, 200);
        }
        self.ask(format, messages).await
    }

    pub(crate) async fn flush(&self) {
        assert_eq!(self.send(Method::POST, "/_tersa/v1/flush", "").await.status, 204);
    }

    /// The value of one series, such as `faults_total{kind="limit"}`. One that is not there yet is zero.
    pub(crate) async fn metric(&self, series: &str) -> u64 {
        let (metrics, name) = (self.admin().get("/_tersa/metrics").await, format!("tersa_{series} "));
        assert_eq!(metrics.status, 200);
        metrics.text().lines().find_map(|line| line.strip_prefix(&name)).map_or(0, |value| value.parse().unwrap())
    }

    pub(crate) async fn store_is_healthy(&self) -> bool {
        self.get("/_tersa/health").await.json()["store_answers"] == true
    }

    pub(crate) async fn report(&self) -> Value {
        self.flush().await;
        self.get("/_tersa/v1/report").await.json()
    }
}

/// Memories, as the API shows them.
impl Client {
    pub(crate) async fn delete(&self, path: &str) -> CompletedCall {
        self.send(Method::DELETE, path, "").await
    }

    /// Adds one to the scope that a query such as `user=ana` names, and returns it.
    pub(crate) async fn remember(&self, scope: &str, text: &str) -> Value {
        let added = self.post(&format!("/_tersa/v1/memories?{scope}"), &serde_json::json!({"text": text})).await;
        assert_eq!(added.status, 201, "{added:?}");
        added.json()
    }

    /// The texts that a query lists.
    pub(crate) async fn memories(&self, query: &str) -> Vec<String> {
        let page = self.get(&format!("/_tersa/v1/memories?{query}")).await.json();
        let memories = page["memories"].as_array().unwrap_or_else(|| panic!("{page}"));
        memories.iter().map(|memory| memory["text"].as_str().unwrap().to_owned()).collect()
    }
}
