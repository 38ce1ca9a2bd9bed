//! What one call would forward.

use std::fmt::Write;

use bytes::Bytes;

use super::play::{Playback, PlayedCall};
use super::recording::Recording;
use crate::billing::report::count;
use crate::cli::output;
use crate::context::PlannerCache;
use crate::domain::{Format, Part};
use crate::text::printable;
use crate::wire;

pub(super) struct ShownCall {
    /// As it would go to the provider.
    pub(super) body: Bytes,
    format: Format,
    played: PlayedCall,
}

impl ShownCall {
    /// Plays the recording up to the call with that `number` among those that count, from 1.
    pub(super) fn numbered(mut number: usize, recording: &Recording, mut playback: Playback<'_>) -> Option<Self> {
        let mut index = PlannerCache::default();
        recording.calls.iter().find_map(|call| {
            let mut request = recording.request_of(call);
            let played = playback.play(call, &mut request, &mut index);
            number -= usize::from(!call.is_copy);
            let body = (number == 0).then(|| request.splice(&played.plan.splice.clone().unwrap_or_default()))?;
            Some(Self { body, format: request.history.format, played })
        })
    }

    /// The history as the model reads it.
    pub(super) fn text(&self, number: usize) -> anyhow::Result<String> {
        let PlayedCall { plan, figures, .. } = &self.played;
        let (original, forwarded) = (count(figures.original_input_tokens), count(figures.forwarded_input_tokens));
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
        Ok(page.lines().map(|line| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n").collect())
    }
}
