//! `tersa report`.

use std::io::{self, Write};

use anyhow::ensure;
use jiff::civil::Date;

use super::setup::{Setup, TenantArg};
use crate::ledger::report::{self, Grouping, Range};

#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  tersa report --by model\n  tersa report --from 2026-12-01 --to 2026-12-31 --by user --csv"
)]
pub(super) struct Args {
    /// The first day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<Date>,
    /// The last day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<Date>,
    /// What each row stands for
    #[arg(long, value_enum, default_value_t)]
    by: Grouping,
    /// Print JSON, with every grouping
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    tenant: TenantArg,
}

pub(super) async fn run(args: Args, setup: &Setup) -> anyhow::Result<()> {
    ensure!(args.from.zip(args.to).is_none_or(|(from, to)| from <= to), "--from is after --to");
    let services = setup.services().await?;
    let tenant = args.tenant.chosen(&services).await?.map(|tenant| tenant.id);
    let report = report::build(&services.store, tenant, &Range { from: args.from, to: args.to }).await?;
    services.stop().await;
    let text = match (args.json, args.csv) {
        (true, _) => serde_json::to_string_pretty(&report)? + "\n",
        (_, true) => report.csv(args.by),
        _ => report.table(args.by),
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}
