//! Upstreams behind a private certificate authority and a corporate proxy, all on loopback.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use hyper_util::rt::{TokioExecutor, TokioIo};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Barrier, mpsc};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::harness::*;

/// A provider whose certificate comes from an authority that was made for this test.
struct Company {
    upstream: Upstream,
    address: SocketAddr,
    folder: TempDir,
    servers: JoinSet<()>,
}

impl Company {
    async fn start() -> Self {
        let (upstream, folder) = (Upstream::start().await, TempDir::new().unwrap());
        let tls = acceptor(folder.path(), "http/1.1");
        let plain = upstream.url.trim_start_matches("http://").to_owned();
        let mut servers = JoinSet::new();
        let address = accept(&mut servers, move |stream| {
            let (tls, plain) = (tls.clone(), plain.clone());
            async move {
                if let Ok(mut stream) = tls.accept(stream).await {
                    let _ = copy_bidirectional(&mut stream, &mut TcpStream::connect(plain).await.unwrap()).await;
                }
            }
        })
        .await;
        Self { upstream, address, folder, servers }
    }

    /// A proxy that tunnels to the provider, and the head of each request that it gets.
    async fn proxy(&mut self) -> (SocketAddr, mpsc::UnboundedReceiver<String>) {
        let ((heads, received), provider) = (mpsc::unbounded_channel(), self.address);
        let tunnel = move |stream| {
            let heads = heads.clone();
            async move {
                let (mut stream, mut head) = (BufReader::new(stream), String::new());
                while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
                heads.send(head).unwrap();
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
                let _ = copy_bidirectional(&mut stream, &mut TcpStream::connect(provider).await.unwrap()).await;
            }
        };
        (accept(&mut self.servers, tunnel).await, received)
    }

    fn home(&self, policy: &str) -> Home {
        Home::new(&format!("https://{}", self.address), policy)
    }

    fn trust(&self) -> String {
        format!("upstreams.openai.ca_file = '{}'", self.folder.path().join("ca.pem").display())
    }
}

async fn accept<F: Future<Output = ()> + Send + 'static>(
    servers: &mut JoinSet<()>,
    handle: impl Fn(TcpStream) -> F + Send + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    servers.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(handle(stream));
        }
    });
    address
}

