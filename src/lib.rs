//! Tersa, a sidecar proxy for LLM APIs. `docs/architecture.md` has the code map.
//!
//! The modules are public for the binary, the tests and the benchmarks. They are not a stable
//! interface: that is the command line, the HTTP routes and the policy file.
#![doc(hidden)]

pub mod api;
pub mod billing;
mod cache;
pub mod call;
pub mod cli;
mod concurrency;
pub mod config;
pub mod context;
pub mod domain;
pub mod identity;
pub mod memory;
pub mod privacy;
pub mod proxy;
pub mod services;
pub mod state;
pub mod store;
pub mod summary;
pub mod telemetry;
pub mod text;
pub mod thread;
pub mod upstream;
pub mod users;
pub mod wire;
pub mod worker;
