//! What outlives a session.

pub mod rules;
