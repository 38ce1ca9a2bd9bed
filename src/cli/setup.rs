//! What a command needs before it can start: the policy, the secrets in the environment, a runtime, the store.

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use secrecy::SecretString;

use crate::config::{ConfigError, Policy};
use crate::domain::Clock;
use crate::identity::Tenant;
use crate::services::Services;

pub(super) struct Setup {
    pub(super) file: Option<PathBuf>,
    /// Laid over the environment's own `TERSA_SECTION__KEY` variables.
    pub(super) overrides: Vec<(String, String)>,
}

impl Setup {
    pub(super) fn new(file: Option<PathBuf>) -> Self {
        Self { file, overrides: Vec::new() }
    }

    /// Loads the policy, reading the file anew each time.
    pub(super) fn policy(&self) -> Result<Policy, ConfigError> {
        let environment =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Policy::load(self.file.as_deref(), environment.chain(self.overrides.clone()))
    }

    /// Refuses a pipe as the policy of a command that reads it more than once. The pipe would be empty the second
    /// time, and so give the defaults, with their upstreams and their store.
    pub(super) fn check_rereadable(&self) -> anyhow::Result<()> {
        match self.file.as_ref().filter(|file| file.metadata().is_ok_and(|found| found.file_type().is_fifo())) {
            Some(pipe) => bail!("{} is a pipe, but the proxy rereads its policy; save it to a file", pipe.display()),
            None => Ok(()),
        }
    }

    /// Runs a command against the store, and closes the store however the command ends. Several processes may share
    /// one store, so this works whether or not a proxy is running.
    pub(super) fn with_services(
        &self,
        command: impl AsyncFnOnce(&Services) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        block_on(async {
            let services = Services::start(self.policy()?, secret("TERSA_KEY"), Clock::default()).await?;
            let outcome = command(&services).await;
            let lost = services.stop().await;
            outcome.and(lost.map_or(Ok(()), |lost| Err(lost.into())))
        })
    }
}

#[derive(clap::Args)]
pub(super) struct TenantArg {
    /// Only this tenant: its name under [tenants], `local` for that of `tersa run`, or the start of its id
    #[arg(long, global = true, value_name = "NAME")]
    tenant: Option<String>,
}

impl TenantArg {
    pub(super) async fn chosen(&self, services: &Services) -> anyhow::Result<Option<Tenant>> {
        Ok(services.tenants.find(self.tenant.as_deref()).await?)
    }

    /// Replaces an alias with the id of the user that it stands for.
    pub(super) async fn expand_alias(&self, services: &Services, user: Option<&mut String>) -> anyhow::Result<()> {
        if let Some(user) = user {
            *user = services.users.expand_alias(self.chosen(services).await?.as_ref(), user).await?;
        }
        Ok(())
    }
}

pub(super) fn secret(variable: &str) -> Option<SecretString> {
    std::env::var_os(variable).map(|value| value.to_string_lossy().trim().into())
}

pub(super) fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        // Recording and the database have threads of their own, and an idle worker is woken on every call.
        builder.worker_threads(std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)));
    }
    let runtime = builder.enable_all().build().context("cannot start the runtime")?;
    let result = runtime.block_on(command);
    // The command has finished its work; a lookup that hangs must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_millis(200));
    result
}
