//! A TCP relay that a test can put between Tersa and PostgreSQL, to unplug it or to count round trips.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use secrecy::{ExposeSecret, SecretString};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Line {
    Up,
    /// Connections are closed, as by a server that was stopped.
    Down,
    /// Connections stay open and carry nothing, as in a network partition.
    Silent,
}

pub(super) struct Cable {
    line: watch::Sender<Line>,
    round_trips: Arc<AtomicU64>,
    _relay: JoinSet<()>,
}

impl Cable {
    /// Changes `url` so that it leads through the cable.
    pub(super) async fn before(url: &mut SecretString) -> Self {
        let mut through: url::Url = url.expose_secret().parse().unwrap();
        let server = format!("{}:{}", through.host_str().unwrap(), through.port().unwrap_or(5432));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        through.set_host(Some("127.0.0.1")).unwrap();
        through.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        *url = through.as_str().into();
        let ((line, state), mut relay) = (watch::channel(Line::Up), JoinSet::new());
        let round_trips = Arc::<AtomicU64>::default();
        let counter = round_trips.clone();
        relay.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(carry(client, server.clone(), state.clone(), counter.clone()));
            }
        });
        Self { line, round_trips, _relay: relay }
    }

    /// How often Tersa has spoken after hearing from the server, since this was last asked.
    pub(super) fn take_round_trips(&self) -> u64 {
        self.round_trips.swap(0, Ordering::Relaxed)
    }

    pub(super) fn set(&self, line: Line) {
        self.line.send_replace(line);
    }
}

async fn carry(mut client: TcpStream, server: String, mut state: watch::Receiver<Line>, round_trips: Arc<AtomicU64>) {
    let mut server = TcpStream::connect(server).await.unwrap();
    client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
    tokio::select! {
        biased;
        _ = state.wait_for(|line| *line != Line::Up) => {}
        _ = copy(&mut client, &mut server, &round_trips) => return,
    }
    drop(server);
    let _ = state.wait_for(|line| *line != Line::Silent).await;
}

async fn copy(client: &mut TcpStream, server: &mut TcpStream, round_trips: &AtomicU64) -> std::io::Result<()> {
    let (mut asked, mut answered, mut client_spoke_last) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        let (from_client, length) = tokio::select! {
            length = client.read(&mut asked) => (true, length?),
            length = server.read(&mut answered) => (false, length?),
        };
        round_trips.fetch_add((from_client && !client_spoke_last).into(), Ordering::Relaxed);
        client_spoke_last = from_client;
        match (length, from_client) {
            (0, _) => return Ok(()),
            (_, true) => server.write_all(&asked[..length]).await?,
            (_, false) => client.write_all(&answered[..length]).await?,
        }
    }
}
