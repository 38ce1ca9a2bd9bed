//! Any body that parses can be planned, call by call, and its edited form is still a request.
#![no_main]

use tersa::config::{ContextPolicy, Format, Mode, Model};
use tersa::context::{Known, Readings, Situation};
use tersa::domain::Time;
use tersa::wire;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let is_json = |bytes: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok();
    let policy = &ContextPolicy { mode: Mode::Always, max_tokens: 100, keep_turns: 1, keep_tool_results: 1, ..ContextPolicy::default() };
    for format in [Format::Chat, Format::Responses, Format::Messages] {
        let Ok(whole) = wire::parse(format, body.to_vec().into()) else { continue };
        if whole.provider_holds_history {
            continue;
        }
        let (mut previous, mut readings) = (None, Readings::default());
        for length in whole.history.call_lengths().take(3).collect::<Vec<_>>().into_iter().rev() {
            let (request, model) = (whole.truncated(length), &Model::default());
            let situation = Situation { history: &request.history, previous: previous.as_ref(), edits_lost: false, policy, model, now: Time(0) };
            let plan = situation.plan(&situation.decide(), &Known::default(), &mut readings);
            let edited = request.splice(&plan.splice.unwrap_or_default());
            assert!(is_json(&edited) || !is_json(body));
            previous = Some(plan.checkpoint);
        }
    }
});
