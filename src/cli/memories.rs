//! `tersa memories`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::output::{self, name};
use super::setup::{Setup, TenantArg};
use crate::domain::{MemoryKind, RecordId};
use crate::memory::rules::Reach;
use crate::memory::{self, Explanation, Imported, Include, Listing, MemoryPage, MemoryView, NewMemory, Outcome};
use crate::services::Services;
use crate::text::printable;
use crate::users::{Actor, MAX_IMPORT_BYTES, ScopeSelector, read_memories};

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa memories list --user ana
  tersa memories add --project shop \"Prices are quoted in euros.\"
  tersa memories explain \"I might move to Lisbon.\"
  tersa memories export --user ana > ana.json")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON, as the API does
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    tenant: TenantArg,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List a scope's memories, newest first
    List {
        #[command(flatten)]
        whose: ScopeSelector,
        /// Superseded ones too
        #[arg(long)]
        superseded: bool,
        /// How many to show
        #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=1000))]
        limit: u16,
        /// How many to skip
        #[arg(long, default_value_t = 0)]
        offset: usize,
    },
    /// Find the memories that match some words, best first
    Search {
        #[command(flatten)]
        whose: ScopeSelector,
        words: String,
        /// How many to show
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Show a memory and where it came from
    Show { id: RecordId },
    /// Add a memory
    Add {
        #[command(flatten)]
        whose: ScopeSelector,
        text: String,
        /// semantic (the default), episodic or procedural
        #[arg(long, value_parser = named::<MemoryKind>)]
        kind: Option<MemoryKind>,
        /// topical, taste, preference, instruction or constraint; by default it is read from the text
        #[arg(long, value_parser = named::<Reach>)]
        reach: Option<Reach>,
    },
    /// Supersede a memory with a new text
    Correct { id: RecordId, text: String },
    /// Delete a memory and those that it superseded
    Delete { id: RecordId },
    /// Print a scope's memories as JSON, with real values; this is audited
    Export(ScopeSelector),
    /// Add the memories of an export, a JSON array or JSON Lines
    Import {
        #[command(flatten)]
        whose: ScopeSelector,
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Tell what would be remembered of a text, and why the rest would not
    Explain { text: String },
}

impl Command {
    fn user(&self) -> Option<&str> {
        match self {
            Self::List { whose, .. }
            | Self::Search { whose, .. }
            | Self::Add { whose, .. }
            | Self::Export(whose)
            | Self::Import { whose, .. } => whose.user.as_deref(),
            Self::Show { .. } | Self::Correct { .. } | Self::Delete { .. } | Self::Explain { .. } => None,
        }
    }
}

pub(super) async fn run(args: Args, setup: &Setup) -> anyhow::Result<()> {
    setup.with_services(async |services| execute(&args, services).await).await
}

async fn execute(args: &Args, services: &Services) -> anyhow::Result<()> {
    let (policy, memories, chosen) =
        (services.policy.current(), &services.memories, args.tenant.chosen(services).await?);
    // Explaining needs no tenant, so a failure to find one waits for the commands that do.
    let tenant = services.tenant_of(chosen.as_ref(), args.command.user()).await;
    let rules = policy.rules(tenant.as_ref().ok().and_then(|tenant| tenant.name.as_deref()));
    let tenant = tenant.map(|tenant| tenant.id);
    let audience = |whose: &ScopeSelector, tenant| whose.audience(services.store.hasher(), tenant);
    match &args.command {
        Command::List { whose, superseded, limit, offset } => {
            let include = if *superseded { Include::Superseded } else { Include::InForce };
            let listing = Listing { include, offset: *offset, limit: usize::from(*limit) };
            args.print(&memories.list(&audience(whose, tenant?)?, listing).await?, lines)
        }
        Command::Search { whose, words, limit } => {
            let found = memories.search(&audience(whose, tenant?)?, words, *limit).await?;
            args.print(&MemoryPage { total: found.len(), memories: found, next_offset: None }, lines)
        }
        Command::Show { id } => args.print(&memories.get(tenant?, *id).await?, details),
        Command::Add { whose, text, kind, reach } => {
            let new = NewMemory { text: text.clone(), kind: *kind, reach: *reach, ..NewMemory::default() };
            args.print(&memories.add(&audience(whose, tenant?)?, rules, &new).await?, line)
        }
        Command::Correct { id, text } => args.print(&memories.correct(tenant?, rules, *id, text).await?, line),
        Command::Delete { id } => Ok(memories.delete(tenant?, rules, *id).await?),
        Command::Export(whose) => {
            output::json(&services.export_memories(&audience(whose, tenant?)?, Actor::Command).await?)
        }
        Command::Import { whose, file } => {
            let new = read_file(file).with_context(|| file.display().to_string())?;
            let imported = memories.import(&audience(whose, tenant?)?, rules, &new).await?;
            args.print(&imported, tally)?;
            ensure!(imported.skipped.is_empty(), "{} of {} memories were skipped", imported.skipped.len(), new.len());
            Ok(())
        }
        Command::Explain { text } => {
            args.print(&memory::explain(text, rules), |clauses| clauses.iter().map(verdict).collect())
        }
    }
}

impl Args {
    fn print<T: Serialize>(&self, value: &T, for_people: impl Fn(&T) -> String) -> anyhow::Result<()> {
        if self.json { output::json(value) } else { output::text(&for_people(value)) }
    }
}

fn read_file(path: &Path) -> anyhow::Result<Vec<NewMemory>> {
    let file: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    file.take(MAX_IMPORT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_IMPORT_BYTES, "an import is {} MiB at most; split it", MAX_IMPORT_BYTES >> 20);
    Ok(read_memories(&bytes)?)
}

fn named<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(name.into_deserializer())
}

