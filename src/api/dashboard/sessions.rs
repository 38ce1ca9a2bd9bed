//! The list of sessions, and one session call by call.

use askama::Template;
use axum::extract::State;

use super::chart::{Chart, ChartSlot, Plot, Series};
use super::display::{self, Figure};
use super::fields::link;
use super::page::{PageResult, Visit, render};
use super::scale::Unit;
use crate::api::caller::ApiState;
use crate::billing::report::{count, percent, several};
use crate::domain::Action;
use crate::state::{CallView, SessionFilter, SessionHead, SessionRow, SessionView};

const SECTION: &str = "/_tersa/sessions";
const PAGE_SIZE: u32 = 50;

#[derive(Template)]
#[template(path = "sessions.html", config = "src/api/dashboard/askama.toml")]
struct SessionsPage<'a> {
    visit: &'a Visit,
    section: &'static str,
    sessions: Vec<SessionRow>,
    previous: Option<String>,
    next: Option<String>,
}

#[derive(Template)]
#[template(path = "session.html", config = "src/api/dashboard/askama.toml")]
struct SessionPage<'a> {
    visit: &'a Visit,
    section: &'static str,
    session: &'a SessionView,
    memories: Option<String>,
    figures: Vec<Figure>,
    chart: Option<Chart>,
    folds: Vec<FoldRow<'a>>,
    /// The latest of the client's own calls.
    latest: Option<&'a CallView>,
}

struct FoldRow<'a> {
    number: usize,
    original: String,
    forwarded: String,
    why: &'a str,
}

pub(super) async fn sessions_page(State(api): State<ApiState>, visit: Visit) -> PageResult {
    let (user, offset) = (visit.query.get("user"), visit.query.offset());
    let sessions = api.services.sessions(visit.tenant.as_ref()).await?;
    let list = sessions.list(SessionFilter { user, status: None }, PAGE_SIZE.into(), offset.into()).await?;
    let from =
        |offset: u64| visit.link(SECTION, &[("user", user.unwrap_or_default()), ("offset", &offset.to_string())]);
    Ok(render(&SessionsPage {
        visit: &visit,
        section: SECTION,
        sessions: list.sessions,
        previous: (offset > 0).then(|| from(offset.saturating_sub(PAGE_SIZE).into())),
        next: list.next_offset.map(from),
    }))
}

pub(super) async fn session_page(State(api): State<ApiState>, visit: Visit) -> PageResult {
    let sessions = api.services.sessions(visit.tenant.as_ref()).await?;
    let session = sessions.find(visit.query.text("name")).await?.view().await?;
    let calls: Vec<_> = session.calls.iter().filter(|call| call.action != Action::Background.name()).collect();
    let folds = calls.iter().zip(1..).filter(|(call, _)| is_fold(call)).map(|(call, number)| FoldRow {
        number,
        original: count(call.original_tokens.into()),
        forwarded: count(call.forwarded_tokens.into()),
        why: call.explanation,
    });
    let memories_of = |user: &str| link("/_tersa/memories", &[("name", user), ("tenant", &session.head.tenant)]);
    Ok(render(&SessionPage {
        visit: &visit,
        section: SECTION,
        session: &session,
        memories: session.head.user.as_deref().map(memories_of),
        figures: figures(&session.calls, &calls),
        chart: (!calls.is_empty()).then(|| plot(&calls)),
        folds: folds.collect(),
        latest: calls.last().copied(),
    }))
}

impl SessionsPage<'_> {
    fn href(&self, session: &SessionHead) -> String {
        session_link(&session.name, &session.tenant)
    }
}

/// The link to a session's page. The name goes in the query, where a browser leaves `..` and `/` alone.
pub(super) fn session_link(name: &str, tenant: &str) -> String {
    link("/_tersa/session", &[("name", name), ("tenant", tenant)])
}

fn is_fold(call: &CallView) -> bool {
    call.action == Action::Folded.name()
}

fn figures(all: &[CallView], of_client: &[&CallView]) -> Vec<Figure> {
    let sum = |tokens: fn(&CallView) -> u32| all.iter().map(|call| i64::from(tokens(call))).sum::<i64>();
    let (original, forwarded) = (sum(|call| call.original_tokens), sum(|call| call.forwarded_tokens));
    let (saved, folds) = (original - forwarded, of_client.iter().filter(|call| is_fold(call)).count());
    let figure =
        |label, value: i64, detail: &str| Figure { label, value: count(value), detail: detail.into(), tone: "" };
    let share = format!("{} of the original", percent(saved as f64, original as f64));
    vec![
        Figure { tone: display::tone(saved as f64), ..figure("Input tokens saved", saved, &share) },
        figure("Original", original, "as the client sent them"),
        figure("Forwarded", forwarded, "Tersa's own calls included"),
        figure("Latest calls", of_client.len() as i64, &several(folds as i64, "fold")),
    ]
}

fn plot(calls: &[&CallView]) -> Chart {
    let slots = calls.iter().zip(1u32..).map(|(call, number)| ChartSlot {
        short: number.to_string(),
        name: format!("Call {number}"),
        note: format!("{}: {}", display::title(call.action), call.explanation),
        is_fold: is_fold(call),
    });
    let series = |name, class, tokens: fn(&CallView) -> u32| Series {
        name,
        class,
        values: calls.iter().map(|call| f64::from(tokens(call))).collect(),
    };
    let series = vec![
        series("Original", "original", |call| call.original_tokens),
        series("Forwarded", "forwarded", |call| call.forwarded_tokens),
    ];
    Plot { title: "Input tokens per call".into(), unit: Unit::Tokens, across: "Call", slots: slots.collect(), series }
        .lines()
}
