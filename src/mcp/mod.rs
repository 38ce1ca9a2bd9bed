//! The recall tool's MCP server. It returns a placeholder, which the proxy fills when the client sends it on.

mod server;
mod tool;

pub(crate) use server::{SERVER_NAME, serve};
