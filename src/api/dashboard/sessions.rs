//! The list of sessions, with what each cost and saved.

use askama::Template;
use axum::extract::State;
use strum::VariantArray;

use super::display;
use super::fields::link;
use super::page::{PageResult, SESSION, SESSIONS, Visit, render};
use crate::api::caller::ApiState;
use crate::billing::report::{count, percent};
use crate::state::{SessionFilter, SessionOrder, SessionRow, SessionUsage, Status};

const PAGE_SIZE: u32 = 50;

#[derive(Template)]
#[template(path = "sessions.html", config = "src/api/dashboard/askama.toml")]
struct SessionsPage<'a> {
    visit: &'a Visit,
    section: &'static str,
    filter: SessionFilter<'a>,
    sessions: Vec<SessionRow>,
    previous: Option<String>,
    next: Option<String>,
}

/// A session's saving as its row shows it.
struct Saving {
    amount: String,
    detail: String,
    tone: &'static str,
}

pub(super) async fn sessions_page(State(api): State<ApiState>, visit: Visit) -> PageResult {
    let (query, offset) = (&visit.query, visit.query.offset());
    let filter = SessionFilter {
        user: query.name("user"),
        status: query.get("status").map(str::parse).transpose()?,
        order: query.text("sort").parse().unwrap_or_default(),
    };
    let sessions = api.services.sessions(visit.tenant.as_ref()).await?;
    let list = sessions.list(filter, PAGE_SIZE.into(), offset.into()).await?;
    let from = |offset: u64| {
        let kept = ["user", "status", "sort"].map(|field| (field, query.name(field).unwrap_or_default()));
        visit.link(SESSIONS, &[&kept[..], &[("offset", &offset.to_string())]].concat())
    };
    Ok(render(&SessionsPage {
        visit: &visit,
        section: SESSIONS,
        filter,
        sessions: list.sessions,
        previous: (offset > 0).then(|| from(offset.saturating_sub(PAGE_SIZE).into())),
        next: list.next_offset.map(from),
    }))
}

/// The link to a session's page. The name goes in the query, where a browser leaves `..` and `/` alone.
pub(super) fn session_link(name: &str, tenant: &str) -> String {
    link(SESSION, &[("name", name), ("tenant", tenant)])
}

/// In tokens where there is no price, and for a session that was only measured, the saving that it would have made.
fn saving(usage: &SessionUsage) -> Saving {
    let figures = &usage.figures;
    let shadow = usage.only_measured();
    let (usd, tokens) = match shadow {
        Some(shadow) => (shadow.would_save_usd, shadow.would_save_input_tokens),
        None => (figures.baseline_saving_usd, figures.saved_input_tokens()),
    };
    let (amount, share) = match figures.is_priced() {
        true => (figures.amount(usd), percent(usd, figures.baseline_cost_usd) + &figures.unpriced_note()),
        false => (percent(tokens as f64, figures.baseline_input_tokens as f64), "of tokens".to_owned()),
    };
    match shadow {
        Some(_) => Saving { amount, detail: format!("{share}, in shadow"), tone: "measured" },
        None => Saving { amount, detail: share, tone: display::tone(usd) },
    }
}
