//! Files, variables, tenants and reloads.

use secrecy::ExposeSecret;

use super::{assert_same, load, load_bytes};
use crate::config::{LivePolicy, Mode, Policy};
use crate::domain::{Format, Period, Topic};
use crate::privacy::{DataKind, Treatment};

#[test]
fn dotted_keys_and_tables_mean_the_same() {
    let dotted = Policy::from_toml("distill.budget = 1\nupstreams.local.url = 'http://localhost:1/v1'").unwrap();
    let tables =
        Policy::from_toml("[distill]\nbudget = 1.0\n[upstreams.local]\nurl = 'http://localhost:1/v1'").unwrap();
    assert_same(&dotted, &tables);
    assert_eq!(dotted.rules(None).distill.budget, 1.0);
    assert_eq!(dotted.upstreams.len(), 5);
    assert_eq!(
        (dotted.upstreams["local"].format, dotted.upstreams["local"].timeout),
        (Format::Chat, Period::minutes(10))
    );
}

#[test]
fn files_saved_on_windows_load() {
    let text = "\u{feff}# Política\r\n[memory]\r\ndefault_user = 'Iñaki'\r\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [text.into(), utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)] {
        assert_eq!(load_bytes(bytes, &[]).unwrap().rules(None).memory.default_user.as_deref(), Some("Iñaki"));
    }
}

#[test]
fn paths_start_at_the_file_or_at_home() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("policy.toml");
    std::fs::write(&file, "store.dir = 'data'\nupstreams.openai.ca_file = '~/ca.pem'").unwrap();

    let policy = load(Some(&file), &[]).unwrap();
    assert_eq!(policy.store.dir, folder.path().join("data"));
    assert_eq!(policy.upstreams["openai"].ca_file, Some(dirs::home_dir().unwrap().join("ca.pem")));

    let policy = load(Some(&file), &[("TERSA_STORE__DIR", "here")]).unwrap();
    assert_eq!(policy.store.dir, std::env::current_dir().unwrap().join("here"));
}

