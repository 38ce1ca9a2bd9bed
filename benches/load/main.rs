//! The built proxy under load, on loopback, beside nginx. Linux only.
//!
//! `cargo bench --bench load` takes a few minutes. Add `-- latency` or `-- footprint` for one part of that,
//! or `-- soak [MINUTES]`, `-- limits`, `-- replicas [SECONDS [TENANTS]]` or `-- report [LINES]` for a trial that it
//! leaves out.
#![expect(clippy::print_stdout, reason = "the figures are the output")]

mod footprint;
mod history;
mod latency;
mod limits;
mod postgres;
mod provider;
mod replicas;
mod report;
mod rig;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use rig::{Client, Proxy};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let chosen = arguments.next();
    let mut number_or = |default: u32| arguments.next().map_or(Ok(default), |text| text.parse());
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let mut provider = tokio::task::JoinSet::new();
    provider.spawn(provider::serve(listener));
    if matches!(chosen.as_deref(), None | Some("latency")) {
        let (nginx, tersa) = (Proxy::nginx(address).await?, Proxy::tersa(address).await?);
        latency::report(&[Client::to(address)?, nginx.client.clone(), tersa.client.clone()]).await?;
    }
    match chosen.as_deref() {
        None | Some("footprint") => footprint::report(address).await,
        Some("soak") => footprint::soak(address, number_or(10)?).await,
        Some("limits") => limits::report(address).await,
        Some("replicas") => replicas::report(address, number_or(60)?, number_or(1000)?).await,
        Some("report") => report::time(address, number_or(1_000_000)?).await,
        Some("latency") => Ok(()),
        Some(other) => {
            anyhow::bail!("there is no part {other:?}; choose latency, footprint, soak, limits, replicas or report")
        }
    }
}
