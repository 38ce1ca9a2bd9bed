//! A schema of the benchmark's own in the PostgreSQL that `TERSA_TEST_POSTGRES` names, and a relay that puts it far away.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use url::Url;

pub(crate) struct Schema {
    pub(crate) url: Url,
    name: String,
    connection: PgConnection,
}

impl Schema {
    /// None if the variable is not set.
    pub(crate) async fn create() -> Result<Option<Self>> {
        let Ok(server) = std::env::var("TERSA_TEST_POSTGRES") else { return Ok(None) };
        let (mut url, name) = (Url::parse(&server)?, format!("tersa_bench_{:x}", fastrand::u64(..)));
        url.query_pairs_mut().append_pair("options", &format!("-csearch_path={name}"));
        let mut connection = PgConnection::connect(&server).await.context("cannot reach TERSA_TEST_POSTGRES")?;
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE SCHEMA {name}"))).execute(&mut connection).await?;
        Ok(Some(Self { url, name, connection }))
    }

    pub(crate) async fn remove(mut self) -> Result<()> {
        sqlx::raw_sql(AssertSqlSafe(format!("DROP SCHEMA {} CASCADE", self.name)))
            .execute(&mut self.connection)
            .await?;
        Ok(())
    }

    /// A URL by which each round trip takes `round_trip` longer, for as long as the returned tasks are kept.
    pub(crate) async fn far_away(&self, round_trip: Duration) -> Result<(Url, JoinSet<()>)> {
        let server = format!("{}:{}", self.url.host_str().context("no host")?, self.url.port().unwrap_or(5432));
        let (listener, mut url, mut relay) =
            (TcpListener::bind("127.0.0.1:0").await?, self.url.clone(), JoinSet::new());
        url.set_host(Some("127.0.0.1"))?;
        url.set_port(Some(listener.local_addr()?.port())).ok().context("the URL takes no port")?;
        relay.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay_connection(client, server.clone(), round_trip / 2));
            }
        });
        Ok((url, relay))
    }
}

async fn relay_connection(mut client: TcpStream, server: String, delay: Duration) -> io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    tokio::try_join!(carry(from_client, to_server, delay), carry(from_server, to_client, delay)).map(drop)
}

/// Each piece is late by `delay` from when it was read, so the delay does not limit the rate.
async fn carry(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, delay: Duration) -> io::Result<()> {
    let (sender, mut pieces) = tokio::sync::mpsc::channel(1024);
    let reading = async move {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = from.read(&mut buffer).await? {
            let _ = sender.send((Instant::now() + delay, buffer[..length].to_vec())).await;
        }
        Ok(())
    };
    let writing = async {
        while let Some((due, piece)) = pieces.recv().await {
            sleep_until(due).await;
            to.write_all(&piece).await?;
        }
        to.shutdown().await
    };
    tokio::try_join!(reading, writing).map(drop)
}