fn acceptor(folder: &Path, protocol: &str) -> TlsAcceptor {
    let extensions = "[req]\ndistinguished_name = req\n[ca]\nbasicConstraints = critical,CA:true\n\
        [server]\nsubjectAltName = IP:127.0.0.1\nextendedKeyUsage = serverAuth\n";
    std::fs::write(folder.join("openssl.cnf"), extensions).unwrap();
    for arguments in [
        "ecparam -name prime256v1 -genkey -noout -out ca.key",
        "ecparam -name prime256v1 -genkey -noout -out server.key",
        "req -config openssl.cnf -x509 -sha256 -key ca.key -subj /CN=authority -extensions ca -out ca.pem",
        "req -config openssl.cnf -new -key server.key -subj /CN=provider -out server.csr",
        "x509 -req -sha256 -in server.csr -CA ca.pem -CAkey ca.key -set_serial 2 -extfile openssl.cnf \
         -extensions server -out server.pem",
    ] {
        let made = std::process::Command::new("openssl").args(arguments.split(' ')).current_dir(folder).output();
        let made = Ran::from(made.expect("this test needs the openssl command"));
        assert_eq!(made.code, Some(0), "{made:?}");
    }
    let chain = vec![CertificateDer::from_pem_file(folder.join("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.join("server.key")).unwrap();
    #[expect(deprecated, reason = "the default build has no other provider")]
    let config = ServerConfig::builder_with_provider(tokio_rustls::rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap();
    let mut config = config.with_no_client_auth().with_single_cert(chain, key).unwrap();
    config.alpn_protocols = vec![protocol.into()];
    Arc::new(config).into()
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_for_the_upstream_that_names_it() {
    let company = Company::start().await;
    let tersa = company.home(&company.trust()).serve().await;

    assert!(tersa.says("Hello.").await.text().contains("Noted."));

    let untrusted = tersa.ask(Format::Messages, &[user("Hello.")]).await;
    assert_eq!(untrusted.status, 502);
    assert!(untrusted.text().contains("certificate"), "{untrusted:?}");
    assert_eq!(company.upstream.received().len(), 1);
}

#[tokio::test]
async fn calls_tunnel_through_a_proxy_and_each_side_sees_only_its_own_credential() {
    let mut company = Company::start().await;
    let (proxy, mut heads) = company.proxy().await;
    let policy = format!("{}\nupstreams.openai.proxy = 'http://ana:open-sesame@{proxy}'", company.trust());
    let tersa = company.home(&policy).serve().await;

    assert!(tersa.says("Hello.").await.text().contains("Noted."));

    let head = heads.try_recv().unwrap();
    assert!(head.starts_with(&format!("CONNECT {} ", company.address)), "{head}");
    assert!(head.contains("Basic YW5hOm9wZW4tc2VzYW1l") && !head.contains(KEY), "{head}");
    assert!(!company.upstream.last().headers.contains_key("proxy-authorization"));
    assert!(!tersa.home.has_on_disk("open-sesame"));
}

#[tokio::test]
async fn a_proxy_gets_its_credential_for_a_plain_upstream_too() {
    let (upstream, proxy) = (Upstream::start().await, Upstream::start().await);
    let policy = format!("upstreams.openai.proxy = '{}'", proxy.url.replace("//", "//ana:open-sesame@"));
    let tersa = Tersa::before(&upstream, &policy).await;

    tersa.says("Hello.").await;

    assert_eq!(proxy.last().headers["proxy-authorization"], "Basic YW5hOm9wZW4tc2VzYW1l");
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn a_certificate_file_that_cannot_be_used_stops_start_up() {
    let upstream = Upstream::start().await;
    for (file, cause) in [("missing.pem", "No such file"), ("tersa.toml", "no PEM certificate")] {
        let ran = Home::new(&upstream.url, &format!("upstreams.openai.ca_file = '{file}'")).run(&["serve"]).await;

        assert_eq!(ran.code, Some(1));
        assert!(ran.stderr.contains("upstreams.openai.ca_file") && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[tokio::test]
async fn more_calls_are_open_at_once_than_an_http2_server_allows_on_one_connection() {
    const CALLS: usize = 250;
    let (folder, mut servers, all_open) = (TempDir::new().unwrap(), JoinSet::new(), Arc::new(Barrier::new(CALLS)));
    let (tls, (opened, connections)) = (acceptor(folder.path(), "h2"), mpsc::unbounded_channel());
    let address = accept(&mut servers, move |stream| {
        let (tls, all_open) = (tls.clone(), all_open.clone());
        opened.send(()).unwrap();
        let service = hyper::service::service_fn(move |_| {
            let all_open = all_open.clone();
            async move {
                all_open.wait().await;
                Ok::<_, hyper::Error>(http::Response::new("{}".to_owned()))
            }
        });
        async move {
            let mut server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            let stream = TokioIo::new(tls.accept(stream).await.unwrap());
            let _ = server.max_concurrent_streams(100).serve_connection(stream, service).await;
        }
    })
    .await;
    let policy = format!("upstreams.openai.ca_file = '{}'", folder.path().join("ca.pem").display());
    let tersa = Home::new(&format!("https://{address}"), &policy).serve().await;

    for _ in 0..2 {
        let call = |client: Client| async move { client.says("Hello.").await.status };
        let calls: JoinSet<_> = (0..CALLS).map(|_| call(tersa.user(""))).collect();
        assert_eq!(calls.join_all().await, [200; CALLS]);
        while tersa.metric("open_calls").await > 0 {}
    }
    assert_eq!(connections.len(), CALLS, "idle connections must be used again");
}
