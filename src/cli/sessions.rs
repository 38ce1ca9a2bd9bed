//! `tersa sessions`.

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::Value;
use strum::VariantNames;

use super::setup::{TenantArg, secret};
use super::table::aligned;
use super::{api_client, output};
use crate::api::AdminToken;
use crate::billing::report::count;
use crate::domain::Fate;
use crate::identity::user_alias;
use crate::prompts::PromptView;
use crate::services::Services;
use crate::state::{Session, SessionFilter, SessionList, SessionOrder, SessionView, Status};
use crate::text::{clip, printable};

const DEFAULT_LIMIT: u64 = 50;
const MAX_CELL_BYTES: usize = 60;

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  tersa sessions list --user ana
  tersa sessions list --sort cost
  tersa sessions show booking-17 --json
  tersa sessions show booking-17 --prompt")]
pub(super) struct SessionsArgs {
    #[command(subcommand)]
    command: Option<SessionsCommand>,
    /// Print JSON, as the API gives it
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    tenant: TenantArg,
}

#[derive(clap::Subcommand)]
enum SessionsCommand {
    /// List sessions, the most recently used first (the default)
    List {
        /// Only this user's
        #[arg(long)]
        user: Option<String>,
        /// Only those in this status, such as waiting_for_event
        #[arg(long)]
        status: Option<Status>,
        /// What comes first: the most recently used, or the costliest
        #[arg(long, default_value = "recent")]
        #[arg(value_parser = PossibleValuesParser::new(SessionOrder::VARIANTS).try_map(|name| name.parse::<SessionOrder>()))]
        sort: SessionOrder,
        /// How many, up to 200
        #[arg(long, default_value_t = DEFAULT_LIMIT)]
        limit: u64,
        /// How many to skip
        #[arg(long, default_value_t)]
        offset: u64,
    },
    /// Show one session: its status, facts, tool calls and model calls
    Show {
        session: String,
        /// Show its latest brief and notes instead. Only the proxy at server.listen has them, so it must be running
        #[arg(long)]
        prompt: bool,
    },
}

pub(super) async fn run(args: SessionsArgs, services: &Services) -> anyhow::Result<()> {
    let sessions = services.sessions(args.tenant.chosen(services).await?.as_ref()).await?;
    let all = || SessionsCommand::List {
        user: None,
        status: None,
        sort: SessionOrder::Recent,
        limit: DEFAULT_LIMIT,
        offset: 0,
    };
    match args.command.unwrap_or_else(all) {
        SessionsCommand::List { mut user, status, sort, limit, offset } => {
            args.tenant.expand_alias(services, user.as_mut()).await?;
            let list =
                sessions.list(SessionFilter { user: user.as_deref(), status, order: sort }, limit, offset).await?;
            if args.json { output::json(&list) } else { output::text(&(listing(&list) + "\n")) }
        }
        SessionsCommand::Show { session, prompt: false } => {
            let view = sessions.find(&session).await?.view().await?;
            if args.json { output::json(&view) } else { output::text(&(details(&view) + "\n")) }
        }
        SessionsCommand::Show { session: name, prompt: true } => {
            let prompt = fetch_prompt(services, &sessions.find(&name).await?, &name).await;
            let prompt = prompt.context("a prompt is held only in the memory of the proxy that forwarded it")?;
            if args.json { output::json(&prompt) } else { output::text(&prompt_text(&prompt)) }
        }
    }
}

async fn fetch_prompt(services: &Services, session: &Session, name: &str) -> anyhow::Result<PromptView> {
    let policy = services.policy.current();
    let token = AdminToken::load(secret("TERSA_ADMIN_TOKEN"), &policy.store.dir)?;
    let mut route = api_client::route(policy.server.listen, &["v1", "sessions", name, "prompt"])?;
    route.query_pairs_mut().append_pair("tenant", &session.store().tenant().to_string());
    api_client::get(route, Some(&token)).await
}

fn prompt_text(prompt: &PromptView) -> String {
    let notes = prompt.notes.iter().map(|note| format!("Added to message {}:\n{}", note.message, note.text));
    let sections: Vec<_> = [prompt.explanation.clone()].into_iter().chain(prompt.brief.clone()).chain(notes).collect();
    sections.join("\n\n").lines().map(|line| printable(&line.replace('\t', "    ")) + "\n").collect()
}

