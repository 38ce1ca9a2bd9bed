//! Calls to providers: which one, at which URL, with which headers.

mod builder;
mod clients;
mod headers;
mod target;

pub use builder::client_builder;
pub use clients::{Clients, SetupError, UpstreamError};
pub use headers::drop_hop_by_hop;
pub use target::{Target, UnknownUpstream};
