//! What a history holds besides words: open calls, messages that expire, breakpoints and requests to compact.

use serde_json::{Value, json};

use super::TIGHT;
use crate::harness::*;

/// A request, one slow call, and then `rounds` quick ones.
fn job(rounds: usize) -> Vec<Value> {
    let mut messages = vec![user("Build the hull, and check the charts meanwhile.")];
    messages.extend([tool_call("slow", "build", json!({})), tool_result("slow", "Begun.")]);
    for round in 0..rounds {
        let id = format!("chart{round}");
        messages.push(tool_call(&id, "look", json!({"chart": round})));
        messages.push(tool_result(&id, &format!("Chart {round} shows deep water.\n").repeat(20)));
    }
    messages
}

fn mentions_of_the_slow_call(upstream: &Upstream) -> usize {
    upstream.last().json().to_string().matches("id\":\"slow\"").count()
}

#[tokio::test]
async fn an_async_call_outlives_folds_until_its_result_has_been_folded_too() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    for (format, key) in [(Format::Responses, "input"), (Format::Messages, "messages")] {
        let mut mentions = Vec::new();
        for rounds in 1..40 {
            let mut body = request(format, &job(rounds));
            let history = body[key].as_array_mut().unwrap();
            if format == Format::Responses {
                history[1]["async"] = true.into();
                let result = history.remove(2);
                history.splice(history.len().min(42)..history.len().min(42), (rounds >= 20).then_some(result));
            } else {
                let result = history[2]["content"][0].clone();
                history[2]["content"][0]["status"] = "running".into();
                history
                    .get_mut(42)
                    .into_iter()
                    .for_each(|late| late["content"].as_array_mut().unwrap().push(result.clone()));
            }
            tersa.post(path(format), &body).await;
            assert!(upstream.last().prompt().len() < 1200 * 4, "{format:?}, round {rounds}");
            mentions.push(mentions_of_the_slow_call(&upstream));
        }
        mentions.dedup();
        assert_eq!(mentions, if format == Format::Responses { [1, 2, 0] } else { [2, 3, 0] });
    }
}

#[tokio::test]
async fn a_cut_that_an_unannounced_late_result_reaches_behind_is_given_up() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let mut messages = job(20);
    let result = messages.remove(2);
    messages.insert(2, user("Do not wait for it."));
    tersa.play(Format::Responses, &messages).await;
    assert_eq!(mentions_of_the_slow_call(&upstream), 0);

    messages.extend([assistant("Waiting."), result]);
    tersa.ask(Format::Responses, &messages).await;
    assert_eq!(mentions_of_the_slow_call(&upstream), 2);
}

#[tokio::test]
async fn a_spent_system_message_is_never_shown_again() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let once = json!({"role": "system", "content": "Answer in one word.", "clear_at": "next_user_message"});
    let mut body = request(Format::Messages, &small_talk(20, &[]));
    body["messages"].as_array_mut().unwrap().insert(3, once.clone());
    tersa.post(path(Format::Messages), &body).await;
    assert!(upstream.last().prompt().contains("<tersa-brief>") && !upstream.last().prompt().contains("one word"));

    let thought = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]});
    upstream.then(Reply::json(400, json!({"error": "The block is bound to a different conversation"})));
    let messages = json!([user("Hi."), once, thought, user("Well?")]);
    tersa.post(path(Format::Messages), &json!({"model": MODEL, "messages": messages})).await;
    assert_eq!(upstream.last().prompt(), "Hi.\nWell?\n");
}

#[tokio::test]
async fn in_explicit_cache_mode_a_fold_keeps_a_breakpoint() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let breakpoint = json!({"mode": "explicit", "ttl": "12h"});
    for (format, key, kind) in [(Format::Chat, "messages", "text"), (Format::Responses, "input", "input_text")] {
        let mut body = request(format, &small_talk(20, &[]));
        body["prompt_cache_options"] = json!({"mode": "explicit"});
        body[key][2]["content"] = json!([{"type": kind, "text": "Keep this.", "prompt_cache_breakpoint": breakpoint}]);
        tersa.post(path(format), &body).await;
        let block = upstream.last().json()[key][0]["content"][0].clone();
        assert!(block["text"].as_str().unwrap().contains("<tersa-brief>"));
        assert_eq!((&block["type"], &block["prompt_cache_breakpoint"]), (&json!(kind), &breakpoint));
    }
}

#[tokio::test]
async fn a_request_to_compact_gets_all_of_the_history_that_fits_the_window() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, &format!("{TIGHT}\nmodels.small.window = 6000")).await;
    let messages = small_talk(60, &[]);
    tersa.play(Format::Messages, &messages[..41]).await;
    let mut body = request(Format::Messages, &messages);
    body["compaction"] = json!({"type": "summarize"});
    let answer = tersa.post(path(Format::Messages), &body).await;
    assert_eq!(
        (answer.header("x-tersa-action"), upstream.last().json()),
        ("passed; reason=whole_wanted", body.clone())
    );

    body["model"] = "small".into();
    tersa.post(path(Format::Messages), &body).await;
    assert!((3500..6000).contains(&(upstream.last().prompt().len() / 4)), "{}", upstream.last().prompt().len());
}
