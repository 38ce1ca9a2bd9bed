//! Model names, the bundled table, and the operator's entries over it.

use super::{Model, Prices};
use crate::config::{Mode, Policy};
use crate::domain::Period;

fn bundled(name: &str) -> Model {
    Policy::default().model(name)
}

#[test]
fn every_spelling_finds_its_model() {
    for (spelling, plain) in [
        ("openai/gpt-5.5", "gpt-5.5"),
        ("GPT-5.5", "gpt-5.5"),
        ("gpt-4o-mini-2024-07-18", "gpt-4o-mini"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("bedrock/us-gov.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
        ("openrouter/anthropic/claude-sonnet-4.6", "claude-sonnet-4-6"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("claude-opus-5-5-latest", "claude-opus-5-5"),
        ("claude-opus-5-5[1m]", "claude-opus-5-5"),
        ("models/gemini-3.8-flash", "gemini-3.8-flash"),
        ("deepseek/deepseek-v4-pro", "deepseek-v4-pro"),
    ] {
        assert!(bundled(plain).prices.is_some(), "{plain}");
        assert_eq!(bundled(spelling), bundled(plain), "{spelling}");
    }
    assert_eq!(bundled("claude-sonnet-4-5-20250929[1m]").window, Some(1_000_000));
}

#[test]
fn a_sibling_gets_the_habits_of_its_family_but_no_price() {
    for name in
        ["gpt-5.5-mini", "gpt-5.9", "gpt-4o-mini-tts", "claude-3-7-sonnet-20250219", "deepseek-r1:8b", "qwen3:8b"]
    {
        let model = bundled(name);
        assert_eq!((model.prices, model.window, model.thinking_bound), (None, None, false), "{name}");
    }
}

#[test]
fn recent_claude_and_unknown_models_bind_thinking() {
    for name in ["claude-fable-5-1", "claude-opus-5-5", "claude-sonnet-5.5", "claude-opus-6", "house-model"] {
        assert!(bundled(name).thinking_bound, "{name}");
    }
    for name in ["claude-fable-5", "claude-opus-5", "claude-opus-4-1-20250805", "claude-sonnet-4-6"] {
        assert!(!bundled(name).thinking_bound, "{name}");
    }
}

#[test]
fn odd_names_are_unknown_models() {
    for name in ["", "/", ".", "a.b.", "[1m]", "@", "-latest", "模型-20２5010", "ééééééééééé", "x.y-v"] {
        assert_eq!(bundled(name).prices, None, "{name}");
    }
}

#[test]
fn a_long_prompt_costs_more() {
    let model = bundled("gpt-6.2-sol");
    assert_eq!(model.prices_at(272_000), Some(Prices { input: 2.0, output: 10.0, cache_read: 0.1, cache_write: 2.5 }));
    assert_eq!(model.prices_at(272_001), Some(Prices { input: 4.0, output: 15.0, cache_read: 0.2, cache_write: 5.0 }));
    assert_eq!(model.cache_life, Period::minutes(30));
}

#[test]
fn the_operator_overrides_field_by_field() {
    let policy = Policy::from_toml(
        r#"
        prices."gpt-5.5".input = 4
        prices."house-*" = { input = 1, output = 2 }
        prices."house-large".output = 8
        models."claude-*".cache_life = "1h"
        "#,
    )
    .unwrap();

    let discounted = Prices { input: 4.0, output: 30.0, cache_read: 0.5, cache_write: 4.0 };
    assert_eq!(policy.model("openai/gpt-5.5").prices_at(500_000), Some(discounted));
    let large = Prices { input: 1.0, output: 8.0, cache_read: 1.0, cache_write: 1.0 };
    assert_eq!(policy.model("house-large").prices, Some(large));
    assert_eq!(policy.model("claude-haiku-4-5"), Model { cache_life: Period::hours(1), ..bundled("claude-haiku-4-5") });
}

#[test]
fn the_most_specific_context_wins() {
    let policy = Policy::from_toml(
        r#"
        context = { keep_turns = 5, window = 4096 }
        tenants.acme = { keys = ["k"], context.min_tokens = 7 }
        models."qwen*".context = { mode = "always", max_tokens = 100 }
        models."qwen3*".context.max_tokens = 200
        models."qwen3:8b".window = 8192
        "#,
    )
    .unwrap();

    let context = policy.context(Some("acme"), "ollama/qwen3:8b");
    assert_eq!((context.mode, context.max_tokens, context.window), (Mode::Always, 200, Some(8192)));
    assert_eq!((context.keep_turns, context.min_tokens), (5, 7));
    assert_eq!(policy.context(None, "gpt-5.5"), policy.rules(None).context);
}
