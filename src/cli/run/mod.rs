//! `tersa run`: a proxy for the life of one program.

mod child;
mod environment;
mod summary;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::Context;
use tokio::process::Command;
use tracing::level_filters::LevelFilter;

use super::serve::Server;
use super::setup::Setup;
use super::{logging, output};
use child::Child;

/// The exit codes that a shell gives when it cannot run a program.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

#[derive(clap::Args)]
#[command(after_long_help = "\
The program gets OPENAI_BASE_URL, OPENAI_API_BASE and ANTHROPIC_BASE_URL, pointing at a proxy on a free port. Any of
them that is set already becomes the upstream, unless it points at server.listen or at another `tersa run` around this
one. Tersa prints the saving when the program ends, and exits with its code.

Examples:
  tersa run -- python agent.py
  TERSA_CONTEXT__MODE=shadow tersa run -- python agent.py
  OPENAI_BASE_URL=http://127.0.0.1:11434/v1 tersa run -- node chat.mjs")]
pub(super) struct RunArgs {
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(super) async fn run(args: RunArgs, mut setup: Setup) -> anyhow::Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("name a program to run")?;
    let mut command = Command::new(program);
    command.args(arguments);
    if environment::all_routed_by_outer_run() {
        output::notice("tersa: already within `tersa run`, whose proxy and policy take these calls too.");
        return Ok(cannot_run(program, &command.as_std_mut().exec()));
    }
    let own = setup.policy()?;
    // The terminal is the program's, so there is no log unless TERSA_LOG asks for one.
    logging::start(own.server.log_format, LevelFilter::OFF);
    setup.overrides = environment::overrides(&own)?;
    let listen = own.server.listen;
    for name in environment::pointing_at(listen) {
        output::notice(format_args!(
            "tersa: {name} points at server.listen ({listen}), so it is ignored and the policy's upstream is used."
        ));
    }
    let server = Server::start(&setup).await?;
    let services = server.services.clone();

    let child = match Child::start(command.envs(environment::for_child(server.address, listen))) {
        Ok(child) => child,
        Err(error) => {
            services.stop().await;
            return Ok(cannot_run(program, &error));
        }
    };
    let mut ending = Err(io::ErrorKind::Interrupted.into());
    server.serve(async { ending = child.exit_code().await }).await;
    for line in summary::describe(&services.metrics.totals(), services.clients.requests_sent()) {
        output::notice(format_args!("tersa: {line}"));
    }
    Ok(ending.context("cannot wait for the program")?.into())
}

fn cannot_run(program: &OsStr, error: &io::Error) -> ExitCode {
    output::notice(format_args!("tersa: cannot run {}: {error}", program.display()));
    if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }.into()
}
