//! Tersa, a sidecar proxy for LLM APIs. `docs/architecture.md` has the code map.
//!
//! This library is only the binary's body. What is stable is the command line, the HTTP routes and the policy file.

mod api;
mod billing;
mod cache;
mod call;
mod cli;
mod concurrency;
mod config;
mod context;
mod domain;
mod embedding;
mod identity;
#[doc(hidden)]
pub mod internal;
mod mcp;
mod memory;
mod privacy;
mod prompts;
mod proxy;
mod services;
mod state;
mod store;
mod summary;
mod telemetry;
mod text;
mod thread;
mod upstream;
mod users;
mod wire;
mod worker;

pub use cli::main;
