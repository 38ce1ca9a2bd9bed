//! What a wrong policy is told.

use super::{load, load_bytes};
use crate::config::Policy;

#[track_caller]
fn check(text: &str, expected: &str) {
    let error = Policy::from_toml(text).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn an_error_names_the_file_the_line_the_key_and_the_fix() {
    let error = load_bytes("[context]\r\n\r\nmax_token = 5\r\n", &[]).unwrap_err().to_string();
    let expected = "policy.toml, line 3: `context.max_token` is not a known key; did you mean `context.max_tokens`?";
    assert!(error.ends_with(expected), "{error}");
}

#[test]
fn an_error_names_the_variable() {
    for (name, value, expected) in [
        ("TERSA_CONTEXT__MAX_TOKENS", "many", "`context.max_tokens` must be a whole number"),
        ("TERSA_CONTXT__MODE", "off", "`contxt` is not a known key; did you mean `context`?"),
        ("TERSA_STORE__URL", "", "`store.url` must be a URL"),
    ] {
        let error = load(None, &[(name, value)]).unwrap_err().to_string();
        assert!(error.starts_with(&format!("environment variable {name}: {expected}")), "{error}");
    }
}

#[test]
fn unreadable_files() {
    let folder = tempfile::tempdir().unwrap();
    let error = load(Some(&folder.path().join("absent.toml")), &[]).unwrap_err().to_string();
    assert!(error.contains("absent.toml: cannot read the policy"), "{error}");
    let error = load_bytes(b"\n# Pol\xedtica\n", &[]).unwrap_err().to_string();
    assert!(error.ends_with("line 2: binary or not UTF-8 text; save the file as UTF-8"), "{error}");
    let utf32 = |bytes: fn(u32) -> [u8; 4]| "\u{feff}[context]".chars().map(u32::from).flat_map(bytes).collect();
    let unmarked_utf16: Vec<_> = "[context]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf32(u32::to_le_bytes), utf32(u32::to_be_bytes), unmarked_utf16, b"# cut short \xc3".to_vec()] {
        assert!(load_bytes(bytes, &[]).unwrap_err().to_string().ends_with("save the file as UTF-8"));
    }
}

