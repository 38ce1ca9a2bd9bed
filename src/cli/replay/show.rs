//! What one call would forward.

use std::fmt::Write;

use bytes::Bytes;

use super::play::{self, Playback, PlayedCall};
use super::scenario::Scenario;
use crate::billing::report::count;
use crate::cli::output;
use crate::context::PlannerCache;
use crate::domain::{Format, Part};
use crate::text::printable;
use crate::wire::{self, Request};

pub(super) struct ShownCall {
    /// As it would go to the provider.
    pub(super) body: Bytes,
    format: Format,
    played: PlayedCall,
}

impl ShownCall {
    /// Plays the recording's first `calls` calls, and keeps the last of them.
    pub(super) fn after(calls: usize, recording: &Request, scenario: Scenario) -> Option<Self> {
        let (mut playback, mut index) = (Playback::new(scenario), PlannerCache::default());
        let play = |mut call| (playback.play(&mut call, &mut index), call);
        let (played, call) = play::calls(recording).take(calls).map(play).last()?;
        let body = call.request.splice(&played.plan.splice.clone().unwrap_or_default());
        Some(Self { body, format: recording.history.format, played })
    }

    /// The history as a person reads it.
    pub(super) fn text(&self, number: usize) -> anyhow::Result<String> {
        let PlayedCall { plan, original_tokens, forwarded_tokens, .. } = &self.played;
        let (original, forwarded) = (count((*original_tokens).into()), count((*forwarded_tokens).into()));
        let mut page = format!("Call {number}: {}. {}\n", plan.action.name(), plan.reason.explanation_for(plan.action));
        writeln!(page, "{original} tokens came in and {forwarded} go out. The system prompt and tools never change.")?;
        for message in wire::parse(self.format, self.body.clone())?.history.messages {
            writeln!(page, "\n[{}]", output::name(message.role))?;
            for part in &message.parts {
                match part {
                    Part::Call { name, arguments, .. } => writeln!(page, "{} {}", name.decode(), arguments.decode())?,
                    Part::Media => writeln!(page, "(an image, a sound or a file)")?,
                    Part::Text(_) | Part::Result { .. } => writeln!(page, "{}", part.text())?,
                }
            }
        }
        // A recording may hold escape sequences, which a terminal would obey.
        Ok(page.lines().map(|line| printable(&line.replace('\t', "    ")) + "\n").collect())
    }
}
