//! `tersa users`.

use super::output;
use super::setup::{Setup, TenantArg};
use crate::services::Services;
use crate::users::{Actor, Reveal};

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa users export ana > ana.json
  tersa users erase ana
  tersa users reveal --user ana '<EMAIL_7f3a9c01>'")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    tenant: TenantArg,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print all that is stored of a user as JSON, with real values; this is audited
    Export { user: String },
    /// Erase a user for good, in every tenant unless --tenant names one
    Erase { user: String },
    /// Print the values behind labels of a user or a session; this is audited
    Reveal(Reveal),
    /// Print the log of reveals, exports and erasures, newest first
    Audit {
        /// How many entries to show
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=1000))]
        limit: u64,
        /// How many to skip
        #[arg(long, default_value_t = 0)]
        offset: u64,
    },
}

pub(super) async fn run(args: Args, setup: &Setup) -> anyhow::Result<()> {
    setup.with_services(async |services| execute(args, services).await).await
}

async fn execute(args: Args, services: &Services) -> anyhow::Result<()> {
    let chosen = args.tenant.chosen(services).await?;
    let user = match &args.command {
        Command::Export { user } => Some(user.clone()),
        Command::Reveal(asked) => asked.user.clone(),
        Command::Erase { .. } | Command::Audit { .. } => None,
    };
    let tenant = async || services.tenant_of(chosen.as_ref(), user.as_deref()).await.map(|tenant| tenant.id);
    match args.command {
        Command::Export { user } => output::json(&services.export_user(tenant().await?, &user, Actor::Command).await?),
        Command::Erase { user } => match services.erase_user(chosen.as_ref(), &user, Actor::Command).await?.tenants {
            0 => output::text("Nothing was stored for this user.\n"),
            1 => output::text("Erased in 1 tenant.\n"),
            tenants => output::text(&format!("Erased in {tenants} tenants.\n")),
        },
        Command::Reveal(asked) => output::json(&services.reveal(tenant().await?, &asked, Actor::Command).await?),
        Command::Audit { limit, offset } => output::json(&services.audit_log(tenant().await?, offset, limit).await?),
    }
}
