//! One session: its calls, what each fold kept, and what the model was last shown.

use askama::Template;
use axum::extract::State;

use super::chart::{Chart, ChartSlot, Plot, Series};
use super::display::{self, Figure};
use super::fields::link;
use super::outline::{FoldCard, FoldSubjects};
use super::page::{MEMORIES, PageResult, SESSION, SESSIONS, Visit, render};
use super::scale::Unit;
use crate::api::caller::ApiState;
use crate::billing::report::{count, several, without_noise};
use crate::domain::{Action, Fate, Reason};
use crate::prompts::PromptView;
use crate::state::{CallView, SessionView};
use crate::store::Page;

const FOLDS_IN_A_PAGE: u32 = 10;

#[derive(Template)]
#[template(path = "session.html", config = "src/api/dashboard/askama.toml")]
struct SessionPage<'a> {
    visit: &'a Visit,
    section: &'static str,
    session: &'a SessionView,
    memories: Option<String>,
    figures: Vec<Figure>,
    chart: Option<Chart>,
    folds: Vec<FoldCard>,
    previous: Option<String>,
    next: Option<String>,
    prompt: PromptView,
    /// The latest of the client's own calls.
    latest: Option<&'a CallView>,
}

pub(super) async fn session_page(State(api): State<ApiState>, visit: Visit) -> PageResult {
    let (services, name, offset) = (&api.services, visit.query.name("name").unwrap_or_default(), visit.query.offset());
    let found = services.sessions(visit.tenant.as_ref()).await?.find(name).await?;
    let session = found.view().await?;
    let mut folds = found.folds(Page::newest(u64::from(FOLDS_IN_A_PAGE) + 1).skip(offset.into())).await?;
    let has_more = folds.drain(folds.len().min(FOLDS_IN_A_PAGE as usize)..).count() > 0;
    let shown: Vec<_> = folds.iter().flat_map(|fold| &fold.record).flat_map(|record| record.memories.clone()).collect();
    let subjects =
        FoldSubjects { session: &session, memories: services.memories.texts(found.store().tenant(), &shown).await? };

    let calls: Vec<_> = session.calls.iter().filter(|call| call.number.is_some()).collect();
    let (usage, tenant) = (&session.usage, session.head.tenant.as_str());
    let from =
        |offset: u32| link(SESSION, &[("name", name), ("tenant", tenant), ("offset", &offset.to_string())]) + "#folds";
    let recalls = if usage.recalls > 0 { format!(", {}", several(usage.recalls, "recall")) } else { String::new() };
    let folds_made = match usage.only_measured() {
        Some(_) => "all in shadow mode".to_owned(),
        None => several(usage.folded_calls, "fold"),
    };
    Ok(render(&SessionPage {
        visit: &visit,
        section: SESSIONS,
        session: &session,
        memories: session.head.user.as_deref().map(|user| link(MEMORIES, &[("name", user), ("tenant", tenant)])),
        figures: Figure::headline(&usage.figures, usage.shadow, folds_made + &recalls),
        chart: (!calls.is_empty()).then(|| plot(&calls, usage.figures.calls)),
        folds: folds.into_iter().map(|fold| FoldCard::new(fold, &subjects)).collect(),
        previous: (offset > 0).then(|| from(offset.saturating_sub(FOLDS_IN_A_PAGE))),
        next: has_more.then(|| from(offset.saturating_add(FOLDS_IN_A_PAGE))),
        prompt: services.prompts.view(&found, &services.memories).await?,
        latest: calls.last().copied(),
    }))
}

impl SessionPage<'_> {
    /// With no fold, nothing else can lower the direct bill.
    fn saves_by_markers(&self) -> bool {
        without_noise(self.session.usage.figures.net_saving_usd) > 0.0
    }

    /// Why a summary that was written is not in the prompt.
    fn why_unsent(&self) -> &'static str {
        match &self.session.sent {
            Some(sent) if sent.shadow => "Shadow mode sends none.",
            Some(sent) if sent.folded => "The brief in force was written without it. The next fold can take it in.",
            _ => "A summary is sent only with a fold.",
        }
    }

    /// The badge for a sentence of the user's that did not reach the model whole.
    fn mark(&self, fate: &Option<Fate>) -> Option<&'static str> {
        match fate {
            Some(Fate::Sent | Fate::Quoted) => None,
            Some(Fate::Shortened) => Some("Its message was shortened"),
            Some(Fate::LeftOut) => Some("Not sent"),
            None => Some("Not known to be sent"),
        }
    }
}

/// `calls` are the latest of `total`.
fn plot(calls: &[&CallView], total: i64) -> Chart {
    let slots = calls.iter().map(|call| {
        let number = call.number.unwrap_or_default();
        let recalls = (call.recalls > 0).then(|| format!(" It answered {}.", several(call.recalls.into(), "recall")));
        let (at, action) = (display::instant(&call.at), display::title(call.action));
        let is_shadow_fold =
            call.would_forward_tokens.is_some() && Reason::FOR_FOLDS.map(Reason::name).contains(&call.reason);
        ChartSlot {
            short: number.to_string(),
            name: format!("Call {number}"),
            note: format!("{at}, {}. {action}: {}{}", call.model, call.explanation, recalls.unwrap_or_default()),
            is_fold: call.action == Action::Folded.name() || is_shadow_fold,
            is_recall: call.recalls > 0,
        }
    });
    let series = |name, class, tokens: fn(&CallView) -> u32| Series {
        name,
        class,
        values: calls.iter().map(|call| f64::from(tokens(call))).collect(),
    };
    let measured = calls.iter().filter(|call| call.would_forward_tokens.is_some()).count();
    let series = [
        Some(series("Original", "original", |call| call.original_tokens)),
        (measured < calls.len()).then(|| series("Forwarded", "forwarded", |call| call.forwarded_tokens)),
        (measured > 0).then(|| {
            series("Would have forwarded", "shadow", |call| call.would_forward_tokens.unwrap_or(call.forwarded_tokens))
        }),
    ];
    let title = match calls.len() as i64 {
        shown if shown < total => format!("Input tokens per call, for the latest {shown} of {}", count(total)),
        _ => "Input tokens per call".to_owned(),
    };
    let series = series.into_iter().flatten().collect();
    Plot { title, unit: Unit::Tokens, across: "Call", slots: slots.collect(), series }.lines()
}
