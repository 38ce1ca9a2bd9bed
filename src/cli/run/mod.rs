//! `tersa run`: a proxy for the life of one program.

mod agents;
mod base_urls;
mod child;
mod environment;
mod overrides;
mod platforms;
mod summary;
mod urls;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use tracing::level_filters::LevelFilter;

use super::serve::Server;
use super::setup::Setup;
use super::{logging, output};
use agents::{Agent, Launch};
use base_urls::BaseUrls;
use child::Child;

/// The exit codes that a shell gives when it cannot run a program.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

#[derive(clap::Args)]
#[command(after_long_help = "\
The program gets OPENAI_BASE_URL, OPENAI_API_BASE, ANTHROPIC_BASE_URL, GOOGLE_GEMINI_BASE_URL and OLLAMA_HOST, pointing
at a proxy on a free port. Any of them that is set already becomes the upstream, unless it points at server.listen or at
another `tersa run` around this one. So do GOOGLE_VERTEX_BASE_URL, ANTHROPIC_VERTEX_BASE_URL and, with a Bedrock API key,
ANTHROPIC_BEDROCK_BASE_URL. Tersa prints the saving when the program ends, and exits with its code.

claude, codex, opencode, gemini and aider need no set-up, and their configuration files stay as they are. The first three
also get the recall tool, with which the model can get back what was folded.

Examples:
  tersa run -- claude
  tersa run --no-recall-tool -- codex exec \"Fix the failing test.\"
  tersa run -- python agent.py
  TERSA_CONTEXT__MODE=shadow tersa run -- python agent.py
  OPENAI_BASE_URL=http://127.0.0.1:11434/v1 tersa run -- node chat.mjs")]
pub(super) struct RunArgs {
    /// Do not give a coding agent the recall tool
    #[arg(long)]
    no_recall_tool: bool,
    /// Say so if the program has made no model call after this long; 0 for never
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    warn_after: u32,
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(super) async fn run(args: RunArgs, mut setup: Setup) -> anyhow::Result<ExitCode> {
    let (program, arguments) = args.command.split_first().context("name a program to run")?;
    let agent = agents::recognise(program, arguments);
    let bypasses = agent.bypasses();
    for cause in &bypasses {
        output::notice(format_args!("tersa: {cause}, so the calls that it applies to will not come through Tersa."));
    }
    let configured = agent.configured_upstream();
    if configured.is_none() && base_urls::all_routed_by_outer_run() {
        output::notice("tersa: already within `tersa run`, whose proxy and policy take these calls too.");
        let launch = args.launch(&*agent, &BaseUrls::of_outer_run());
        return Ok(cannot_run(program, &launch.command(program, arguments).as_std_mut().exec()));
    }
    let own = setup.policy()?;
    // The terminal is the program's, so there is no log unless TERSA_LOG asks for one.
    logging::start(own.server.log_format, LevelFilter::OFF);
    setup.overrides = overrides::overrides(&own, configured.as_ref())?;
    let listen = own.server.listen;
    for name in base_urls::pointing_at(listen) {
        output::notice(format_args!(
            "tersa: {name} points at server.listen ({listen}), so it is ignored and the policy's upstream is used."
        ));
    }
    let server = Server::start(&setup).await?;
    let services = server.services.clone();

    let launch = args.launch(&*agent, &BaseUrls::new(server.address, listen, configured.as_ref()));
    let mut command = launch.command(program, arguments);
    let child = match Child::start(command.envs(base_urls::for_child(server.address, listen))) {
        Ok(child) => child,
        Err(error) => {
            services.stop().await;
            return Ok(cannot_run(program, &error));
        }
    };
    let reason =
        bypasses.first().map_or_else(|| agent.reason_for_silence().to_owned(), |cause| format!("Why: {cause}."));
    let warn_if_silent = async {
        tokio::time::sleep(Duration::from_secs(args.warn_after.into())).await;
        if args.warn_after > 0 && services.clients.posts_sent() == 0 && !agent.fills_screen() {
            output::notice(format_args!("tersa: No model call has come through in {} s. {reason}", args.warn_after));
        }
        std::future::pending().await
    };
    let mut ending = Err(io::ErrorKind::Interrupted.into());
    let run_child = async {
        tokio::select! {
            code = child.exit_code() => ending = code,
            () = warn_if_silent => {}
        }
    };
    if let Some(lost) = server.serve(run_child).await {
        output::notice(format_args!("tersa: {lost}"));
    }
    for line in summary::describe(&services.metrics.totals(), services.clients.posts_sent(), &reason) {
        output::notice(format_args!("tersa: {line}"));
    }
    Ok(ending.context("cannot wait for the program")?.into())
}

impl RunArgs {
    fn launch(&self, agent: &dyn Agent, urls: &BaseUrls) -> Launch {
        let mut launch = Launch::default();
        agent.connect(urls, &mut launch);
        if !self.no_recall_tool {
            let offered =
                std::env::current_exe().and_then(|tersa| agent.offer_recall(&tersa.to_string_lossy(), &mut launch));
            if let Err(error) = offered {
                output::notice(format_args!("tersa: the recall tool is not offered: {error}"));
            }
        }
        launch
    }
}

fn cannot_run(program: &OsStr, error: &io::Error) -> ExitCode {
    output::notice(format_args!("tersa: cannot run {}: {error}", program.display()));
    if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }.into()
}
