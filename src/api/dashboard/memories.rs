//! Memories: choosing a scope, searching it, and correcting or forgetting one.

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use http::StatusCode;

use super::display;
use super::fields::link;
use super::page::{NavLink, PageError, PageResult, Visit, checked_form, render};
use super::sessions::session_link;
use crate::api::caller::ApiState;
use crate::api::error::ApiError;
use crate::identity::Tenant;
use crate::memory::{Include, Listing, MemoryAuthor, MemoryError, MemoryPage, MemoryView};
use crate::store::{self, OwnerKind};
use crate::users::ScopeSelector;

const SECTION: &str = "/_tersa/memories";
const SCOPES: [&str; 4] = ["user", "project", "agent", "organisation"];
const PAGE_SIZE: usize = 50;
const MAX_USERS_OFFERED: usize = 30;

#[derive(Template)]
#[template(path = "memories.html", config = "src/api/dashboard/askama.toml")]
struct MemoriesPage<'a> {
    visit: &'a Visit,
    section: &'static str,
    scopes: [NavLink; 4],
    scope: &'static str,
    users: Vec<NavLink>,
    /// Where a scope is named but its tenant is not: the same page in each tenant.
    in_tenants: Vec<NavLink>,
    shown: Option<ScopeListing>,
    notice: Option<&'static str>,
    refused: Option<RefusedCorrection>,
}

struct ScopeListing {
    tenant: String,
    page: MemoryPage,
    here: String,
    previous: Option<String>,
    next: Option<String>,
}

/// A correction that was not taken. The form shows it again, so that nothing typed is lost.
struct RefusedCorrection {
    id: String,
    text: String,
    why: String,
}

pub(super) async fn memories_page(State(api): State<ApiState>, visit: Visit) -> PageResult {
    render_page(&api, &visit, None).await
}

/// Corrects or forgets a memory. The form is posted to the address of the page that it is on.
pub(super) async fn change(State(api): State<ApiState>, visit: Visit, form: Body) -> PageResult {
    let form = checked_form(&api, &visit.form_token, form).await?;
    let (memories, tenant) = (&api.services.memories, api.services.tenants.resolve(visit.tenant.as_ref(), None).await?);
    let rules = api.services.policy.current().rules(tenant.name.as_deref()).clone();
    let id = form.text("id").parse().map_err(|_| MemoryError::NotFound)?;
    let (done, outcome) = match form.text("action") {
        "correct" => ("corrected", memories.correct(tenant.id, &rules, id, form.text("text")).await.map(drop)),
        "forget" => ("forgotten", memories.delete(tenant.id, &rules, id).await),
        _ => return Err(ApiError::new(StatusCode::BAD_REQUEST, "the action must be correct or forget").into()),
    };
    match outcome.map_err(ApiError::from) {
        Ok(()) => Ok(Redirect::to(&address(&visit, &tenant, &[("done", done)])).into_response()),
        Err(ApiError { status: status @ StatusCode::UNPROCESSABLE_ENTITY, message }) => {
            let refused = RefusedCorrection {
                id: id.to_string(),
                text: form.text("text").into(),
                why: display::sentence(&message),
            };
            Ok((status, render_page(&api, &visit, Some(refused)).await?).into_response())
        }
        Err(error) => Err(error.into()),
    }
}

async fn render_page(api: &ApiState, visit: &Visit, refused: Option<RefusedCorrection>) -> PageResult {
    let scope = SCOPES.into_iter().find(|scope| *scope == visit.query.text("scope")).unwrap_or("user");
    let in_tenant = |tenant: &Tenant| NavLink {
        label: display::tenant_name(tenant),
        href: address(visit, tenant, &[]),
        is_current: false,
    };
    let (shown, in_tenants) = match (selector(scope, visit.query.get("name")), visit.in_view()) {
        (None, _) => (None, Vec::new()),
        (Some(selector), [tenant]) => (Some(read(api, visit, tenant, &selector).await?), Vec::new()),
        (Some(_), tenants) => (None, tenants.iter().take(PAGE_SIZE).map(in_tenant).collect()),
    };
    let notice = match visit.query.text("done") {
        "corrected" => Some("Corrected. The new text is in force."),
        "forgotten" => Some("Forgotten, with all its earlier versions."),
        _ => None,
    };
    let scopes = SCOPES.map(|one| NavLink {
        label: display::title(one),
        href: visit.link(SECTION, &[("scope", one)]),
        is_current: one == scope,
    });
    let users = if scope == "user" { recent_users(api, visit).await? } else { Vec::new() };
    Ok(render(&MemoriesPage { visit, section: SECTION, scopes, scope, users, in_tenants, shown, notice, refused }))
}