#[test]
fn variables_override_the_file() {
    let variables = [
        ("TERSA_KEY", "no override"),
        ("OTHER__THING", "no override"),
        ("TERSA_CONTEXT__MAX_TOKENS", "8000"),
        ("TERSA_CONTEXT__MAX_TOKENS", "9000"),
        ("TERSA_MEMORY__ENABLED", "False"),
        ("TERSA_MEMORY__DEFAULT_USER", "1234"),
        ("TERSA_MEMORY__EXCLUDE_TOPICS", "health, politics"),
        ("TERSA_PRIVACY__ALLOW", r#"["Acme, Inc."]"#),
        ("TERSA_SESSIONS__IDLE", "1h30m"),
        ("TERSA_MODELS__GPT_5_5__WINDOW", "2000"),
    ];
    let file = "context = { max_tokens = 1, keep_turns = 7 }\nmodels.'gpt-5.5'.window = 1000";
    let policy = load_bytes(file, &variables).unwrap();

    let rules = policy.rules(None);
    assert_eq!((rules.context.max_tokens, rules.context.keep_turns), (9000, 7));
    assert!(!rules.memory.enabled);
    assert_eq!(rules.memory.default_user.as_deref(), Some("1234"));
    assert_eq!(rules.memory.exclude_topics, [Topic::Health, Topic::Politics]);
    assert_eq!(rules.privacy.allow, ["Acme, Inc."]);
    assert_eq!(rules.sessions.idle, Period::minutes(90));
    assert_eq!(policy.model("gpt-5.5").window, Some(2000));
}

#[test]
fn a_tenant_is_laid_over_the_global_rules() {
    let file = r"
        context.keep_turns = 5
        privacy.kinds.ip = 'keep'
        privacy.patterns.badge.regex = 'B\d{4}'
        [tenants.acme]
        keys = ['first']
        keys_env = ['ACME_KEY']
        context.mode = 'shadow'
        privacy.kinds.email = 'drop'
        privacy.patterns.BADGE.treatment = 'drop'
    ";
    let policy = load_bytes(file, &[("ACME_KEY", "second\n"), ("TERSA_MEMORY__MAX_TOKENS", "50")]).unwrap();

    let keys: Vec<_> = policy.tenants["acme"].keys.iter().map(ExposeSecret::expose_secret).collect();
    assert_eq!(keys, ["first", "second"]);
    let (acme, others) = (policy.rules(Some("acme")), policy.rules(Some("unknown")));
    assert_eq!((acme.context.mode, acme.context.keep_turns, acme.memory.max_tokens), (Mode::Shadow, 5, 50));
    assert_eq!(
        [DataKind::Ip, DataKind::Email].map(|kind| acme.privacy.treatment(kind)),
        [Treatment::Keep, Treatment::Drop]
    );
    let [badge] = &acme.privacy.patterns[..] else { panic!("one pattern") };
    assert!(badge.name == "BADGE" && badge.treatment == Treatment::Drop && badge.regex.is_match("B1234"));
    assert_eq!((others.context.mode, others.privacy.patterns[0].treatment), (Mode::Auto, Treatment::Label));
}

#[test]
fn a_tenant_keeps_the_global_keys_that_it_does_not_set() {
    let file = "
        memory = { max_tokens = 7, kinds = ['semantic'] }
        sessions.idle = '1h'
        distill = { model = 'small', upstream = 'openai' }
        tenants.acme = { keys = ['k'], memory.max_tokens = 9, distill.upstream = 'anthropic' }
    ";
    let policy = load_bytes(file, &[("TERSA_TENANTS__ACME__SESSIONS__MAX", "1_000")]).unwrap();

    let (acme, others) = (policy.rules(Some("acme")), policy.rules(None));
    assert_eq!((acme.memory.max_tokens, others.memory.max_tokens, acme.memory.kinds.len()), (9, 7, 1));
    assert_eq!((acme.sessions.idle, acme.sessions.max, others.sessions.max), (Period::hours(1), 1000, 100_000));
    assert_eq!((&acme.distill.model, acme.distill.upstream.as_deref()), (&others.distill.model, Some("anthropic")));
}

#[test]
fn a_reload_applies_what_it_can_and_names_the_rest() {
    let live = LivePolicy::new(Policy::default());
    let (other_handle, open_call) = (live.clone(), live.current());
    let changed = "
        context.mode = 'off'
        server = { listen = '127.0.0.1:1', max_body_mib = 1 }
        store.url = 'postgres://localhost/tersa'
        upstreams.openai = { url = 'http://localhost:2', timeout = '1m' }
    ";

    for _ in 0..2 {
        let waiting = live.replace(Policy::from_toml(changed).unwrap());
        assert_eq!(waiting, ["server.listen", "store.url", "upstreams.*.timeout"]);
    }

    let now = other_handle.current();
    assert_eq!((now.rules(None).context.mode, open_call.rules(None).context.mode), (Mode::Off, Mode::Auto));
    assert_eq!((now.server.max_body_mib, now.upstreams["openai"].url.port()), (1, Some(2)));
    assert!(now.server.listen == open_call.server.listen && now.store.url.is_none());
    assert!(live.replace(Policy::default()).is_empty());
}

#[test]
fn a_reload_says_truly_what_waits_for_a_restart() {
    let live = LivePolicy::new(Policy::default());
    let added = "upstreams.local = { url = 'http://localhost:1', proxy = 'http://localhost:2' }";

    assert!(live.replace(Policy::from_toml(added).unwrap()).is_empty());
    assert!(live.current().upstreams["local"].proxy.is_some());
    assert_eq!(live.replace(Policy::from_toml("server.shutdown_timeout = '1s'").unwrap()), ["server.shutdown_timeout"]);
}

#[test]
fn a_gateway_whose_name_starts_like_a_makers_is_still_a_gateway() {
    for (url, expected) in [("http://api:4000/v1", false), ("https://api.openai.com/v1", true)] {
        let policy = Policy::from_toml(&format!("upstreams.openai.url = '{url}'")).unwrap();
        assert_eq!(policy.upstreams["openai"].is_a_makers_own(), expected, "{url}");
    }
    let built_in = Policy::default().upstreams;
    assert_eq!(["anthropic", "gemini", "ollama"].map(|name| built_in[name].is_a_makers_own()), [true, true, false]);
}
