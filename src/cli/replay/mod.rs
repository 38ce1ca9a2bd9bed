//! `tersa replay`: runs recorded conversations through the planner, with no network and no store.

mod play;
mod recordings;
mod scenario;
mod show;
mod table;
mod totals;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output;
use super::setup::Setup;
use crate::wire::Request;
use scenario::{Billing, ComparedPolicy};
use show::ShownCall;
use totals::ReplayTotals;

/// Faults are capped, since a file of the wrong kind has one on every line.
const MAX_FAULTS_SHOWN: i64 = 20;

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa replay examples/conversation.json
  tersa replay calls.jsonl.gz --config config/default.toml --config config/coding.toml
  tersa replay examples/conversation.json --show 12 --uncached")]
pub(super) struct ReplayArgs {
    /// A list of messages, a request body, or JSON Lines of those, gzipped or not; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The model to assume where a recording names none, or one with no price
    #[arg(long, value_name = "NAME", default_value = "claude-sonnet-4-6")]
    model: String,
    /// Print what call N would forward, counting from 1 through all the files
    #[arg(long, value_name = "N")]
    show: Option<NonZeroUsize>,
    /// With --show, plan for a provider that has no prompt cache
    #[arg(long, requires = "show")]
    uncached: bool,
    /// Print JSON: the figures or, with --show, the request body
    #[arg(long)]
    json: bool,
}

/// Replays the recordings under each of the `policy_files`, or with none, under the defaults.
pub(super) fn run(args: &ReplayArgs, policy_files: Vec<PathBuf>) -> anyhow::Result<()> {
    let files = if policy_files.is_empty() { vec![None] } else { policy_files.into_iter().map(Some).collect() };
    let load = |file| ComparedPolicy::load(&Setup::new(file), &args.model);
    let policies = files.into_iter().map(load).collect::<anyhow::Result<Vec<_>>>()?;
    let style = ProgressStyle::with_template("{spinner} {human_pos} calls, {elapsed}  {wide_msg}")?;
    let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let mut reader = RecordingReader { files: &args.files, progress, faults: 0 };

    let printed = match (args.show, policies.as_slice()) {
        (Some(number), [compared]) => show(args, number.get(), compared, &mut reader),
        (Some(_), _) => bail!("--show takes one --config"),
        (None, _) => add_up(args, &policies, &mut reader),
    };
    reader.progress.finish_and_clear();
    io::stdout().write_all(&printed?)?;
    ensure!(reader.faults == 0, "left out what could not be read (faults: {})", reader.faults);
    Ok(())
}

fn add_up(args: &ReplayArgs, policies: &[ComparedPolicy], reader: &mut RecordingReader<'_>) -> anyhow::Result<Vec<u8>> {
    let (mut totals, progress) = (ReplayTotals::new(policies), reader.progress.clone());
    reader.each(|recording| {
        totals.add(&recording, policies, &progress);
        ControlFlow::Continue(())
    });
    ensure!(totals.calls > 0, "found no call to replay");
    totals.unreadable = reader.faults;
    Ok(if args.json { serde_json::to_string_pretty(&totals)? + "\n" } else { totals.table() }.into_bytes())
}

fn show(
    args: &ReplayArgs,
    number: usize,
    compared: &ComparedPolicy,
    reader: &mut RecordingReader<'_>,
) -> anyhow::Result<Vec<u8>> {
    let (mut earlier, mut shown) = (0, None);
    reader.each(|recording| {
        let calls = play::calls(&recording).len();
        if earlier + calls < number {
            earlier += calls;
            return ControlFlow::Continue(());
        }
        let recorded = recording.history.caching;
        let caching = if args.uncached { Billing::Uncached.caching(recorded) } else { recorded };
        shown = ShownCall::after(number - earlier, &recording, compared.scenario(&recording.model, caching));
        ControlFlow::Break(())
    });
    let shown = shown.with_context(|| format!("there is no call {number}; the files have {earlier}"))?;
    Ok(if args.json { [&shown.body[..], b"\n"].concat() } else { shown.text(number)?.into_bytes() })
}

/// Goes through the files, and reports what it cannot read without stopping for it.
struct RecordingReader<'a> {
    files: &'a [PathBuf],
    progress: ProgressBar,
    faults: i64,
}

impl RecordingReader<'_> {
    fn each(&mut self, mut take: impl FnMut(Request) -> ControlFlow<()>) {
        let mut flow = ControlFlow::Continue(());
        for file in self.files {
            self.progress.set_message(file.display().to_string());
            let read = recordings::read(file, |recording| {
                match recording {
                    Ok(recording) => flow = take(recording),
                    Err(fault) => self.report(&fault),
                }
                flow
            });
            read.unwrap_or_else(|fault| self.report(&fault));
            if flow.is_break() {
                break;
            }
        }
    }

    fn report(&mut self, fault: &anyhow::Error) {
        self.faults += 1;
        if self.faults <= MAX_FAULTS_SHOWN {
            self.progress.suspend(|| output::notice(format_args!("tersa: {fault:#}")));
        }
    }
}
