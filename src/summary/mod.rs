//! The background model, which writes the live summary, settles operational facts and proposes memories.
//!
//! `queue` and `schedule` decide when it is called, within `budget`. `run` takes a `job` from start to end, and `ask`
//! resends the forwarded prompt or builds the redacted `view`. What comes back is untrusted: `answer` reads it, and
//! `review`, `facts` and `proposals` keep what the conversation bears out.

mod answer;
mod ask;
mod budget;
mod charge;
mod client;
mod estimate;
mod facts;
mod job;
mod prompt;
mod proposals;
mod queue;
mod quirks;
mod review;
mod room;
mod route;
mod run;
mod schedule;
mod sources;
mod unread;
mod view;
mod vocabulary;
mod withdrawn;

pub(crate) use queue::Summariser;
