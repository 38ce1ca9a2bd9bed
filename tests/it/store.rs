//! The store. Each test runs on SQLite, and on PostgreSQL too when `TERSA_TEST_POSTGRES` holds a URL.

mod baseline;
mod erasure;
mod expiry;
mod faults;
mod keys;
mod projects;
mod records;
mod report;
pub(crate) mod rig;
