//! The integration tests, in one binary to keep linking cheap.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail the test by panicking")]

mod architecture;
mod commands;
mod corporate;
mod dashboard;
mod demo;
mod detection;
mod distill;
mod distill_memory;
mod faults;
mod folding;
mod harness;
mod limits;
mod memories;
mod memory;
mod operations;
mod planner;
mod privacy;
mod properties;
mod recall;
mod redact;
mod relay;
mod released_store;
mod remembering;
mod replay;
mod replicas;
mod run;
mod shown;
mod state;
mod store;
mod tenants;
mod wire;
