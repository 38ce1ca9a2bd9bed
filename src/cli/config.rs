//! `tersa config`: checks the policy, and prints the bundled presets.

use super::output;
use super::setup::{Setup, secret};
use crate::billing::report::{count, percent};
use crate::cli::table::aligned;
use crate::config::{DistillModel, Policy, Rules, UpstreamPolicy};
use crate::upstream::Clients;

#[derive(clap::Subcommand)]
pub(super) enum ConfigCommand {
    /// Read the policy and its environment overrides, and show what would be in force
    #[command(after_long_help = "It opens no store and makes no call. Warnings leave the exit code at 0.

Examples:
  tersa config check --config tersa.toml
  TERSA_CONTEXT__MODE=shadow tersa config check")]
    Check,
    /// Print a bundled policy, to save and edit
    #[command(after_long_help = "Examples:
  tersa config show coding > tersa.toml
  tersa config show default | less")]
    Show { preset: Preset },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Preset {
    /// Every key, with its default and what it does
    Default,
    /// A coding agent on your own machine
    Coding,
    /// A sales or support chat
    SalesChat,
    /// A local model with a small window
    LocalModel,
    /// A trial that changes no request and only measures
    Shadow,
    /// The table of models and prices
    Models,
}

pub(super) fn run(command: ConfigCommand, setup: &Setup) -> anyhow::Result<()> {
    match command {
        ConfigCommand::Check => check(setup),
        ConfigCommand::Show { preset } => output::text(match preset {
            Preset::Default => include_str!("../../config/default.toml"),
            Preset::Coding => include_str!("../../config/coding.toml"),
            Preset::SalesChat => include_str!("../../config/sales-chat.toml"),
            Preset::LocalModel => include_str!("../../config/local-model.toml"),
            Preset::Shadow => include_str!("../../config/shadow.toml"),
            Preset::Models => include_str!("../../config/models.toml"),
        }),
    }
}

fn check(setup: &Setup) -> anyhow::Result<()> {
    let policy = setup.policy()?;
    let verdict = match &setup.file {
        Some(file) => format!("{} is valid.", file.display()),
        None => "No policy file is named (--config or TERSA_CONFIG). The defaults and the environment give:".to_owned(),
    };
    let rows: Vec<_> = essentials(&policy).into_iter().map(Vec::from).collect();
    output::text(&format!("{verdict}\n  {}\n", aligned(&rows, |_| true).join("\n  ")))?;
    for warning in warnings(&policy) {
        output::notice(format_args!("warning: {warning}"));
    }
    Ok(())
}

fn essentials(policy: &Policy) -> Vec<[String; 2]> {
    let row = |name: &str, value: String| [name.to_owned(), value];
    let mut rows = vec![row("server.listen", policy.server.listen.to_string())];
    rows.extend(policy.server.probe_listen.map(|address| row("server.probe_listen", address.to_string())));
    rows.extend(policy.upstreams.iter().map(|(name, upstream)| [format!("upstreams.{name}"), route(upstream)]));
    rows.push(match policy.store.url {
        Some(_) => row("store", "PostgreSQL".to_owned()),
        None => row("store", format!("SQLite in {}", policy.store.dir.display())),
    });
    rows.push(row("tenancy", output::name(policy.tenancy.mode)));
    let common = sections(policy.rules(None));
    rows.extend(common.clone().map(|(section, value)| row(section, value)));
    for (name, tenant) in &policy.tenants {
        rows.push([format!("tenants.{name}"), format!("keys: {}", tenant.keys.len())]);
        let own = sections(policy.rules(Some(name))).into_iter().filter(|section| !common.contains(section));
        rows.extend(own.map(|(section, value)| [format!("tenants.{name}.{section}"), value]));
    }
    rows
}

/// Without the query or the proxy's user and password, which may be secret.
fn route(upstream: &UpstreamPolicy) -> String {
    let mut route = upstream.url[..url::Position::AfterPath].to_owned();
    route.extend(upstream.proxy.iter().map(|proxy| format!(", through {}", proxy.origin().ascii_serialization())));
    route.extend(upstream.ca_file.iter().map(|file| format!(", trusting {}", file.display())));
    route
}

fn sections(Rules { context, distill, memory, .. }: &Rules) -> [(&'static str, String); 3] {
    let (mode, ceiling) = (output::name(context.mode), count(context.max_tokens.into()));
    let budget = format!("within {} of the direct cost", percent(distill.budget, 1.0));
    let summariser = match &distill.model {
        DistillModel::None => "rules only".to_owned(),
        DistillModel::Same => format!("each call's own model, {budget}"),
        DistillModel::Named(model) => format!("{model}, {budget}"),
    };
    let remembering = match (memory.enabled, &memory.default_user) {
        (false, _) => "off",
        (true, None) => "on, for calls that name a user",
        (true, Some(_)) => "on, with a default user",
    };
    [
        ("context", format!("{mode}, at most {ceiling} tokens, keeping {} turns", context.keep_turns)),
        ("distill", summariser),
        ("memory", remembering.to_owned()),
    ]
}

/// What depends on the machine, and may be right where the proxy will run.
fn warnings(policy: &Policy) -> Vec<String> {
    let tenants = policy.tenants.keys().map(|name| Some(name.as_str())).chain([None]);
    let variables = tenants.map(|tenant| policy.rules(tenant)).flat_map(|rules| {
        let for_embeddings = rules.memory.embeddings.as_ref().and_then(|server| server.api_key_env.as_ref());
        [("distill", rules.distill.api_key_env.as_ref()), ("memory.embeddings", for_embeddings)]
    });
    let mut warnings: Vec<_> = variables
        .filter_map(|(table, variable)| Some((table, variable?)))
        .filter(|(_, variable)| std::env::var_os(variable).is_none_or(|key| key.is_empty()))
        .map(|(table, variable)| format!("{table}.api_key_env names {variable}, which is not set"))
        .collect();
    warnings.sort();
    warnings.dedup();
    warnings.extend(Clients::default().check(policy).err().map(|error| format!("{error}; the proxy would not start")));
    if policy.store.url.is_some() && secret("TERSA_KEY").is_none() {
        warnings.push("store.url needs TERSA_KEY, which is not set; the proxy would not start".to_owned());
    }
    warnings
}
