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
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("bedrock/anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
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
fn a_regional_profile_costs_more() {
    let policy = Policy::from_toml(r#"prices."eu.anthropic.claude-opus-5-5" = { input = 7, output = 7 }"#).unwrap();
    for (name, input) in [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-4-6", 3.3),
        ("bedrock/us-gov.anthropic.claude-opus-4-6-v1", 6.0),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", 3.0),
        ("apac.anthropic.claude-opus-9-v1:0", 4.4),
        ("eu.anthropic.claude-opus-5-5", 7.0),
    ] {
        assert!((policy.model(name).prices.unwrap().input - input).abs() < 1e-9, "{name}");
    }
}

#[test]
fn a_newer_version_is_priced_as_its_nearest_relative() {
    for (name, relative) in [
        ("claude-opus-5-7", "claude-opus-5-6"),
        ("claude-opus-4-9-20270105", "claude-opus-4-8"),
        ("claude-sonnet-6@20270301", "claude-sonnet-5-6"),
        ("claude-haiku-latest", "claude-haiku-5-5"),
        ("openai/gpt-6.10-sol-2027-01-05", "gpt-6.2-sol"),
        ("gpt-5.5-mini", "gpt-5.4-mini"),
        ("gemini-3.9-flash-preview-01-2027", "gemini-3.8-flash"),
        ("gemini-3.5-pro", "gemini-3.1-pro"),
        ("grok-5", "grok-4.7"),
        ("moonshotai/Kimi-K3.2-Pro", "kimi-k3.1-pro"),
        ("MiniMax-M4", "minimax-m3"),
        ("qwen4.5-max", "qwen4-max"),
        ("mistral-large-2701", "mistral-large-latest"),
    ] {
        let (model, listed) = (bundled(name), bundled(relative));
        assert!(model.prices_assumed && !listed.prices_assumed && listed.prices.is_some(), "{name}");
        assert_eq!(
            (model.prices, model.long_context, model.window),
            (listed.prices, listed.long_context, None),
            "{name}"
        );
    }
}

#[test]
fn an_older_or_a_local_model_gets_the_habits_of_its_family_but_no_price() {
    let local = ["deepseek-r1:8b", "qwen3:8b", "qwen3-32b", "mistral-small:latest", "gpt-oss-20b"];
    for name in ["gpt-4o-mini-tts", "claude-3-7-sonnet-20250219"].into_iter().chain(local) {
        let model = bundled(name);
        assert_eq!((model.prices, model.window, model.thinking_bound), (None, None, false), "{name}");
    }
}

fn with_price_file(json: &str) -> Result<Policy, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("prices.json"), json).unwrap();
    std::fs::write(folder.path().join("tersa.toml"), "report.price_file = 'prices.json'\nprices.own.output = 9")
        .unwrap();
    Policy::load(Some(&folder.path().join("tersa.toml")), []).map_err(|error| error.to_string())
}

#[test]
fn a_price_file_lies_between_the_bundled_table_and_the_policy() {
    let policy = with_price_file(
        concat!("\u{feff}{\r\n",
            r#""sample_spec": {"input_cost_per_token": "the price"},
            "grok-9-5-exp": {"input_cost_per_token": 0, "output_cost_per_token": 0},
            "painter": {"output_cost_per_image": 0.04},
            "own": {"input_cost_per_token": "1e-6", "output_cost_per_token": 2e-6, "cache_creation_input_token_cost": 0},
            "gpt-5.5": {"input_cost_per_token": 2e-6, "output_cost_per_token": 4e-6, "input_cost_per_token_priority": 6e-6,
                "input_cost_per_token_above_128k_tokens": 4e-6},
            "reseller/grok-9": {"input_cost_per_token": 8e-6, "output_cost_per_token": 8e-6},
            "xai/grok-9": {"tiered_pricing": [
                {"range": [0, 1000], "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6},
                {"range": [1000, 9000], "input_cost_per_token": 4e-6, "output_cost_per_token": 2e-6}]}}"#,
        ),
    )
    .unwrap();

    assert_eq!(policy.model("own").prices, Some(Prices { input: 1.0, output: 9.0, cache_read: 1.0, cache_write: 1.0 }));
    let input = |name, tokens| policy.model(name).prices_at(tokens).map(|prices| prices.input);
    assert_eq!([input("gpt-5.5-2026-04-01", 9), input("gpt-5.5", 128_001)], [Some(2.0), Some(4.0)]);
    assert_eq!([input("grok-9", 9), input("grok-9", 1001), input("reseller/grok-9", 9)], [1.0, 4.0, 8.0].map(Some));
    assert_eq!((policy.model("gpt-5.5").priority_factor, input("painter", 9)), (3.0, None));
    assert_eq!((input("grok-10", 9), policy.model("grok-10").prices_assumed), (Some(1.0), true));
}

#[test]
fn a_resellers_price_is_a_last_resort_and_a_free_copy_is_none() {
    let policy = with_price_file(
        r#"{"own": {"input_cost_per_token": 1e-6},
            "bazaar/gpt-5.5": {"input_cost_per_token": 7e-5, "output_cost_per_token": 7e-5},
            "bazaar/heron": {"input_cost_per_token": 2e-6, "output_cost_per_token": 2e-6},
            "ollama/egret": {"input_cost_per_token": 0, "output_cost_per_token": 0}}"#,
    )
    .unwrap();
    let input = |name| policy.model(name).prices.map(|prices| prices.input);
    assert_eq!(policy.model("gpt-5.5"), bundled("gpt-5.5"));
    assert_eq!([input("heron"), input("egret"), input("ollama/egret")], [Some(2.0), None, Some(0.0)]);
}

#[test]
fn half_an_entry_keeps_the_assumed_price_and_a_new_input_price_scales_a_write() {
    let policy = "prices.claude-opus-7.priority_factor = 3\nprices.claude-sonnet-4-6.input = 6";
    let policy = Policy::from_toml(policy).unwrap();
    assert_eq!(policy.model("claude-opus-7"), Model { priority_factor: 3.0, ..bundled("claude-opus-7") });
    assert_eq!(policy.model("claude-opus-8").prices, bundled("claude-opus-8").prices);
    assert_eq!(policy.model("claude-sonnet-4-6").prices.unwrap().cache_write, 7.5);
}

#[test]
fn a_wrong_price_file_is_told_why() {
    for (json, cause) in [
        ("{\n\"a\": {},\n}", "not valid JSON"),
        ("[]", "one JSON object"),
        (r#"{"data": [{"id": "a"}]}"#, "LiteLLM's format"),
        (r#"{"a": {"input_cost_per_token": 3}}"#, r#"`input_cost_per_token` of "a" must be"#),
        (r#"{"a": {"input_cost_per_token": 0, "output_cost_per_token": "free"}}"#, "`output_cost_per_token`"),
    ] {
        let error = with_price_file(json).unwrap_err();
        assert!(error.contains("prices.json") && error.contains(cause), "{error}");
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
