//! The path of one call: identify, parse, find the thread, plan, splice, send, relay.

mod call;
mod error;
mod intake;
mod knowledge;
mod planning;
mod relay;
mod server;

pub use call::Proxy;
pub use server::serve;

/// Runs long computation while this thread's other calls move to another.
fn aside<T>(work: impl FnOnce() -> T) -> T {
    use tokio::runtime::{Handle, RuntimeFlavor};
    if Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}
