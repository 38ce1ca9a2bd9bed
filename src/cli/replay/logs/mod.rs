//! Reads the logs that Claude Code and Codex keep: JSON Lines in which two records can share a line, and any can be cut.

mod claude_code;
mod codex;
mod scale;
mod session;

use std::ops::ControlFlow;

use anyhow::{Context, ensure};
use foldhash::HashSet;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::recording::Recording;
use crate::billing::report::several;
use crate::cli::input::InputFile;
use claude_code::ClaudeCodeLog;
use codex::CodexLog;
use session::{LogFormat, LoggedConversation};

/// The most that is held of one log's messages.
const MAX_HELD_MIB: usize = 512;
/// Past this many, a call that two logs share may count twice.
const MAX_KNOWN_CALLS: usize = 3_000_000;

#[derive(Clone, Copy)]
pub(super) enum LogKind {
    ClaudeCode,
    Codex,
}

/// As much of a record as shows whose log it is from.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RecordMarks {
    #[serde(rename = "type")]
    _kind: String,
    payload: Option<IgnoredAny>,
    uuid: Option<IgnoredAny>,
    session_id: Option<IgnoredAny>,
    messages: Option<IgnoredAny>,
}

impl LogKind {
    pub(super) fn shown_by(line: &str) -> Option<Self> {
        let mut objects = records(line).flatten().filter(|record| record.get().starts_with('{'));
        objects.find_map(|record| match serde_json::from_str(record.get()).ok()? {
            RecordMarks { messages: Some(_), .. } => None,
            RecordMarks { payload: Some(_), .. } => Some(Self::Codex),
            RecordMarks { uuid, session_id, .. } => uuid.or(session_id).map(|_| Self::ClaudeCode),
        })
    }
}

#[derive(Default)]
pub(super) struct LogReader {
    /// A branch or a forked session repeats the calls that came before it.
    known_calls: HashSet<u64>,
    pub(super) damaged_lines: i64,
    /// The file and line of the first of them.
    first_damaged: Option<String>,
}

impl LogReader {
    /// Hands `take` each conversation until it breaks. After an error, what came before it has still been handed over.
    pub(super) fn read(
        &mut self,
        kind: LogKind,
        mut input: InputFile,
        take: &mut dyn FnMut(Recording) -> ControlFlow<()>,
    ) -> anyhow::Result<()> {
        let mut log: Box<dyn LogFormat> = match kind {
            LogKind::ClaudeCode => Box::<ClaudeCodeLog>::default(),
            LogKind::Codex => Box::<CodexLog>::default(),
        };
        let mut outcome = self.read_lines(&mut input, log.as_mut());
        for conversation in log.conversations() {
            match self.recording(conversation).with_context(|| input.name.clone()) {
                Ok(recording) if recording.own_calls().next().is_none() => {}
                Ok(recording) => {
                    if take(recording).is_break() {
                        break;
                    }
                }
                Err(fault) => outcome = outcome.and(Err(fault)),
            }
        }
        outcome
    }

    /// A sentence on the damaged lines, if there were any.
    pub(super) fn damage(&self) -> Option<String> {
        let place = self.first_damaged.as_ref()?;
        Some(format!("Skipped {}, the first in {place}.", several(self.damaged_lines, "damaged line")))
    }

    fn read_lines(&mut self, input: &mut InputFile, log: &mut dyn LogFormat) -> anyhow::Result<()> {
        let mut held = 0;
        while let Some(line) = input.next_line()? {
            let mut is_damaged = line.is_err();
            for record in records(line.as_deref().unwrap_or_default()) {
                match record.and_then(|record| log.add(record.get())) {
                    Ok(bytes) => held += bytes,
                    Err(_) => is_damaged = true,
                }
            }
            if is_damaged {
                self.damaged_lines += 1;
                self.first_damaged.get_or_insert_with(|| input.place());
            }
            ensure!(
                held <= MAX_HELD_MIB << 20,
                "{}: over {MAX_HELD_MIB} MiB of messages; the rest is left out",
                input.place()
            );
        }
        Ok(())
    }

    fn recording(&mut self, mut conversation: LoggedConversation) -> anyhow::Result<Recording> {
        for logged in &mut conversation.calls {
            logged.call.is_copy = self.known_calls.contains(&logged.id);
            if self.known_calls.len() < MAX_KNOWN_CALLS {
                self.known_calls.insert(logged.id);
            }
        }
        scale::recording(conversation)
    }
}

/// The records on a line, up to the first that is no JSON.
fn records(line: &str) -> impl Iterator<Item = serde_json::Result<&RawValue>> {
    serde_json::Deserializer::from_str(line).into_iter()
}
