//! `tersa report`.

mod spreadsheet;
mod table;

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::civil::Date;
use strum::VariantNames;

use super::output;
use super::setup::{Setup, TenantArg};
use crate::billing::report::{self, DateRange, Grouping};
use crate::services::Services;

#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  tersa report --by project\n  tersa report --from 2026-12-01 --to 2026-12-31 --by user --csv"
)]
pub(super) struct ReportArgs {
    /// The first day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<Date>,
    /// The last day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<Date>,
    /// What each row stands for
    #[arg(long, default_value = "day")]
    #[arg(value_parser = PossibleValuesParser::new(Grouping::VARIANTS).try_map(|name| name.parse::<Grouping>()))]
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

pub(super) fn run(args: ReportArgs, setup: &Setup) -> anyhow::Result<()> {
    ensure!(args.from.zip(args.to).is_none_or(|(from, to)| from <= to), "--from is after --to");
    setup.with_services(async |services| execute(args, services).await)
}

async fn execute(args: ReportArgs, services: &Services) -> anyhow::Result<()> {
    let tenant = args.tenant.chosen(services).await?.map(|tenant| tenant.id);
    let report = report::build(&services.store, tenant, &DateRange { from: args.from, to: args.to }).await?;
    match (args.json, args.csv) {
        (true, _) => output::json(&report),
        (_, true) => output::text(&report.csv(args.by)),
        _ => output::text(&report.table(args.by)),
    }
}
