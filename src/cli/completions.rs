//! `tersa completions`.

use std::io::{self, Write};

use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa completions bash > ~/.local/share/bash-completion/completions/tersa
  tersa completions zsh > ~/.zfunc/_tersa
  tersa completions fish > ~/.config/fish/completions/tersa.fish")]
pub(super) struct CompletionsArgs {
    shell: Shell,
}

pub(super) fn run(args: CompletionsArgs, mut command: clap::Command) -> anyhow::Result<()> {
    // The generator panics if a write fails, as one to a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "tersa", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
