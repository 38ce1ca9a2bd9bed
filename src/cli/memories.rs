//! `tersa memories`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::output::{self, name};
use super::setup::TenantArg;
use super::table::aligned;
use crate::domain::{MemoryKind, RecordId};
use crate::memory::rules::Reach;
use crate::memory::{self, Explanation, Imported, Include, Listing, MemoryPage, MemoryView, NewMemory, Outcome};
use crate::services::Services;
use crate::text::printable;
use crate::users::{Actor, MAX_IMPORT_BYTES, ScopeSelector, read_memories};

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa memories list
  tersa memories list --user ana
  tersa memories add --project shop \"Prices are quoted in euros.\"
  tersa memories explain \"I might move to Lisbon.\"
  tersa memories export --user ana > ana.json")]
pub(super) struct MemoriesArgs {
    #[command(subcommand)]
    command: MemoriesCommand,
    /// Print JSON, as the API does
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    tenant: TenantArg,
}

#[derive(clap::Subcommand)]
enum MemoriesCommand {
    /// List a scope's memories, newest first; with no scope, those of the only user
    List {
        #[command(flatten)]
        scope: ScopeArgs,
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
        scope: ScopeArgs,
        words: String,
        /// How many to show
        #[arg(long, default_value_t = 20)]
        limit: usize,
        /// How many to skip
        #[arg(long, default_value_t)]
        offset: usize,
    },
    /// Show a memory and where it came from
    Show { id: RecordId },
    /// Add a memory
    Add {
        #[command(flatten)]
        scope: ScopeArgs,
        text: String,
        /// semantic (the default), episodic or procedural
        #[arg(long, value_parser = parse_variant::<MemoryKind>)]
        kind: Option<MemoryKind>,
        /// topical, taste, preference, instruction or constraint; by default it is read from the text
        #[arg(long, value_parser = parse_variant::<Reach>)]
        reach: Option<Reach>,
    },
    /// Supersede a memory with a new text
    Correct { id: RecordId, text: String },
    /// Delete a memory and those that it superseded
    Delete { id: RecordId },
    /// Print a scope's memories as JSON, with real values; this is audited
    Export(ScopeArgs),
    /// Add the memories of an export, a JSON array or JSON Lines
    Import {
        #[command(flatten)]
        scope: ScopeArgs,
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Tell what would be remembered of a text, and why the rest would not
    Explain { text: String },
}

#[derive(Clone, Default, PartialEq, clap::Args)]
struct ScopeArgs {
    /// A user's memories, in every project unless one is named too; an id, or an alias such as device-1a2b3c4d
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// A project's shared memories, or with a user, theirs within it
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// An agent's shared memories
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The memories that the whole tenant shares
    #[arg(long)]
    organisation: bool,
}

impl MemoriesCommand {
    fn scope(&mut self) -> Option<&mut ScopeArgs> {
        match self {
            Self::List { scope, .. }
            | Self::Search { scope, .. }
            | Self::Add { scope, .. }
            | Self::Export(scope)
            | Self::Import { scope, .. } => Some(scope),
            Self::Show { .. } | Self::Correct { .. } | Self::Delete { .. } | Self::Explain { .. } => None,
        }
    }
}

pub(super) async fn run(mut args: MemoriesArgs, services: &Services) -> anyhow::Result<()> {
    let (policy, memories, chosen) =
        (services.policy.current(), &services.memories, args.tenant.chosen(services).await?);
    if let MemoriesCommand::List { scope, .. } | MemoriesCommand::Search { scope, .. } = &mut args.command
        && *scope == ScopeArgs::default()
    {
        scope.user = services.users.lone_user(chosen.as_ref()).await?;
        if scope.user.is_none() {
            return args.print(&MemoryPage { total: 0, memories: Vec::new(), next_offset: None }, lines);
        }
    }
    let mut user = args.command.scope().and_then(|scope| scope.user.as_mut());
    args.tenant.expand_alias(services, user.as_deref_mut()).await?;
    // Explaining needs no tenant, so a failure to find one waits for the commands that do.
    let tenant = services.tenants.resolve(chosen.as_ref(), user.map(|user| user.as_str())).await;
    let rules = policy.rules(tenant.as_ref().ok().and_then(|tenant| tenant.name.as_deref()));
    let tenant = tenant.map(|tenant| tenant.id);
    let scope_set = |scope: &ScopeArgs, tenant| {
        let ScopeArgs { user, project, agent, organisation } = scope.clone();
        ScopeSelector { user, project, agent, organisation }.scope_set(services.store.hasher(), tenant)
    };
    match &args.command {
        MemoriesCommand::List { scope, superseded, limit, offset } => {
            let include = if *superseded { Include::Superseded } else { Include::InForce };
            let listing = Listing { include, offset: *offset, limit: usize::from(*limit) };
            args.print(&memories.list(&scope_set(scope, tenant?)?, listing).await?, lines)
        }
        MemoriesCommand::Search { scope, words, limit, offset } => {
            args.print(&memories.search(&scope_set(scope, tenant?)?, words, *offset, *limit).await?, lines)
        }
        MemoriesCommand::Show { id } => args.print(&memories.get(tenant?, *id).await?, details),
        MemoriesCommand::Add { scope, text, kind, reach } => {
            let new = NewMemory { text: text.clone(), kind: *kind, reach: *reach, ..NewMemory::default() };
            args.print(&memories.add(&scope_set(scope, tenant?)?, rules, &new).await?, line)
        }
        MemoriesCommand::Correct { id, text } => args.print(&memories.correct(tenant?, rules, *id, text).await?, line),
        MemoriesCommand::Delete { id } => Ok(memories.delete(tenant?, rules, *id).await?),
        MemoriesCommand::Export(scope) => {
            output::json(&services.users.export_memories(&scope_set(scope, tenant?)?, Actor::Command).await?)
        }
        MemoriesCommand::Import { scope, file } => {
            let new = read_file(file).with_context(|| file.display().to_string())?;
            let imported = memories.import(&scope_set(scope, tenant?)?, rules, &new).await?;
            args.print(&imported, import_result)?;
            ensure!(imported.skipped.is_empty(), "{} of {} memories were skipped", imported.skipped.len(), new.len());
            Ok(())
        }
        MemoriesCommand::Explain { text } => {
            args.print(&memory::explain(text, rules), |clauses| clauses.iter().map(verdict).collect())
        }
    }
}

impl MemoriesArgs {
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

fn parse_variant<T: DeserializeOwned>(name: &str) -> Result<T, serde::de::value::Error> {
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
    let rows: Vec<_> = rows.into_iter().filter_map(|(field, value)| Some([field.to_owned(), value?])).collect();
    aligned(&rows, |_| true).join("\n") + "\n"
}

fn import_result(imported: &Imported) -> String {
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
