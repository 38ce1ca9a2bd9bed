//! `tersa sessions`.

use serde_json::Value;

use super::output;
use super::setup::TenantArg;
use super::table::aligned;
use crate::identity::user_alias;
use crate::services::Services;
use crate::state::{SessionFilter, SessionList, SessionView, Status};
use crate::text::clip;

const MAX_CELL_BYTES: usize = 60;

#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  tersa sessions list --user ana\n  tersa sessions show booking-17 --json")]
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
        /// How many, up to 200
        #[arg(long, default_value_t = DEFAULT_LIMIT)]
        limit: u64,
        /// How many to skip
        #[arg(long, default_value_t)]
        offset: u64,
    },
    /// Show one session: its status, facts, tool calls and model calls
    Show { session: String },
}

const DEFAULT_LIMIT: u64 = 50;

pub(super) async fn run(args: SessionsArgs, services: &Services) -> anyhow::Result<()> {
    let sessions = services.sessions(args.tenant.chosen(services).await?.as_ref()).await?;
    match args.command.unwrap_or(SessionsCommand::List { user: None, status: None, limit: DEFAULT_LIMIT, offset: 0 }) {
        SessionsCommand::List { mut user, status, limit, offset } => {
            args.tenant.expand_alias(services, user.as_mut()).await?;
            let list = sessions.list(SessionFilter { user: user.as_deref(), status }, limit, offset).await?;
            if args.json { output::json(&list) } else { output::text(&(listing(&list) + "\n")) }
        }
        SessionsCommand::Show { session } => {
            let view = sessions.find(&session).await?.view().await?;
            if args.json { output::json(&view) } else { output::text(&(details(&view) + "\n")) }
        }
    }
}

fn listing(list: &SessionList) -> String {
    let rows = list.sessions.iter().map(|row| {
        let head = &row.head;
        let alias = head.user.as_deref().and_then(user_alias);
        let (user, task) = (cell(alias.as_deref().or(head.user.as_deref())), cell(row.task.as_deref()));
        [head.name.clone(), head.status.to_string(), user, head.used_at.clone(), head.tenant.clone(), task]
    });
    let table = table(["session", "status", "user", "last used", "tenant", "task"], rows);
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
        ("summary", view.summary.clone()),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?]));
    let fact = |(name, value): (&String, &Value)| [name.clone(), value.to_string()];
    let derived = view.derived.iter().map(|(name, fact)| {
        let note = if fact.overridden { " (the application's fact overrides it)" } else { "" };
        [name.clone(), format!("{}{note}", fact.value), fact.message.to_string()]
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
        [call.at.clone(), original, forwarded, call.action.to_owned(), call.reason.to_owned()]
    });
    let sections = [
        table(["session", &head.name], fields),
        table(["fact", "value"], state.facts.application.iter().map(fact)),
        table(["operational fact", "value", "message"], derived),
        table(["private fact", "value"], state.private.iter().map(fact)),
        table(["from the conversation"], state.facts.conversation.iter().map(|fact| [fact.clone()])),
        table(["event", "kind", "state", "deadline"], events),
        table(["action", "state", "tries", "claimed"], actions),
        table(["tool", "outcome", "try", "arguments", "result"], tools),
        table(["call", "input tokens", "forwarded", "action", "reason"], calls),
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