fn listing(list: &SessionList) -> String {
    let rows = list.sessions.iter().map(|row| {
        let (head, figures) = (&row.head, row.usage.figures);
        let alias = head.user.as_deref().and_then(user_alias);
        let (user, task) = (cell(alias.as_deref().or(head.user.as_deref())), cell(row.task.as_deref()));
        let [cost, saved] = [figures.actual_cost_usd, figures.baseline_saving_usd].map(|usd| figures.amount(usd));
        let saved = match row.usage.only_measured() {
            Some(shadow) if figures.is_priced() => format!("{} in shadow", figures.amount(shadow.would_save_usd)),
            Some(shadow) => format!("{} tokens in shadow", count(shadow.would_save_input_tokens)),
            None => saved,
        } + &figures.unpriced_note();
        let (status, calls) = (head.status.to_string(), count(figures.calls));
        [head.name.clone(), status, user, head.used_at.clone(), head.tenant.clone(), task, calls, cost, saved]
    });
    let table = table(["session", "status", "user", "last used", "tenant", "task", "calls", "cost", "saved"], rows);
    let more = list.next_offset.map(|offset| format!("\n\n--offset {offset} shows more."));
    table.unwrap_or_else(|| "No sessions.".to_owned()) + &more.unwrap_or_default()
}

fn details(view: &SessionView) -> String {
    let (head, state) = (&view.head, &view.state);
    let fields = [
        ("status", Some(head.status.to_string())),
        ("version", Some(head.version.to_string())),
        ("tenant", Some(head.tenant.clone())),
        ("user", head.user.clone()),
        ("last used", Some(head.used_at.clone())),
        ("expires", Some(head.expires_at.clone())),
        ("task", state.task.clone()),
        ("step", state.step.clone()),
        (if view.has_sent_summary() { "summary" } else { "summary, not sent" }, view.summary.clone()),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?]));
    let fact = |(name, value): (&String, &Value)| [name.clone(), value.to_string()];
    let mark = |is_sent: bool| if is_sent { "sent" } else { "not sent" }.to_owned();
    let applications = state
        .facts
        .application
        .iter()
        .map(|(name, value)| [name.clone(), value.to_string(), mark(view.has_sent_fact(name))]);
    let said = view.statements().map(|(words, fate)| {
        let sent = match fate {
            Some(Fate::Shortened) => "its message was shortened".to_owned(),
            Some(fate) => mark(fate != Fate::LeftOut),
            None => "not known".to_owned(),
        };
        [words.to_owned(), sent]
    });
    let derived = view.derived.iter().map(|(name, fact)| {
        let note = if fact.overridden { " (the application's fact overrides it)" } else { "" };
        [name.clone(), format!("{}{note}", fact.value), fact.message.to_string(), mark(view.has_sent_derived(name))]
    });
    let events = state.events.iter().map(|event| {
        [event.name.clone(), event.kind.to_string(), event.state.to_string(), cell(event.deadline.as_deref())]
    });
    let actions = state.actions.iter().map(|action| {
        [action.key.clone(), action.state.to_string(), action.tries.to_string(), cell(action.claimed_at.as_deref())]
    });
    let tools = view.tools.iter().map(|tool| {
        let (arguments, result) = (cell(Some(&tool.arguments)), cell(tool.result.as_deref()));
        [tool.name.clone(), output::name(tool.outcome), tool.tries.to_string(), arguments, result]
    });
    let calls = view.calls.iter().map(|call| {
        let (original, forwarded) = (call.original_tokens.to_string(), call.forwarded_tokens.to_string());
        let forwarded =
            forwarded + &call.would_forward_tokens.map(|tokens| format!(" (auto: {tokens})")).unwrap_or_default();
        let number = call.number.map_or("-".to_owned(), |number| number.to_string());
        let reason = format!("{}{}", call.reason, if call.recalls > 0 { ", recall" } else { "" });
        [number, call.at.clone(), cell(Some(&call.model)), original, forwarded, call.action.to_owned(), reason]
    });
    let sections = [
        table(["session", &head.name], fields),
        table(["fact", "value", "latest call"], applications),
        table(["operational fact", "value", "message", "latest call"], derived),
        table(["private fact", "value"], state.private.iter().map(fact)),
        table(["from the conversation", "latest call"], said),
        table(["event", "kind", "state", "deadline"], events),
        table(["action", "state", "tries", "claimed"], actions),
        table(["tool", "outcome", "try", "arguments", "result"], tools),
        table(["call", "time", "model", "input tokens", "forwarded", "action", "reason"], calls),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn cell(text: Option<&str>) -> String {
    let text = text.unwrap_or("-");
    let start = clip(text, MAX_CELL_BYTES);
    if start.len() < text.len() { format!("{start}…") } else { text.to_owned() }
}

/// Lays out rows under their headings, or gives None if there are no rows.
fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Option<String> {
    let rows: Vec<_> = [headings.map(str::to_owned)].into_iter().chain(rows).collect();
    (rows.len() > 1).then(|| aligned(&rows, |_| true).join("\n"))
}
