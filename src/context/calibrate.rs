//! Learns from the usage that a provider returned: its token count, and whether it caches.

use super::plan::Plan;
use super::planner::Planner;
use crate::domain::{Usage, UsageCalibration};

/// No tokeniser is further than this from four bytes a token.
const RATIOS: (f32, f32) = (0.4, 3.0);
/// Below this, a chat template's fixed tokens distort the ratio.
const MIN_SAMPLE_TOKENS: u32 = 200;

/// The thread's calibration after this call, and whether the server is dropping messages: the prompt grew and the
/// usage did not.
pub(crate) fn calibrate(planner: &Planner<'_>, plan: &Plan, usage: Usage) -> (UsageCalibration, bool) {
    let mut calibration = plan.checkpoint.calibration;
    let forwarded = plan.checkpoint.forwarded;
    let expected = forwarded as f32 * calibration.ratio;
    let truncated = planner.previous.is_some_and(|previous| {
        let stalled = previous.calibration.billed.is_some_and(|billed| {
            let growth = forwarded.saturating_sub(previous.forwarded) as f32 * calibration.ratio;
            growth > 0.0 && (usage.input.saturating_sub(billed) as f32) < growth / 4.0
        });
        stalled && plan.extends && expected - usage.input as f32 > (expected / 20.0).max(64.0)
    });
    if !truncated && forwarded >= MIN_SAMPLE_TOKENS {
        calibration.ratio = (usage.input as f32 / forwarded as f32).clamp(RATIOS.0, RATIOS.1);
    }
    let was_cacheable =
        planner.previous.and_then(|previous| previous.calibration.billed) >= Some(planner.model.cache_min_tokens);
    if let Some(unmarked) = planner.unmarked() {
        // Such a thread misses the cache for want of a marker, which says nothing of the provider.
        (calibration.markers, calibration.misses) =
            (unmarked.record(plan.splice.as_ref().and_then(|splice| splice.marker), usage), 0);
    } else if usage.cache_read > 0 {
        calibration.misses = 0;
    } else if was_cacheable && plan.extends && planner.is_warm() && usage.cache_write == 0 {
        calibration.misses = calibration.misses.saturating_add(1);
    }
    calibration.billed = Some(usage.input);
    (calibration, truncated)
}
