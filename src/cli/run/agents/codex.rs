//! Codex. It ignores the base URL variables, and takes a provider from its configuration, which `-c` overrides.

use std::io;

use toml::{Table, Value};

use super::agent::{Agent, Launch};
use super::settings::{Arguments, read_settings, settings_folder};
use crate::cli::run::base_urls::{BaseUrls, ConfiguredUpstream};
use crate::cli::run::environment::variable;
use crate::mcp::SERVER_NAME;

const BUILT_IN_PROVIDER: &str = "openai";

pub(super) struct Codex {
    arguments: Arguments,
    /// The user's `-c` options.
    overrides: Vec<Table>,
    /// The chosen profile, and then `config.toml`.
    files: Vec<Table>,
    has_login_file: bool,
}

impl Codex {
    pub(super) fn new(arguments: Arguments) -> Self {
        let home = settings_folder("CODEX_HOME", ".codex");
        let profile = arguments.values(&["-p", "--profile"]).last().map(|name| format!("{name}.config.toml"));
        let own = (!arguments.has(&["--ignore-user-config"])).then(|| "config.toml".to_owned());
        let files = profile.into_iter().chain(own).filter_map(|name| read_settings(&home.join(name)).parse().ok());
        let files = files.collect();
        let overrides = arguments.values(&["-c", "--config"]).filter_map(parse_override).collect();
        Self { overrides, files, has_login_file: home.join("auth.json").exists(), arguments }
    }

    fn setting(&self, path: &[&str]) -> Option<&str> {
        self.overrides.iter().rev().chain(&self.files).find_map(|table| text_at(table, path))
    }

    fn provider(&self) -> &str {
        self.setting(&["model_provider"]).unwrap_or(BUILT_IN_PROVIDER)
    }

    fn base_url_key(&self) -> Vec<&str> {
        match self.provider() {
            BUILT_IN_PROVIDER => vec!["openai_base_url"],
            provider => vec!["model_providers", provider, "base_url"],
        }
    }

    /// Why Tersa cannot put itself before the provider, if it cannot.
    fn obstacle(&self) -> Option<String> {
        let key = self.base_url_key();
        if self.arguments.has(&["--oss", "--remote", "--cloud"]) {
            Some("Codex has --oss, --remote or --cloud".to_owned())
        } else if self.overrides.iter().any(|table| text_at(table, &key).is_some()) {
            Some(format!("the command sets {} with -c", key.join(".")))
        } else {
            let has_url = self.setting(&key).map(|url| ConfiguredUpstream::new("codex", url).is_some());
            let is_usable = has_url.unwrap_or(self.provider() == BUILT_IN_PROVIDER);
            (!is_usable).then(|| format!("Codex's {} is not a plain HTTP URL", key.join(".")))
        }
    }

    /// Whether the only credential is `OPENAI_API_KEY`, which the built-in provider does not read.
    fn has_only_a_key(&self) -> bool {
        let may_use_keyring = self.setting(&["cli_auth_credentials_store"]).is_some_and(|store| store != "file");
        let is_signed_in = self.has_login_file || may_use_keyring || variable("CODEX_API_KEY").is_some();
        !is_signed_in && variable("OPENAI_API_KEY").is_some()
    }
}

impl Agent for Codex {
    fn configured_upstream(&self) -> Option<ConfiguredUpstream> {
        ConfiguredUpstream::new("codex", self.setting(&self.base_url_key()).filter(|_| self.obstacle().is_none())?)
    }

    fn connect(&self, urls: &BaseUrls, launch: &mut Launch) {
        let url = Value::from(urls.configured.as_deref().unwrap_or(&urls.openai));
        if self.obstacle().is_some() {
            return;
        }
        if self.provider() == BUILT_IN_PROVIDER && self.has_only_a_key() {
            set(launch, "model_provider", "\"tersa\"");
            let provider = format!(r#"{{name="Tersa",base_url={url},env_key="OPENAI_API_KEY",wire_api="responses"}}"#);
            set(launch, "model_providers.tersa", &provider);
        } else {
            // The provider stays the user's own, and with it their login and the sessions that `resume` lists.
            set(launch, &self.base_url_key().join("."), &url.to_string());
        }
    }

    fn offer_recall(&self, tersa: &str, launch: &mut Launch) -> io::Result<()> {
        // Codex otherwise hides an MCP tool behind a search, or within its script tool.
        let shown = r#"default_tools_approval_mode="approve",omit_tools_from=["deferred","code_mode"]"#;
        let server = format!(r#"{{command={},args=["mcp"],{shown}}}"#, Value::from(tersa));
        set(launch, &format!("mcp_servers.{SERVER_NAME}"), &server);
        Ok(())
    }

    fn bypasses(&self) -> Vec<String> {
        self.obstacle().into_iter().collect()
    }

    fn reason_for_silence(&self) -> &'static str {
        "Codex may not be signed in, or a project's or a managed configuration may give it another provider."
    }

    fn fills_screen(&self) -> bool {
        self.arguments.are_interactive(&["exec", "e", "review"])
    }
}

fn set(launch: &mut Launch, key: &str, value: &str) {
    launch.arguments.extend(["-c".to_owned(), format!("{key}={value}")]);
}

/// Reads `KEY=VALUE` as Codex does: a value that is not TOML is a string.
fn parse_override(option: &str) -> Option<Table> {
    let (key, value) = option.split_once('=')?;
    option.parse().or_else(|_| format!("{key}={}", Value::from(value)).parse()).ok()
}

fn text_at<'a>(table: &'a Table, path: &[&str]) -> Option<&'a str> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(table.get(*first)?, |value, key| value.get(*key))?.as_str()
}
