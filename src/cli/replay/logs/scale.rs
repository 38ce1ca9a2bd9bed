//! Fits Tersa's estimates to the usage in a log, and infers the system prompt and tools that the log leaves out.

use super::session::LoggedConversation;
use crate::cli::replay::recording::{RecordedCall, Recording, reply_tokens};
use crate::cli::replay::requests;
use crate::domain::Role;

/// The provider's tokens for each estimated one. Thinking that a log holds no text of makes for the high ones.
const RATIOS: (f32, f32) = (0.4, 8.0);
/// Less growth than this says little about the ratio.
const MIN_SAMPLE_TOKENS: f32 = 200.0;
/// A prompt below this share of the one before was cut on its way, by Tersa or by the client, so its usage is not
/// that of the logged history. Smaller falls come from reminders that are spent.
const LEAST_SHRINK: f32 = 0.95;
/// At a user's turn, a provider may also drop the thinking of the turn before.
const LEAST_SHRINK_AT_A_TURN: f32 = 0.85;

pub(super) fn recording(logged: LoggedConversation) -> anyhow::Result<Recording> {
    let mut request = requests::request(&logged.body)?;
    request.history.caching = logged.caching;
    // System messages that open a history are not among its messages.
    let leading = logged.entries.saturating_sub(request.history.messages.len());
    let calls = logged.calls.into_iter().filter(|logged| logged.call.length > leading);
    let calls = calls.map(|logged| RecordedCall { length: logged.call.length - leading, ..logged.call }).collect();
    let mut recording = Recording { request, calls, client: Some(logged.client), project: logged.project };

    let sizes = logged_sizes(&recording);
    for (call, size) in recording.calls.iter_mut().zip(&sizes) {
        call.billed_tokens = call.billed_tokens.filter(|&billed| billed as f32 >= RATIOS.0 * size);
    }
    let first = recording.calls.iter().zip(&sizes).find_map(|(call, size)| Some((call.billed_tokens? as f32, size)));
    let Some((billed, size)) = first else {
        let head = &mut recording.request.history.head_tokens;
        *head = head.saturating_add(logged.usual_unlogged_tokens);
        recording.count_tokens();
        return Ok(recording);
    };
    let ratio = growth_ratio(&recording.calls, &sizes).min(billed / size);
    let unlogged = (billed / ratio - size).max(0.0) as u32;
    let head = &mut recording.request.history.head_tokens;
    *head = head.saturating_add(unlogged);

    let (mut last_size, mut last_tokens) = (0.0, 0.0);
    for (call, size) in recording.calls.iter_mut().zip(sizes) {
        let size = size + unlogged as f32;
        let sent = recording.request.history.messages.get(..call.length).unwrap_or_default();
        let is_turn =
            sent.iter().rfind(|message| message.role != Role::System).is_some_and(|last| last.role == Role::User);
        let least = last_tokens * if is_turn { LEAST_SHRINK_AT_A_TURN } else { LEAST_SHRINK };
        call.billed_tokens = call.billed_tokens.filter(|&billed| billed as f32 >= least);
        let tokens = call.billed_tokens.map_or(last_tokens + ratio * (size - last_size), |billed| billed as f32);
        // Scaled sizes are rounded down, and should come to the very count.
        call.ratio = (tokens + 0.5) / size;
        if call.reply_tokens == 0 {
            call.reply_tokens = reply_tokens(&recording.request, call.length, ratio);
        }
        (last_size, last_tokens) = (size, tokens);
    }
    Ok(recording)
}

/// The estimate for what the log has of each call's prompt.
fn logged_sizes(recording: &Recording) -> Vec<f32> {
    let history = &recording.request.history;
    let (mut size, mut messages) = (history.head_tokens as f32, history.messages.iter().enumerate().peekable());
    let size_of = |call: &RecordedCall| {
        while let Some((_, message)) = messages.next_if(|(number, _)| *number < call.length) {
            size += message.tokens as f32;
        }
        size.max(1.0)
    };
    recording.calls.iter().map(size_of).collect()
}

/// How many tokens the usage grew by for each estimated one. The unlogged part is in every prompt, so it drops out.
fn growth_ratio(calls: &[RecordedCall], sizes: &[f32]) -> f32 {
    let (mut billed, mut estimated) = (0.0, 0.0);
    for (calls, sizes) in calls.windows(2).zip(sizes.windows(2)) {
        let Some((before, after)) = calls[0].billed_tokens.zip(calls[1].billed_tokens) else { continue };
        let (billed_growth, growth) = (after.saturating_sub(before) as f32, sizes[1] - sizes[0]);
        if billed_growth >= RATIOS.0 * growth {
            (billed, estimated) = (billed + billed_growth, estimated + growth);
        }
    }
    if estimated < MIN_SAMPLE_TOKENS { 1.0 } else { (billed / estimated).clamp(RATIOS.0, RATIOS.1) }
}
