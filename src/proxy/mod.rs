//! The path of one call: identify, parse, find the thread, plan, splice, send, relay.

mod call;
mod case;
mod error;
mod intake;
mod knowledge;
mod planning;
mod relay;
mod server;

pub use call::Proxy;
pub use server::serve;
