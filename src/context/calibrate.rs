//! Learns from the usage that a provider returned: its token count, and whether it caches.

use super::{Plan, Planner};
use crate::domain::{Usage, UsageCalibration};

/// No tokeniser is further than this from four bytes a token.
const RATIOS: (f32, f32) = (0.4, 3.0);
/// Below this, a chat template's fixed tokens distort the ratio.
const SMALLEST_SAMPLE: u32 = 200;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Calibration {
    pub evidence: UsageCalibration,
    /// The prompt grew and the usage did not, so the server is dropping messages.
    pub truncated: bool,
}

pub fn calibrate(situation: &Planner<'_>, plan: &Plan, usage: Usage) -> Calibration {
    let mut evidence = plan.checkpoint.evidence;
    let forwarded = plan.checkpoint.forwarded;
    let expected = forwarded as f32 * evidence.ratio;
    let truncated = situation.previous.is_some_and(|previous| {
        let stalled = previous.evidence.billed.is_some_and(|billed| {
            let growth = forwarded.saturating_sub(previous.forwarded) as f32 * evidence.ratio;
            growth > 0.0 && (usage.input.saturating_sub(billed) as f32) < growth / 4.0
        });
        stalled && plan.extends && expected - usage.input as f32 > (expected / 20.0).max(64.0)
    });
    if !truncated && forwarded >= SMALLEST_SAMPLE {
        evidence.ratio = (usage.input as f32 / forwarded as f32).clamp(RATIOS.0, RATIOS.1);
    }
    let was_cacheable =
        situation.previous.and_then(|previous| previous.evidence.billed) >= Some(situation.model.cache_min_tokens);
    if usage.cache_read > 0 {
        evidence.misses = 0;
    } else if was_cacheable && plan.extends && situation.is_warm() && usage.cache_write == 0 {
        evidence.misses = evidence.misses.saturating_add(1);
    }
    evidence.billed = Some(usage.input);
    Calibration { evidence, truncated }
}
