//! The path of one call. `stages` has it from top to bottom.

mod admission;
mod error;
mod headers;
mod memory_query;
mod prepared;
mod relay;
mod server;
mod stages;
mod store_reads;
mod tries;
mod windows;

pub use server::serve;
pub use stages::Proxy;
