//! The scanner agrees with serde_json on what is JSON. Any body that parses can be planned, call by call, and its
//! edited form is still a request.
#![no_main]

use tersa::internal::config::{ContextPolicy, Mode, Model};
use tersa::internal::context::{PlanInputs, Planner, PlannerCache};
use tersa::internal::domain::{Format, Time};
use tersa::internal::wire::{self, Request, RequestError};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(body).is_ok();
    for format in [Format::Chat, Format::Responses, Format::Messages, Format::Gemini, Format::Ollama] {
        match wire::parse(format, body.to_vec().into()) {
            Ok(request) if request.provider_holds_history => assert!(is_json),
            Ok(request) => {
                assert!(is_json);
                plan_last_calls(&request);
            }
            Err(RequestError::NotJson { .. }) => return assert!(!is_json),
            Err(_) => {}
        }
    }
});

fn plan_last_calls(whole: &Request) {
    let policy = &ContextPolicy {
        mode: Mode::Always,
        max_tokens: 300,
        keep_turns: 1,
        keep_tool_results: 1,
        ..ContextPolicy::default()
    };
    let model = &Model { thinking_bound: true, ..Model::default() };
    let (mut previous, mut readings) = (None, PlannerCache::default());
    for length in whole.history.call_lengths().take(3).collect::<Vec<_>>().into_iter().rev() {
        let request = whole.truncated(length);
        let history = &request.history;
        let situation = Planner {
            history,
            previous: previous.as_ref(),
            edits_lost: false,
            summarises: false,
            policy,
            model,
            now: Time(0),
        };
        let plan = situation.plan(&situation.decide(), &PlanInputs::default(), &mut readings);
        let edited = wire::parse(history.format, request.splice(&plan.splice.unwrap_or_default()));
        assert!(edited.is_ok(), "{edited:?}");
        previous = Some(plan.checkpoint);
    }
}