fn lines(page: &MemoryPage) -> String {
    let rest = match page.next_offset {
        Some(next) => format!("{} in all; --offset {next} shows more.\n", page.total),
        None if page.memories.is_empty() => "No memories.\n".to_owned(),
        None => String::new(),
    };
    page.memories.iter().map(line).chain([rest]).collect()
}

fn line(memory: &MemoryView) -> String {
    let day = memory.valid_from.split('T').next().unwrap_or_default();
    let project = memory.project.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default();
    let state = if memory.superseded_by.is_some() { " (superseded)" } else { "" };
    printable(&format!("{}  {day}  {project}{}{state}", memory.id, memory.text)) + "\n"
}

fn details(memory: &MemoryView) -> String {
    let rows = [
        ("text", Some(memory.text.clone())),
        ("kind", Some(name(memory.kind))),
        ("scope", Some(name(memory.scope))),
        ("project", memory.project.clone()),
        ("agent", memory.agent.clone()),
        ("reach", Some(name(memory.reach))),
        ("confidence", Some(format!("{:.2}", memory.confidence))),
        ("written by", Some(name(memory.source.by))),
        ("in session", memory.source.session.clone()),
        ("from the words", memory.source.words.clone()),
        ("valid from", Some(memory.valid_from.clone())),
        ("last confirmed", Some(memory.last_confirmed.clone())),
        ("expires", Some(memory.expires.clone())),
        ("superseded by", memory.superseded_by.map(|id| id.to_string())),
    ];
    rows.into_iter().filter_map(|(field, value)| Some(format!("{field:<14}  {}\n", printable(&value?)))).collect()
}

fn tally(imported: &Imported) -> String {
    let skipped = imported.skipped.iter().map(|skipped| format!("memory {}: {}\n", skipped.index + 1, skipped.reason));
    skipped.chain([format!("{} added, {} already there.\n", imported.added, imported.already_there)]).collect()
}

fn verdict(clause: &Explanation) -> String {
    let line = match &clause.outcome {
        Outcome::Keep { text, reach, .. } => format!("keep    {text} ({})", name(reach)),
        Outcome::Forget => format!("forget  {}", clause.words),
        Outcome::Refuse { reason } => format!("refuse  {} ({reason})", clause.words),
    };
    printable(&line) + "\n"
}
