//! `tersa users`.

use super::output;
use super::setup::TenantArg;
use crate::services::Services;
use crate::users::Actor;

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa users export ana > ana.json
  tersa users erase ana
  tersa users reveal --user ana '<EMAIL_7f3a9c01>'")]
pub(super) struct UsersArgs {
    #[command(subcommand)]
    command: UsersCommand,
    #[command(flatten)]
    tenant: TenantArg,
}

#[derive(clap::Subcommand)]
enum UsersCommand {
    /// Print all that is stored of a user as JSON, with real values; this is audited
    Export { user: String },
    /// Erase a user for good, in every tenant unless --tenant names one
    Erase { user: String },
    /// Print the values behind labels of a user or a session; this is audited
    Reveal {
        /// The user whose memories hold the labels
        #[arg(long, value_name = "ID")]
        user: Option<String>,
        /// Or the session whose state holds them
        #[arg(long, value_name = "NAME")]
        session: Option<String>,
        /// Labels such as <EMAIL_7f3a9c01>, or texts with labels in them
        #[arg(required = true, value_name = "LABEL")]
        labels: Vec<String>,
    },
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

pub(super) async fn run(mut args: UsersArgs, services: &Services) -> anyhow::Result<()> {
    let user = match &mut args.command {
        UsersCommand::Export { user } | UsersCommand::Erase { user } => Some(user),
        UsersCommand::Reveal { user, .. } => user.as_mut(),
        UsersCommand::Audit { .. } => None,
    };
    args.tenant.expand_alias(services, user).await?;
    let (users, chosen, by) = (&services.users, args.tenant.chosen(services).await?, Actor::Command);
    let tenant_of =
        async |user: Option<&str>| services.tenants.resolve(chosen.as_ref(), user).await.map(|tenant| tenant.id);
    match &args.command {
        UsersCommand::Export { user } => output::json(&users.export(tenant_of(Some(user)).await?, user, by).await?),
        UsersCommand::Erase { user } => {
            match users.erase(chosen.as_ref(), user, by, services.worker.drain()).await?.tenants {
                0 => output::text("Nothing was stored for this user.\n"),
                1 => output::text("Erased in 1 tenant.\n"),
                tenants => output::text(&format!("Erased in {tenants} tenants.\n")),
            }
        }
        UsersCommand::Reveal { user, session, labels } => {
            let (user, session) = (user.as_deref(), session.as_deref());
            output::json(&users.reveal(tenant_of(user).await?, user, session, labels, by).await?)
        }
        UsersCommand::Audit { limit, offset } => {
            output::json(&users.audit_log(tenant_of(None).await?, *offset, *limit).await?)
        }
    }
}
