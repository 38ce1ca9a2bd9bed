//! The command line.

mod api_client;
mod backup;
mod completions;
mod config;
mod demo;
mod health;
mod input;
mod key;
mod logging;
mod memories;
mod output;
mod redact;
mod replay;
mod report;
mod run;
mod serve;
mod sessions;
mod setup;
mod table;
mod users;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use setup::Setup;

const FIRST_STEP: &str = "New here? `tersa demo` needs no key. `tersa --help` has examples.";
const EXAMPLES: &str = "Examples:
  tersa demo                              See it work, with no key and no network
  tersa run -- claude                     Run a coding agent through it: claude, codex, opencode, gemini or aider
  tersa run -- python agent.py            Run any other program through it
  tersa serve                             Serve on 127.0.0.1:8484
  tersa config show shadow > tersa.toml   Start from a preset, here one that only measures
  tersa serve --config tersa.toml         Serve with that policy
  tersa report --by model                 See what was saved

Environment:
  TERSA_SECTION__KEY   Overrides a key of the policy, as in TERSA_CONTEXT__MAX_TOKENS=9000
  TERSA_KEY            The master key; by default, a file in store.dir
  TERSA_ADMIN_TOKEN    Opens the API and the dashboard; by default, a file in store.dir
  TERSA_LOG            off, error, warn, info, debug or trace";

/// A sidecar proxy for LLM APIs: it folds long histories, remembers, redacts and reports the saving.
#[derive(Parser)]
#[command(name = "tersa", version, after_help = FIRST_STEP, after_long_help = EXAMPLES)]
struct Cli {
    /// The policy file; without one, every key has its default. `replay` takes several, and compares them
    #[arg(long, short, global = true, env = "TERSA_CONFIG", value_name = "FILE")]
    config: Vec<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the proxy (the default)
    #[command(after_long_help = "SIGHUP reads the policy again. SIGTERM lets open calls finish first.

Examples:
  tersa serve
  tersa serve --config tersa.toml
  TERSA_SERVER__LISTEN=127.0.0.1:9000 tersa serve")]
    Serve,
    /// Watch a made-up conversation go through Tersa; needs no key and no network
    Demo(demo::DemoArgs),
    /// Run a program with its model calls going through Tersa
    Run(run::RunArgs),
    /// Serve the recall tool to an MCP client, on standard input and output
    #[command(after_long_help = "\
With the tool, a model can get back what was folded. It returns a placeholder, which the proxy fills, so the client's
model calls must go through Tersa. `tersa run` adds it to Claude Code, Codex and opencode.

Examples:
  claude mcp add tersa -- tersa mcp
  codex mcp add tersa -- tersa mcp")]
    Mcp,
    /// Show what was saved
    Report(report::ReportArgs),
    /// List, search, add, correct, delete, export and import memories
    Memories(memories::MemoriesArgs),
    /// List sessions, or show one
    Sessions(sessions::SessionsArgs),
    /// Export or erase a user, and reveal labels
    Users(users::UsersArgs),
    /// Exit with 0 if the proxy serves at the address in the policy, and with 1 if not
    #[command(after_long_help = "It asks server.probe_listen, or else server.listen.

Examples:
  tersa health
  tersa health --config tersa.toml && python agent.py")]
    Health,
    /// Copy the SQLite store to a file, while it is in use
    Backup(backup::BackupArgs),
    /// Manage the master key
    #[command(subcommand, after_long_help = key::HELP)]
    Key(key::KeyCommand),
    /// Show what would be saved and lost on your Claude Code and Codex logs, or on recorded conversations
    Replay(replay::ReplayArgs),
    /// Replace personal data and secrets in text, as Tersa does before storing it
    Redact(redact::RedactArgs),
    /// Check the policy, or print a preset
    #[command(
        subcommand,
        after_long_help = "Examples:
  tersa config show coding > tersa.toml
  tersa config check --config tersa.toml"
    )]
    Config(config::ConfigCommand),
    /// Print completions for a shell
    Completions(completions::CompletionsArgs),
}

pub fn main() -> ExitCode {
    logging::hide_panic_messages();
    match run(Cli::parse()) {
        Ok(code) => code,
        // The reader of our output has all that it wants.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::notice(format_args!("tersa: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let compares = matches!(cli.command, Some(Command::Replay(_)));
    anyhow::ensure!(compares || cli.config.len() <= 1, "only `tersa replay` takes more than one --config");
    let setup = Setup::new(cli.config.first().cloned());
    match cli.command.unwrap_or(Command::Serve) {
        Command::Serve => setup::block_on(serve::run(&setup))?,
        Command::Demo(args) => setup::block_on(demo::run(args))?,
        Command::Run(args) => return setup::block_on(run::run(args, setup)),
        Command::Mcp => setup::block_on(async { Ok(crate::mcp::serve().await?) })?,
        Command::Report(args) => report::run(args, &setup)?,
        Command::Memories(args) => setup.with_services(async |services| memories::run(args, services).await)?,
        Command::Sessions(args) => setup.with_services(async |services| sessions::run(args, services).await)?,
        Command::Users(args) => setup.with_services(async |services| users::run(args, services).await)?,
        Command::Health => setup::block_on(health::run(&setup))?,
        Command::Backup(args) => setup::block_on(backup::run(args, &setup))?,
        Command::Key(command) => setup::block_on(key::run(command, &setup))?,
        Command::Replay(args) => replay::run(&args, cli.config)?,
        Command::Redact(args) => redact::run(args, &setup.policy()?)?,
        Command::Config(command) => config::run(command, &setup)?,
        Command::Completions(args) => completions::run(args, Cli::command())?,
    }
    Ok(ExitCode::SUCCESS)
}
