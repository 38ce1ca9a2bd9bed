//! The integration tests, in one binary to keep linking cheap.

mod detection;
mod store;
