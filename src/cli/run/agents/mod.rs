//! The coding agents that `tersa run` knows, and what each needs besides the base URLs in its environment.
//!
//! Their configuration files are only ever read. What they need goes in arguments and variables.

mod agent;
mod aider;
mod claude;
mod codex;
mod gemini;
mod opencode;
mod settings;

use std::ffi::{OsStr, OsString};
use std::path::Path;

pub(super) use agent::{Agent, Launch};
use settings::Arguments;

pub(super) fn recognise(program: &OsStr, arguments: &[OsString]) -> Box<dyn Agent> {
    let arguments = Arguments(arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect());
    match Path::new(program).file_stem().and_then(OsStr::to_str) {
        Some("claude") => Box::new(claude::ClaudeCode::new(arguments)),
        Some("codex") => Box::new(codex::Codex::new(arguments)),
        Some("opencode") => Box::new(opencode::Opencode(arguments)),
        Some("gemini") => Box::new(gemini::GeminiCli::new(arguments)),
        Some("aider") => Box::new(aider::Aider(arguments)),
        _ => Box::new(OtherProgram),
    }
}

struct OtherProgram;

impl Agent for OtherProgram {
    fn reason_for_silence(&self) -> &'static str {
        "The program must take its base URL from the environment: OPENAI_BASE_URL, ANTHROPIC_BASE_URL, \
         GOOGLE_GEMINI_BASE_URL or OLLAMA_HOST."
    }
}
