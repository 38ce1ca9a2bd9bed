//! Tersa, a sidecar proxy for LLM APIs. `docs/architecture.md` has the code map.
//!
//! The modules are public for the binary, the tests and the benchmarks. They are not a stable
//! interface: that is the command line, the HTTP routes and the policy file.
#![doc(hidden)]

pub mod admin;
pub mod cli;
mod concurrency;
pub mod config;
pub mod context;
pub mod distill;
pub mod domain;
pub mod identity;
pub mod ledger;
pub mod memory;
pub mod privacy;
pub mod proxy;
pub mod services;
pub mod session;
pub mod store;
pub mod text;
pub mod upstream;
pub mod wire;
