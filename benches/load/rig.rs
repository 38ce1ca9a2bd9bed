//! Starts the proxies under test, and calls them.

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::provider::{STREAM_HEADER, SUMMARISING_PATH};

/// The secrets of a proxy that [`Proxy::summarising`] started.
pub(crate) const ADMIN_TOKEN: &str = "the-benchmarks-admin-token";
pub(crate) const MASTER_KEY: &str = "the-benchmarks-master-key-which-guards-nothing";

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    root: String,
    key: String,
}

impl Client {
    pub(crate) fn to(address: SocketAddr) -> Result<Self> {
        Ok(Self {
            http: tersa::internal::upstream::client_builder().tls_certs_only([]).build()?,
            root: format!("http://{address}"),
            key: "benchmark".to_owned(),
        })
    }

    /// A client of another tenant.
    pub(crate) fn with_key(&self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self.clone() }
    }

    /// The time until the whole answer is in.
    pub(crate) async fn call(&self, body: Bytes) -> Result<Duration> {
        self.post("/v1/chat/completions", body).await
    }

    pub(crate) async fn post(&self, path: &str, body: Bytes) -> Result<Duration> {
        let started = Instant::now();
        self.request(path, body).send().await?.error_for_status()?.bytes().await?;
        Ok(started.elapsed())
    }

    pub(crate) async fn stream(&self, body: Bytes, shape: &str) -> Result<reqwest::Response> {
        Ok(self.offer(body, &[(STREAM_HEADER, shape)]).await?.error_for_status()?)
    }

    /// The answer, whatever its status.
    pub(crate) async fn offer(&self, body: Bytes, headers: &[(&str, &str)]) -> reqwest::Result<reqwest::Response> {
        let request = self.request("/v1/chat/completions", body);
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value)).send().await
    }

    pub(crate) async fn flush(&self) -> Result<()> {
        self.post("/_tersa/v1/flush", Bytes::new()).await.map(drop)
    }

    pub(crate) async fn get(&self, path: &str) -> reqwest::Result<String> {
        self.http.get(format!("{}{path}", self.root)).bearer_auth(&self.key).send().await?.text().await
    }

    pub(crate) async fn json(&self, path: &str) -> Result<serde_json::Value> {
        let answer: serde_json::Value = serde_json::from_str(&self.get(path).await?)?;
        ensure!(answer.get("error").is_none(), "{path}: {answer}");
        Ok(answer)
    }

    /// The sum of the series whose names start so.
    pub(crate) async fn metric(&self, start: &str) -> Result<u64> {
        let metrics = self.with_key(ADMIN_TOKEN).get("/_tersa/metrics").await?;
        let series = metrics.lines().filter(|line| line.starts_with(start));
        Ok(series.filter_map(|line| line.rsplit(' ').next()?.parse::<u64>().ok()).sum())
    }

    pub(crate) fn request(&self, path: &str, body: Bytes) -> reqwest::RequestBuilder {
        self.http
            .post(format!("{}{path}", self.root))
            .bearer_auth(&self.key)
            .header("content-type", "application/json")
            .body(body)
    }
}

pub(crate) struct Proxy {
    pub(crate) client: Client,
    pub(crate) ready_after: Duration,
    process: Child,
    _folder: TempDir,
}

impl Proxy {
    /// With the default policy, apart from the summariser, whose cost is the provider's.
    pub(crate) async fn tersa(provider: SocketAddr) -> Result<Self> {
        Self::tersa_logging(provider, "warn").await
    }

    pub(crate) async fn tersa_logging(provider: SocketAddr, level: &str) -> Result<Self> {
        let policy = |listen| {
            format!(
                "server.listen = '{listen}'\nstore.dir = 'data'\ndistill.model = 'none'\n\
                 upstreams.openai.url = 'http://{provider}/v1'\nupstreams.anthropic.url = 'http://{provider}'\n"
            )
        };
        Self::start(
            Command::new(env!("CARGO_BIN_EXE_tersa")).args(["serve", "-c", "config"]).env("TERSA_LOG", level),
            policy,
        )
        .await
    }

    /// With the summariser on, and the store and whatever else `policy` sets.
    pub(crate) async fn summarising(provider: SocketAddr, policy: &str) -> Result<Self> {
        let url = format!("http://{provider}{SUMMARISING_PATH}");
        let policy = |listen| {
            format!(
                "server.listen = '{listen}'\nupstreams.openai.url = '{url}/v1'\nupstreams.anthropic.url = '{url}'\n{policy}"
            )
        };
        let environment = [("TERSA_LOG", "warn"), ("TERSA_KEY", MASTER_KEY), ("TERSA_ADMIN_TOKEN", ADMIN_TOKEN)];
        Self::start(Command::new(env!("CARGO_BIN_EXE_tersa")).args(["serve", "-c", "config"]).envs(environment), policy)
            .await
    }

    /// The floor: the same bytes, relayed unread.
    pub(crate) async fn nginx(provider: SocketAddr) -> Result<Self> {
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;")).join(" ");
        let config = |listen| {
            format!(
                "daemon off; master_process off; pid pid; events {{ worker_connections 4096; }}
                 http {{ {temporary} access_log off; keepalive_requests 100000000;
                   client_max_body_size 0; client_body_buffer_size 16m;
                   upstream provider {{ server {provider}; keepalive 64; keepalive_requests 100000000; }}
                   server {{ listen {listen} backlog=4096; proxy_buffering off; proxy_http_version 1.1;
                     location / {{ proxy_set_header Connection ''; proxy_pass http://provider; }} }} }}"
            )
        };
        Self::start(Command::new("nginx").args(["-p", ".", "-e", "stderr", "-c", "config"]), config).await
    }

    async fn start(command: &mut Command, config: impl Fn(SocketAddr) -> String) -> Result<Self> {
        let (folder, address) = (TempDir::new()?, TcpListener::bind("127.0.0.1:0")?.local_addr()?);
        fs::write(folder.path().join("config"), config(address))?;
        let (client, started) = (Client::to(address)?, Instant::now());
        command.current_dir(folder.path()).stdout(Stdio::null()).kill_on_drop(true);
        let program = command.as_std().get_program().display().to_string();
        let process =
            command.spawn().with_context(|| format!("cannot start {program}; is it installed and on the PATH?"))?;
        while client.get("/_tersa/ready").await.is_err() {
            ensure!(started.elapsed() < Duration::from_secs(20), "{program} did not start");
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(Self { client, ready_after: started.elapsed(), process, _folder: folder })
    }

    /// Past it, an allocation fails and the process ends.
    pub(crate) fn cap_memory(&self, bytes: u64) -> Result<()> {
        let cap = Rlimit { current: Some(bytes), maximum: Some(bytes) };
        prlimit(Pid::from_raw(self.pid()?.try_into()?), Resource::Data, cap)?;
        Ok(())
    }

    pub(crate) fn resident_mb(&self) -> Result<f64> {
        self.status_mb("VmRSS:")
    }

    pub(crate) fn peak_mb(&self) -> Result<f64> {
        self.status_mb("VmHWM:")
    }

    fn status_mb(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid()?))?;
        let kib =
            status.lines().find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
        Ok(kib.context("no resident size")? * 1024.0 / 1e6)
    }

    fn pid(&self) -> Result<u32> {
        self.process.id().context("the proxy has exited")
    }
}

/// In milliseconds.
pub(crate) fn percentile(times: &[Duration], percent: usize) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len().saturating_sub(1) * percent / 100).map_or(f64::NAN, |time| time.as_secs_f64() * 1e3)
}
