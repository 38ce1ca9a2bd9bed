//! The first page: what was saved, over time, by model, user and project, and why.

use askama::Template;
use axum::extract::State;
use jiff::ToSpan;
use jiff::civil::Date;

use super::chart::Chart;
use super::display::{self, Figure};
use super::fields::link;
use super::page::{HOME, NavLink, PageResult, SESSIONS, Visit, render};
use super::timeline::Timeline;
use crate::api::caller::ApiState;
use crate::api::operations::parse_days;
use crate::billing::report::{self, DateRange, Report, ReportGroup, count, percent, several};
use crate::domain::Action;

const MAX_ROWS: usize = 10;

#[derive(Template)]
#[template(path = "overview.html", config = "src/api/dashboard/askama.toml")]
struct OverviewPage<'a> {
    visit: &'a Visit,
    section: &'static str,
    periods: Vec<NavLink>,
    error: Option<String>,
    report: &'a Report,
    headline: String,
    figures: Vec<Figure>,
    charts: Vec<Chart>,
    breakdowns: Vec<Breakdown>,
    reasons: Vec<ReasonRow<'a>>,
}

struct Breakdown {
    by: &'static str,
    rows: Vec<BreakdownRow>,
    unlisted: usize,
}

struct BreakdownRow {
    name: String,
    href: Option<String>,
    /// Whose it is, where there are several tenants.
    tenant: Option<NavLink>,
    calls: String,
    tokens_saved: String,
    cost: String,
    saving: String,
    tone: &'static str,
}

struct ReasonRow<'a> {
    action: &'static str,
    explanation: &'a str,
    calls: String,
    /// In percent.
    share: f64,
}

pub(super) async fn overview_page(State(api): State<ApiState>, visit: Visit) -> PageResult {
    let (store, tenant) = (&api.services.store, visit.tenant.as_ref().map(|tenant| tenant.id));
    let asked = parse_days(visit.query.get("from"), visit.query.get("to"));
    let (range, error) = match asked {
        Ok(range) => (range, None),
        Err(error) => (DateRange::default(), Some(format!("All days are shown, because {}.", error.message))),
    };
    let report = report::build(store, tenant, &range).await?;
    let timeline = Timeline::read(store, tenant, &range).await?;
    let sessions_of =
        |user: &ReportGroup| Some(link(SESSIONS, &[("user", &user.name), ("tenant", user.tenant.as_deref()?)]));
    let mut breakdowns = vec![
        breakdown(&visit, "model", &report.by_model, |_| None),
        breakdown(&visit, "user", &report.by_user, sessions_of),
    ];
    if report.by_project.iter().any(|project| project.tenant.is_some()) {
        breakdowns.push(breakdown(&visit, "project", &report.by_project, |_| None));
    }
    Ok(render(&OverviewPage {
        visit: &visit,
        section: HOME,
        periods: periods(&visit, range, api.services.clock.now().date()),
        error,
        report: &report,
        headline: report.headline(),
        figures: Figure::headline(&report.total, report.shadow, several(report.folded_calls, "fold")),
        charts: timeline
            .iter()
            .flat_map(|timeline| [report.is_priced().then(|| timeline.money()), Some(timeline.tokens())])
            .flatten()
            .collect(),
        breakdowns,
        reasons: reasons(&report),
    }))
}

fn periods(visit: &Visit, current: DateRange, today: Date) -> Vec<NavLink> {
    let last = |days: i32| DateRange { from: Some(today.saturating_sub((days - 1).days())), to: Some(today) };
    let periods = [("Today", last(1)), ("7 days", last(7)), ("30 days", last(30)), ("All", DateRange::default())];
    let choice = |(label, range): (&str, DateRange)| {
        let [from, to] = [range.from, range.to].map(|day| day.map(|day| day.to_string()).unwrap_or_default());
        let href = visit.link(HOME, &[("from", &from), ("to", &to)]);
        NavLink { label: label.to_owned(), href, is_current: range == current }
    };
    periods.map(choice).into()
}

fn breakdown(
    visit: &Visit,
    by: &'static str,
    groups: &[ReportGroup],
    href: impl Fn(&ReportGroup) -> Option<String>,
) -> Breakdown {
    let row = |group @ ReportGroup { figures, .. }: &ReportGroup| BreakdownRow {
        name: group.label().to_owned(),
        href: href(group),
        tenant: group.tenant.as_deref().and_then(|id| {
            Some(NavLink { label: visit.tenant_of_row(id)?, href: visit.in_tenant(HOME, id), is_current: false })
        }),
        calls: count(figures.calls),
        tokens_saved: percent(figures.saved_input_tokens() as f64, figures.baseline_input_tokens as f64),
        cost: figures.amount(figures.actual_cost_usd),
        saving: figures.amount(figures.baseline_saving_usd),
        tone: display::tone(figures.baseline_saving_usd),
    };
    let rows = groups.iter().take(MAX_ROWS).map(row).collect();
    Breakdown { by, rows, unlisted: groups.len().saturating_sub(MAX_ROWS) }
}

fn reasons(report: &Report) -> Vec<ReasonRow<'_>> {
    let of_clients = report.reasons.iter().filter(|entry| entry.action != Action::Background);
    let rows = of_clients.map(|entry| ReasonRow {
        action: entry.action.name(),
        explanation: &entry.explanation,
        calls: count(entry.count),
        share: 100.0 * entry.count as f64 / report.total.calls.max(1) as f64,
    });
    rows.collect()
}
