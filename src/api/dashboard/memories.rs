//! Memories: choosing a scope, and listing or searching it.

use askama::Template;
use axum::extract::State;

use super::display;
use super::fields::link;
use super::page::{MEMORIES, NavLink, PageError, PageResult, Visit, render};
use super::sessions::session_link;
use crate::api::caller::ApiState;
use crate::identity::Tenant;
use crate::memory::{Include, Listing, MemoryAuthor, MemoryPage, MemoryView};
use crate::store::{self, OwnerKind};
use crate::users::ScopeSelector;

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
    /// The text of the memory that was just corrected, which may have left this page.
    corrected: Option<String>,
    refused: Option<RefusedChange>,
}

struct ScopeListing {
    tenant: String,
    page: MemoryPage,
    here: String,
    previous: Option<String>,
    next: Option<String>,
}

/// A change that was not made.
pub(super) struct RefusedChange {
    pub(super) why: String,
    /// The memory as it stands now, if it does.
    pub(super) current: Option<MemoryView>,
    /// The page shows it again, so that nothing typed is lost.
    pub(super) typed: Option<String>,
}

pub(super) async fn memories_page(State(api): State<ApiState>, visit: Visit) -> PageResult {
    render_page(&api, &visit, None).await
}

pub(super) async fn render_page(api: &ApiState, visit: &Visit, refused: Option<RefusedChange>) -> PageResult {
    let scope = SCOPES.into_iter().find(|scope| *scope == visit.query.text("scope")).unwrap_or("user");
    let in_tenant = |tenant: &Tenant| NavLink {
        label: display::tenant_name(tenant),
        href: address(visit, tenant, &[]),
        is_current: false,
    };
    let (shown, in_tenants) = match (selector(scope, visit.query.name("name")), visit.in_view()) {
        (None, _) => (None, Vec::new()),
        (Some(selector), [tenant]) => (Some(read(api, visit, tenant, &selector).await?), Vec::new()),
        (Some(_), tenants) => (None, tenants.iter().take(PAGE_SIZE).map(in_tenant).collect()),
    };
    let notice = match visit.query.text("done") {
        "corrected" => Some("Corrected. The new text is in force."),
        "forgotten" => Some("Forgotten, with all its earlier versions."),
        "gone" => Some("Forgotten: that memory is no longer stored."),
        _ => None,
    };
    let corrected = match (visit.query.text("id").parse(), visit.in_view()) {
        (Ok(id), [tenant]) => api.services.memories.texts(tenant.id, &[id]).await?.remove(&id),
        _ => None,
    };
    let scopes = SCOPES.map(|one| NavLink {
        label: display::title(one),
        href: visit.link(MEMORIES, &[("scope", one)]),
        is_current: one == scope,
    });
    let users = if scope == "user" { recent_users(api, visit).await? } else { Vec::new() };
    Ok(render(&MemoriesPage {
        visit,
        section: MEMORIES,
        scopes,
        scope,
        users,
        in_tenants,
        shown,
        notice,
        corrected,
        refused,
    }))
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
    let read_from = async |offset| match visit.query.get("q") {
        Some(words) => memories.search(&scopes, words, offset, PAGE_SIZE).await,
        None => memories.list(&scopes, Listing { include: Include::InForce, offset, limit: PAGE_SIZE }).await,
    };
    let mut offset = visit.query.offset() as usize;
    let mut page = read_from(offset).await?;
    if page.memories.is_empty() && offset > 0 {
        // The last memory of the last page has just gone.
        offset = page.total.saturating_sub(1) / PAGE_SIZE * PAGE_SIZE;
        page = read_from(offset).await?;
    }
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
pub(super) fn address(visit: &Visit, tenant: &Tenant, more: &[(&str, &str)]) -> String {
    let kept = ["scope", "name", "q"].map(|name| (name, visit.query.name(name).unwrap_or_default()));
    link(MEMORIES, &[&kept[..], &[("tenant", &tenant.id.to_string())], more].concat())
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
            href: link(MEMORIES, &[("name", name), ("tenant", &tenant.id.to_string())]),
            is_current: is_alone && Some(name) == visit.query.name("name"),
        }
    });
    Ok(choices.collect())
}

impl MemoriesPage<'_> {
    /// The text of a refused correction of `memory`.
    fn typed_for(&self, memory: &MemoryView) -> Option<&str> {
        let refused = self.refused.as_ref()?;
        refused.typed.as_deref().filter(|_| refused.current.as_ref().is_some_and(|current| current.id == memory.id))
    }

    /// The same, where its memory is not on the page to hold it.
    fn stray_text(&self) -> Option<&str> {
        let mut listed = self.shown.iter().flat_map(|shown| &shown.page.memories);
        self.refused.as_ref()?.typed.as_deref().filter(|_| listed.all(|memory| self.typed_for(memory).is_none()))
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
