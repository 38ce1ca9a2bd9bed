//! Usage and money.

pub mod report;