fn selector(scope: &str, name: Option<&str>) -> Option<ScopeSelector> {
    Some(match scope {
        "organisation" => ScopeSelector { organisation: true, ..ScopeSelector::default() },
        "project" => ScopeSelector { project: Some(name?.to_owned()), ..ScopeSelector::default() },
        "agent" => ScopeSelector { agent: Some(name?.to_owned()), ..ScopeSelector::default() },
        _ => ScopeSelector::user(name?),
    })
}

async fn read(
    api: &ApiState,
    visit: &Visit,
    tenant: &Tenant,
    selector: &ScopeSelector,
) -> Result<ScopeListing, PageError> {
    let (memories, scopes) = (&api.services.memories, selector.scope_set(api.services.store.hasher(), tenant.id)?);
    let offset = visit.query.offset() as usize;
    let page = match visit.query.get("q") {
        Some(words) => {
            let memories = memories.search(&scopes, words, PAGE_SIZE).await?;
            MemoryPage { total: memories.len(), memories, next_offset: None }
        }
        None => memories.list(&scopes, Listing { include: Include::InForce, offset, limit: PAGE_SIZE }).await?,
    };
    let from = |offset: usize| address(visit, tenant, &[("offset", &offset.to_string())]);
    Ok(ScopeListing {
        tenant: tenant.id.to_string(),
        here: from(offset),
        previous: (offset > 0).then(|| from(offset.saturating_sub(PAGE_SIZE))),
        next: page.next_offset.map(from),
        page,
    })
}

/// The link to this scope and this search in `tenant`.
fn address(visit: &Visit, tenant: &Tenant, more: &[(&str, &str)]) -> String {
    let kept = ["scope", "name", "q"].map(|name| (name, visit.query.text(name)));
    link(SECTION, &[&kept[..], &[("tenant", &tenant.id.to_string())], more].concat())
}

async fn recent_users(api: &ApiState, visit: &Visit) -> Result<Vec<NavLink>, PageError> {
    let (tenants, mut users) = (visit.in_view(), Vec::new());
    for tenant in tenants.iter().take(PAGE_SIZE) {
        let (store, page) = (api.services.store.for_tenant(tenant.id), store::Page::newest(MAX_USERS_OFFERED as u64));
        users.extend(store.list_owners(OwnerKind::User, None, page).await?.into_iter().map(|user| (tenant, user)));
    }
    users.sort_by_key(|(_, user)| std::cmp::Reverse(user.used_at));
    users.truncate(MAX_USERS_OFFERED);
    users.sort_by_key(|(_, user)| user.owner.name.to_lowercase());
    let choices = users.into_iter().map(|(tenant, user)| {
        let (name, is_alone) = (&*user.owner.name, tenants.len() == 1);
        NavLink {
            label: if is_alone { name.to_owned() } else { format!("{name} ({})", display::tenant_name(tenant)) },
            href: link(SECTION, &[("name", name), ("tenant", &tenant.id.to_string())]),
            is_current: is_alone && name == visit.query.text("name"),
        }
    });
    Ok(choices.collect())
}

impl MemoriesPage<'_> {
    fn refusal_of(&self, memory: &MemoryView) -> Option<&RefusedCorrection> {
        self.refused.as_ref().filter(|refused| refused.id == memory.id.to_string())
    }

    fn origin(&self, memory: &MemoryView) -> &'static str {
        match memory.source.by {
            MemoryAuthor::Rule => "Read from a conversation by rule",
            MemoryAuthor::Model => "Read from a conversation by the model",
            MemoryAuthor::Api => "Written by the application or an operator",
            MemoryAuthor::Import => "Imported",
        }
    }
}

impl ScopeListing {
    fn session_link(&self, name: &str) -> String {
        session_link(name, &self.tenant)
    }
}
