//! The background model, which writes the live summary and proposes memories.
//!
//! `queue` and `schedule` decide when it is called, within `budget`. A `job` resends the forwarded prompt or builds
//! the redacted `view`. What comes back is untrusted: `answer` reads it, and `review` and `proposals` keep what the
//! conversation bears out.

mod answer;
mod budget;
mod charge;
mod client;
mod estimate;
mod grounding;
mod job;
mod prompt;
mod proposals;
mod queue;
mod quirks;
mod review;
mod route;
mod schedule;
mod sources;
mod view;
mod withdrawn;

pub(crate) use queue::Summariser;
