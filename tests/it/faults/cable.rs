//! A TCP relay that a test can put between Tersa and PostgreSQL, and unplug.

use secrecy::{ExposeSecret, SecretString};
use tokio::io::copy_bidirectional;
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
        relay.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(carry(client, server.clone(), state.clone()));
            }
        });
        Self { line, _relay: relay }
    }

    pub(super) fn set(&self, line: Line) {
        self.line.send_replace(line);
    }
}

async fn carry(mut client: TcpStream, server: String, mut state: watch::Receiver<Line>) {
    let mut server = TcpStream::connect(server).await.unwrap();
    client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
    tokio::select! {
        biased;
        _ = state.wait_for(|line| *line != Line::Up) => {}
        _ = copy_bidirectional(&mut client, &mut server) => return,
    }
    drop(server);
    let _ = state.wait_for(|line| *line != Line::Silent).await;
}
