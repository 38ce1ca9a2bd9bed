//! `tersa replay`: runs recorded conversations through the planner, with no network and no store.

mod assumptions;
mod kept;
mod logs;
mod play;
mod recording;
mod requests;
mod scenario;
mod show;
mod sources;
mod table;
mod totals;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

use super::setup::Setup;
use play::Playback;
use scenario::{Billing, ComparedPolicy};
use show::ShownCall;
use sources::RecordingReader;
use totals::ReplayTotals;

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa replay
  tersa replay ~/.claude/projects --compact-window 100000
  tersa replay calls.jsonl.gz --config config/default.toml --config config/coding.toml
  tersa replay examples/conversation.json --show 12 --uncached")]
pub(super) struct ReplayArgs {
    /// Logs of Claude Code or Codex, lists of messages, request bodies, or folders of those; `-` is standard input.
    /// By default, the logs in your home folder
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compare with a client that compacts its history to stay within this window, in place of its default one
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u32).range(1000..))]
    compact_window: Option<u32>,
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
    let load = |file| ComparedPolicy::load(&Setup::new(file), &args.model, args.compact_window);
    let policies = files.into_iter().map(load).collect::<anyhow::Result<Vec<_>>>()?;
    let paths = if args.paths.is_empty() { sources::default_folders()? } else { args.paths.clone() };
    let mut reader = RecordingReader::new(paths)?;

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

fn add_up(args: &ReplayArgs, policies: &[ComparedPolicy], reader: &mut RecordingReader) -> anyhow::Result<Vec<u8>> {
    let (mut totals, progress) = (ReplayTotals::new(policies), reader.progress.clone());
    reader.each(|recording| {
        totals.add(&recording, policies, &progress);
        ControlFlow::Continue(())
    });
    let damage = reader.logs.damage().map(|damage| format!(". {damage}")).unwrap_or_default();
    ensure!(totals.calls > 0, "found no call to replay in {}{damage}", reader.places());
    totals.finish();
    (totals.damaged_lines, totals.damage) = (reader.logs.damaged_lines, reader.logs.damage());
    (totals.unreadable, totals.other_files) = (reader.faults + totals.damaged_lines, reader.other_files);
    Ok(if args.json { serde_json::to_string_pretty(&totals)? + "\n" } else { totals.table() }.into_bytes())
}

fn show(
    args: &ReplayArgs,
    number: usize,
    compared: &ComparedPolicy,
    reader: &mut RecordingReader,
) -> anyhow::Result<Vec<u8>> {
    let (mut earlier, mut shown) = (0, None);
    reader.each(|recording| {
        let calls = recording.own_calls().count();
        if earlier + calls < number {
            earlier += calls;
            return ControlFlow::Continue(());
        }
        let recorded = recording.request.history.caching;
        let caching = if args.uncached { Billing::Uncached.caching(recorded) } else { recorded };
        shown = ShownCall::numbered(number - earlier, &recording, Playback::new(compared, &recording, caching));
        ControlFlow::Break(())
    });
    let shown = shown.with_context(|| format!("there is no call {number}; the files have {earlier}"))?;
    Ok(if args.json { [&shown.body[..], b"\n"].concat() } else { shown.text(number)?.into_bytes() })
}