#[test]
fn wrong_keys() {
    check("[server]\ncontext.mode = 'off'", "line 2: `server.context` is not a known key; a [header] holds every key");
    check("prices.house-1.5.input = 1", "put a name that holds a dot in quotes");
    check("upstreams.local.ulr = 'http://localhost'", "did you mean `upstreams.local.url`?");
    check("upstreams.openai = 'http://localhost'", "`upstreams.openai` must be a table");
    check("[[context]]\nmode = 'off'", "`context` must be a table");
    check("upstreams.'a/b'.url = 'http://localhost'", "must be named with letters");
    check("privacy.kinds.emial = 'keep'", r#"did you mean "email"?"#);
    check("models.'a*b'.window = 1", "a * only at its end");
    check("tenants.a = { keys = ['k'], store.dir = 'x' }", "`tenants.a.store` is not a known key");
}

#[test]
fn wrong_values() {
    check("context.mode = 'alway'", r#"must be one of "auto", "always", "shadow", "off"; did you mean "always"?"#);
    check("context.max_tokens = 0", "must be a whole number from 1 to");
    check("context.max_tokens = 99999999999999999999", "must be a whole number from 1 to");
    check("context.max_tokens = '9000'", "without quotes");
    check("distill.budget = 5", "must be a number from 0 to 1");
    check("memory.kinds = ['semantic', 'x']", "`memory.kinds` item 2 must be one of");
    check("server.listen = '8484'", "an IP address and a port");
    check("upstreams.openai.url = 'localhost:11434'", "starts with http:// or https://");
    check("privacy.kinds.card = 'label'", r#"can only be "drop""#);
    for price in ["-1", "nan", "inf"] {
        check(&format!("prices.m = {{ input = {price}, output = 1 }}"), "`prices.m.input` must be a number from 0 to");
    }
    for time in ["60", "'60'", "'-1h'", "'1 month'", "'999999d'"] {
        check(&format!("sessions.idle = {time}"), "must be a time such as");
    }
    check("sessions.idle = '0s'", "longer than zero");
}

#[test]
fn wrong_patterns() {
    for (regex, expected) in [
        ("'(a'", "is not a regular expression: unclosed group"),
        ("'a*'", "matches empty text"),
        (r"'\b\d*'", "matches empty text"),
        ("'(a{1000}){1000}'", "is too large"),
        (r#""\bX""#, "put the pattern in single quotes"),
    ] {
        check(&format!("privacy.patterns.ID.regex = {regex}"), expected);
    }
}

#[test]
fn keys_that_need_each_other() {
    check("distill = { model = 'm', upstream = 'local' }", "must name an upstream (anthropic, gemini, ollama, openai)");
    check("distill.upstream = 'openai'", "`distill.model` is missing");
    check("distill.api_key_env = 'KEY'", "`distill.upstream` is missing");
    check("upstreams.local.timeout = '1m'", "`upstreams.local.url` is missing");
    check("prices.house.input = 1", "`prices.house.output` is missing");
    check("tenancy.mode = 'configured'", "would refuse every caller");
    check("tenants.a.memory.enabled = false", "`tenants.a.keys` is missing");
    check("tenants.a.keys_env = ['ABSENT']", "names ABSENT, which is not set");
    check(
        "tenants.a.keys = ['k']\ntenants.b.keys = ['k']",
        "line 2: `tenants.b.keys` has a credential that `tenants.a`",
    );
}

#[test]
fn slips_of_syntax() {
    check("\nstore.dir = \"C:\\Users\\ana\"", "line 2: not valid TOML at `store.dir`");
    check(r#"store.dir = "C:\Users\ana""#, r"in single ones: 'C:\data'");
    check(r#"store.dir = "C:\tersa""#, r"in single quotes: 'C:\data'");
    check("sessions.idle = 24h", "write text and times in quotes");
    check("context.mode = “off”", "use straight quotes");
    check("```toml\ncontext.mode = 'off'\n```", "remove the Markdown fence");
    check("[context]\n[context]", "write each key and each [section] once");
}

#[test]
fn no_secret_is_printed() {
    for text in [
        "tenants.a.keys = ['hunter2'",
        "tenants.a.keys = [hunter2]",
        "tenants.a.keys = 'hunter2'",
        "tenants.a.keys = ['Bearer hunter2']",
        "tenants.a.keys_env = ['hunter2']",
        "tenants.a.keys = ['hunter2']\ntenants.b.keys = ['hunter2']",
        "tenants.a.keys = ['hunter2']",
        "distill.api_key_env = 'hunter2'",
        "context.mode = 'hunter2'",
        "context.max_tokens = 'hunter2'",
        "memory.kinds = ['hunter2']",
        "tenants = 'hunter2'",
        "tenants.a = 'hunter2'",
        "tenants.a = ['hunter2']",
        "store.url = postgres://a:hunter2@localhost",
        "store.url = 'mysql://a:hunter2@localhost'",
        "store.url = 'postgres://a:hunter2@localhost'",
        "upstreams.openai.url = 'http://a:hunter2@localhost'",
        "upstreams.openai.proxy = 'socks5://a:hunter2@localhost'",
        "upstreams.openai.proxy = 'http://a:hunter2@localhost'",
    ] {
        let printed = format!("{:?}", Policy::from_toml(text));
        assert!(!printed.contains("hunter2"), "{printed}");
    }
}

#[test]
fn a_bad_declaration_of_facts_names_its_line() {
    for (declaration, problem) in [
        ("n = { type = 'int' }", r#"`facts.fields.n.type` must be one of "string", "integer""#),
        ("n = { abuot = 'x' }", "`facts.fields.n.abuot` is not a known key; did you mean `facts.fields.n.about`?"),
        ("n = { from_tool = 'create_quote' }", "`facts.fields.n.from_tool` must be a tool and its argument"),
        ("n = { type = 'date', choices = ['a'] }", "`facts.fields.n.choices` is only for a field whose type is string"),
        ("n = 3", "`facts.fields.n` must be what the field holds, in quotes, or a table"),
        ("n = ''", "`facts.fields.n` must be text in quotes, and not empty"),
        ("'a b' = 'x'", r#"`facts.fields."a b"` must be named with letters"#),
    ] {
        check(&format!("[facts.fields]\nproduct = 'what'\n{declaration}"), &format!("line 3: {problem}"));
    }
    check(
        "memory.embeddings = { upstream = 'gpu', model = 'm' }",
        "`memory.embeddings.upstream` must name an upstream",
    );
    check("memory.embeddings.upstream = 'openai'", "`memory.embeddings.model` is missing");
}
