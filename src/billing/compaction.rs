//! A coding agent's own compaction, which is what it would do with a long history if Tersa were not there.
//!
//! The model goes by a prompt's size alone, so that it needs no state. A prompt grows to the threshold, is summarised,
//! starts again from the system prompt and the summary, and grows to the threshold again.

use std::ops::Range;

use http::HeaderMap;
use http::header::USER_AGENT;

use crate::config::Model;

/// What the model writes for one compaction, unless the window is too small for that.
const SUMMARY_TOKENS: u32 = 4000;
/// A client also puts back rules files, recent files or the user's messages, so it keeps this many summaries' worth.
const KEPT_SUMMARIES: u32 = 3;
/// What Claude Code and opencode leave free in their window, for a reply and the summary.
const RESERVED_TOKENS: u32 = 33_000;
const USUAL_WINDOW: u32 = 200_000;
const CODEX_WINDOW: u32 = 272_000;

/// A client that compacts its history by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CompactingClient {
    ClaudeCode,
    /// Claude Code, with the model's whole window.
    ClaudeCodeExtended,
    Codex,
    Opencode,
}

impl CompactingClient {
    pub(crate) fn of(headers: &HeaderMap) -> Option<Self> {
        let agent = headers.get(USER_AGENT).map_or(&[][..], |agent| agent.as_bytes());
        let is = |header: &str, name: &str| headers.contains_key(header) || agent.starts_with(name.as_bytes());
        if is("x-opencode-session-id", "opencode") {
            Some(Self::Opencode)
        } else if is("x-claude-code-session-id", "claude-cli") {
            let mut betas = headers.get_all("anthropic-beta").iter().filter_map(|betas| betas.to_str().ok());
            let is_extended = betas.any(|betas| betas.contains("context-1m"));
            Some(if is_extended { Self::ClaudeCodeExtended } else { Self::ClaudeCode })
        } else {
            is("thread-id", "codex").then_some(Self::Codex)
        }
    }

    /// How it compacts within `window`, or else within its default one.
    pub(crate) fn compaction(self, model: &Model, window: Option<u32>) -> Compaction {
        let default = match self {
            Self::ClaudeCode => USUAL_WINDOW,
            Self::ClaudeCodeExtended | Self::Opencode => model.window.unwrap_or(USUAL_WINDOW),
            Self::Codex => CODEX_WINDOW,
        };
        let window = window.unwrap_or(default).min(model.window.unwrap_or(u32::MAX));
        match self {
            Self::Codex => Compaction::within(window),
            _ => Compaction { threshold: window - RESERVED_TOKENS.min(window / 2) },
        }
    }
}

/// A way to compact. All its sizes are of whole prompts, in the provider's tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Compaction {
    pub(crate) threshold: u32,
}

/// A prompt of a client that has compacted at least once.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct CompactedPrompt {
    pub(super) tokens: u32,
    /// The prompt that it had summarised, if it did so since the previous call.
    pub(super) summarised: Option<u32>,
}

impl Compaction {
    /// At nine tenths of a window, as Codex does.
    pub(crate) fn within(window: u32) -> Self {
        Self { threshold: window - window / 10 }
    }

    pub(crate) fn summary_tokens(self) -> u32 {
        SUMMARY_TOKENS.min(self.threshold / 16)
    }

    /// What is sent in place of a whole prompt that has grown over `growth` since the previous call, and has `head`
    /// tokens of system prompt and tools. None until the first compaction.
    pub(super) fn prompt(self, head: u32, growth: &Range<u32>) -> Option<CompactedPrompt> {
        let floor = head.saturating_add(KEPT_SUMMARIES * self.summary_tokens());
        // A system prompt that fills the window would otherwise mean a compaction on every call.
        let room = self.threshold.saturating_sub(floor).max(self.threshold / 4).max(1);
        let full = floor.saturating_add(room);
        let compactions = |whole: u32| whole.checked_sub(full).map(|past| past / room);
        Some(CompactedPrompt {
            tokens: floor + growth.end.checked_sub(full)? % room,
            summarised: (compactions(growth.start) < compactions(growth.end)).then_some(full),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_starts_again_at_each_threshold() {
        let sent = |growth| Compaction { threshold: 100_000 }.prompt(28_000, &growth).map(|p| (p.tokens, p.summarised));
        assert_eq!(sent(90_000..99_000), None);
        assert_eq!(sent(99_000..101_000), Some((41_000, Some(100_000))));
        assert_eq!(sent(101_000..159_000), Some((99_000, None)));
        assert_eq!(sent(159_000..162_000), Some((42_000, Some(100_000))));
    }

    #[test]
    fn a_window_smaller_than_the_system_prompt_still_leaves_room_to_work() {
        let compaction = Compaction { threshold: 16_000 };
        assert_eq!(compaction.prompt(30_000, &(30_000..36_000)), None);
        assert_eq!(compaction.prompt(30_000, &(37_000..38_000)).unwrap().summarised, None);
    }

    #[test]
    fn each_client_is_known_by_its_headers_and_has_its_own_threshold() {
        let threshold = |headers: &[(&'static str, &'static str)], window| {
            let headers = headers.iter().map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            let model = Model { window: Some(1_000_000), ..Model::default() };
            CompactingClient::of(&headers.collect()).map(|client| client.compaction(&model, window).threshold)
        };
        let claude = ("user-agent", "claude-cli/2.1.0 (external, cli)");
        assert_eq!(threshold(&[claude], None), Some(167_000));
        assert_eq!(threshold(&[claude], Some(100_000)), Some(67_000));
        assert_eq!(threshold(&[claude, ("anthropic-beta", "a,context-1m-2025-08-07")], None), Some(967_000));
        assert_eq!(threshold(&[("thread-id", "t")], None), Some(244_800));
        assert_eq!(threshold(&[("x-opencode-session-id", "s")], None), Some(967_000));
        assert_eq!(threshold(&[("user-agent", "OpenAI/Python")], Some(100_000)), None);
    }
}
