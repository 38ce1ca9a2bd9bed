//! The OpenAPI schemas of the types that lower layers read and write, so that those need not know OpenAPI.
//!
//! The doc comments here are the descriptions in the served document.
#![expect(dead_code, reason = "a schema is only described, never built")]

mod macros;
mod memories;
mod report;
mod sessions;
mod users;

pub(super) use memories::*;
pub(super) use report::*;
pub(super) use sessions::*;
pub(super) use users::*;
